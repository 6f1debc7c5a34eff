"""The frame that plots share. matplotlib draws them, and is imported only when the first one is drawn.

    with Chart(share_axis("Cut-off"), number_axis("Net benefit", benefits)) as chart:
        chart.axes.plot(cutoffs, benefits, color=BLUE, label="the tree")
        return chart.plot("Decision curve", summary)

A mark's `label` puts it in the key, and its `url` is its tip. Whatever passes an axis is cut off there.
"""

import math
import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from glasstree.drawing.axes import Axis
from glasstree.drawing.palette import GRID, INK, MUTED, PAPER, RULE
from glasstree.drawing.svg import opening
from glasstree.drawing.text_fitting import LINE_HEIGHT, columns_in, height_of, shorten, width_of, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.figure import Figure

# In pixels. A phone shrinks this width to about 350, which leaves the text at 10.
WIDTH, TEXT = 480, 14
LINE = TEXT * LINE_HEIGHT
_MARGIN, _FOOT, _LONGEST_TICK, _KEY_MARK = 8, 50, 190, 2.8 * TEXT
_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_UNLABELLED = re.compile(r"|_child\d+|_nolegend_")
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": TEXT,
    "text.color": INK,
    "figure.facecolor": PAPER,
    "axes.facecolor": "none",
    "axes.edgecolor": RULE,
    "axes.labelcolor": INK,
    "axes.axisbelow": True,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1,  # else matplotlib measures every tick to place a title that is not there
    "grid.color": GRID,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.labelcolor": MUTED,
    "lines.linewidth": 2,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 0.9,
}

# matplotlib's settings belong to the whole process, so one chart is drawn at a time.
_DRAWING = threading.RLock()


@dataclass(frozen=True, slots=True)
class Plot:
    title: str
    summary: str  # what it shows, for a caption and for those who cannot see it
    svg: str = field(repr=False)

    def to_json(self) -> dict[str, str]:
        return asdict(self)

    def _repr_svg_(self) -> str:
        return self.svg


class Dot(NamedTuple):
    x: float
    y: float
    tip: str = ""
    size: float = 9


class FootLine(NamedTuple):
    """A line of a table under a plot, with a cell for each tick."""

    label: str
    cells: Sequence[str]


