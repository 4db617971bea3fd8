"""Where each table is, in each source's form. What is missing from the scratch folder is made.

Libraries are used in processes of their own, since the kernel reports no child's peak memory as
less than its parent's.
"""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from process import Arguments, Failure, script
from suites import SUITES

# The tables as they were generated, as bitfilter converts them, and as two peers rewrite them.
SOURCES = {
    "parquet": ".parquet",
    "col": ".col",
    "by-duckdb": ".duckdb.parquet",
    "by-polars": ".polars.parquet",
}
DATABASE = "database"  # DuckDB's own format, which only DuckDB reads
SUFFIXES = {**SOURCES, DATABASE: ".duckdb"}

TPCH_TABLES = ("lineitem", "orders", "part")
TPCH_SCALE_FACTOR = 30 / 10**8  # for each of the benchmark's rows
UNIFORM_TABLES = ("table", "small", "big", "edges")
ROWS_PER_ID = 4

# pyarrow writes a file on one thread, so a large table is cut into files written side by side.
MAX_PARQUET_FILES = 16
LEAST_PARQUET_FILE_ROWS = 1 << 22


def call(command: Arguments) -> None:
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"cannot make the data: {result.stderr.strip()[-500:]}")


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def files_of(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))


def tpchgen() -> str:
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if program := shutil.which("tpchgen-cli", path=folders):
        return program
    raise Failure("there is no tpchgen-cli: `make setup bench` installs it")


@dataclass(frozen=True)
class Dataset:
    build: Path  # whose programs write .col and text
    scratch: Path
    suite: str
    rows: int

    @property
    def bitfilter(self) -> Path:
        return self.build / "bitfilter"

    @property
    def folder(self) -> Path:
        return self.scratch / f"{SUITES[self.suite].tables_of or self.suite}-{self.rows}-rows"

    def path(self, table: str, source: str) -> Path:
        """A file, or a folder of files. A table of text has one form, and a suffix in its name."""
        return self.folder / (table if "." in table else table + SUFFIXES[source])

    def table(self, table: str, source: str) -> Path:
        """The same path, once the table is there."""
        path = self.path(table, source)
        if not path.exists():
            start = time.perf_counter()
            workshop = self.folder / f"unfinished-{path.name}"
            remove(workshop)
            workshop.mkdir(parents=True)
            self.make(table, source, workshop / path.name)
            for made in workshop.iterdir():
                made.rename(self.folder / made.name)
            workshop.rmdir()
            seconds = time.perf_counter() - start
            print(f"made {path.name}, {size_of(path) / 1e6:,.0f} MB, in {seconds:.1f} s")
        return path

    def make(self, table: str, source: str, path: Path) -> None:
        bitfilter: Arguments = [self.bitfilter, "--device=cpu"]
        if table == "table.csv":
            call([*bitfilter, self.table("table", "col"), f"-m{self.rows // 20}", "-o", path])
        elif table == "lineitem.csv.gz":
            text = path.with_suffix("")  # a gigabyte at the full scale
            lineitem = self.table("lineitem", "parquet")
            call([*bitfilter, lineitem, f"-m{self.rows // 13}", "-o", text])
            call(script("convert.py", "gzip", text, path))
            text.unlink()
        elif table in UNIFORM_TABLES and source == "col":
            call([self.build / "bench-generate", path.parent, str(self.rows)])
        elif "." not in table and source != "parquet":
            original = self.table(table, "parquet")
            if source == "col":
                call([*bitfilter, original, "-o", path])
            else:
                call(script("convert.py", source, original, path))
        elif table in UNIFORM_TABLES:
            self.copy_to_parquet(table, path)
        elif table in TPCH_TABLES:
            scale = f"{self.rows * TPCH_SCALE_FACTOR:g}"
            call([tpchgen(), "parquet", "-s", scale, "-T", table, "-o", path.parent])
        else:
            call(script("synthetic.py", path, table, str(self.rows)))

    def copy_to_parquet(self, table: str, path: Path) -> None:
        rows: Arguments = [self.bitfilter, "-j2", "--device=cpu", self.table(table, "col")]
        if table != "table":
            call(script("to_parquet.py", path, *rows))
            return
        path.mkdir()
        files = max(1, min(MAX_PARQUET_FILES, self.rows // LEAST_PARQUET_FILE_ROWS))
        ids = self.rows // ROWS_PER_ID // files + 1

        def copy_part(k: int) -> None:
            predicate = f"id >= {k * ids} AND id < {(k + 1) * ids}"
            call(script("to_parquet.py", path / f"{k:02}.parquet", *rows, "-p", predicate))

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(copy_part, range(files)))
