"""Deploying source."""

from typing import Unpack

from . import _encode
from ._calls import Call, Operation, path
from ._models import Deployed, parse
from ._options import DeployOptions

_COMPILE_SECONDS = 600


def deploy(job_type: str, file_name: str, code: str, **options: Unpack[DeployOptions]) -> Operation[Deployed]:
    """Makes this code the type's handler. The name, such as `hello.py`, gives its language."""
    query = _encode.options(options) | {"source": file_name}
    reply = yield Call("PUT", path("handlers", job_type), query, body=code.encode(), takes=_COMPILE_SECONDS)
    return parse(Deployed, reply)
