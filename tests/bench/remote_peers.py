"""Runs one job of remote.py in DuckDB or Polars, and prints its seconds and answer as JSON.

Each run has a process of its own, so that it finds nothing cached and no connection open. The time
leaves out Python's start, the import and the loading of DuckDB's extension.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import jobs_field
from job import Rows, printable

TPCH_6 = jobs_field.JOBS["tpch-6"]
LOOKED_UP = ("usr", "page", "amount")
REWRITERS = 32


@dataclass(frozen=True)
class Task:
    kind: str  # tpch-6, lookup or erase
    url: str  # of an object, or of a lake's prefix
    users: list[int]

    @property
    def objects(self) -> str:
        return f"{self.url}**/*.parquet" if self.url.endswith("/") else self.url


def rewrite_each(rewrite: Callable[[str], None], found: Rows) -> Rows:
    with ThreadPoolExecutor(REWRITERS) as pool:
        list(pool.map(rewrite, (url for (url,) in found)))
    return []


def open_duckdb(settings: dict[str, str]) -> Any:
    """It never downloads httpfs. conda-forge keeps that beside Python, and cannot sign it."""
    config: dict[str, Any] = {"autoinstall_known_extensions": False}
    if os.path.isdir(folder := f"{sys.prefix}/duckdb/extensions"):
        config |= {"extension_directory": folder, "allow_unsigned_extensions": True}
    database = importlib.import_module("duckdb").connect(config=config)
    database.execute("LOAD httpfs; SET enable_progress_bar = false")
    for name, value in settings.items():
        database.execute(f"SET GLOBAL {name} = {value}")
    database.execute(
        "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, REGION ?, ENDPOINT ?, "
        "URL_STYLE 'path', USE_SSL false)",
        [
            os.environ[f"AWS_{name}"].removeprefix("http://")
            for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION", "ENDPOINT_URL")
        ],
    )
    return database


def in_duckdb(database: Any, task: Task) -> Rows:
    def ask(url: str, query: str) -> Rows:
        table = f"t AS NOT MATERIALIZED (FROM read_parquet('{url}', hive_partitioning = false))"
        rows: Rows = database.cursor().execute(f"WITH {table} {query}").fetchall()
        return rows

    if task.kind == "tpch-6":
        return ask(task.url, TPCH_6.sql)
    listed = f"usr IN ({', '.join(map(str, task.users))})"
    if task.kind == "lookup":
        return ask(task.objects, f"SELECT {', '.join(LOOKED_UP)} FROM t WHERE {listed}")

    def rewrite(url: str) -> None:
        kept = f"FROM read_parquet('{url}', hive_partitioning = false) WHERE NOT {listed}"
        database.cursor().execute(f"COPY ({kept}) TO '{url}' (FORMAT parquet)")

    scan = f"read_parquet('{task.objects}', filename = true, hive_partitioning = false)"
    found = database.execute(f"SELECT DISTINCT filename FROM {scan} WHERE {listed}").fetchall()
    return rewrite_each(rewrite, found)


def in_polars(pl: Any, task: Task) -> Rows:
    names = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION", "ENDPOINT_URL")
    options = {f"aws_{name.lower()}": os.environ[f"AWS_{name}"] for name in names}
    store = {"storage_options": {**options, "aws_allow_http": "true"}, "credential_provider": None}
    scan = partial(pl.scan_parquet, hive_partitioning=False, **store)
    listed = pl.col("usr").is_in(task.users)

    def rewrite(url: str) -> None:
        scan(url, glob=False).filter(~listed).sink_parquet(url, compression="snappy", **store)

    if task.kind == "tpch-6":
        plan = TPCH_6.polars(pl, scan(task.url), None)
    elif task.kind == "lookup":
        plan = scan(task.objects).filter(pl.col("usr") == task.users[0]).select(LOOKED_UP)
    else:
        plan = scan(task.objects, include_file_paths="url").filter(listed).select("url").unique()
    rows: Rows = plan.collect(engine="streaming").rows()
    return rewrite_each(rewrite, rows) if task.kind == "erase" else rows


def main(peer: str, settings: dict[str, str], task: Task) -> None:
    if peer == "duckdb":
        work = partial(in_duckdb, open_duckdb(settings))
    else:
        os.environ.update(settings)
        work = partial(in_polars, importlib.import_module(peer))
    start = time.perf_counter()
    rows = work(task)
    seconds = time.perf_counter() - start
    version = sys.modules[peer].__version__
    print(json.dumps({"seconds": seconds, "answer": printable(rows), "version": version}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), Task(**json.loads(sys.argv[3])))
