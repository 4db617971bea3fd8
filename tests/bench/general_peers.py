"""general_peers.py PEER JOB FOLDER OUTPUT REPEATS: what peers.py is to run.py, for general.py."""

import importlib
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

from general_jobs import JOBS, Job
from peers import Rows, ask_duckdb, report


def open_pipe(job: Job, folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["cat", *(folder / job.table).iterdir()], stdout=subprocess.PIPE)


def in_duckdb(duckdb: ModuleType, job: Job, folder: Path, output: Path) -> Rows:
    def ask(table: str) -> Rows:
        keys = f", k AS (FROM '{folder}/{job.keys}/*.parquet')" if job.keys else ""
        query = f"WITH t AS (FROM {table}){keys} {job.query}"
        return ask_duckdb(duckdb, f"COPY ({query}) TO '{output}'" if job.digest else query, folder)

    if not job.from_pipe:
        return ask(f"'{folder}/{job.table}/*.parquet'")
    with open_pipe(job, folder) as cat:
        assert cat.stdout
        return ask(f"read_csv('/dev/fd/{cat.stdout.fileno()}')")


def in_polars(pl: ModuleType, job: Job, folder: Path, output: Path) -> Rows:
    if job.from_pipe:
        with open_pipe(job, folder) as cat:
            assert cat.stdout
            table = pl.scan_csv(cat.stdout.read())  # it cannot stream from a pipe
    else:
        table = pl.scan_parquet(folder / job.table)
    plan = job.plan(pl, table, job.keys and pl.scan_parquet(folder / job.keys))
    if job.digest:
        plan = plan.sink_parquet(output, compression="snappy", lazy=True)
    rows: Rows = plan.collect(engine="streaming").rows()
    return rows


def main(peer: str, job: str, folder: str, output: str, repeats: str) -> None:
    in_peer = {"duckdb": in_duckdb, "polars": in_polars}[peer]
    work = partial(in_peer, importlib.import_module(peer), JOBS[job], Path(folder), Path(output))
    report(work, Path(output), int(repeats))


if __name__ == "__main__":
    main(*sys.argv[1:])
