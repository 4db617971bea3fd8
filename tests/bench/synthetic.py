"""synthetic.py PATH TABLE ROWS: makes a seeded table, for a benchmark of that many rows.

Text is one file. Parquet is a folder of files, written side by side by pyarrow, with its default
options unless the table says otherwise.
"""

import os
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click_log
import json_log
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

FILE_CELLS = 12_000_000
GROUP_ROWS = 1 << 20  # what pyarrow cuts a table into
LOG_PIECE_ROWS = 50_000
FIRST_DAY = 8036  # 1992-01-02
MODES = ("AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK")
SECTIONS = ("news", "shop", "help", "images", "checkout", "search", "account", "video", "blog")


@dataclass(frozen=True)
class Draw:
    """What the values of one column in one file come from."""

    random: np.random.Generator
    first_row: int
    rows: int
    scale: int  # the benchmark's rows, which the numbers of distinct keys follow

    def below(self, limit: int) -> Any:
        return self.random.integers(0, max(limit, 1), self.rows, dtype=np.int32)

    def one_of(self, texts: tuple[str, ...]) -> Any:
        return pa.array(texts).take(self.below(len(texts)))

    def with_nulls(self, values: Any) -> Any:
        return pa.array(values, mask=self.below(10) == 0)

    def skewed(self) -> Any:
        """A ninth are the first key, and a tenth lie beyond the ten millionth."""
        return self.random.zipf(1.13, self.rows)


def scattered(numbers: Any) -> Any:
    """A 63-bit id for each number."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0xD1342543DE82EF95)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xAF251AF3B0F025B5)
    return (mixed >> np.uint64(1)).astype(np.int64)


def joined(*pieces: Any) -> Any:
    texts = [piece if isinstance(piece, str) else pc.cast(piece, pa.string()) for piece in pieces]
    return pc.binary_join_element_wise(*texts, "")


def address(numbers: Any) -> Any:
    return joined("u", scattered(numbers) % 10**11, "@mail", numbers % 50, ".example")


def label(numbers: Any, digits: int) -> Any:
    return joined("id", pc.ascii_lpad(pc.cast(numbers + 1, pa.string()), digits, "0"))


def url(draw: Draw) -> Any:
    site = joined("https://www.site", draw.skewed() % 20_000, ".example/")
    return joined(site, draw.one_of(SECTIONS), "/", draw.below(10**6), "?ref=", draw.below(10**9))


COLUMNS: dict[str, Callable[[Draw], Any]] = {
    "id": lambda draw: 3 * np.arange(draw.first_row, draw.first_row + draw.rows) + draw.below(3),
    "usr": lambda draw: scattered(draw.below(draw.scale // 3)),
    "x": lambda draw: draw.below(1000),
    "amount": lambda draw: draw.random.lognormal(3, 1, draw.rows),
    "day": lambda draw: pa.array(FIRST_DAY + draw.below(2526), pa.date32()),
    "mode": lambda draw: draw.one_of(MODES),
    "hot": lambda draw: scattered(draw.skewed() % draw.scale),
    "shop": lambda draw: draw.below(draw.scale // 6000),
    "stock": lambda draw: draw.with_nulls(draw.below(10**6)),
    "shelf": lambda draw: draw.with_nulls(draw.below(100)),
    "lat": lambda draw: draw.random.uniform(-90, 90, draw.rows),
    "lon": lambda draw: draw.random.uniform(-180, 180, draw.rows),
    "url": url,
    "email": lambda draw: address(draw.below(draw.scale // 10)),
    # TPC-H has 150,000 customers for each 3.3 M of the benchmark's rows.
    "o_custkey": lambda draw: 1 + draw.below(draw.scale * 45 // 1000).astype(np.int64),
    # These are db-benchmark's.
    "id1": lambda draw: label(np.arange(100), 3).take(draw.below(100)),
    "id2": lambda draw: label(np.arange(100), 3).take(draw.below(100)),
    "id3": lambda draw: label(draw.below(draw.scale // 100), 10),
    "id4": lambda draw: 1 + draw.below(100),
    "id5": lambda draw: 1 + draw.below(100),
    "id6": lambda draw: 1 + draw.below(draw.scale // 100),
    "v1": lambda draw: 1 + draw.below(5),
    "v2": lambda draw: 1 + draw.below(15),
    "v3": lambda draw: draw.below(10**8) / 1e6,
}
WIDE_COLUMNS = tuple(f"c{k}" for k in range(500))
COLUMNS |= dict.fromkeys(WIDE_COLUMNS, COLUMNS["x"])


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    divisor: int = 1  # of the benchmark's rows
    files: int = 0  # by default, as many as keep each to FILE_CELLS
    codec: str = "snappy"
    file_rows: int = 0  # the most, in place of FILE_CELLS

    def file_count(self, scale: int) -> int:
        if self.file_rows:
            return scale // self.file_rows + 1
        return self.files or scale // self.divisor * len(self.columns) // FILE_CELLS + 1


EVENTS = ("id", "usr", "x", "amount", "day", "mode")
TABLES = {
    "web": Table((), file_rows=GROUP_ROWS),  # click_log.py draws its columns together
    "hits": Table((), file_rows=GROUP_ROWS),
    "groups": Table((*(f"id{k}" for k in range(1, 7)), "v1", "v2", "v3"), file_rows=GROUP_ROWS),
    "customers": Table(("o_custkey",), divisor=22_222, files=1),
    "events": Table(EVENTS),
    "sales": Table(("hot", "shop", "day", "stock", "shelf", "lat", "lon")),
    "visits": Table(("url", "email", "x", "day", "mode")),
    "zstd": Table(EVENTS, codec="zstd"),
    "scraps": Table(EVENTS, divisor=10, files=1000),
    "wide": Table(WIDE_COLUMNS, divisor=100),
    "events.csv": Table(EVENTS, divisor=10, files=1),
    "log.jsonl": Table((), divisor=6),  # json_log.py draws its lines
    # Drawn with repeats from a column's own values: about a tenth of those.
    "erased": Table(("usr",), divisor=28, files=1),
    "listed": Table(("email",), divisor=100, files=1),
}
LOGS = {"web": click_log.draw_rows, "hits": click_log.draw_hits}


def write_file(path: Path, name: str, scale: int, number: int) -> None:
    table = TABLES[name]
    rows, files = max(scale // table.divisor, 1), table.file_count(scale)
    first, end = rows * number // files, rows * (number + 1) // files
    columns = LOGS[name](first, end, rows) if name in LOGS else {}
    for column in table.columns:
        random = np.random.default_rng([zlib.crc32(f"{name}.{column}".encode()), number])
        columns[column] = COLUMNS[column](Draw(random, first, end - first, scale))
    if name.endswith(".csv"):
        pyarrow.csv.write_csv(pa.table(columns), path)
    else:
        path.mkdir(exist_ok=True)
        pq.write_table(pa.table(columns), path / f"{number:04}.parquet", compression=table.codec)


def write_log(pool: ProcessPoolExecutor, path: Path, rows: int) -> None:
    starts = range(0, rows, LOG_PIECE_ROWS)
    with path.open("wb") as file:
        file.writelines(pool.map(json_log.draw_lines, starts, [*starts[1:], rows]))


def main(path: str, name: str, rows: str) -> None:
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if name == "log.jsonl":
            write_log(pool, Path(path), max(int(rows) // TABLES[name].divisor, 1))
            return
        numbers = range(TABLES[name].file_count(int(rows)))
        list(pool.map(partial(write_file, Path(path), name, int(rows)), numbers))
    if name == "web":
        click_log.print_facts(Path(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
