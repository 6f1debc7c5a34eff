"""Each export of a 2,000-leaf tree, and the loading of its model file. `pack` times the diagrams."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import glasstree
from benchmarks.timing import Result, best_seconds, duration, seconds_afresh
from glasstree.exporting import DIALECTS, FORMATS, export, model_file, vectors
from glasstree.training.fitted import Fitted

LEAVES = 2_000
ROWS = 60_000


def table(*, categories: int, classes: int) -> pd.DataFrame:
    """20 features, half of them with gaps. With `categories`, five are text of that many values."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(ROWS, 20))).add_prefix("x")
    signal = frame.to_numpy() @ random.normal(size=20) + random.normal(size=ROWS) * 2
    for name in frame.columns[:5] if categories else ():
        frame[name] = pd.qcut(frame[name], categories, labels=False).map("clinic number {}".format)
    for name in frame.columns[::2]:
        frame[name] = frame[name].mask(random.random(ROWS) < 0.1)
    return frame.assign(y=pd.qcut(signal, classes, labels=False) if classes else signal)


def run() -> Iterator[Result]:
    tables = {
        "Numbers, 2 classes": table(categories=0, classes=2),
        "Regression": table(categories=0, classes=0),
        "5 features of 50 categories, 4 classes": table(categories=50, classes=4),
    }
    models = {name: glasstree.train(frame, "y", max_leaves=LEAVES, examine=True) for name, frame in tables.items()}
    assert all(model.leaves == LEAVES for model in models.values())

    works: dict[str, Callable[[Fitted], object]] = {
        name: partial(export, format=name) for name, kind in FORMATS.items() if not kind.settings
    }
    works |= {f"sql, {dialect}": partial(export, format="sql", dialect=dialect) for dialect in DIALECTS}
    works["test vectors"] = lambda model: vectors.dumps(model.tree)
    for name, work in works.items():
        seconds = {kind: seconds_afresh(work, model) for kind, model in models.items()}
        figures = {kind: duration(taken) for kind, taken in seconds.items()}
        yield Result(f"Export {LEAVES:,} leaves: {name}", figures, "under 1 s", max(seconds.values()) < 1)

    small = {name: glasstree.train(frame[:5_000], "y", max_leaves=32, examine=True) for name, frame in tables.items()}
    for leaves, examined in ((32, small), (LEAVES, models)):
        files = {kind: model_file.dumps(model).encode() for kind, model in examined.items()}
        for name, read in (("Import", model_file.loads), ("Reopen", model_file.reopen)):
            figures = {kind: duration(best_seconds(partial(read, file), budget=0.8)) for kind, file in files.items()}
            yield Result(f"{name} a model file of {leaves:,} leaves, with contests", figures)
