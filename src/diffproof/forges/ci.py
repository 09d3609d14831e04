"""Finding the repository and the event that a CI job was started for."""

from collections.abc import Mapping

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import ForgeEvent, PullChanged
from diffproof.forges.base import Forge
from diffproof.forges.events import MAX_PAYLOAD_SIZE, read_event
from diffproof.forges.hosts import read_hosts
from diffproof.forges.locate import join_alternatives, locate
from diffproof.forges.registry import FORGES


def read_ci_event(variables: Mapping[str, str]) -> tuple[Forge | None, ForgeEvent | None]:
    """Return the job's repository and event. The event is None unless it is a pull request's."""
    hosts = read_hosts(variables)
    jobs = (provider.detect_ci_job(variables) for provider in FORGES.values())
    if not (job := next(filter(None, jobs), None)):
        titles = join_alternatives([provider.SETTINGS.title for provider in FORGES.values()])
        raise DiffproofError(f"This is no {titles} job; use `diffproof review PR_URL`.")
    if job.pull_number is not None:
        forge = locate(job.repository_url, hosts).forge
        return forge, PullChanged(
            repository=forge.repository,
            number=job.pull_number,
            action="pushed",
            head_commit="",
            is_draft=False,
        )
    if not job.event_file:
        return None, None
    forge = locate(job.repository_url, hosts).forge
    try:
        with job.event_file.open("rb") as stream:
            payload = stream.read(MAX_PAYLOAD_SIZE + 1)
    except OSError as error:
        raise DiffproofError(f"Cannot read the event {job.event_file}: {error.strerror}.") from None
    return forge, read_event(forge.host.kind, job.event_name, payload)
