from dataclasses import replace

import pytest

from glasstree.engine.tuning import Tuning

BINNED = Tuning(values_worth_bins=1, most_cells_stacked=0, most_rows_ranked=0, statistics_worth_a_batch=0)
PATHS = {
    "sorted": Tuning(values_worth_bins=10**12),
    "coarse bins": replace(BINNED, rows_for_bins=(2, 60, 10**9)),
    "subtracted bins": replace(
        BINNED, rows_for_bins=(2, 2, 2), values_worth_keeping=0, statistics_worth_a_batch=15_000
    ),
    "bins cut finer": replace(
        BINNED, rows_for_bins=(2, 10**9, 10**9), rows_in_a_part=1, fewest_parts=2, rows_worth_parting=0
    ),
    "sampled bins in small batches": replace(
        BINNED,
        rows_for_bins=(6, 20, 40),
        rows_in_a_batch=30,
        sampled_rows=20,
        rows_binned_at_once=37,
        rows_sifted_at_once=50,
    ),
}


@pytest.fixture(scope="session")
def paths():
    """Tunings under which small tables take each of the paths that large ones do. None may change a tree."""
    return list(PATHS.values())
