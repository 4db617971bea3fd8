"""Times jobs unlike run.py's, at N and 10 N rows, beside DuckDB and Polars at 10 N.

`make bench-general` runs this.
"""

import argparse
import csv
import json
import math
import os
import shlex
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from dataset import call
from general_jobs import JOBS, Job
from peers import ONCE_SECONDS, PEERS, STOP_SECONDS
from process import Arguments, Failure, Run, median_seconds, run
from run import some_of
from server import avoid_servers

Answer = list[list[str]]

SCRIPTS = Path(__file__).parent


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    is_large = len(os.sched_getaffinity(0)) >= 8
    parser.add_argument("--build", type=Path, default=Path("build"), help="the program's folder")
    parser.add_argument("--scratch", type=Path, help="for the data; default: bench/ in the build")
    parser.add_argument("--rows", type=int, default=3_000_000 if is_large else 1_000_000, help="N")
    parser.add_argument("--repeats", type=int, default=3)
    for name, choices, default in (
        ("jobs", JOBS, list(JOBS)),
        ("devices", ("cpu", "gpu", "auto"), ["auto"]),
        ("peers", PEERS, [peer for peer in PEERS if find_spec(peer)]),
    ):
        parser.add_argument(
            f"--{name}", type=some_of(choices), default=default, help=",".join(choices)
        )
    return parser.parse_args()


def make_tables(folder: Path, rows: int, jobs: list[Job]) -> None:
    needed = {name for job in jobs for name in (job.table, job.keys) if name}
    if missing := sorted(name for name in needed if not (folder / name).exists()):
        start = time.perf_counter()
        # Importing pyarrow here would add its memory to every peak that is measured.
        call([sys.executable, SCRIPTS / "general_data.py", folder, str(rows), *missing])
        os.sync()  # or the disk would still be busy while jobs are timed
        print(f"made {rows:,} rows in {time.perf_counter() - start:.1f} s", file=sys.stderr)


def same_cell(ours: str, theirs: str) -> bool:
    """Sums of floats differ by rounding."""
    try:
        return ours == theirs or ("." in ours and math.isclose(float(ours), float(theirs)))
    except ValueError:
        return False


def compare(answer: Answer, expected: Answer, who: str) -> None:
    if [len(row) for row in answer] != [len(row) for row in expected] or not all(
        all(map(same_cell, *rows)) for rows in zip(expected, answer, strict=True)
    ):
        raise Failure(f"{who} gave {answer!r:.200}, not {expected!r:.200}")


@dataclass
class Trial:
    """A job at one size. The first answer is the one that all others must equal."""

    bitfilter: Path
    folder: Path
    job: Job
    repeats: int
    expected: Answer | None = None

    @property
    def output(self) -> Path:
        return self.folder / "output.parquet"

    def command(self, device: str) -> Arguments:
        job, table = self.job, self.folder / self.job.table
        words = [
            word.format(keys=f"{self.folder}/{job.keys}") for word in shlex.split(job.arguments)
        ]
        command: Arguments = [self.bitfilter, "--no-server", f"--device={device}", *words]
        if job.from_pipe:
            return ["/bin/sh", "-c", 'cat "$0"/* | "$@"', table, *command]
        return [*command, table, "-o", self.output] if job.digest else [*command, table]

    def check(self, answer: Answer, who: str) -> None:
        if self.job.digest:
            summary = run(
                [self.bitfilter, "--device=cpu", *shlex.split(self.job.digest), self.output]
            )
            answer = list(csv.reader(summary.stdout.splitlines()))
            self.output.unlink()
        if self.expected is None:
            self.expected = answer
        compare(answer, self.expected, who)

    def on_device(self, device: str) -> list[Run]:
        runs: list[Run] = []
        while len(runs) < self.repeats and all(each.seconds <= ONCE_SECONDS for each in runs):
            runs.append(run(self.command(device)))
            lines = runs[-1].stdout.splitlines()
            self.check(list(csv.reader(lines[1:] or lines)), device)  # a count has no header
        return runs

    def in_peer(self, peer: str) -> float:
        """The median seconds, or STOP_SECONDS if it was stopped."""
        script = SCRIPTS / "general_peers.py"
        words: Arguments = [peer, self.job.name, self.folder, self.output, str(self.repeats)]
        result = subprocess.run([sys.executable, script, *words], capture_output=True, check=False)
        if result.returncode == -signal.SIGALRM:
            return STOP_SECONDS
        if result.returncode != 0:
            raise Failure(f"{peer}: {result.stderr.decode().strip()[-300:]}")
        report = json.loads(result.stdout)
        self.check(report["answer"], peer)
        return float(report["seconds"])


def time_job(trials: list[Trial], devices: list[str], peers: list[str]) -> dict[str, float]:
    """Prints a line for each device, and gives its speed as a multiple of the faster peer's."""
    runs = {device: [trial.on_device(device) for trial in trials] for device in devices}
    peer_seconds = [trials[-1].in_peer(peer) for peer in peers]
    ratios = {}
    for device, sizes in runs.items():
        line = f"{trials[0].job.name:9}{device:6}"
        for size in sizes:
            line += f"{median_seconds(size):8.3f}{max(each.peak_mib for each in size):6.0f}"
        line += "".join(f"{seconds:8.3f}" for seconds in peer_seconds)
        if peers:
            ratios[device] = min(peer_seconds) / median_seconds(sizes[-1])
            line += f"{ratios[device]:7.1f}x"
        print(line, flush=True)
    return ratios


def main() -> int:
    options = parse_options()
    avoid_servers()
    scratch = (options.scratch or options.build / "bench").resolve()
    jobs = [JOBS[name] for name in options.jobs]
    folders = {rows: scratch / f"general-{rows}-rows" for rows in (options.rows, 10 * options.rows)}
    for rows, folder in folders.items():
        make_tables(folder, rows, jobs)
    print(f"N = {options.rows:,}: median seconds and peak resident MiB; the peers at 10 N")
    titles = "".join(f"{title:>8}" for title in options.peers + ["ratio"] * bool(options.peers))
    print(f"{'job':9}{'device':6}{'N':>8}{'MiB':>6}{'10 N':>8}{'MiB':>6}{titles}")
    bitfilter, repeats = options.build.resolve() / "bitfilter", max(options.repeats, 1)
    results = []
    for job in jobs:
        trials = [Trial(bitfilter, folder, job, repeats) for folder in folders.values()]
        try:
            results.append(time_job(trials, options.devices, options.peers))
        except Failure as failure:
            print(f"{job.name:9}FAILED {failure}", flush=True)
    for device in results[0] if results else ():
        ratios = [result[device] for result in results]
        print(
            f"{device}, against the faster peer: at least {min(ratios):.1f}x, "
            f"geometric mean {statistics.geometric_mean(ratios):.1f}x"
        )
    return int(len(results) < len(jobs))


if __name__ == "__main__":
    sys.exit(main())
