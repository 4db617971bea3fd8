"""The sets of jobs, and how each is run unless options say otherwise."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

import jobs_clickbench
import jobs_field
import jobs_general
import jobs_order
import jobs_uniform
from job import Job


@dataclass(frozen=True)
class Suite:
    jobs: dict[str, Job]
    rows: int  # at a scale of 1
    small_scale: float  # for a machine of few cores
    scaling_jobs: tuple[str, ...]
    source: str = "parquet"
    repeats: int = 3
    statistic: Callable[[list[float]], float] = statistics.median
    tables_of: str = ""  # another suite, if it has none of its own


SUITES = {
    # Its scaling jobs are a lookup, a big group and a rewrite.
    "field": Suite(
        jobs_field.JOBS, 10**8, 0.02, ("tpch-12", "web-unique", "erase"), repeats=2, statistic=min
    ),
    "order": Suite(
        jobs_order.JOBS,
        10**8,
        0.02,
        tuple(jobs_order.JOBS),
        repeats=2,
        statistic=min,
        tables_of="field",
    ),
    "clickbench": Suite(
        jobs_clickbench.JOBS, 10**8, 0.05, ("q13", "q28", "q32"), repeats=2, statistic=min
    ),
    "uniform": Suite(jobs_uniform.JOBS, 6 * 10**8, 0.05, ("asof", "by-many", "extract"), "col"),
    "general": Suite(jobs_general.JOBS, 3 * 10**7, 1 / 3, tuple(jobs_general.JOBS)),
}
