"""The generated table in each format. What is missing from the scratch folder is made."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from process import Arguments, Failure

KEY_FILES = ("small", "big", "edges")
ROWS_PER_ID = 4

# pyarrow writes a file on one thread, so a large table is cut into files written side by side.
MAX_PARQUET_FILES = 16
LEAST_PARQUET_FILE_ROWS = 1 << 22


def call(command: Arguments) -> None:
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"cannot make the data: {result.stderr.strip()}")


def make_if_missing(path: Path, make: Callable[[], None]) -> Path:
    if not path.exists():
        start = time.perf_counter()
        make()
        made = time.perf_counter()
        os.sync()  # or the disk would still be busy while jobs are timed
        print(f"made {path} in {made - start:.1f} s, synced in {time.perf_counter() - made:.1f} s")
    return path


@dataclass(frozen=True)
class Dataset:
    build: Path
    scratch: Path
    rows: int

    @property
    def bitfilter(self) -> Path:
        return self.build / "bitfilter"

    @property
    def folder(self) -> Path:
        return self.scratch / f"{self.rows}-rows"

    def table(self, source: str) -> list[Path]:
        """The table's files in one format. The CSV has a twentieth of the rows."""
        self.folder.mkdir(parents=True, exist_ok=True)
        generate: Arguments = [self.build / "bench-generate", self.folder, str(self.rows)]
        col = make_if_missing(self.folder / "table.col", lambda: call(generate))
        path = col.with_suffix(f".{source}")
        if source == "csv":
            make_if_missing(
                path, lambda: call([self.bitfilter, col, "-m", str(self.rows // 20), "-o", path])
            )
        if source == "parquet":
            return sorted(make_if_missing(path, lambda: self.copy_to_parquet(path)).iterdir())
        if source == "duckdb":
            make_if_missing(path, lambda: self.copy_to_duckdb(path))
        return [path]

    def key_files(self, source: str) -> dict[str, Path]:
        return {name: self.folder / f"{name}.{source}" for name in KEY_FILES}

    def copy_to_duckdb(self, path: Path) -> None:
        self.table("parquet")
        unfinished = path.with_name("unfinished.duckdb")
        script = Path(__file__).with_name("peers.py")
        call([sys.executable, script, "duckdb", "load", self.folder, unfinished, "1"])
        unfinished.rename(path)

    def copy_to_parquet(self, folder: Path) -> None:
        unfinished = folder.with_suffix(".unfinished")
        unfinished.mkdir(exist_ok=True)
        copies: list[Arguments] = [
            [path, path.with_suffix(".col")] for path in self.key_files("parquet").values()
        ]
        files = max(1, min(MAX_PARQUET_FILES, self.rows // LEAST_PARQUET_FILE_ROWS))
        ids = self.rows // ROWS_PER_ID // files + 1
        for k in range(files):
            predicate = f"id >= {k * ids} AND id < {(k + 1) * ids}"
            copies.append(
                [unfinished / f"{k:02}.parquet", self.folder / "table.col", "-p", predicate]
            )
        script = Path(__file__).with_name("to_parquet.py")
        commands = [
            [sys.executable, script, target, self.bitfilter, "-j2", "--device=cpu", *rest]
            for target, *rest in copies
        ]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + len(KEY_FILES)) as pool:
            list(pool.map(call, commands))
        unfinished.rename(folder)
