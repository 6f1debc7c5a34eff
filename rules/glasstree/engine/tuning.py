"""The sizes at which the engine changes its way of working. They affect speed and memory, and never a tree."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Tuning:
    """The defaults are the measured best. Smaller values make a small table take the paths that large ones do."""

    sampled_rows: int = 4096  # to choose a column's bins
    rows_binned_at_once: int = 131_072
    most_cells_stacked: int = 400_000
    most_rows_ranked: int = 4096  # up to here, ranking a whole column costs less than sorting its small nodes as floats

    # From how many rows a node uses 16, 64 and 256 bins.
    rows_for_bins: tuple[int, int, int] = (40, 160, 2400)
    # Under this many values in all, counting them into bins takes more calls than it saves in sorting.
    values_worth_bins: int = 40_000
    # Nodes join a batch of finer bins, and so save the calls of their own, where that adds no more statistics.
    statistics_worth_a_batch: int = 250_000
    rows_in_a_batch: int = 120_000  # so that its arrays stay near the processor
    # A histogram is kept for its node's children when the node has this many values for each number in it.
    values_worth_keeping: int = 5

    rows_sifted_at_once: int = 400_000
    # Promising bins are cut finer, into parts of about this many rows, where they hold enough to repay it.
    rows_in_a_part: int = 6
    fewest_parts: int = 5
    rows_worth_parting: int = 12_000


DEFAULT_TUNING = Tuning()
