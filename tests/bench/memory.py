"""Peak resident memory against --memory, for several kinds of job and limits around their needs.

A job must stay under its limit, or fail with the error that names --memory. Those that count can
spill, and must finish.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS = 4_000_000
LIMITS_MIB = (32, 64, 128, 200, 300, 400, 600)
JOBS = {
    "groups": "t.parquet --count-by name -o out.col",
    "sums": "t.parquet --count-by id --sum x -o out.col",
    "top groups": "t.parquet --count-by id,name --max name --top 10",
    "lookup": "t.parquet --lookup name=names.parquet --sum rank",
    "rewrite": "t.parquet -p x>100 -o out.parquet",
    "zstd:15": "t.parquet -p x>900 -o out.parquet --compress zstd:15",
    "partitions": "t.parquet --partition-by x -o out",
    "gzip text": "t.csv.gz -p x>900 -o out.csv.gz",
}
# In a process of its own, since the kernel reports no child as smaller than its parent was.
WRITE_INPUTS = f"""
import numpy as np, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq
random = np.random.default_rng(1)
ids = pa.array(random.permutation({ROWS}) * 1_000_003)
names = pc.binary_join_element_wise("user", ids.cast(pa.string()), "-")
tables = dict(
    t=dict(id=ids, name=names, x=random.integers(0, 1000, {ROWS})),
    names=dict(name=names, rank=np.arange({ROWS})),
)
for name, columns in tables.items():
    pq.write_table(pa.table(columns), name + ".parquet", row_group_size=1 << 17)
"""


def peak_mib(command: list[str], folder: Path) -> tuple[float, bool]:
    """Also gives whether the job succeeded."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        message = errors.read().decode()
    if status and "raise --memory" not in message:
        sys.exit(f"{' '.join(command)}: {message}")
    return usage.ru_maxrss / 1024, status == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--limits", type=int, nargs="+", default=LIMITS_MIB, metavar="MIB")
    options = parser.parse_args()
    program = [str(options.build.resolve() / "bitfilter"), "--no-server"]
    flags = [f"--device={options.device}", *([f"-j{options.threads}"] if options.threads else [])]
    # Rows in hand cannot spill, nor can what CUDA takes.
    least_mib = 24 + 24 * (options.threads or 1) + 256 * (options.device != "cpu")
    excesses = 0
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE_INPUTS], cwd=folder, check=True)
        subprocess.run(
            [*program, "t.parquet", "-o", "t.csv.gz", "--compress=gzip:1"], cwd=folder, check=True
        )
        print("Peak MiB; in brackets if refused, and with ! if it is over or had to finish")
        print(f"{'--memory':12}", *(f"{limit:>7}" for limit in options.limits))
        for name, job in JOBS.items():
            cells = []
            for limit in options.limits:
                command = [*program, *flags, *job.split(), f"--memory={limit}M"]
                peak, succeeded = peak_mib(command, Path(folder))
                must_finish = "--count-by" in job and limit >= least_mib
                is_wrong = peak > limit or (must_finish and not succeeded)
                excesses += is_wrong
                cells.append((f"{peak:.0f}" if succeeded else f"({peak:.0f})") + "!" * is_wrong)
            print(f"{name:12}", *(f"{cell:>7}" for cell in cells), flush=True)
    sys.exit(excesses > 0)


if __name__ == "__main__":
    main()