class Chart:
    """Inside `with`, matplotlib has our settings, whatever the caller's are. `height` is that between the axes."""

    def __init__(
        self, x: Axis, y: Axis, *, height: float = 240, grid: str = "xy", foot: Sequence[FootLine] = ()
    ) -> None:
        self.height, self._grid, self._foot, self._bottom = height, grid, foot, _FOOT + LINE * len(foot)
        self.y = y._replace(ticks=[(value, shorten(label, _LONGEST_TICK, TEXT)) for value, label in y.ticks])
        first, last = (width_of([label for _, label in end], TEXT) / 2 for end in (x.ticks[:1], x.ticks[-1:]))
        names = width_of([label for _, label in self.y.ticks], TEXT)
        beside = (width_of([label], TEXT) + LINE + width_of(cells[:1], TEXT) / 2 for label, cells in foot if cells)
        self._left = _MARGIN + max(LINE * bool(y.title) + names + _MARGIN, first, *beside)
        self.width = WIDTH - self._left - _MARGIN - max(last, _MARGIN)
        # Long names at the side leave less room across than an axis counts on.
        is_crowded = (len(x.ticks) - 1) * (width_of([label for _, label in x.ticks], TEXT) + _MARGIN) > self.width
        self.x = x._replace(ticks=x.ticks[::2]) if is_crowded and not y.title and y.ticks else x

    def __enter__(self) -> Self:
        from matplotlib import style

        with ExitStack() as held:
            held.enter_context(_DRAWING)
            held.enter_context(style.context(["default", _STYLE]))
            self._figure, self.axes = _canvas()
            held.callback(self._wipe)
            self.axes.set(xlim=self.x[1:3], ylim=self.y[1:3])
            for name, drawn, axis in (("x", self.axes.xaxis, self.x), ("y", self.axes.yaxis, self.y)):
                drawn.set_ticks([value for value, _ in axis.ticks], [label for _, label in axis.ticks])
                drawn.grid(name in self._grid)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def dots(self, dots: Sequence[Dot], colour: str, label: str = "") -> None:
        """They stay whole on an axis."""
        if dots:
            xs, ys, tips, sizes = zip(*dots, strict=True)
            look: dict[str, Any] = {"color": colour, "edgecolor": PAPER, "linewidth": 1, "clip_on": False, "zorder": 3}
            self.axes.scatter(xs, ys, np.square(sizes), label=label, **look).set_urls(tips)

    def box(self, across: tuple[float, float], up: tuple[float, float], **look: Any) -> None:
        from matplotlib.patches import Polygon

        corners = [(across[0], up[0]), (across[1], up[0]), (across[1], up[1]), (across[0], up[1])]
        self.axes.add_artist(Polygon(corners, **look))

    def swatch(self, label: str, colour: str, **look: Any) -> None:
        """An entry in the key for areas of one colour."""
        self.box((math.nan, math.nan), (math.nan, math.nan), label=label, facecolor=colour, **look)

    def write(
        self, x: float, y: float, lines: Sequence[str], *, shift: tuple[float, float] = (0, 0), **look: Any
    ) -> None:
        """Lines centred on a point, or on one that is `shift` pixels from it."""
        look.setdefault("ha", "center")
        for at, line in enumerate(lines):
            offset = shift[0], shift[1] + LINE * ((len(lines) - 1) / 2 - at) - TEXT / 3
            self.axes.annotate(line, (x, y), offset, textcoords="offset points", annotation_clip=False, **look)

    def plot(self, title: str, summary: str, *, heading: str = "", notes: Sequence[str] = ()) -> Plot:
        """The heading, the key and the notes stand above the axes, in that order."""
        from glasstree.drawing.svg_backend import InlineSvg

        renderer = InlineSvg(WIDTH, 0)
        self._title_axes()
        self._write_foot()
        top = self._bottom + self.height + _MARGIN + 4
        for note in reversed(notes):
            top = self._paragraph(note, top, TEXT - 1, MUTED)
        top = self._paragraph(heading, self._key(top, renderer), TEXT + 1, INK)
        height = renderer.height = round(top + _MARGIN / 2)
        self._figure.set_size_inches(WIDTH / 72, height / 72)
        self.axes.set_position((self._left / WIDTH, self._bottom / height, self.width / WIDTH, self.height / height))
        self._figure.draw(renderer)
        frame = opening(WIDTH, height, f"{title}. {summary}", _FONTS)
        return Plot(title, summary, "\n".join([frame, *renderer.elements, "</svg>"]))

    def _wipe(self) -> None:
        axes, figure = self.axes, self._figure
        for mark in (*axes.patches, *axes.lines, *axes.collections, *axes.texts, *figure.texts, *figure.legends):
            mark.remove()

    def _title_axes(self) -> None:
        # Placed here, since matplotlib would lay out every tick once more to find room.
        self.axes.set_xlabel(shorten(self.x.title, self.width + 2 * _MARGIN, TEXT))
        self.axes.set_ylabel(shorten(self.y.title, self.height + 2 * _MARGIN, TEXT))
        self.axes.xaxis.set_label_coords(0.5, (LINE + 3 - _FOOT) / self.height)
        self.axes.yaxis.set_label_coords((LINE + 3 - self._left) / self.width, 0.5)

    def _write_foot(self) -> None:
        for at, (label, cells) in enumerate(reversed(self._foot)):
            up = LINE * at + TEXT / 2
            self._figure.text(_MARGIN, up, label, color=INK if cells else MUTED, transform=None)
            for (value, _), cell in zip(self.x.ticks, cells, strict=False):
                self._figure.text(self._left + self.x.share(value) * self.width, up, cell, ha="center", transform=None)

    def _paragraph(self, text: str, bottom: float, size: float, colour: str) -> float:
        """Returns where its top is."""
        lines = wrap(text, columns_in(WIDTH - 4 * _MARGIN, text, size))
        top = bottom + height_of(lines, size)
        for at, line in enumerate(lines):
            self._figure.text(
                _MARGIN, top - size * (1 + LINE_HEIGHT * at), line, size=size, color=colour, transform=None
            )
        return top

    def _key(self, bottom: float, renderer: "RendererBase") -> float:
        """Returns where its top is. matplotlib's own search for labels would skip a class such as "_other"."""
        axes, room = self.axes, WIDTH - 2 * _MARGIN
        drawn = {*axes.patches, *axes.lines, *axes.collections}
        marks = [mark for mark in axes.get_children() if mark in drawn]
        labelled = {str(mark.get_label()): mark for mark in marks if not _UNLABELLED.fullmatch(str(mark.get_label()))}
        if not labelled:
            return bottom
        labels = [shorten(label, room - _KEY_MARK, TEXT) for label in labelled]
        key = self._figure.legend(
            list(labelled.values()),
            labels,
            scatteryoffsets=[0.5],
            ncols=_columns(labels, room + TEXT),
            loc="lower left",
            bbox_to_anchor=(_MARGIN / 72, (bottom + 2) / 72),
            bbox_transform=self._figure.dpi_scale_trans,
        )
        return bottom + key.get_window_extent(renderer).height + _MARGIN


@cache
def _canvas() -> tuple["Figure", "Axes"]:
    """Every chart is drawn on these, since making axes and their ticks takes as long as all the rest."""
    from matplotlib.figure import Figure

    figure = Figure(dpi=72)
    return figure, figure.add_axes((0, 0, 1, 1))


def _columns(labels: Sequence[str], room: float) -> int:
    """The most that a key has room for. matplotlib fills each column in turn."""
    widths = np.array([width_of([label], TEXT) + _KEY_MARK for label in labels])
    counts = range(1, len(labels) + 1)
    return max((count for count in counts if sum(map(max, np.array_split(widths, count))) <= room), default=1)
