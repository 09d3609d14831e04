"""Members and tokens. A new secret is shown once, in the response to its form, and never stored."""

from functools import partial

from fastapi import APIRouter, Response

from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.vocabulary import Access
from diffproof.server.dependencies import Id
from diffproof.server.services import people
from diffproof.server.web import forms, settings
from diffproof.server.web.page import ForAdmins, ForViewers, Page

router = APIRouter(prefix="/settings")


@router.get("/members")
def show_members(page: ForAdmins) -> Response:
    return _render_members(page)


@router.post("/members")
def invite(page: ForAdmins) -> Response:
    try:
        asked = forms.read(people.NewMember, page.form)
        invited = people.add_member(page.who, asked, page.server_url)
    except DiffproofError as error:
        return show_members(page.with_error(error))
    return _render_members(page, invited)


@router.post("/members/{member_id}/role")
def change_role(page: ForAdmins, member_id: Id) -> Response:
    member = page.org.members.find(member_id)
    try:
        asked = forms.read(people.NewRole, page.form)
        people.change_role(page.org, page.who.name, member.id, asked.role)
    except Conflict as error:
        return show_members(page.with_error(error))
    has_stepped_down = member.id == page.who.caller.member_id and asked.role is not Access.ADMIN
    return page.redirect("/" if has_stepped_down else "/settings/members", "The role is changed.")


@router.post("/members/{member_id}/remove")
def remove_member(page: ForAdmins, member_id: Id) -> Response:
    try:
        people.change_role(page.org, page.who.name, member_id, None)
    except Conflict as error:
        return show_members(page.with_error(error))
    return page.redirect("/settings/members", "The member is removed, with their tokens.")


@router.get("/tokens")
def show_tokens(page: ForViewers) -> Response:
    return _render_tokens(page)


@router.post("/tokens")
def issue_token(page: ForViewers) -> Response:
    try:
        asked = forms.read(people.NewToken, page.form)
        issued = people.issue_token(page.org, page.who.caller, asked)
    except DiffproofError as error:
        return show_tokens(page.with_error(error))
    return _render_tokens(page, issued)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(page: ForViewers, token_id: Id) -> Response:
    people.revoke_token(page.org, page.who.caller, token_id)
    return page.redirect("/settings/tokens", "The token is revoked.")


def _render_members(page: Page, invited: people.Invited | None = None) -> Response:
    listing = page.fetch_rows(page.org.members.list_all, "/settings/members")
    return settings.render(page, "members", listing=listing, invited=invited, roles=list(Access))


def _render_tokens(page: Page, issued: people.Issued | None = None) -> Response:
    recent = partial(people.list_tokens, page.who)
    return settings.render(
        page,
        "tokens",
        listing=page.fetch_rows(recent, "/settings/tokens"),
        issued=issued,
        roles=[role for role in Access if page.has_role(role)],
        owners={member.id: member.email for member in page.org.members.list_all()},
    )
