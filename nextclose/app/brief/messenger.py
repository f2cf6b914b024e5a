"""Sending through Apprise. Its URLs hold secrets, so they are only ever named by their place."""

import logging
import re

from apprise import Apprise, NotifyFormat
from pydantic import SecretStr

from nextclose.errors import InvalidRequestError
from nextclose.records.outbox import Message

_SECONDS = 60
_BETWEEN_URLS = re.compile(r"[\s,]+(?=\w+://)")  # a URL may hold commas of its own
_log = logging.getLogger(__name__)


class Messenger:
    def __init__(self, urls: SecretStr | None) -> None:
        for name in ("apprise", "urllib3"):  # both quote URLs in their warnings
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [logging.NullHandler()], False
        listed = _BETWEEN_URLS.split(urls.get_secret_value().strip(" ,\n")) if urls else []
        if not listed:
            raise InvalidRequestError("Set NEXTCLOSE_NOTIFY to an Apprise URL, such as tgram://BOT_TOKEN/CHAT_ID.")
        self._services = [Apprise(url) for url in listed]
        for number, service in enumerate(self._services, start=1):
            if not len(service):
                raise InvalidRequestError(f"URL {number} of NEXTCLOSE_NOTIFY is not one that Apprise knows.")

    def __len__(self) -> int:
        return len(self._services)

    def send(self, recipient: int, message: Message) -> bool:
        service = self._services[recipient]
        is_sent = bool(service.notify(message.body, message.title, body_format=NotifyFormat.TEXT, timeout=_SECONDS))
        if not is_sent:
            _log.warning(
                "URL %d of NEXTCLOSE_NOTIFY (%s) did not take a message.", recipient + 1, service[0].service_name
            )
        return is_sent

    def send_to_all(self, message: Message) -> bool:
        return all([self.send(recipient, message) for recipient in range(len(self))])  # noqa: C419  (one failure stops no other)
