"""Packs, diagrams and plots: how long each takes for a model that has not been drawn before."""

from collections.abc import Iterator
from functools import partial

import glasstree
from benchmarks.timing import Result, best_seconds, duration, seconds_afresh
from glasstree.drawing import diagram, model_plots, typical_values
from glasstree.packing import build_pack, verify_pack
from glasstree.signing import Signer
from tests.random_tables import random_table

_PACK_SECONDS = 5.0


def run() -> Iterator[Result]:
    table = random_table(0, 15_000, numeric=12, categorical=8)
    models = {"Default options": glasstree.train(table, "y", examine=True)}
    for leaves in (500, 2000):
        models[f"max_leaves={leaves}"] = glasstree.train(table, "y", max_leaves=leaves, min_samples_leaf=1)
    for name, model in models.items():
        yield _pack(name, model, _PACK_SECONDS if model.options.prune == "cv" else None)
    for name, model in models.items():
        yield _pictures(name, model)


def _pack(name: str, model: glasstree.Model, target: float | None) -> Result:
    signer = Signer.generate()
    building = seconds_afresh(partial(build_pack, signer=signer), model)
    pack = build_pack(model, signer)
    assert verify_pack(pack).intact
    figures = {
        "Leaves": f"{model.leaves:,}",
        "Build the pack": duration(building),
        "Verify it": duration(best_seconds(lambda: verify_pack(pack), budget=1)),
        "Size": f"{len(pack) / 1e6:.2g} MB",
    }
    return Result(name, figures, f"built in under {target:g} s", building < target) if target else Result(name, figures)


def _pictures(name: str, model: glasstree.Model) -> Result:
    figures = {
        format.upper(): duration(seconds_afresh(lambda fresh, format=format: diagram(fresh.tree, format), model))
        for format in ("dot", "svg", "png", "pdf")
    }
    path = model.explain(typical_values(model.tree)).nodes
    figures["SVG with a path, once laid out"] = duration(best_seconds(lambda: diagram(model.tree, "svg", path=path)))
    figures["All plots"] = duration(seconds_afresh(model_plots, model))
    return Result(name, figures)
