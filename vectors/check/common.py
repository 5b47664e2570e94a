"""What the checkers of both protocols share."""

import base64
from collections.abc import Callable
from typing import Any

Vector = dict[str, Any]
Checker = Callable[[Vector], None]


class RefusedError(Exception):
    """A sound implementation refuses the input. The arguments are the requirements that may explain why."""


class MismatchError(Exception):
    """The vector states a result that is not the one computed here."""


def refuse_unless(condition: bool, *requirements: str) -> None:
    if not condition:
        raise RefusedError(*requirements)


def same(what: str, stated: object, computed: object) -> None:
    if stated != computed:
        raise MismatchError(f"{what} is {stated!r}, but should be {computed!r}")


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: str, requirement: str) -> bytes:
    """Decodes canonical base64, and refuses any other under `requirement`."""
    try:
        data = base64.b64decode(text)
    except ValueError as error:
        raise RefusedError(requirement) from error
    refuse_unless(to_base64(data) == text, requirement)
    return data


def from_lenient_base64(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
