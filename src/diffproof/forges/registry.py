"""The supported forges. To add one, write a folder with a `ForgeProvider`, and list it here."""

from diffproof.forges.gitea import provider as gitea
from diffproof.forges.github import provider as github
from diffproof.forges.gitlab import provider as gitlab
from diffproof.forges.provider import ForgeProvider

# A key is the forge's "kind". It is stored in the database (16 characters at most), and it appears
# in the route /v1/webhooks/KIND and in the server setting KIND_url, so it must never change.
FORGES: dict[str, ForgeProvider] = {
    "github": github,
    "gitlab": gitlab,
    "gitea": gitea,
}
