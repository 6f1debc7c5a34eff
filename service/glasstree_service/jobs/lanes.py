"""Small jobs have a lane of their own, so that none waits behind a large one.

Work is counted in cells: a job of N cells takes about as long as a plain training on a table of N cells.
"""

import io

from glasstree.options import Options
from glasstree.tables.files.size import estimate_cells
from glasstree_service.context import Service
from glasstree_service.events import Kind
from glasstree_service.store import events
from glasstree_service.store.events import Search
from glasstree_service.store.jobs import Lane
from glasstree_service.usecases import files
from glasstree_service.usecases.importing import Importing
from glasstree_service.usecases.lookup import find_model, find_record
from glasstree_service.usecases.revising import DraftRequest

SMALL_CELLS = 200_000

_LARGEST_FILE_READ = 1_000_000  # bytes
_CELLS_FOR_A_LEAF = 1000
_CELLS_FOR_A_PREDICTION = 40
_GUIDED_FACTOR = 4  # each fold and bootstrap fits a guide first
_READINGS_IN_A_TRAINING = 50


def lane_for(cells: int) -> Lane:
    return "small" if cells <= SMALL_CELLS else "large"


def cells_of_file(service: Service, file_id: str) -> int:
    """A file that is large as it is stored is not read, and counts a cell for each byte."""
    size = files.describe(service, file_id).size
    return size if size > _LARGEST_FILE_READ else estimate_cells(io.BytesIO(files.read(service, file_id)))


def cells_of_training(service: Service, table_id: str, options: Options) -> int:
    return cells_of_file(service, table_id) * (_GUIDED_FACTOR if options.may_guide else 1)


def cells_of_import(service: Service, order: Importing) -> int:
    return len(order.content) + (cells_of_file(service, order.table_id) if order.table_id else 0)


def cells_of_reading(service: Service, file_id: str) -> int:
    """For work that reads a table and grows no tree."""
    return cells_of_file(service, file_id) // _READINGS_IN_A_TRAINING


def cells_of_training_table(service: Service, model_id: str) -> int:
    """The work of reading it, and 0 for a model that has none."""
    table_id = find_record(service, model_id).table_id
    return cells_of_reading(service, table_id) if table_id else 0


def cells_of_replay(service: Service, model_id: str) -> int:
    stored = find_model(service, model_id)
    table_id = stored.record.table_id
    if not stored.model.tree.train:
        return cells_of_comparison(service, model_id)
    return cells_of_training(service, table_id, stored.model.options) if table_id else 0


def cells_of_comparison(service: Service, *model_ids: str) -> int:
    return max(cells_of_training_table(service, each) + cells_of_tree(service, each) for each in model_ids)


def cells_of_editing(service: Service, draft: DraftRequest) -> int:
    return cells_of_comparison(service, draft.model_id) if draft.model_id else 0


def cells_of_tree(service: Service, model_id: str) -> int:
    """The work of drawing and wording all of it."""
    return int(find_record(service, model_id).about["leaves"]) * _CELLS_FOR_A_LEAF


def cells_of_traffic(service: Service, model_id: str) -> int:
    """Its recorded predictions are counted only as far as decides the lane."""
    recorded = Search(kinds=[Kind.PREDICTION_RECORDED], model_id=model_id)
    with service.store.glancing() as db:
        found = events.search(db, recorded, None, SMALL_CELLS // _CELLS_FOR_A_PREDICTION + 1)
    return len(found) * _CELLS_FOR_A_PREDICTION
