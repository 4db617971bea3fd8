"""What the uniform suite measures beside the jobs. Each function prints its own lines."""

import os
import re
import statistics
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from bandwidth import read_bandwidth
from dataset import Dataset, size_of
from jobs_uniform import JOBS
from process import Arguments, Failure, Run, run, script
from timing import command_of, output_of

SMALL_FILE = Path(__file__).resolve().parents[2] / "data" / "in.col"
SECONDS_PER_UNIT = {"s": 1, "ms": 1e-3}


def statistic(pattern: str, stats: str) -> re.Match[str]:
    match = re.search(pattern, stats)
    if not match:
        raise Failure(f"--stats printed nothing like {pattern!r}: {stats}")
    return match


def run_job(data: Dataset, name: str, *flags: str) -> Run:
    result = run(command_of(data, JOBS[name], "col", data.bitfilter, *flags))
    output_of(data, JOBS[name], "col").unlink(missing_ok=True)
    return result


def floors(data: Dataset, _devices: list[str]) -> None:
    bandwidth = read_bandwidth(data.table("table", "col"))
    cells = []
    for name in JOBS:
        stats = run_job(data, name, "--device=cpu", "--stats").stderr
        seconds = int(statistic(r"bytes: +(\d+) read", stats)[1]) / bandwidth
        cells.append(f"{name} {seconds:.3f}")
    print(f"floors, at the {bandwidth / 1e9:.1f} GB/s of plain reads: {', '.join(cells)}")


def streaming(data: Dataset, devices: list[str]) -> None:
    if "gpu" not in devices:
        return
    # Every column is needed, and no group's statistics settle any of the tests.
    predicate = (
        f"id & 1 = 0 AND usr > {1 << 62} AND part > {data.rows // 60} AND qty > 25 "
        "AND price > 50000 AND disc > 0.05 AND day > '1995-06-01' AND mode > 'MAIL' AND x > 500"
    )
    table = data.table("table", "col")
    command: Arguments = [data.bitfilter, "--stats", "-c", "-p", predicate, table]
    expected = run([*command, "--device=cpu"]).stdout
    rates = []
    for _ in range(3):
        result = run([*command, "--device=gpu"])
        if result.stdout != expected:
            raise Failure(f"gpu counted {result.stdout!r}, but cpu {expected!r}")
        gigabytes = int(statistic(r"(\d+) bytes sent", result.stderr)[1]) / 1e9
        number, unit = statistic(r", scan ([\d.]+) (m?s)", result.stderr).groups()
        rates.append(gigabytes / (float(number) * SECONDS_PER_UNIT[unit]))
    print(
        f"streaming: {gigabytes:.2f} GB to the GPU at {statistics.median(rates):.1f} GB/s "
        f"({min(rates):.1f} to {max(rates):.1f}); target 30"
    )


def small_file(data: Dataset, _devices: list[str]) -> None:
    command: Arguments = [data.bitfilter, "--device=auto", "--pred", "x>5", SMALL_FILE]
    device = statistic(r"device: +(.*)", run([*command, "--stats"]).stderr)[1]
    milliseconds = 1000 * statistics.median(run(command).seconds for _ in range(101))
    print(f"small-file: {milliseconds:.2f} ms on {device}; target 3")


def memory(data: Dataset, devices: list[str]) -> None:
    sizes = (replace(data, rows=data.rows // 10), data)
    allowed = 64 + 64 * len(os.sched_getaffinity(0))
    for device in ["cpu", *["gpu"] * ("gpu" in devices)]:
        for job in ("count", "extract"):
            few, many = (run_job(size, job, f"--device={device}").peak_mib for size in sizes)
            print(
                f"memory: {job} on {device} {few:.0f} MiB at a tenth of the rows, "
                f"{many:.0f} MiB at all; target {allowed}"
            )


def size(data: Dataset, _devices: list[str]) -> None:
    # Copying the whole table takes too long for this alone.
    if not data.path("table", "parquet").exists():
        data = replace(data, rows=data.rows // 10)
    col, parquet = (size_of(data.table("table", source)) for source in ("col", "parquet"))
    print(
        f"size: {data.rows:,} rows take {col / 1e6:,.1f} MB as .col and {parquet / 1e6:,.1f} MB "
        f"as snappy Parquet, a ratio of {col / parquet:.2f}; target 1"
    )


def kernels(data: Dataset, devices: list[str]) -> None:
    if "gpu" in devices and subprocess.call([data.build / "bench-kernels"]) != 0:
        raise Failure("bench-kernels failed")


def decoders(data: Dataset, devices: list[str]) -> None:
    if "gpu" not in devices:
        return
    with tempfile.TemporaryDirectory() as folder:
        run(script("page_forms.py", folder))
        for path in Path(folder).iterdir():
            print(run([data.build / "bench-kernels", "decode", path]).stdout, end="")


EXTRAS = {
    "floors": floors,
    "streaming": streaming,
    "small-file": small_file,
    "memory": memory,
    "size": size,
    "kernels": kernels,
    "decoders": decoders,
}
