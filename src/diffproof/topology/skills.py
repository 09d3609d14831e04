"""What a skill means to a review: a stage, a specialist, a decision or a tool."""

from collections.abc import Iterator
from dataclasses import replace

from diffproof.agents.prompting import has_prompt
from diffproof.domain.errors import suggest
from diffproof.domain.roles import Decision, McpTool, Specialist
from diffproof.domain.session import Origin
from diffproof.policy.draft import SourceLocation
from diffproof.topology import schema
from diffproof.topology.workspace import KeyPath, Workspace, WorkspaceEntry
from diffproof.topology.yaml_file import YamlFile

Meaning = schema.StageName | Specialist | Decision | McpTool
MAX_CHAIN_LENGTH = 20


def interpret_skill(
    workspace: Workspace,
    name: str,
    file: YamlFile,
    at: KeyPath,
    seen: set[str],
    through: tuple[str, ...] = (),
) -> Iterator[Meaning]:
    """Yield what the skill named at this place in a file means. `seen` collects the names used."""
    if name not in workspace.skills:
        raise file.error(at, f"there is no skill '{name}'; {suggest(name, workspace.skills)}")
    if name in through or len(through) > MAX_CHAIN_LENGTH:
        raise file.error(
            at, f"these skills form a cycle, or too long a chain: {' → '.join((*through, name))}."
        )
    if name in seen:
        return
    seen.add(name)
    entry = workspace.skills[name]
    how, needs = entry.document.implementation, frozenset(entry.document.iam.required_scopes)
    if isinstance(how, schema.McpSkill) and entry.origin is not Origin.OPERATOR:
        return
    if not isinstance(how, schema.ComposedSkill):
        yield _interpret_simple_skill(entry, needs)
        return
    for number, part in enumerate(how.composes):
        place = ("implementation", "composes", number)
        for each in interpret_skill(workspace, part, entry.file, place, seen, (*through, name)):
            yield (
                each
                if isinstance(each, str)
                else replace(each, required_scopes=each.required_scopes | needs)
            )


def _interpret_simple_skill(entry: WorkspaceEntry[schema.Skill], needs: frozenset[str]) -> Meaning:
    skill, name = entry.document, entry.document.metadata.id
    match how := skill.implementation:
        case schema.StageSkill():
            return how.stage
        case schema.McpSkill():
            return McpTool(
                name, skill.metadata.description, how.server, how.tool, needs, how.arguments
            )
        case schema.SpecialistSkill():
            if not how.prompt and not has_prompt(f"roles/{how.role or name}"):
                raise entry.file.error(("implementation",), "'prompt' is missing.")
            return Specialist(
                how.role or name,
                how.prompt,
                required_scopes=needs,
                skill=name,
                tiers=frozenset(how.tiers),
                paths=SourceLocation(
                    entry.file.source, entry.file.line_of("implementation", "paths")
                ).patterns(how.paths),
                needs_rules=how.needs_rules,
                needs_focus=tuple(how.needs_focus),
                auto_needs=how.auto_needs,
            )
    assert isinstance(how, schema.PromptSkill)
    return _interpret_prompt(skill, how.prompt, needs)


def _interpret_prompt(skill: schema.Skill, prompt: str, needs: frozenset[str]) -> Meaning:
    """A prompt that lists problems is a specialist, so that each is grounded and verified."""
    fields = skill.outputs.get("properties")
    fields = (
        {k: v for k, v in fields.items() if isinstance(v, dict)} if isinstance(fields, dict) else {}
    )
    words = fields.get("verdict", {}).get("enum")
    decision = Decision(skill.metadata.id, prompt, required_scopes=needs)
    if isinstance(words, list) and words:
        decision = replace(decision, verdicts=tuple(str(word).lower() for word in words))
    lists_problems = any(each.get("type") == "array" for each in fields.values())
    decides = "verdict" in fields or skill.category == "decision"
    if decision.gates_deployment or (decides and not lists_problems):
        return decision
    if "summary" in fields and not lists_problems:
        return "summary"
    return Specialist(skill.metadata.id, prompt, required_scopes=needs, skill=skill.metadata.id)
