"""The time that default training takes, with its report, beside scikit-learn's search for a size and its forest."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import glasstree
from benchmarks.made_up_tables import Shape
from benchmarks.public_tables import CLASS, TABLES
from benchmarks.timing import Result, best_seconds, duration, times
from glasstree.judging import report_json
from glasstree.tree.threads import thread_count


def run() -> Iterator[Result]:
    tables = {table.item: table for table in TABLES}
    for table in (tables["covid_testing"], tables["yrbss"]):
        yield _against_grid_search(table.item, table.load(), table.target, table.task)
    yield _against_grid_search("20 normal features", _normal_table(15_000), "y", CLASS)

    for item in ("HELPrct", "births14", "nwtco"):
        yield _against_a_forest(item, tables[item].load(), tables[item].target, tables[item].task)
    for rows in (500, 10_000, 100_000):
        yield _against_a_forest("20 normal features", _normal_table(rows), "y", CLASS)
    yield from _ten_times_the_columns()


def _ten_times_the_columns() -> Iterator[Result]:
    """Examined training's CPU time by stage, and the longest that each goes without a word of progress."""
    narrow, wide = (_steps_by_stage(Shape(2000, columns=columns).table()) for columns in (500, 5000))
    for stage in ("growing", "holding contests", "resampling"):
        ratio = sum(wide[stage]) / sum(narrow[stage])
        figures = {"500 columns": duration(sum(narrow[stage])), "5,000 columns": duration(sum(wide[stage]))}
        figures |= {"Ratio": times(ratio), "Longest silence": duration(max(wide[stage]))}
        yield Result(f"2,000 rows, {stage}", figures, "at most 12x", ratio <= 12)


def _steps_by_stage(frame: pd.DataFrame) -> dict[str, list[float]]:
    told: list[tuple[str, float]] = []
    glasstree.train(frame, "y", examine=True, progress=lambda stage, _: told.append((stage, time.process_time())))
    steps = defaultdict(list)
    for (stage, start), (_, end) in pairwise(told):
        steps[stage].append(end - start)
    return steps


def _against_a_forest(name: str, frame: pd.DataFrame, target: str, task: str) -> Result:
    """Beside 5-fold cross-validation of 200 trees. From 10,000 rows, 4 are timed, and their time is scaled up."""
    trees = 200 if len(frame) < 10_000 else 4
    kind, tried = (RandomForestClassifier, "sqrt") if task == CLASS else (RandomForestRegressor, 1 / 3)
    forest = kind(trees, min_samples_leaf=5, max_features=tried, random_state=0)
    encoded = pd.get_dummies(frame.drop(columns=target)).to_numpy(float)
    validate = partial(cross_val_score, forest, encoded, frame[target].to_numpy(), cv=5, n_jobs=thread_count())
    peer = best_seconds(validate) * 200 / trees
    default, examined = (
        best_seconds(partial(glasstree.train, frame, target=target, task=task, examine=examine)) / peer
        for examine in (False, True)
    )
    figures = {"Forest": duration(peer), "Default": times(default), "Examined": times(examined)}
    return Result(f"{name}, {len(frame):,} rows", figures, "0.5x; 1x", default <= 0.5 and examined <= 1)


def _against_grid_search(name: str, frame: pd.DataFrame, target: str, task: str) -> Result:
    def ours() -> None:
        model = glasstree.train(frame, target=target, task=task, examine=True)
        report_json(model.tree, model.report, model.warnings)

    outcomes = frame[target].to_numpy()
    encoded = pd.get_dummies(frame.drop(columns=target)).to_numpy(float)
    kind, spread = (DecisionTreeClassifier, 0.5) if task == CLASS else (DecisionTreeRegressor, outcomes.var())
    penalties = {"ccp_alpha": spread * np.geomspace(1e-4, 0.1, 20)}
    search = GridSearchCV(kind(min_samples_leaf=5, random_state=0), penalties, cv=5, n_jobs=thread_count())
    own, peer = best_seconds(ours), best_seconds(lambda: search.fit(encoded, outcomes))
    figures = {"Default, examined": duration(own), "Grid search": duration(peer), "Faster by": times(peer / own)}
    return Result(f"{name}, {len(frame):,} rows", figures, "2x", peer / own > 2)


def _normal_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 20)), columns=[f"x{number}" for number in range(20)])
    signal = frame.x0 + frame.x1 * frame.x2 + np.sin(2 * frame.x3) + random.normal(size=rows)
    return frame.assign(y=np.where(signal > 0, "yes", "no"))
