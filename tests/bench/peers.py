"""peers.py PEER JOB FOLDER OUTPUT REPEATS: one job in DuckDB or Polars, from Parquet or CSV.

Prints the median seconds and the answer as JSON. Times leave out Python's start and the import.
"""

import importlib
import json
import signal
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from jobs import Q6, RULES

STOP_SECONDS = 20
ONCE_SECONDS = 5  # a longer run is not repeated

Rows = list[tuple[Any, ...]]


def rule_rows(total: int, *passes: int) -> Rows:
    """The table has no NULLs, so one count settles a rule."""
    return [(name, count, total - count, 0) for name, count in zip(RULES, passes, strict=True)]


def ask_duckdb(duckdb: ModuleType, query: str, folder: Path) -> Rows:
    settings = {"temp_directory": str(folder / "spill")}
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET enable_progress_bar = false")
        rows: Rows = connection.execute(query).fetchall()
    return rows


def in_duckdb(duckdb: ModuleType, job: str, folder: Path, output: Path) -> Rows:
    table = f"read_parquet('{folder}/table.parquet/*.parquet')"
    passes = ", ".join(f"count_if(x > {x} AND qty < {qty})" for x, qty in RULES.values())
    query = {
        "count": f"SELECT count(*) FROM {table} WHERE x > 500",
        "q6": f"SELECT sum(price * disc) FROM {table} WHERE {Q6}",
        "extract": f"COPY (FROM {table} WHERE x < 10) TO '{output}'",
        "in-small": f"SELECT count(*) FROM {table} SEMI JOIN '{folder}/small.parquet' USING (usr)",
        "in-big": f"SELECT count(*) FROM {table} SEMI JOIN '{folder}/big.parquet' USING (usr)",
        "by-few": f"SELECT mode, count(*) FROM {table} WHERE x > 500 GROUP BY 1 ORDER BY 1",
        "by-many": f"SELECT part, count(*) FROM {table} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
        "asof": f"SELECT region, count(*) FROM {table} ASOF LEFT JOIN '{folder}/edges.parquet' "
        "USING (usr) GROUP BY 1 ORDER BY 1 NULLS LAST",
        "rules": f"SELECT count(*), {passes} FROM {table}",
        "csv": f"COPY (FROM '{folder}/table.csv' WHERE x < 100) TO '{output}'",
    }[job]
    rows = ask_duckdb(duckdb, query, folder)
    return rule_rows(*rows[0]) if job == "rules" else rows


def in_polars(pl: ModuleType, job: str, folder: Path, output: Path) -> Rows:
    table = pl.scan_parquet(folder / "table.parquet")
    x, qty, day, disc = map(pl.col, ("x", "qty", "day", "disc"))

    def count_in(name: str) -> Any:
        keys = pl.scan_parquet(folder / f"{name}.parquet")
        return table.join(keys, on="usr", how="semi").select(pl.len())

    def q6() -> Any:
        low, high = (pl.lit(bound).cast(pl.Decimal(4, 2)) for bound in ("0.05", "0.07"))
        in_1994 = day.is_between(pl.date(1994, 1, 1), pl.date(1994, 12, 31))
        # A product keeps the larger scale, so that must have room for all four digits.
        revenue = pl.col("price").cast(pl.Decimal(38, 4)) * disc
        return table.filter(in_1994, disc.is_between(low, high), qty < 24).select(revenue.sum())

    def asof() -> Any:
        # join_asof would need the whole table sorted.
        edges = pl.read_parquet(folder / "edges.parquet")
        regions = pl.concat([pl.Series([None], dtype=pl.Int32), edges["region"]])
        region = pl.col("usr").map_batches(
            lambda usr: regions.gather(edges["usr"].search_sorted(usr, side="right")),
            return_dtype=pl.Int32,
            is_elementwise=True,
        )
        return table.group_by(region=region).len().sort("region", nulls_last=True)

    def by_many() -> Any:
        return table.group_by("part").len().sort("len", "part", descending=[True, False]).head(10)

    def rules() -> Any:
        passes = {name: ((x > low) & (qty < high)).sum() for name, (low, high) in RULES.items()}
        return table.select(pl.len(), **passes)

    plans: dict[str, Callable[[], Any]] = {
        "count": lambda: table.filter(x > 500).select(pl.len()),
        "q6": q6,
        "extract": lambda: table.filter(x < 10).sink_parquet(
            output, compression="snappy", lazy=True
        ),
        "in-small": lambda: count_in("small"),
        "in-big": lambda: count_in("big"),
        "by-few": lambda: table.filter(x > 500).group_by("mode").len().sort("mode"),
        "by-many": by_many,
        "asof": asof,
        "rules": rules,
        "csv": lambda: (
            pl.scan_csv(folder / "table.csv").filter(x < 100).sink_csv(output, lazy=True)
        ),
    }
    rows = plans[job]().collect(engine="streaming").rows()
    return rule_rows(*rows[0]) if job == "rules" else rows


PEERS = {"duckdb": in_duckdb, "polars": in_polars}


def report(work: Callable[[], Rows], output: Path, repeats: int) -> None:
    times: list[float] = []
    while len(times) < repeats and max(times, default=0) <= ONCE_SECONDS:
        output.unlink(missing_ok=True)
        signal.alarm(STOP_SECONDS)  # it ends the process, whatever the library is doing
        start = time.perf_counter()
        rows = work()
        times.append(time.perf_counter() - start)
        signal.alarm(0)
    answer = [["" if value is None else str(value) for value in row] for row in rows]
    print(json.dumps({"seconds": statistics.median(times), "answer": answer}))


def main(peer: str, job: str, folder: str, output: str, repeats: str) -> None:
    library = importlib.import_module(peer)
    work = partial(PEERS[peer], library, job, Path(folder), Path(output))
    report(work, Path(output), int(repeats))


if __name__ == "__main__":
    main(*sys.argv[1:])
