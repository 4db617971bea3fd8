"""Times bitfilter on generated data, beside DuckDB and Polars if asked. `make bench` runs this."""

import argparse
import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import cast

from bandwidth import read_bandwidth
from chart import draw_chart
from dataset import Dataset
from jobs import JOBS, Job
from peers import DUCKDB_FILE, DUCKDB_OPEN, PEERS
from process import Failure, Run, describe, run
from results import SERVER, Result, describe_peer, print_ratios, was_stopped
from server import avoid_servers, serving
from targets import SMALL_FILE, TARGETS
from timing import Answer, Trial

DEVICES = ("cpu", "gpu", "auto", SERVER)


def some_of(names: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = [] if text == "none" else text.split(",")
        if not set(chosen) <= set(names):
            raise argparse.ArgumentTypeError(f"give some of {','.join(names)}, or none")
        return chosen

    return parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    is_large = len(os.sched_getaffinity(0)) >= 8
    parser.add_argument("--build", type=Path, default=Path("build"), help="the programs' folder")
    parser.add_argument("--scratch", type=Path, help="for the data; default: bench/ in the build")
    parser.add_argument("--rows", type=int, default=600_000_000 if is_large else 30_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the jobs' times in")
    for name, choices, default in (
        ("jobs", JOBS, list(JOBS)),
        ("formats", ("col", "parquet"), ["col"]),
        ("devices", DEVICES, []),
        ("peers", (*PEERS, DUCKDB_FILE, DUCKDB_OPEN), []),
        ("targets", TARGETS, list(TARGETS)),
    ):
        parser.add_argument(
            f"--{name}", type=some_of(choices), default=default, help=",".join(choices)
        )
    return parser.parse_args()


def usable_devices(data: Dataset) -> list[str]:
    try:
        run([data.bitfilter, "--device=gpu", "-c", "-p", "x>5", SMALL_FILE])
    except Failure as failure:
        print(f"timing the CPU alone: {failure}")
        return ["cpu", SERVER]
    return list(DEVICES)


@dataclass
class Benchmark:
    data: Dataset
    devices: list[str]
    formats: list[str]
    peers: list[str]
    repeats: int
    served: dict[tuple[str, str], tuple[list[Run], str]] = field(default_factory=dict)
    failed: bool = False

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as failure:
            print(f"{what}: FAILED {failure}")
            self.failed = True

    def time_peers(self, job: Job, answer: Answer, result: Result) -> None:
        trial = Trial(self.data, job, "csv" if job.reads_text else "parquet")
        for peer in self.peers:
            if job.reads_text and peer not in PEERS:
                continue
            # Kept open, DuckDB would still be stopped in the run that warms it.
            if peer == DUCKDB_OPEN and was_stopped(result.peers.get(DUCKDB_FILE)):
                result.peers[peer] = result.peers[DUCKDB_FILE]
                continue
            with self.attempt(f"{job.name} in {peer}"):
                result.peers[peer] = trial.in_peer(peer, self.repeats, answer)
        if result.peers:
            cells = (f"{peer} {describe_peer(runs)}" for peer, runs in result.peers.items())
            print(f"{'':9}{', '.join(cells)}")

    def sources(self, job: Job) -> list[str]:
        return ["csv"] if job.reads_text else self.formats

    def time_server(self, jobs: list[Job]) -> None:
        """Apart from the other runs, which would find the GPU awake beside a server."""
        for source in dict.fromkeys(source for job in jobs for source in self.sources(job)):
            with (
                self.attempt(f"the server for {source}"),
                serving(self.data.bitfilter, self.data.table(source)),
            ):
                for job in (job for job in jobs if source in self.sources(job)):
                    with self.attempt(f"{job.name} from {source} with the server"):
                        trial = Trial(self.data, job, source)
                        self.served[job.name, source] = trial.with_warm_server(self.repeats)

    def time_job(self, job: Job, bandwidth: float) -> Result:
        expected = None
        result = Result(job.name)
        for source in self.sources(job):
            with self.attempt(f"{job.name} from {source}"):
                warm, identity = self.served.get((job.name, source), (None, None))
                trial = Trial(self.data, job, source)
                runs, answer = trial.on_devices(self.devices, self.repeats, identity)
                if expected not in (None, answer):
                    raise Failure(f"the answer is {answer!r:.200}, not {expected!r:.200}")
                expected = answer
                result.own[source] = {**runs, SERVER: warm} if warm else runs
                cells = "".join(f"{describe(r):>21}" for r in result.own[source].values())
                print(f"{job.name:9}{source:8}{trial.bytes_read() / bandwidth:6.3f}{cells}")
        if expected is not None:
            self.time_peers(job, expected, result)
        return result

    def time_jobs(self, jobs: list[Job], with_server: bool) -> list[Result]:
        typed = self.formats + ["parquet"] * bool(self.peers)
        typed += ["duckdb"] * (not set(self.peers) <= set(PEERS))
        for job in jobs:
            for source in ["csv"] if job.reads_text else typed:
                self.data.table(source)
        if with_server:
            self.time_server(jobs)
        bandwidth = read_bandwidth(self.data.table("col")[0])
        columns = "".join(f"{name:>8}{'':13}" for name in self.devices + [SERVER] * with_server)
        print(f"{self.data.rows:,} rows: median seconds, ~range, and peak resident MiB")
        print(f"A floor is the bytes read, over the {bandwidth / 1e9:.1f} GB/s of plain reads.")
        print(f"{'job':9}{'from':8}{'floor':>6}{columns}")
        return [self.time_job(job, bandwidth) for job in jobs]


def main() -> int:
    cast(TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)
    options = parse_options()
    scratch = options.scratch or options.build / "bench"
    data = Dataset(options.build.resolve(), scratch.resolve(), options.rows)
    avoid_servers()
    chosen = options.devices or usable_devices(data)
    # The server's answers are checked against a device's.
    devices = [device for device in chosen if device != SERVER] or ["cpu"]
    benchmark = Benchmark(data, devices, options.formats, options.peers, max(options.repeats, 1))
    if options.jobs:
        with benchmark.attempt("jobs"):
            results = benchmark.time_jobs([JOBS[name] for name in options.jobs], SERVER in chosen)
            print_ratios(results)
            if options.chart:
                options.chart.write_text(draw_chart(results, options.rows))
    for name in options.targets:
        with benchmark.attempt(name):
            TARGETS[name](data, devices)
    return int(benchmark.failed)


if __name__ == "__main__":
    sys.exit(main())
