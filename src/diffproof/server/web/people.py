"""Members, tokens and one's own account.

A new secret is shown once, in the response to its form, and never stored.
"""

from functools import partial

from fastapi import APIRouter, Response

from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.vocabulary import Access
from diffproof.server.dependencies import Id
from diffproof.server.services import identity, people
from diffproof.server.services.passwords import MIN_PASSWORD_LENGTH
from diffproof.server.web import forms, settings
from diffproof.server.web.page import ForAdmins, ForViewers, Page
from diffproof.server.web.repeats import SentAgain, create_nonce, send_once

router = APIRouter(prefix="/settings")

_LINK_IS_MADE = "That link was made already, and is shown only once. If it is lost, make a new one."
_TOKEN_IS_MADE = "That token was created already, and is shown only once."


class _RoleForm(people.NewRole):
    was: Access | None = None


@router.get("/members")
def show_members(page: ForAdmins) -> Response:
    return _render_members(page)


@router.post("/members")
def invite(page: ForAdmins) -> Response:
    try:
        asked = forms.read(people.NewMember, page.form)
        with send_once(page):
            invited = people.add_member(page.who, asked, page.server_url)
    except SentAgain:
        return page.redirect("/settings/members", _LINK_IS_MADE)
    except DiffproofError as error:
        return show_members(page.with_error(error))
    return _render_members(page, invited)


@router.post("/members/{member_id}/invitation")
def renew_invitation(page: ForAdmins, member_id: Id) -> Response:
    try:
        with send_once(page):
            invited = people.renew_invitation(page.who, member_id, page.server_url)
    except SentAgain:
        return page.redirect("/settings/members", _LINK_IS_MADE)
    return _render_members(page, invited)


@router.post("/members/{member_id}/role")
def change_role(page: ForAdmins, member_id: Id) -> Response:
    member = page.org.members.find(member_id)
    try:
        asked = forms.read(_RoleForm, page.form)
        people.change_role(page.org, page.who.name, member.id, asked.role, asked.was)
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
        with send_once(page):
            issued = people.issue_token(page.org, page.who.caller, asked)
    except SentAgain:
        return page.redirect("/settings/tokens", _TOKEN_IS_MADE)
    except DiffproofError as error:
        return show_tokens(page.with_error(error))
    return _render_tokens(page, issued)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(page: ForViewers, token_id: Id) -> Response:
    people.revoke_token(page.org, page.who.caller, token_id)
    return page.redirect("/settings/tokens", "The token is revoked.")


@router.get("/account")
def show_account(page: ForViewers) -> Response:
    member_id = page.who.caller.member_id
    account = page.org.members.find_account(member_id) if member_id else None
    has_password = bool(account and account.password)
    return settings.render(page, "account", has_password=has_password, shortest=MIN_PASSWORD_LENGTH)


@router.post("/account")
def change_password(page: ForViewers) -> Response:
    try:
        asked = forms.read(identity.NewPassword, page.form)
        if page.form.get("repeated_password") != asked.new_password:
            raise forms.BadField("repeated_password", "The two new passwords differ.")
        identity.change_password(page.who, asked)
    except DiffproofError as error:
        return show_account(page.with_error(error))
    return page.redirect(
        "/settings/account", "Your password is changed, and you are signed out everywhere else."
    )


def _render_members(page: Page, invited: people.Invited | None = None) -> Response:
    listing = page.fetch_rows(partial(people.list_members, page.org), "/settings/members")
    return settings.render(
        page, "members", listing=listing, invited=invited, roles=list(Access), nonce=create_nonce()
    )


def _render_tokens(page: Page, issued: people.Issued | None = None) -> Response:
    recent = partial(people.list_tokens, page.who)
    return settings.render(
        page,
        "tokens",
        listing=page.fetch_rows(recent, "/settings/tokens"),
        issued=issued,
        roles=[role for role in Access if page.has_role(role)],
        nonce=create_nonce(),
    )
