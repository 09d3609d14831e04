"""The files of small workspaces."""

import yaml


def document(kind, name, version="diffproof/v1", **body):
    metadata = {"name" if kind == "Topology" else "id": name}
    whole = {"apiVersion": version, "kind": kind, "metadata": metadata} | body
    return yaml.safe_dump(whole, sort_keys=False)


def specialist(name, needs=(), **fields):
    how = {"type": "specialist", "prompt": f"Look at the {name}."} | fields
    return document("Skill", name, iam={"required_scopes": [*needs]}, implementation=how)


def worker(name, *skills, scopes=(), **fields):
    iam = {"base_scope": [*scopes]}
    return {"id": name, "role": "worker", "skills": [*skills], "iam": iam} | fields


def topology(name, *children, **body):
    root = {"id": "root", "role": "root", "children": [*children]}
    return document("Topology", name, agents={"root": root}, **body)


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
