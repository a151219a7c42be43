"""What can go wrong."""

from collections.abc import Sequence

import httpx

from ._models import Enqueued, Job


class JobcellError(Exception):
    """The base of this package's errors."""

    enqueued: Sequence[Enqueued] = ()
    """After `enqueue_many`: the first jobs, which were stored before the error."""


class ConnectionFailed(JobcellError):
    """The daemon has not answered, so the call may or may not have taken effect."""


class ApiError(JobcellError):
    """The daemon has refused the call. The message says why, and how to fix it."""

    status = 0


class InvalidRequest(ApiError):
    """400 or 422."""


class AuthError(ApiError):
    """401 or 403."""


class NotFound(ApiError):
    """404 or 410."""


class Conflict(ApiError):
    """409: what the call names is in the wrong state."""


class TooLarge(ApiError):
    """413."""


class QuotaExceeded(ApiError):
    """429, even after the retries."""


class Unavailable(ApiError):
    """502, 503 or 504, even after the retries. The call may have taken effect."""


class JobFailed(JobcellError):
    """The job has ended without succeeding."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        reason = "".join(f" ({failure.cause}): {failure.message}" for failure in self.job.failures[-1:])
        return f"job {self.job.id} is {self.job.state}{reason}"


class WaitTimeout(JobcellError, TimeoutError):
    """The job has not ended in time. It goes on, and the message says what it waits for."""


class InvalidSignature(JobcellError):
    """The request is not from the webhook handler, or is too old."""


_BY_STATUS: dict[int, type[ApiError]] = {
    400: InvalidRequest,
    401: AuthError,
    403: AuthError,
    404: NotFound,
    409: Conflict,
    410: NotFound,
    413: TooLarge,
    422: InvalidRequest,
    429: QuotaExceeded,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}


def refusal(response: httpx.Response) -> ApiError:
    if response.headers.get("content-type") == "application/problem+json":
        detail = response.json()["detail"]
    else:
        detail = f"{response.url.host} answered {response.status_code}, and not as jobcell does: {response.text[:200]}"
    error = _BY_STATUS.get(response.status_code, ApiError)(detail)
    error.status = response.status_code
    return error
