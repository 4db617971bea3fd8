"""Runs fuzz targets side by side, and says what each did. `make fuzz` calls this."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from seeds import HERE, MAKERS, write_seeds

ROOT = HERE.parents[1]
LONGEST_INPUT = {"expression": 512, "csv": 2048, "jsonl": 2048, "npy": 1024}
LONGEST_FILE = 12288
HANG_SECONDS = 20


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuzzer", type=Path, required=True)
    parser.add_argument("--command", type=Path, required=True, help="bitfilter, to write seeds")
    parser.add_argument("--targets", default=",".join(MAKERS), help="with commas")
    parser.add_argument("--seconds", type=int, default=60, help="of CPU, for each target")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="gpu is emulated")
    arguments = parser.parse_args()
    if not set(arguments.targets.split(",")) <= set(MAKERS):
        parser.error(f"the targets are {', '.join(MAKERS)}")
    return arguments


def fuzz(arguments: argparse.Namespace, target: str) -> bool:
    """Carries on from the inputs that earlier runs kept. Returns whether it found no fault."""
    fuzzer = arguments.fuzzer.resolve()
    folder = fuzzer.parent / "runs" / target
    write_seeds(target, arguments.command.resolve(), folder / "inputs")
    line = [
        fuzzer,
        f"--target={target}",
        f"--device={arguments.device}",
        f"--seconds={arguments.seconds}",
        f"-max_len={LONGEST_INPUT.get(target, LONGEST_FILE)}",
        f"-timeout={HANG_SECONDS}",
        f"-artifact_prefix={folder}/",
        "-print_final_stats=1",
        "-print_coverage=1",
        folder / "inputs",
        *(HERE / "found").glob(target),
    ]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(line, cwd=ROOT, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    runs = re.findall(rb"executed_units: (\d+)", (folder / "log").read_bytes())
    work = (
        f"{int(runs[-1]) if runs else 0:,} inputs in {usage.ru_utime + usage.ru_stime:.0f} s of CPU"
    )
    print(f"{target}: {work}; {f'FAULT, see {folder}/log' if status else 'no fault'}", flush=True)
    return status == 0


def main() -> int:
    arguments = parse_arguments()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(partial(fuzz, arguments), arguments.targets.split(",")))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
