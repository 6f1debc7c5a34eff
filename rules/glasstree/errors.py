"""What glasstree refuses, and what it only remarks on.

Messages may quote a patient's value, so they go to the caller and never to a log.
"""

from dataclasses import dataclass

from typing_extensions import TypedDict


class InputError(ValueError):
    """A table, row, option or file that cannot be used. The message names the cause and the fix."""

    def __init__(self, message: str, *, column: str | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.column = column
        self.row = row


class LimitError(InputError):
    """Input past a stated limit of size or nesting."""


class NoRuleError(InputError):
    """The path asks for a value that training never saw, so there is no prediction."""


class GuessWarning(UserWarning):
    """Some answers rest on a value that was new to a question. It names columns, and quotes no value."""


class NoticeJson(TypedDict):
    code: str
    feature: str | None
    text: str


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning for readers; programs match on its code."""

    code: str
    text: str
    feature: str | None = None

    def to_json(self) -> NoticeJson:
        return {"code": self.code, "feature": self.feature, "text": self.text}
