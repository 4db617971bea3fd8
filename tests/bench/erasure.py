"""Times the erasure of 1,000 keys that lie in 10 of 1,000 Parquet files, beside a DuckDB script.

`make bench-erasure` runs this. Each run starts from the same lake, and its result is checked.
"""

import argparse
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from process import Failure, run

FILES, KEYS = 1000, 1000
CHANGED = range(7, FILES, 100)  # the files that hold the keys
# With users in order, statistics find the files. Scattered, every file's keys must be read.
LAYOUTS = ("ordered", "scattered")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    is_large = len(os.sched_getaffinity(0)) >= 8
    parser.add_argument("--build", type=Path, default=Path("build"), help="the program's folder")
    parser.add_argument("--scratch", type=Path, help="for the data; default: bench/ in the build")
    parser.add_argument("--rows", type=int, default=10**8 if is_large else 10**7, help="in all")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--devices", default="auto", help="cpu, gpu and auto, with commas")
    return parser.parse_args()


def file_of(lake: Path, number: int) -> Path:
    return lake / f"day={number // 10}" / f"part-{number % 10}.parquet"


def users_of(layout: str, rows: int, number: int) -> np.ndarray:
    users = np.arange(number * rows, (number + 1) * rows, dtype=np.uint64)
    # An odd factor permutes the numbers below a power of two.
    scattered = users * np.uint64(0x9E3779B97F4A7C15) % np.uint64(1 << 48)
    return (users if layout == "ordered" else scattered).astype(np.int64)


def write_file(lake: Path, layout: str, rows: int, number: int) -> None:
    random = np.random.default_rng(number)
    pages = pa.array([f"/shop/item/{n}?from=search" for n in range(5000)])
    columns = {
        "usr": users_of(layout, rows, number),
        "at": pa.array(np.sort(random.integers(0, 86_400 * 10**6, rows)), pa.timestamp("us")),
        "page": pages.take(random.integers(0, len(pages), rows)),
        "amount": random.integers(0, 10**5, rows) / 100,
    }
    file_of(lake, number).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), file_of(lake, number))


def write_keys(path: Path, layout: str, rows: int) -> list[int]:
    random = np.random.default_rng(0)
    picks = [random.choice(users_of(layout, rows, n), KEYS // len(CHANGED), False) for n in CHANGED]
    keys: list[int] = np.concatenate(picks).tolist()
    path.write_text("usr\n" + "".join(f"{key}\n" for key in keys))
    return keys


def erase_in_duckdb(lake: Path, keys: Path) -> None:
    """Finds the files, and rewrites them side by side. Unlike bitfilter, it syncs nothing."""
    database = duckdb.connect()
    database.execute(f"CREATE TABLE erased AS FROM '{keys}'")
    found = database.execute(
        f"SELECT DISTINCT filename FROM read_parquet('{lake}/*/*.parquet', filename = true) "
        "WHERE usr IN (FROM erased)"
    ).fetchall()

    def rewrite(path: str) -> None:
        rows = (
            f"FROM read_parquet('{path}', hive_partitioning = false) ANTI JOIN erased USING (usr)"
        )
        database.cursor().execute(f"COPY ({rows}) TO '{path}.new' (FORMAT parquet)")
        os.replace(f"{path}.new", path)

    with ThreadPoolExecutor() as pool:
        list(pool.map(rewrite, (path for (path,) in found)))


def time_layout(options: argparse.Namespace, layout: str, folder: Path) -> dict[str, float]:
    lake, keys, rows = folder / "lake", folder / "erased.csv", options.rows // FILES
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(write_file, lake, layout, rows), range(FILES)))
    write_keys(keys, layout, rows)
    originals = {file_of(lake, n): file_of(lake, n).read_bytes() for n in CHANGED}
    program: list[str | Path] = [options.build.resolve() / "bitfilter", "--no-server", lake]

    def median_of(work: Callable[[], object], rows_left: int) -> float:
        times = []
        for _ in range(options.repeats):
            for path, content in originals.items():
                path.write_bytes(content)
            os.sync()
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
            counts = [
                int(run([*program, "-c", *more]).stdout) for more in ([], [f"--in=usr={keys}"])
            ]
            if counts != [rows * FILES - KEYS + rows_left, rows_left]:
                raise Failure(f"{counts[0]} rows are left, {counts[1]} of them with a listed key")
        return statistics.median(times)

    seconds = {}
    for device in options.devices.split(","):
        command = [*program, f"--device={device}"]
        finding = [*command, f"--in=usr={keys}", "--with-filename", "--count-by=filename"]
        seconds[f"find, {device}"] = median_of(partial(run, finding), KEYS)
        erasing = [*command, f"--not-in=usr={keys}", "--in-place"]
        seconds[f"erase, {device}"] = median_of(partial(run, erasing), 0)
    seconds["erase, DuckDB"] = median_of(partial(erase_in_duckdb, lake, keys), 0)
    return seconds


def main() -> int:
    options = parse_options()
    print(f"{options.rows:,} rows in {FILES:,} files: median seconds of {options.repeats}")
    for layout in LAYOUTS:
        folder = (options.scratch or options.build / "bench").resolve() / f"erasure-{layout}"
        try:
            for title, seconds in time_layout(options, layout, folder).items():
                print(f"{layout:11}{title:15}{seconds:8.3f}", flush=True)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
