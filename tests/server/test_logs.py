import asyncio

import pytest

from diffproof.server.logs import RequestLog


def test_a_request_that_breaks_down_is_logged(caplog):
    async def broken(*_):
        raise KeyError

    caplog.set_level("INFO", "diffproof")
    with pytest.raises(KeyError):
        asyncio.run(RequestLog(broken)({"type": "http", "method": "GET", "path": "/"}, None, None))
    assert [record.fields["status"] for record in caplog.records] == [500]
