"""Comparing answers. As a script, it prints the digest of a Parquet or CSV file's rows."""

import math
import re
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from job import Answer
from peers import connect
from process import Failure, run, script

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")


def same_cell(given: str | float, expected: str | float) -> bool:
    """Floats may differ by rounding, decimals by their trailing zeros, and times in spelling."""
    try:
        if isinstance(given, float) or isinstance(expected, float):
            return math.isclose(float(given), float(expected))
        if TIMESTAMP.match(given):
            return datetime.fromisoformat(given) == datetime.fromisoformat(expected)
        return given == expected or Decimal(given) == Decimal(expected)
    except (ValueError, ArithmeticError):
        return False


def compare(answer: Answer, expected: Answer) -> None:
    if len(answer) != len(expected):
        raise Failure(f"it gave {len(answer)} rows, and DuckDB {len(expected)}")
    for row, wanted in zip(answer, expected, strict=True):
        if len(row) != len(wanted) or not all(map(same_cell, row, wanted)):
            raise Failure(f"it gave {row}, and DuckDB {wanted}")


def written_answer(path: Path, bitfilter: Path, ordered_by: str) -> Answer:
    """Removes the file."""
    if path.suffix == ".col":
        run([bitfilter, "--device=cpu", path, "-o", path.with_suffix(".parquet")])
        path.unlink()
        path = path.with_suffix(".parquet")
    digest = run(script("answers.py", path, ordered_by)).stdout.strip()
    path.unlink()
    return [[digest]]


def comparable(column: str, kind: str) -> str:
    """Writers differ in the widths of numbers, and cuDF writes a date as a timestamp."""
    for part, common in (("INT", "BIGINT"), ("DECIMAL", "DOUBLE"), ("TIMESTAMP", "DATE")):
        if part in kind:
            return f'"{column}"::{common}'
    return f'"{column}"'


def print_digest(path: Path, ordered_by: str) -> None:
    """Only one column's order counts: DuckDB's joins keep none, and its sort is not stable."""
    with connect(path.parent) as connection:
        columns = connection.execute(f"DESCRIBE FROM '{path}'").fetchall()
        values = ", ".join(comparable(name, kind) for name, kind, *_ in columns)
        order = f" + sum(hash(file_row_number, {ordered_by}::DOUBLE))" if ordered_by else ""
        query = f"SELECT count(*), sum(hash({values})){order} FROM '{path}'"
        rows, total = connection.execute(query).fetchone()
    print(f"{rows} rows of {len(columns)} columns, whose hashes sum to {total}")


if __name__ == "__main__":
    print_digest(Path(sys.argv[1]), sys.argv[2])
