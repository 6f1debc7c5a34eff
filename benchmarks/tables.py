"""Reading files beside pandas, and turning frames into arrays."""

import csv
import multiprocessing
import resource
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import Result, best_seconds, cpu_seconds, duration, times
from glasstree.options import Options
from glasstree.tables import encode, parse_row, prepare, read_table

_MILLION = 1_000_000
_COLUMNS = 20
_MOST = 2  # times pandas' time
_OPTIONS = Options(target="y")


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _large_files(Path(folder))
        yield from _other_files(Path(folder))
    yield from _frames()


def _floats(rows: int, columns: int = _COLUMNS) -> pd.DataFrame:
    random = np.random.default_rng(0)
    features = {f"x{number}": random.normal(size=rows) for number in range(columns - 1)}
    return pd.DataFrame(features | {"y": random.integers(2, size=rows)})


def _clinical(rows: int) -> pd.DataFrame:
    """Short numbers, words and gaps."""
    frame = _floats(rows)
    wards = pd.array([f"ward {letter}" for letter in "abcdefgh"], dtype="str")
    for number, name in enumerate(frame.columns[:-1]):
        values = frame[name]
        words = pd.Series(wards.take((values.abs() * 3).astype(int) % len(wards)))
        column = (words, (values * 10 + 100).round(), (values * 3 + 20).round(1), (values + 5).round(2))[number % 4]
        frame[name] = column.mask(np.arange(rows) % 10 == 0) if number % 3 == 0 else column
    return frame


def _with_identifiers(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:, 2:].assign(
        mrn=frame.index.astype(str).str.zfill(8), seen=pd.date_range("2020", periods=len(frame), freq="min").astype(str)
    )


def _write(frame: pd.DataFrame, path: Path) -> Path:
    pyarrow.csv.write_csv(pa.table(frame), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def _beside_pandas(work: str, path: Path, peer: Callable[[Path], object], most: float | None = None) -> Result:
    ours, theirs = best_seconds(lambda: read_table(path)), best_seconds(lambda: peer(path))
    figures = {"glasstree": duration(ours), "pandas": duration(theirs), "ratio": times(ours / theirs)}
    if most:
        figures["CPU ratio"] = times(cpu_seconds(lambda: read_table(path)) / cpu_seconds(lambda: peer(path)))
    return Result(work, figures, f"at most {most}x", ours <= most * theirs) if most else Result(work, figures)


def _read_csv(path: Path) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(path)


def _large_files(folder: Path) -> Iterator[Result]:
    frame = _floats(_MILLION)
    large, small = _write(frame, folder / "large.csv"), _write(frame[: _MILLION // 10], folder / "small.csv")
    wrong = int((read_table(large) != frame).to_numpy().sum())
    yield Result("CSV of floats, 1,000,000 x 20: cells not exact", {"glasstree": str(wrong)}, "none", not wrong)
    yield _beside_pandas("CSV of floats, 1,000,000 x 20", large, _read_csv, _MOST)
    mixed, path = _clinical(_MILLION), folder / "clinical.csv"
    yield _beside_pandas("CSV of numbers, words and gaps, 1,000,000 x 20", _write(mixed, path), _read_csv, _MOST)
    plain = path.read_bytes()
    for work, data in {
        "The same with NA only in the last row": plain + b"NA," * (_COLUMNS - 1) + b"1\n",
        "The same with a stray word in every column": plain + b"n/k," * (_COLUMNS - 1) + b"1\n",
        "The same with a space after each comma": plain.replace(b",", b", "),
    }.items():
        path.write_bytes(data)
        yield _beside_pandas(work, path, _read_csv, _MOST)
    mixed.to_csv(path, index=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC)
    yield _beside_pandas("The same with quoted words and NA", path, _read_csv, _MOST)
    _write(_with_identifiers(mixed), path)
    yield _beside_pandas("The same with dates and zero-padded record numbers", path, _read_csv, _MOST)

    slower = best_seconds(lambda: read_table(large)) / best_seconds(lambda: read_table(small))
    yield Result("Time for 1,000,000 rows over 100,000", {"ratio": times(slower)}, "at most 12x", slower <= 12)
    more, less = _peak_megabytes(large), _peak_megabytes(small)
    figures = {"glasstree": f"{more:.0f} MB", "ratio": times(more / less)}
    yield Result("Peak memory for 1,000,000 rows over 100,000", figures, "at most 12x", more <= 12 * less)


def _peak_megabytes(path: Path) -> float:
    # A child inherits its parent's peak, so this one comes from a small server process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_growth_while_reading, path).result()


def _growth_while_reading(path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    read_table(path)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def _other_files(folder: Path) -> Iterator[Result]:
    frame, path = _clinical(100_000), folder / "table"
    yield _beside_pandas("CSV, 1,000 x 20", _write(frame[:1000], path), pd.read_csv)
    yield _beside_pandas("CSV, 1,000 x 5,000", _write(_floats(1000, 5000).round(3), path), pd.read_csv)
    frame.to_csv(path, index=False, sep=";", decimal=",", na_rep="NA", lineterminator="\r\n")
    yield _beside_pandas(
        "CSV with decimal commas and NA, 100,000 x 20", path, partial(pd.read_csv, sep=";", decimal=",")
    )
    frame.to_parquet(path)
    yield _beside_pandas("Parquet, 100,000 x 20", path, pd.read_parquet)
    frame.to_json(path, orient="records", lines=True)
    yield _beside_pandas("JSON Lines, 100,000 x 20", path, partial(pd.read_json, lines=True))
    frame[:20_000].to_excel(sheet := folder / "table.xlsx", index=False)
    yield _beside_pandas("xlsx, 20,000 x 20", sheet, partial(pd.read_excel, engine="calamine"))


def _frames() -> Iterator[Result]:
    for rows in (1000, _MILLION):
        clinical = _clinical(rows)
        coded = clinical.astype(dict.fromkeys(clinical.select_dtypes("str").columns, "category"))
        for kind, frame in (("floats", _floats(rows)), ("with str columns", clinical), ("with categories", coded)):
            yield _alone(f"Prepare {rows:,} x 20, {kind}", partial(prepare, frame, _OPTIONS))
    singles = _floats(_MILLION).astype(np.float32)
    yield _alone("Prepare 1,000,000 x 20, float32", partial(prepare, singles, _OPTIONS))
    schema = prepare(clinical, _OPTIONS).schema
    yield _alone("Encode 1,000,000 x 20, with str columns", partial(encode, schema, clinical, schema.features))
    texts = {name: str(cell) for name, cell in clinical.iloc[1].items()}
    yield _alone("Parse one row of 20 texts", partial(parse_row, schema, texts))


def _alone(work: str, job: Callable[[], object]) -> Result:
    return Result(work, {"glasstree": duration(best_seconds(job, budget=1.0))})
