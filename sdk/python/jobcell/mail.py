"""Mail, through a connection of `allow_connection`. It is sent at once, so a job that runs again sends it again."""

import copy
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from componentize_py_types import Err
from jobcell_places import note_place
from wit_world.imports import mail as _host

from ._convert import checked
from ._errors import Abandon, Retry

if TYPE_CHECKING:
    from email.message import Message


class TemporaryError(Retry):
    """The server gave a 4xx reply, or could not be reached or logged in to. If it is not caught, the job is retried."""


class PermanentError(Abandon):
    """The server gave a 5xx reply, or the mail is not valid. If it is not caught, the job is abandoned."""


def send(
    connection: str, message: "Message", from_addr: str | None = None, to_addrs: str | Sequence[str] | None = None
) -> None:
    """Sends an `email.message.EmailMessage`, as `smtplib.SMTP.send_message` would."""
    # Here, so that a handler which sends no mail does not carry them.
    from email.generator import BytesGenerator
    from email.utils import getaddresses

    for name, value in message.items():
        if re.search(r"[\r\n:]", name) or re.search(r"(\r\n|\r(?!\n)|\n)(?![ \t]+\S)", str(value)):
            raise PermanentError(f"the mail is not valid: its header {name!r} has a line break")

    def addresses(*headers: str) -> list[str]:
        values = [str(value) for header in headers for value in message.get_all(header, [])]
        return [address for value in values for _, address in getaddresses([value]) if address or ":" not in value]

    senders = [from_addr] if from_addr else addresses("Sender") or addresses("From")
    if not senders:
        raise PermanentError("the mail is not valid: it has no From")
    recipients = [to_addrs] if isinstance(to_addrs, str) else list(to_addrs or addresses("To", "Cc", "Bcc"))

    visible = copy.copy(message)
    del visible["Bcc"]
    written = io.BytesIO()
    BytesGenerator(written, mangle_from_=False).flatten(visible, linesep="\r\n")
    sender, *recipients = (checked(address, str, "an address") for address in (senders[0], *recipients))
    note_place()
    try:
        _host.send_raw(checked(connection, str, "a connection's name"), sender, recipients, written.getvalue())
    except Err as error:
        reason = error.value
    else:
        return
    raise (TemporaryError if isinstance(reason, _host.Error_Temporary) else PermanentError)(reason.value)
