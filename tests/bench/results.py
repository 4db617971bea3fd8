"""A job's times, and how they compare."""

import statistics
from dataclasses import dataclass, field

from peers import DUCKDB_OPEN, STOP_SECONDS
from process import Run, describe, median_seconds

SERVER = "server"  # a warm one, on the GPU if there is one


@dataclass
class Result:
    job: str
    own: dict[str, dict[str, list[Run]]] = field(default_factory=dict)  # by format, then device
    peers: dict[str, list[Run]] = field(default_factory=dict)

    def cold_seconds(self, source: str) -> float:
        """With `auto`, or else the first device that was timed."""
        runs = self.own[source]
        return median_seconds(runs.get("auto") or next(iter(runs.values())))

    def warm_seconds(self) -> float | None:
        served = [runs[SERVER] for runs in self.own.values() if SERVER in runs]
        return median_seconds(served[0]) if served else None

    def best_peer_seconds(self, kept_open: bool) -> float | None:
        rivals = [runs for peer, runs in self.peers.items() if kept_open or peer != DUCKDB_OPEN]
        return min(map(median_seconds, rivals), default=None)

    def ratios(self) -> dict[str, float]:
        """Only a warm server is held against a DuckDB that is kept open."""
        cold, warm = self.best_peer_seconds(False), self.best_peer_seconds(True)
        ratios = {source: cold / self.cold_seconds(source) for source in self.own if cold}
        if warm and (seconds := self.warm_seconds()):
            ratios[SERVER] = warm / seconds
        return ratios


def was_stopped(runs: list[Run] | None) -> bool:
    return runs is not None and runs[0].seconds == STOP_SECONDS


def describe_peer(runs: list[Run]) -> str:
    return f"over {STOP_SECONDS}" if was_stopped(runs) else " ".join(describe(runs).split())


def print_ratios(results: list[Result]) -> None:
    ratios: dict[str, dict[str, float]] = {}
    for result in results:
        for source, ratio in result.ratios().items():
            ratios.setdefault(source, {})[result.job] = ratio
    for source, by_job in ratios.items():
        cells = ", ".join(f"{job} {ratio:.1f}" for job, ratio in by_job.items())
        mean = statistics.geometric_mean(by_job.values())
        print(f"{source}, times the fastest peer: {cells}; geometric mean {mean:.1f}")
