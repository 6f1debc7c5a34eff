"""A short document as blocks of plain text, set for a terminal, as Markdown or as HTML."""

import html
import re
import shutil
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

_WIDEST_LINE = 110

# Whatever starts markup anywhere in a line. An underscore inside a word starts none.
_INLINE_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+=.)])")


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True, slots=True)
class Item:
    """An entry of a list. Its label is the document's own text, such as "Rule 3."."""

    text: str
    label: str = ""
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Grid:
    rows: Sequence[Sequence[str]]
    right: tuple[int, ...] = ()  # the columns that hold numbers


# A bare string is a paragraph.
Block: TypeAlias = str | Heading | Item | Grid


class Displayed(ABC):
    """A result that shows its blocks in a terminal or a notebook."""

    __slots__ = ()

    @abstractmethod
    def _blocks(self) -> list[Block]: ...

    def __repr__(self) -> str:
        return as_text(self._blocks(), width=terminal_width())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def terminal_width() -> int:
    return max(40, min(shutil.get_terminal_size((_WIDEST_LINE, 0)).columns, _WIDEST_LINE))


def as_text(blocks: Sequence[Block], *, width: int | None = None) -> str:
    """With no width, each sentence keeps to one line, so that it can be searched for and compared."""

    def set_line(text: str, first: str = "", rest: str = "") -> str:
        if width is None:
            return first + text
        return textwrap.fill(
            text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
        )

    def set_block(block: Block) -> str:
        match block:
            case Heading(text, level):
                return "\n" + (f"{text}\n{'=-'[level - 1] * len(text)}" if level < 3 else text)
            case Item(text, label, detail):
                line = set_line(f"{label} {text}", "", "    ") if label else set_line(text, "- ", "  ")
                return f"{line}\n{set_line(detail, '    ', '    ')}" if detail else line
            case Grid(rows, right):
                widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
                formats = [f"  {{:{'>' if at in right else '<'}{size}}}" for at, size in enumerate(widths)]
                return "\n".join("".join(formats).format(*row).rstrip() for row in rows)
        return set_line(block)

    return "\n".join(map(set_block, blocks)).lstrip("\n")


def as_markdown(blocks: Sequence[Block]) -> str:
    def set_item(item: Item) -> str:
        line = f"- **{item.label}** {_escaped(item.text)}" if item.label else f"- {_escaped(item.text)}"
        return f"{line}\n  - {_escaped(item.detail)}" if item.detail else line

    def set_block(block: str | Heading | Grid) -> str:
        match block:
            case Heading(text, level):
                return f"{'#' * level} {_escaped(text)}"
            case Grid():
                return textwrap.indent(as_text([block]), "    ")
        return _escaped(block)

    return "\n\n".join(_with_lists(blocks, set_block, lambda items: "\n".join(map(set_item, items))))


def as_html(blocks: Sequence[Block]) -> str:
    """For a notebook. It takes the notebook's fonts and colours, and asks MathJax to leave dollar signs alone."""

    def set_item(item: Item) -> str:
        label = f"<b>{item.label}</b> " if item.label else ""
        detail = f'<br><span style="opacity:.75">{html.escape(item.detail)}</span>' if item.detail else ""
        return f"<li>{label}{html.escape(item.text)}{detail}</li>"

    def set_block(block: str | Heading | Grid) -> str:
        match block:
            case Heading(text, level):
                return f"<h{level + 2}>{html.escape(text)}</h{level + 2}>"
            case Grid(rows, right):
                opening = [f'<td style="text-align:{side};padding:.1em .6em">' for side in ("left", "right")]
                cells = (
                    [f"{opening[at in right]}{html.escape(cell)}</td>" for at, cell in enumerate(row)] for row in rows
                )
                return f"<table>{''.join('<tr>' + ''.join(row) + '</tr>' for row in cells)}</table>"
        return f"<p>{html.escape(block)}</p>"

    parts = _with_lists(blocks, set_block, lambda items: f"<ul>{''.join(map(set_item, items))}</ul>")
    return f'<div class="glasstree tex2jax_ignore mathjax_ignore" style="max-width:52em">{"".join(parts)}</div>'


def _with_lists(
    blocks: Sequence[Block], set_block: Callable[[str | Heading | Grid], str], set_list: Callable[[list[Item]], str]
) -> list[str]:
    parts: list[str] = []
    for is_list, run in groupby(blocks, lambda block: isinstance(block, Item)):
        if is_list:
            parts.append(set_list([block for block in run if isinstance(block, Item)]))
        else:
            parts += [set_block(block) for block in run if not isinstance(block, Item)]
    return parts


def _escaped(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _INLINE_MARKUP.sub(r"\\\g<0>", text))
