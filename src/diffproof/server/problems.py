"""The one place where an error becomes a status."""

from fastapi.exceptions import RequestValidationError

from diffproof.domain.errors import Conflict, DiffproofError, Missing
from diffproof.domain.secrets import mask
from diffproof.forges.errors import BadSignature
from diffproof.server.api.access import Forbidden
from diffproof.server.identity import NotSignedIn, Throttled
from diffproof.server.ordering import OverTheLimit

_STATUSES: dict[type[Exception], int] = {
    NotSignedIn: 401,
    BadSignature: 401,
    OverTheLimit: 402,
    Forbidden: 403,
    Missing: 404,
    Conflict: 409,
    Throttled: 429,
}


def problem_of(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would repeat the input, which may be a password.
        first = error.errors()[0]
        return 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if not isinstance(error, DiffproofError):
        return 503, "The database cannot be reached; try again."
    return _STATUSES.get(type(error), 422), mask(str(error))
