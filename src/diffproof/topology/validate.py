"""Checking a whole workspace, also the parts that no review would use."""

from collections.abc import Iterator

from diffproof.domain.roles import KNOWN_VERDICTS, READ_ONLY, McpTool, Role
from diffproof.domain.session import Origin
from diffproof.topology import schema
from diffproof.topology.agent_tree import Agent, resolve
from diffproof.topology.skills import interpret_skill
from diffproof.topology.workspace import Workspace


def validate(workspace: Workspace) -> list[str]:
    """Raise at the first mistake. Return what is allowed but may not do what its author expects."""
    for name, skill in workspace.skills.items():
        list(interpret_skill(workspace, name, skill.file, (), set()))
        how = skill.document.implementation
        is_undeclared = isinstance(how, schema.McpSkill) and how.server not in workspace.servers
        if (
            is_undeclared
            and skill.origin is Origin.OPERATOR
            and skill.document.apiVersion == "diffproof/v1"
        ):
            raise skill.file.error(
                ("implementation", "server"), "no workspace.yaml declares this server."
            )
    for archetype in workspace.archetypes.values():
        for number, listed in enumerate(archetype.document.defaults.skills or ()):
            if isinstance(listed, str):
                list(
                    interpret_skill(
                        workspace, listed, archetype.file, ("defaults", "skills", number), set()
                    )
                )
    warnings = (
        f"{agent.id}: {warning}"
        for name in workspace.topologies
        for agent in resolve(workspace, name).walk()
        for warning in _list_warnings(agent, workspace)
    )
    idle = (
        f"{entry.file.source}: no agent holds '{name}', so it never runs."
        for name, entry in workspace.unnamed_skills().items()
        if not isinstance(entry.document.implementation, schema.SpecialistSkill)
    )
    return [*workspace.notes, *idle, *dict.fromkeys(warnings)]


def _list_warnings(agent: Agent, workspace: Workspace) -> Iterator[str]:
    roles: list[Role] = [*agent.specialists, *agent.decisions]
    tools: tuple[McpTool, ...] = agent.grants.tools
    for role in roles:
        if lacking := role.grants.lacks(role.required_scopes):
            yield f"'{role.name}' will be refused, as the agent lacks {lacking}."
    for tool in tools if roles else ():
        if lacking := agent.grants.lacks(tool.required_scopes):
            yield f"'{tool.skill}' will be refused, as the agent lacks {lacking}."
        elif tool.server not in workspace.servers:
            yield f"'{tool.skill}' needs the operator to declare the server '{tool.server}'."
    if agent.specialists and (lacking := agent.specialists[0].grants.lacks(READ_ONLY.scopes)):
        yield f"its specialists cannot look anything up, as the agent lacks {lacking}."
    if tools and not roles:
        yield "it has tools, and no specialist or decision that could call them."
    for decision in agent.decisions:
        if unknown := [word for word in decision.verdicts if word not in KNOWN_VERDICTS]:
            words = " or ".join(unknown)
            yield f"'{decision.name}' will ask for a person whenever it answers {words}."
