"""Times bitfilter on generated data, beside DuckDB and Polars if asked. `make bench` runs this."""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import cast

from dataset import Dataset
from jobs import JOBS, Job
from peers import PEERS, STOP_SECONDS
from process import Failure, Run, describe, median_seconds, run
from server import avoid_servers, serving
from targets import SMALL_FILE, TARGETS
from timing import Answer, Trial

SERVER = "server"  # a warm one, on the GPU if there is one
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
    for name, choices, default in (
        ("jobs", JOBS, list(JOBS)),
        ("formats", ("col", "parquet"), ["col"]),
        ("devices", DEVICES, []),
        ("peers", PEERS, []),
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
    speedups: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as failure:
            print(f"{what}: FAILED {failure}")
            self.failed = True

    def time_peers(self, job: Job, answer: Answer, own_seconds: dict[str, float]) -> None:
        trial = Trial(self.data, job, "csv" if job.reads_text else "parquet")
        times = {}
        for peer in self.peers:
            with self.attempt(f"{job.name} in {peer}"):
                times[peer] = trial.in_peer(peer, self.repeats, answer)
        if not times:
            return
        cells = [f"{peer} {'over ' * (t == STOP_SECONDS)}{t:.3f}" for peer, t in times.items()]
        for source, seconds in own_seconds.items():
            self.speedups[source].append(min(times.values()) / seconds)
            cells.append(f"{self.speedups[source][-1]:.1f}x from {source}")
        print(f"{'':9}{'peers':8}{', '.join(cells)}")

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

    def time_job(self, job: Job) -> None:
        expected = None
        own_seconds = {}
        for source in self.sources(job):
            with self.attempt(f"{job.name} from {source}"):
                warm, identity = self.served.get((job.name, source), (None, None))
                trial = Trial(self.data, job, source)
                runs, answer = trial.on_devices(self.devices, self.repeats, identity)
                if expected not in (None, answer):
                    raise Failure(f"the answer is {answer!r:.200}, not {expected!r:.200}")
                expected = answer
                own_seconds[source] = median_seconds(runs.get("auto", runs[self.devices[0]]))
                if warm:
                    runs[SERVER] = warm
                    own_seconds.setdefault("a warm server", median_seconds(warm))
                print(
                    f"{job.name:9}{source:8}" + "".join(f"{describe(r):>21}" for r in runs.values())
                )
        if expected is not None:
            self.time_peers(job, expected, own_seconds)

    def time_jobs(self, jobs: list[Job], with_server: bool) -> None:
        typed = self.formats + ["parquet"] * bool(self.peers)
        for job in jobs:
            for source in ["csv"] if job.reads_text else typed:
                self.data.table(source)
        if with_server:
            self.time_server(jobs)
        columns = self.devices + [SERVER] * with_server
        print(f"{self.data.rows:,} rows: median seconds, ~range, and peak resident MiB")
        print(f"{'job':9}{'from':8}" + "".join(f"{device:>8}{'':13}" for device in columns))
        for job in jobs:
            self.time_job(job)
        for source, speedups in self.speedups.items():
            print(
                f"from {source}, against the faster peer: at least {min(speedups):.1f}x, "
                f"geometric mean {statistics.geometric_mean(speedups):.1f}x"
            )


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
            benchmark.time_jobs([JOBS[name] for name in options.jobs], SERVER in chosen)
    for name in options.targets:
        with benchmark.attempt(name):
            TARGETS[name](data, devices)
    return int(benchmark.failed)


if __name__ == "__main__":
    sys.exit(main())
