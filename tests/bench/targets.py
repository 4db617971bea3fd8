"""How the jobs stand against the project's targets, which are for 16 cores or 4, and a GPU."""

import os
from statistics import geometric_mean

from peers import CUDF, DUCKDB
from report import summary
from results import SERVER, Results
from suites import SUITES

# For a source, a device and a peer: the mean and the least ratio. No peer means the faster of
# DuckDB and Polars.
Ratios = dict[tuple[str, str, str], tuple[float, float]]
FIELD_RATIOS: Ratios = {
    ("parquet", "auto", ""): (3.5, 2),
    ("parquet", "auto", CUDF): (1.2, 0),
    ("parquet", "cpu", ""): (2, 1.1),
    ("by-duckdb", "auto", ""): (3, 0),
    ("by-polars", "auto", ""): (2.5, 0),
    ("col", "auto", ""): (4, 0),
    ("parquet", SERVER, ""): (20, 0),
}
FEW_CORES, FEW_CORES_JOBS = 4, 9
FEW_CORES_RATIOS: Ratios = {("parquet", "auto", ""): (6, 0), ("parquet", "auto", CUDF): (1, 0)}
ORDER_RATIOS: Ratios = {("parquet", "auto", ""): (3, 1), ("parquet", "cpu", ""): (1.5, 1)}
GZIP_RATIO, JSONL_RATIO = 2, 3
# `auto` may be slower than the better device by either of these.
AUTO_SHARE, AUTO_SECONDS = 0.2, 0.01


def print_verdict(target: str, measured: int, wanted: int, is_met: bool, detail: str) -> None:
    """A target is met only if every job that it covers was timed."""
    verdict = "not run" if not measured else "MISSED" if not is_met else "met"
    if verdict == "met" and measured < wanted:
        verdict = f"met on {measured} of {wanted}"
    print(f"  {verdict}: {target}{f': {detail}' if detail else ''}")


def print_excesses(target: str, wanted: int, jobs: dict[str, tuple[float, bool]]) -> None:
    """Each job has its multiple of the yardstick, and whether that is within the target."""
    over = [f"{job} {times:.1f}x" for job, (times, is_within) in jobs.items() if not is_within]
    print_verdict(target, len(jobs), wanted, not over, ", ".join(over))


def print_ratios(results: Results, build: str, targets: Ratios, job_count: int) -> None:
    print(f"Targets, for {build}:")
    for (source, device, peer), (mean, least) in targets.items():
        ratios = results.ratios(source, device, build, [peer] if peer else [])
        values = list(ratios.values())
        is_met = bool(values) and geometric_mean(values) >= mean and min(values) >= least
        under = ", ".join(f"{job} {ratio:.2f}" for job, ratio in ratios.items() if ratio < least)
        target = f"{source} {device} {mean}x {peer}".strip()
        target += f", no job under {least}x" * bool(least)
        detail = summary(ratios) + f"; under: {under}" * bool(under) if ratios else ""
        print_verdict(target, len(ratios), job_count, is_met, detail)


def print_field_limits(results: Results, build: str, job_count: int) -> None:
    choices, peaks = {}, {}
    for job in (job.name for job in results.jobs if not job.reads_text):
        auto, cpu, gpu = (results.timing(job, "parquet", d, build) for d in ("auto", "cpu", "gpu"))
        if auto and cpu and gpu:
            best = min(cpu.seconds, gpu.seconds)
            allowed = best + max(best * AUTO_SHARE, AUTO_SECONDS)
            choices[job] = auto.seconds / best, auto.seconds <= allowed
        if auto and (duckdb := results.timing(job, "parquet", DUCKDB)):
            peaks[job] = auto.peak_mib / duckdb.peak_mib, auto.peak_mib <= duckdb.peak_mib
    near = f"auto within {AUTO_SHARE:.0%} or {AUTO_SECONDS * 1000:.0f} ms of the better device"
    print_excesses(near, job_count, choices)
    print_excesses("no more memory than DuckDB", job_count, peaks)
    gzip = results.ratio("gzip", "parquet", "auto", build) or 0
    detail = f"{gzip:.2f}x" if gzip else ""
    print_verdict(f"gzipped CSV {GZIP_RATIO}x", bool(gzip), 1, gzip >= GZIP_RATIO, detail)


def print_targets(results: Results, build: str, suite: str) -> None:
    job_count = sum(not job.reads_text for job in SUITES[suite].jobs.values())
    if suite == "order":
        print_ratios(results, build, ORDER_RATIOS, job_count)
    elif suite == "general":
        ratio = results.ratio("jsonl", "parquet", "auto", build) or 0
        detail = f"{ratio:.2f}x" if ratio else ""
        print_verdict(f"JSON Lines {JSONL_RATIO}x", bool(ratio), 1, ratio >= JSONL_RATIO, detail)
    elif suite == "field" and len(os.sched_getaffinity(0)) <= FEW_CORES:
        print_ratios(results, build, FEW_CORES_RATIOS, FEW_CORES_JOBS)
    elif suite == "field":
        print_ratios(results, build, FIELD_RATIOS, job_count)
        print_field_limits(results, build, job_count)
