"""Models as JSON, which several routes give."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from glasstree.errors import NoticeJson
from glasstree.exporting import FORMATS
from glasstree.judging import comparison_json, metrics_json
from glasstree.judging.documents import ComparisonJson, MetricsJson, Plain
from glasstree.judging.succession import Better, Change, Errors
from glasstree.tables.dataset import LeftOut, Merged
from glasstree.tree.schema import Feature, Level, NumericFeature, Task
from glasstree.tree.source import TreeSource
from glasstree_service.api.responses import link
from glasstree_service.records import ModelRecord, Status
from glasstree_service.usecases.lookup import StoredModel

_PARTS = {
    "explanation": "explanation",
    "predictions": "predictions",
    "batches": "batches",
    "rules": FORMATS["json"].ending,
    "rules_text": FORMATS["txt"].ending,
    "diagram": FORMATS["svg"].ending,
    "report": "report",
    "evaluations": "evaluations",
    "sign_offs": "sign-offs",
    "model_file": FORMATS["model"].ending,
    "pack": "pack.zip",
}


class StandingJson(TypedDict):
    """Which model, and whether it is approved."""

    id: str
    name: str | None
    version: int | None
    fingerprint: str
    status: Status


class ModelSummaryJson(StandingJson):
    task: Task
    target: str
    depth: int
    leaves: int
    metrics: MetricsJson
    origin: Literal["trained", "imported", "edited", "written"]
    parent: Annotated[str | None, Field(description="The id of the model that it was edited from.")]
    created_at: str
    created_by: str
    links: dict[str, str]


class FeatureJson(TypedDict):
    """A numeric feature has the members from `lowest` to `decimals`, and a categorical one those that follow."""

    name: str
    kind: Annotated[str, Field(description="numeric or categorical.")]
    label: str | None
    unit: str | None
    has_gaps: bool
    lowest: NotRequired[float | None]
    highest: NotRequired[float | None]
    spread: NotRequired[float]
    decimals: NotRequired[int | None]
    categories: NotRequired[Sequence[Level]]
    has_unlisted: NotRequired[Annotated[bool, Field(description="It also takes categories that are not shown.")]]
    keeps_case: NotRequired[bool]
    ordered: NotRequired[Annotated[bool, Field(description="`categories` is a scale, lowest first.")]]


class TableSourceJson(TypedDict, total=False):
    """The file that was uploaded, if one was. A client is not shown it."""

    sha256: str
    bytes: int
    sheet: str | None
    decimal: str | None
    names: list[str]
    target: str


class TrainingTableJson(TableSourceJson):
    rows: Annotated[int | None, Field(description="null for a client, as is `rows_dropped`.")]
    columns: int
    rows_dropped: int | None
    kept: Annotated[bool, Field(description="False once it is erased, and for a model that came with none.")]


class RevisionJson(TypedDict):
    parent_fingerprint: str
    edits: Sequence[dict[str, Any]]
    comment: Annotated[str | None, Field(description="Why; null where it was edited elsewhere.")]
    changes: Annotated[Sequence[str], Field(description="The edits in words.")]
    difference: Annotated[ComparisonJson, Field(description="The largest regions. The parent is its first model.")]
    cost: Annotated[str, Field(description="How the figures move, on rows that the editor had seen.")]


class ClaimJson(TypedDict):
    rules: Sequence[int]
    node: Annotated[str, Field(description="The leaf that they come from, as the source calls it.")]
    rows: float | None
    counts: Annotated[Sequence[float], Field(description="By class.")]


class SourceJson(TypedDict):
    format: str
    sha256: str | None
    tool: Annotated[str | None, Field(description="That made it, in the file's own words.")]
    claims: Annotated[list[ClaimJson], Field(description="Counts in the file, which glasstree cannot check.")]


class ModelJson(ModelSummaryJson):
    summary: str
    classes: Sequence[Level] | None
    options: Annotated[dict[str, Any], Field(description="As resolved.")]
    features: list[FeatureJson]
    left_out: Sequence[LeftOut]
    merged: Sequence[Merged]
    importances: dict[str, float]
    warnings: list[NoticeJson]
    table: TrainingTableJson
    source: Annotated[SourceJson | None, Field(description="null if glasstree trained it, and for a client.")]
    revision: Annotated[RevisionJson | None, Field(description="null unless it was edited, and for a client.")]
    seconds: float | None
    software: dict[str, str]


class ComparedModelsJson(TypedDict):
    first: StandingJson
    second: StandingJson


class ModelComparisonJson(ComparedModelsJson, ComparisonJson):
    next: Annotated[str | None, Field(description="The URL of the following page of both lists.")]


class SuccessorJson(ComparedModelsJson):
    summary: str
    since: str | None
    until: str | None
    tolerance: float | None
    rows: int
    rows_tried: Annotated[int, Field(description="The others lack a column that the successor needs for them.")]
    rows_changed: int
    rows_without_rule: Annotated[int, Field(description="That the successor refuses. They are among the changed.")]
    outcomes: Annotated[int, Field(description="Among the rows that both models answer.")]
    better: Annotated[Better | None, Field(description="null where no outcome can judge them.")]
    errors: Annotated[list[Plain[Errors]], Field(description="Over all rows, and then by true class.")]
    changes: Annotated[list[Plain[Change]], Field(description="The 200 largest.")]
    lacking: Annotated[dict[str, int], Field(description="By column, the rows that could not be tried without it.")]
    warnings: list[NoticeJson]


def standing_json(record: ModelRecord) -> StandingJson:
    return {
        "id": record.id,
        "name": record.name,
        "version": record.version,
        "fingerprint": record.fingerprint,
        "status": record.status,
    }


def summary_json(record: ModelRecord) -> ModelSummaryJson:
    about, url = record.about, link("models", record.id)
    return {
        **standing_json(record),
        "task": about["task"],
        "target": about["target"],
        "depth": about["depth"],
        "leaves": about["leaves"],
        "metrics": about["metrics"],
        "origin": about["origin"],
        "parent": record.parent_id,
        "created_at": record.created_at,
        "created_by": record.created_by,
        "links": {"self": url} | {name: f"{url}/{ending}" for name, ending in _PARTS.items()},
    }


def model_json(stored: StoredModel) -> ModelJson:
    record, model, tree = stored.record, stored.model, stored.model.tree
    features = tree.used_features if tree.is_external else tree.schema.features
    return {
        **summary_json(record),
        "metrics": metrics_json(model.tree, model.report),
        "summary": model.summary,
        "classes": model.classes or None,
        "options": model.options.model_dump(mode="json"),
        "features": [_feature_json(feature) for feature in features],
        "left_out": model.table.left_out,
        "merged": model.table.merged,
        "importances": model.importances,
        "warnings": [warning.to_json() for warning in model.warnings],
        "table": _table_json(stored),
        "source": _source_json(model.source) if model.source else None,
        "revision": _revision_json(stored),
        "seconds": record.about["seconds"],
        "software": record.about["software"],
    }


def _source_json(source: TreeSource) -> SourceJson:
    claims: list[ClaimJson] = [
        {"rules": rules, "node": claim.node, "rows": claim.rows, "counts": claim.counts}
        for claim, rules in source.rules_by_claim().items()
    ]
    return {"format": source.format, "sha256": source.sha256, "tool": source.tool, "claims": claims}


def _revision_json(stored: StoredModel) -> RevisionJson | None:
    if (revision := stored.model.revision) is None:
        return None
    return {
        "parent_fingerprint": revision.parent,
        "edits": revision.edits,
        "comment": stored.record.about.get("comment"),
        "changes": revision.changes,
        "difference": comparison_json(revision.difference),
        "cost": revision.cost,
    }


def _table_json(stored: StoredModel) -> TrainingTableJson:
    table, kept = stored.model.table, stored.record.table_id is not None
    if stored.model.tree.is_external:
        # The difference of two counts would be a small one, and a hash confirms a guess at the table.
        return {"rows": None, "columns": table.columns, "rows_dropped": None, "kept": kept}
    source: TableSourceJson = stored.record.about["table"] or TableSourceJson()
    return {"rows": table.rows, "columns": table.columns, "rows_dropped": table.rows_dropped, **source, "kept": kept}


def _feature_json(feature: Feature) -> FeatureJson:
    shared: FeatureJson = {
        "name": feature.name,
        "kind": feature.kind,
        "label": feature.label,
        "unit": feature.unit,
        "has_gaps": feature.has_gaps,
    }
    if not isinstance(feature, NumericFeature):
        unlisted = feature.listed != feature.categories
        return shared | {
            "categories": feature.listed,
            "has_unlisted": unlisted,
            "keeps_case": feature.keeps_case,
            "ordered": feature.is_ordered,
        }
    lowest, highest = feature.range if feature.is_measured else (None, None)
    return shared | {"lowest": lowest, "highest": highest, "spread": feature.spread, "decimals": feature.decimals}
