"""peers.py PEER JOB FOLDER OUTPUT REPEATS: one job in DuckDB or Polars.

Prints the seconds and the answer as JSON. Times leave out Python's start and the import. The job
`load` makes DuckDB's own file.
"""

import importlib
import json
import resource
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from dataset import KEY_FILES
from jobs import Q6, RULES

STOP_SECONDS = 20
ONCE_SECONDS = 5  # a longer run is not repeated

Rows = list[tuple[Any, ...]]


def rule_rows(total: int, *passes: int) -> Rows:
    """The table has no NULLs, so one count settles a rule."""
    return [(name, count, total - count, 0) for name, count in zip(RULES, passes, strict=True)]


def connect(duckdb: ModuleType, folder: Path, database: str = ":memory:", **options: bool) -> Any:
    connection = duckdb.connect(database, config={"temp_directory": f"{folder}/spill"}, **options)
    return connection.execute("SET enable_progress_bar = false")


def ask_duckdb(duckdb: ModuleType, query: str, folder: Path) -> Rows:
    with connect(duckdb, folder) as connection:
        rows: Rows = connection.execute(query).fetchall()
    return rows


def parquet_tables(folder: Path) -> dict[str, str]:
    keys = {name: f"'{folder}/{name}.parquet'" for name in KEY_FILES}
    return {"t": f"read_parquet('{folder}/table.parquet/*.parquet')", **keys}


def load_duckdb(duckdb: ModuleType, folder: Path, database: str) -> None:
    with connect(duckdb, folder, database) as connection:
        for name, files in parquet_tables(folder).items():
            connection.execute(f"CREATE OR REPLACE TABLE {name} AS FROM {files}")


def query_duckdb(connection: Any, tables: dict[str, str], job: str, output: Path) -> Rows:
    passes = ", ".join(f"count_if(x > {x} AND qty < {qty})" for x, qty in RULES.values())
    query = {
        "count": "SELECT count(*) FROM {t} WHERE x > 500",
        "q6": "SELECT sum(price * disc) FROM {t} WHERE " + Q6,
        "extract": "COPY (FROM {t} WHERE x < 10) TO '{output}'",
        "in-small": "SELECT count(*) FROM {t} SEMI JOIN {small} USING (usr)",
        "in-big": "SELECT count(*) FROM {t} SEMI JOIN {big} USING (usr)",
        "by-few": "SELECT mode, count(*) FROM {t} WHERE x > 500 GROUP BY 1 ORDER BY 1",
        "by-many": "SELECT part, count(*) FROM {t} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
        "asof": "SELECT region, count(*) FROM {t} ASOF LEFT JOIN {edges} USING (usr) "
        "GROUP BY 1 ORDER BY 1 NULLS LAST",
        "rules": "SELECT count(*), {passes} FROM {t}",
        "csv": "COPY (FROM {csv} WHERE x < 100) TO '{output}'",
    }[job]
    rows: Rows = connection.execute(query.format(output=output, passes=passes, **tables)).fetchall()
    return rule_rows(*rows[0]) if job == "rules" else rows


def in_duckdb(duckdb: ModuleType, job: str, folder: Path, output: Path) -> Rows:
    with connect(duckdb, folder) as connection:
        tables = {**parquet_tables(folder), "csv": f"'{folder}/table.csv'"}
        return query_duckdb(connection, tables, job, output)


@contextmanager
def duckdb_file(
    duckdb: ModuleType, job: str, folder: Path, output: Path
) -> Iterator[Callable[[], Rows]]:
    with connect(duckdb, folder, f"{folder}/table.duckdb", read_only=True) as connection:
        tables = {name: name for name in parquet_tables(folder)}
        yield partial(query_duckdb, connection, tables, job, output)


def in_duckdb_file(duckdb: ModuleType, job: str, folder: Path, output: Path) -> Rows:
    with duckdb_file(duckdb, job, folder, output) as work:
        return work()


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
# DuckDB on its own file: opened for each run, and kept open after a run that is not timed.
DUCKDB_FILE, DUCKDB_OPEN = "duckdb-file", "duckdb-open"


def report(work: Callable[[], Rows], output: Path, repeats: int, warm_ups: int = 0) -> None:
    times: list[float] = []
    while len(times) < warm_ups + repeats and max(times[warm_ups:], default=0) <= ONCE_SECONDS:
        output.unlink(missing_ok=True)
        signal.alarm(STOP_SECONDS)  # it ends the process, whatever the library is doing
        start = time.perf_counter()
        rows = work()
        times.append(time.perf_counter() - start)
        signal.alarm(0)
    answer = [["" if value is None else str(value) for value in row] for row in rows]
    times = times[warm_ups:]
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    measured = {"seconds": statistics.median(times), "times": times, "peak_mib": peak_mib}
    print(json.dumps({**measured, "answer": answer}))


def main(peer: str, job: str, folder: str, output: str, repeats: str) -> None:
    library = importlib.import_module(peer.split("-")[0])
    arguments = (library, job, Path(folder), Path(output))
    if job == "load":
        load_duckdb(library, Path(folder), output)
    elif peer == DUCKDB_OPEN:
        with duckdb_file(*arguments) as work:
            report(work, Path(output), int(repeats), warm_ups=1)
    else:
        in_peer = in_duckdb_file if peer == DUCKDB_FILE else PEERS[peer]
        report(partial(in_peer, *arguments), Path(output), int(repeats))


if __name__ == "__main__":
    main(*sys.argv[1:])
