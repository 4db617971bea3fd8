"""peers.py: runs jobs in DuckDB, Polars, cuDF or jq. timing.py sends the requests, as JSON.

For each job it prints a line of JSON: the seconds, the peak memory and the answer, or an error.
Times leave out Python's start and the import, and cuDF's context and memory pool.
"""

import importlib
import json
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from dataset import files_of
from job import Job, Rows, printable
from suites import SUITES

DUCKDB, POLARS, CUDF, JQ = "duckdb", "polars", "cudf", "jq"
# DuckDB on its own files: opened for each run, and kept open after a run that is not timed.
DUCKDB_FILE, DUCKDB_OPEN = "duckdb-file", "duckdb-open"
PEERS = (DUCKDB, POLARS, CUDF, JQ, DUCKDB_FILE, DUCKDB_OPEN)

ONCE_SECONDS = 5  # a longer run is not repeated


@dataclass(frozen=True)
class Task:
    job: Job
    tables: list[Path]  # the table, and the keys if the job has them
    output: Path


def connect(folder: Path) -> Any:
    duckdb = importlib.import_module(DUCKDB)
    connection = duckdb.connect(config={"temp_directory": f"{folder}/spill"})
    return connection.execute("SET enable_progress_bar = false")


def duckdb_scan(path: Path) -> str:
    return f"'{path}/*.parquet'" if path.is_dir() else f"'{path}'"


@contextmanager
def pipe_from(path: Path) -> Iterator[Any]:
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        yield cat.stdout


def ask_duckdb(connection: Any, task: Task) -> Rows:
    with ExitStack() as stack:
        views = []
        for name, path in zip("tk", task.tables, strict=False):
            scan = duckdb_scan(path)
            if path.suffix == ".duckdb":
                connection.execute(f"ATTACH IF NOT EXISTS '{path}' AS {name}_file (READ_ONLY)")
                scan = f"{name}_file.rows"
            elif task.job.from_pipe:
                scan = f"read_csv('/dev/fd/{stack.enter_context(pipe_from(path)).fileno()}')"
            views.append(f"{name} AS (FROM {scan})")
        query = f"WITH {', '.join(views)} {task.job.sql}"
        query = f"COPY ({query}) TO '{task.output}'" if task.job.writes else query
        rows: Rows = connection.execute(query).fetchall()
    return rows


def in_duckdb(task: Task) -> Rows:
    with connect(task.output.parent) as connection:
        return ask_duckdb(connection, task)


def in_polars(task: Task) -> Rows:
    pl = importlib.import_module(POLARS)
    job, (path, *keys) = task.job, task.tables
    if job.from_pipe:
        with pipe_from(path) as pipe:
            table = pl.scan_csv(pipe.read())  # it cannot stream from a pipe
    elif path.suffix == ".jsonl":
        table = pl.scan_ndjson(path)
    else:
        table = pl.scan_csv(path) if job.reads_text else pl.scan_parquet(path)
    plan = job.polars(pl, table, pl.scan_parquet(keys[0]) if keys else None)
    if job.writes and task.output.suffix == ".csv":
        plan = plan.sink_csv(task.output, lazy=True)
    elif job.writes:
        plan = plan.sink_parquet(task.output, compression="snappy", lazy=True)
    rows: Rows = plan.collect(engine="streaming").rows()
    return rows


@cache
def started_cudf() -> Any:
    cudf = importlib.import_module(CUDF)
    importlib.import_module("rmm").reinitialize(pool_allocator=True)
    cudf.Series([1]).sum()
    return cudf


def in_cudf(task: Task) -> Rows:
    def read(path: Path, *columns: str) -> Any:
        files = [str(file) for file in files_of(path)]
        return started_cudf().read_parquet(files, columns=list(columns) or None)

    assert task.job.cudf
    result = task.job.cudf(partial(read, task.tables[0]), partial(read, task.tables[-1]))
    if task.job.writes:
        result.to_parquet(str(task.output), compression="snappy", index=False)
        return []
    if isinstance(result, list):
        return result
    return [tuple(row.values()) for row in result.to_arrow(preserve_index=False).to_pylist()]


def in_jq(task: Task) -> Rows:
    return [(int(subprocess.check_output([JQ, "-n", task.job.jq, task.tables[0]])),)]


def prepare(peer: str, task: Task) -> Callable[[], Rows]:
    """Does what is not timed, and gives what is."""
    if peer == JQ:
        return partial(in_jq, task)
    if peer == CUDF:
        started_cudf()
        return partial(in_cudf, task)
    importlib.import_module(peer.split("-")[0])
    if peer == DUCKDB_OPEN:
        work = partial(ask_duckdb, connect(task.output.parent), task)
        work()
        return work
    return partial(in_polars if peer == POLARS else in_duckdb, task)


def measure(peer: str, task: Task, repeats: int, stop_seconds: int) -> dict[str, Any]:
    signal.alarm(stop_seconds)  # it ends the process, whatever the library is doing
    work = prepare(peer, task)
    times: list[float] = []
    while len(times) < repeats and max(times, default=0) <= ONCE_SECONDS:
        task.output.unlink(missing_ok=True)
        signal.alarm(stop_seconds)
        start = time.perf_counter()
        rows = work()
        times.append(time.perf_counter() - start)
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"times": times, "peak_mib": peak_mib, "answer": printable(task.job.reshape(rows))}


def main(request: dict[str, Any]) -> None:
    for name, (*tables, output) in request["paths"].items():
        task = Task(SUITES[request["suite"]].jobs[name], list(map(Path, tables)), Path(output))
        try:
            report = measure(request["peer"], task, request["repeats"], request["stop_seconds"])
        except Exception as error:
            report = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
