"""Downloads of a session's review. File names hold only our own ids, never a user's text."""

import json
from contextlib import nullcontext

from fastapi import APIRouter, Response
from starlette.responses import HTMLResponse

from diffproof.domain.errors import Missing
from diffproof.domain.review import Review
from diffproof.report.formats import OutputFormat, Report, find_download_format, load_format
from diffproof.report.html.document import build_content_policy
from diffproof.server.dependencies import Id
from diffproof.server.services.reviews import build_audit, load_review
from diffproof.server.web.assets import HEADERS
from diffproof.server.web.page import ForViewers, Page

router = APIRouter(prefix="/sessions/{session_id}")


@router.get("/report")
def show_report(page: ForViewers, session_id: Id) -> Response:
    html = _render(load_format("html"), page, load_review(page.org, session_id))
    policy = {"Content-Security-Policy": f"{build_content_policy()}; frame-ancestors 'none'"}
    return HTMLResponse(html, headers=HEADERS | policy)


@router.get("/downloads/{name}")
def download(page: ForViewers, session_id: Id, name: str) -> Response:
    review = load_review(page.org, session_id)
    if output_format := find_download_format(name):
        content = _render(output_format, page, review)
    elif name == "audit.json":
        content = json.dumps(build_audit(review).model_dump(mode="json"), indent=2) + "\n"
    elif name == "fixes.patch" and review.repair and review.repair.patch:
        content = review.repair.patch
    else:
        raise Missing("That session has no such file.")
    return _send_file(content, f"{review.id}-{name}")


@router.get("/patches/{finding_id}")
def download_patch(page: ForViewers, session_id: Id, finding_id: Id) -> Response:
    review = load_review(page.org, session_id)
    for finding in (*review.findings, *review.withheld):
        if finding.id == finding_id and finding.fix:
            return _send_file(finding.fix.patch, f"{review.id}-{finding.id}.patch")
    raise Missing("That session has no such patch.")


def _render(output_format: OutputFormat, page: Page, review: Review) -> str:
    return output_format.render(Report(review, lambda: nullcontext(page.org.store)))


def _send_file(content: str, name: str) -> Response:
    headers = HEADERS | {"Content-Disposition": f'attachment; filename="diffproof-{name}"'}
    body = content.encode(errors="replace")
    return Response(body, headers=headers, media_type="application/octet-stream")
