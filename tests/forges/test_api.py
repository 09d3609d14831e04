import logging
import threading
import time
from email.utils import formatdate

import pytest

from diffproof.forges.api import Api
from diffproof.forges.errors import ForgeError, Malformed, RateLimited, Refused, Unavailable
from tests.support.forges.front import Front, Response

TOKEN = "a-plain-credential"


@pytest.fixture
def front():
    with Front() as front:
        yield front


@pytest.fixture
def api(front, waits):
    return Api(f"{front.origin}/api", lambda: TOKEN, "SOME_TOKEN", write_gap=1)


def test_writes_are_paced_and_reads_are_not(api, waits):
    for _ in range(3):
        api.get("/a")
        api.write("POST", "/a", {})
    assert waits == pytest.approx([1, 1], abs=0.9)


@pytest.mark.parametrize(
    ("status", "headers", "body", "wait"),
    [
        (429, lambda: {"retry-after": "7"}, {}, 7),
        (403, lambda: {"retry-after": formatdate(time.time() + 20, usegmt=True)}, {}, 20),
        (
            403,
            lambda: {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 30},
            {},
            30,
        ),
        (429, lambda: {"ratelimit-remaining": 0, "ratelimit-reset": int(time.time()) + 40}, {}, 40),
        (
            200,
            lambda: {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1},
            {"errors": [{"type": "RATE_LIMITED"}]},
            1,
        ),
        (403, dict, {"message": "You have exceeded a secondary rate limit."}, 60),
        (429, lambda: {"retry-after": "soon"}, {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(api, front, waits, status, headers, body, wait):
    front.fail("POST", status, headers=headers(), body=body)
    api.send("POST", "/a", {})
    assert (waits[0], len(front.requests)) == (pytest.approx(wait, abs=3), 2)


@pytest.mark.parametrize("seconds", ["0", "100", "3600", "9" * 400])
def test_waiting_is_bounded(api, front, waits, seconds):
    front.fail("GET", 429, headers={"retry-after": seconds}, times=99)
    with pytest.raises(RateLimited, match="try again in"):
        api.get("/a")
    assert sum(waits) <= 180


def test_retries_do_not_multiply(api, front, waits):
    front.fail("GET", times=99)
    with pytest.raises(Unavailable):
        api.retrying(lambda: api.get("/a"))
    assert (len(front.requests), waits) == (4, [2, 4, 8])


def test_a_write_that_times_out_is_read_back(front, waits, monkeypatch):
    monkeypatch.setattr("diffproof.forges.api.TIMEOUT_SECONDS", 0.2)
    api, done = Api(front.origin, lambda: TOKEN, "SOME_TOKEN"), threading.Event()
    front.handle = lambda request: done.wait(10) and Response(201, {})
    assert api.retrying(lambda: api.send("POST", "/a", {}), lambda: "found") == "found"
    done.set()
    assert len(front.requests) <= 1


def test_a_write_is_not_repeated_if_it_cannot_be_read_back(api, front):
    front.fail(".", times=99)
    with pytest.raises(Unavailable):
        api.retrying(lambda: api.send("POST", "/a", {}), lambda: api.get("/a"))
    assert len(front.sent("POST")) == 1


def test_no_other_origin_is_asked(api, front):
    with Front() as other:
        front.fail("/moved", 307, headers={"location": f"{other.origin}/a"})
        with pytest.raises(ForgeError, match="not followed"):
            api.get("/moved")
        front.handle = lambda request: Response(
            200, [1], {"link": f'<{other.origin}/a>; rel="next"'}
        )
        with pytest.raises(ForgeError, match="more than 100 pages"):
            api.pages("/endless")
    assert other.requests == []


def test_a_renamed_repository_is_followed(api, front):
    front.fail("/old", 301, headers={"location": "/api/new"}, times=2)
    api.get("/old")
    with pytest.raises(ForgeError, match="present address"):
        api.send("POST", "/old", {})
    assert len(front.sent("/new")) == 1
    front.fail("/loop", 302, headers={"location": "/api/loop"}, times=99)
    with pytest.raises(ForgeError, match="keeps redirecting"):
        api.get("/loop")


def test_the_token_is_in_no_error_or_log(api, front, caplog):
    caplog.set_level(logging.DEBUG)
    front.handle = lambda request: Response(400, {"message": request.headers["authorization"]})
    with pytest.raises(Refused, match=r"Bearer \[secret\]") as error:
        api.get("/a")
    assert TOKEN not in repr(vars(error.value)) + caplog.text + front.requests[0].target


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b"[" * 100_000, {"name": 1}, []], ids=range(4)
)
def test_an_odd_answer_is_named(api, front, body):
    front.handle = lambda request: Response(200, body)
    with pytest.raises(Malformed, match=r"The answer to GET .*; check"):
        api.get("/a").text("name")
