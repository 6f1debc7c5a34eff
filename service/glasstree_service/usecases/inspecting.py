"""Look inside a model: its report, its contests, and where it differs from another."""

import math
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd
from pydantic import Field

from glasstree.errors import InputError
from glasstree.judging import comparison_json
from glasstree.model import with_target_from
from glasstree.tables import read_table
from glasstree.tree.candidates import Contest, ContestJson
from glasstree_service.access import Caller, Permission
from glasstree_service.context import Service
from glasstree_service.errors import Gone, NotFound
from glasstree_service.events import Act, Kind
from glasstree_service.usecases import files
from glasstree_service.usecases.lookup import StoredModel, find_model
from glasstree_service.usecases.permissions import authorize
from glasstree_service.usecases.staging import ModelOrder, Slowly

CANDIDATES_PER_PAGE = 10_000
DIFFERENCES_PER_PAGE = 1_000
_CUTS_PLOTTED = 2_000

# Two cuts that differ by one row give away its outcome. Only a table small enough to check by hand shows them all.
_MOST_ROWS_WITH_EVERY_CUT = 100
_ROWS_BETWEEN_CUTS = 5


class Comparing(ModelOrder):
    other_model_id: str
    tolerance: float | None = None
    after: int = 0
    limit: int = DIFFERENCES_PER_PAGE
    next_page: str | None = None  # the result's `next`, if more differences follow
    heading: dict[str, Any] = Field(default_factory=dict)  # the members with which the result begins


class CutsOrder(ModelOrder):
    node: int
    feature: str


class ListingCuts(CutsOrder):
    after: int
    next_page: str | None  # the result's `next`, if more cuts follow


class PlottingCuts(CutsOrder):
    pass


class ContestPageJson(ContestJson):
    next: str | None


def inspect_model(service: Service, caller: Caller, model: str) -> StoredModel:
    """For showing its rules and its report, which not every caller of `get_model` may see."""
    authorize(service, caller, Permission.READ_MODELS)
    return find_model(service, model)


def check_node(stored: StoredModel, node: int) -> None:
    if not 0 <= node < (nodes := len(stored.model.tree.nodes)):
        raise NotFound(f"There is no such node. This model's nodes are 0 to {nodes - 1}.")


def best_cuts(stored: StoredModel, node: int, after: int, next_page: str | None) -> ContestPageJson:
    """A page of each feature's best cut. These are stored with the model."""
    if not stored.model.tree.train:
        raise Gone("This tree was made elsewhere, so glasstree held no contests for it.")
    if not stored.model.contests:
        raise Gone("This model's file came without contests. Train it with `examine=True` before you export it.")
    contest = stored.model.contests[node]
    return _first_page(stored, replace(contest, candidates=contest.candidates[after:]), next_page)


def list_cuts(service: Service, caller: Caller, order: ListingCuts, slowly: Slowly) -> ContestPageJson:
    stored = inspect_model(service, caller, order.model_id)
    frame = training_table(service, caller, stored, "scoring every cut", slowly)
    among = slice(order.after, order.after + CANDIDATES_PER_PAGE + 1)
    found = slowly(partial(stored.model.cuts, frame, order.node, order.feature, among, apart=_least_spacing(frame)))
    return _first_page(stored, found, order.next_page)


def plot_cuts(service: Service, caller: Caller, order: PlottingCuts, slowly: Slowly) -> dict[str, Any]:
    """At a large node the cuts are spaced more widely, since a picture has room for only so many."""
    from glasstree.drawing import cuts_plot

    stored = inspect_model(service, caller, order.model_id)
    tree, frame = stored.model.tree, training_table(service, caller, stored, "scoring every cut", slowly)
    least = _least_spacing(frame)
    apart = least * max(1, math.ceil(tree.nodes[order.node].rows / least / _CUTS_PLOTTED))
    found = slowly(partial(stored.model.cuts, frame, order.node, order.feature, apart=apart))
    return {"node": order.node, "feature": order.feature, "plot": asdict(cuts_plot(tree, found))}


def compare_models(service: Service, caller: Caller, order: Comparing, slowly: Slowly) -> dict[str, Any]:
    """Rows are counted on the newer training table that both models can read. With none, there are only regions."""
    first, second = inspect_model(service, caller, order.model_id), find_model(service, order.other_model_id)

    def compare_on(frame: pd.DataFrame | None) -> dict[str, Any]:
        found = first.model.compare(second.model, frame, tolerance=order.tolerance)
        shown = slice(order.after, order.after + order.limit)
        next_page = order.next_page if max(found.regions, found.risk_regions) > shown.stop else None
        return order.heading | comparison_json(found.listing(shown)) | {"next": next_page}

    for stored in sorted((first, second), key=lambda each: -each.record.seq):
        with suppress(Gone, InputError):
            return slowly(partial(compare_on, training_table(service, caller, stored, "a comparison", slowly)))
    return slowly(partial(compare_on, None))


def training_table(service: Service, caller: Caller, stored: StoredModel, purpose: str, slowly: Slowly) -> pd.DataFrame:
    """A table may fill gigabytes, so only a job reads one."""
    record, table = stored.record, stored.record.about["table"]
    if record.table_id is None:
        why = "had its table erased" if table else f"was {record.about['origin']} without its table"
        raise Gone(f"{record.title} {why}, and {purpose} needs the table.")
    service.log(Act(caller, Kind.TABLE_READ, record.id, details={"for": purpose}))
    frame = slowly(
        partial(
            read_table,
            files.read(service, record.table_id, sha256=table["sha256"]),
            sheet=table["sheet"],
            names=table.get("names"),
            decimal=table["decimal"],
            expect=[table.get("target", stored.model.options.target)],
            limits=service.settings.limits,
        )
    )
    return with_target_from(table.get("target"), frame, stored.model.tree)


def _least_spacing(frame: pd.DataFrame) -> int:
    return _ROWS_BETWEEN_CUTS if len(frame) > _MOST_ROWS_WITH_EVERY_CUT else 1


def _first_page(stored: StoredModel, contest: Contest, next_page: str | None) -> ContestPageJson:
    page = replace(contest, candidates=contest.candidates[:CANDIDATES_PER_PAGE])
    has_more = len(contest.candidates) > CANDIDATES_PER_PAGE
    return {**page.to_json(stored.model.classes), "next": next_page if has_more else None}
