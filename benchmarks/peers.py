"""One tree from each library, from a DataFrame, on the same number of threads."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import lightgbm
import pandas as pd
import xgboost
import ydf
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import glasstree
from glasstree.tree.threads import thread_count

os.environ.setdefault("OMP_NUM_THREADS", str(thread_count()))
ydf.verbose(0)


@dataclass(frozen=True)
class Job:
    frame: pd.DataFrame  # text as `category` columns; the target is `y`, and classes are numbered from 0
    classes: int  # 0 for regression
    depth: int | None
    criterion: str | None = None

    @property
    def inputs(self) -> pd.DataFrame:
        return self.frame.drop(columns="y")


# Each returns the work to time, so that what a user would already have in hand is not timed.
def ours(job: Job) -> Callable[[], glasstree.Model]:
    options = {"prune": "none", "test_fraction": 0, "min_samples_leaf": 1, "max_depth": job.depth}
    task = "classification" if job.classes else "regression"
    return lambda: glasstree.train(job.frame, target="y", task=task, criterion=job.criterion, **options)


def as_numbers(inputs: pd.DataFrame) -> pd.DataFrame:
    """scikit-learn gets categories as their codes, which is less work for it than one-hot columns."""
    return inputs.assign(**{name: inputs[name].cat.codes for name in inputs.select_dtypes("category")})


def scikit_learn(job: Job) -> Callable[[], object]:
    inputs = as_numbers(job.inputs)
    if not job.classes:
        return lambda: DecisionTreeRegressor(max_depth=job.depth).fit(inputs, job.frame["y"])
    return lambda: DecisionTreeClassifier(criterion=job.criterion or "gini", max_depth=job.depth).fit(
        inputs, job.frame["y"]
    )


def ydf_cart(job: Job) -> Callable[[], object]:
    frame = job.frame.astype(dict.fromkeys(job.frame.select_dtypes("category"), object))
    frame = frame.fillna(dict.fromkeys(frame.select_dtypes(object), ""))
    return lambda: ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if job.classes else ydf.Task.REGRESSION,
        max_depth=job.depth + 1 if job.depth else -1,  # it counts nodes, not questions
        min_examples=1,
        validation_ratio=0.0,
        num_threads=thread_count(),
    ).train(frame)


def lightgbm_tree(job: Job) -> Callable[[], object]:
    """It has no single tree for many classes, so there it grows one tree for the first class against the rest."""
    settings = {
        "objective": "binary" if job.classes else "regression",
        "max_depth": job.depth or -1,
        "num_leaves": min(2 ** (job.depth or 17), len(job.frame)),
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 0,
        "num_threads": thread_count(),
        "verbose": -1,
    }
    inputs, labels = job.inputs, job.frame["y"] == 0 if job.classes else job.frame["y"]
    return lambda: lightgbm.train(settings, lightgbm.Dataset(inputs, labels), num_boost_round=1)


def xgboost_tree(job: Job) -> Callable[[], object]:
    settings = {"tree_method": "hist", "max_depth": job.depth or 0, "min_child_weight": 0, "lambda": 0}
    settings["nthread"] = thread_count()
    if job.classes > 2:
        settings |= {"objective": "multi:softprob", "num_class": job.classes, "multi_strategy": "multi_output_tree"}
    elif job.classes:
        settings["objective"] = "binary:logistic"
    # Its tree for many classes cannot split categories, so there it gets their codes.
    inputs = as_numbers(job.inputs) if job.classes > 2 else job.inputs

    def work() -> object:
        matrix = xgboost.QuantileDMatrix(inputs, job.frame["y"], enable_categorical=True, nthread=thread_count())
        return xgboost.train(settings, matrix, num_boost_round=1)

    return work


PEERS = {"scikit-learn": scikit_learn, "YDF": ydf_cart, "LightGBM": lightgbm_tree, "XGBoost": xgboost_tree}
