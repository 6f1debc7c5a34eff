"""Upper bounds on input. The library has none of its own; the service passes its settings."""

import sys
from dataclasses import dataclass

from glasstree.errors import LimitError

_BYTES_FOR_A_CATEGORY = 16


@dataclass(frozen=True, slots=True)
class Limits:
    max_bytes: int = sys.maxsize  # uploaded or unpacked
    max_rows: int = sys.maxsize
    max_columns: int = sys.maxsize
    max_classes: int = sys.maxsize
    max_leaves: int = sys.maxsize
    max_depth: int = sys.maxsize
    max_json_depth: int = sys.maxsize

    def check(self, *, rows: int = 0, columns: int = 0) -> None:
        if rows > self.max_rows:
            raise LimitError(f"The table has more than {self.max_rows:,} rows, which is the limit. Send fewer rows.")
        if columns > self.max_columns:
            raise LimitError(
                f"The table has more than {self.max_columns:,} columns, which is the limit. Remove those it can spare."
            )

    def check_tree(
        self, *, leaves: int = 0, depth: int = 0, features: int = 0, classes: int = 0, categories: int = 0
    ) -> None:
        """For a tree that comes from a file. `categories` counts a feature's again at each question about it."""
        for size, most, excess in (
            (leaves, self.max_leaves, "The tree has more than {:,} leaves"),
            (depth, self.max_depth, "The tree is more than {:,} questions deep"),
            (features, self.max_columns, "The tree has more than {:,} features"),
            (classes, self.max_classes, "The tree has more than {:,} classes"),
            (
                categories * _BYTES_FOR_A_CATEGORY,
                self.max_bytes,
                "The tree's categories would take more than {:,} bytes",
            ),
        ):
            if size > most:
                raise LimitError(f"{excess.format(most)}, which is the limit.")

    def check_bytes(self, size: int, what: str = "The file unpacks to") -> None:
        if size > self.max_bytes:
            raise LimitError(
                f"{what} more than {self.max_bytes:,} bytes, which is the limit. Send fewer rows or columns."
            )


UNLIMITED = Limits()
