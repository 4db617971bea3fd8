"""The jobs that the benchmark times, as bitfilter's arguments."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    name: str
    arguments: tuple[str, ...]  # {small}, {big} and {edges} stand for the key files
    writes_rows: bool = False  # to a file in the input's format
    reads_text: bool = False


Q6 = "day>='1994-01-01' AND day<'1995-01-01' AND disc BETWEEN 0.05 AND 0.07 AND qty<24"

# For each rule, what x must be above and qty below.
RULES = {f"r{k}": (30 * k, 50 - k) for k in range(32)}

JOBS = {
    job.name: job
    for job in (
        Job("count", ("-p", "x>500", "-c")),
        Job("q6", ("-p", Q6, "--sum", "price*disc")),
        Job("extract", ("-p", "x<10"), writes_rows=True),
        Job("in-small", ("--in", "usr={small}", "-c")),
        Job("in-big", ("--in", "usr={big}", "-c")),
        Job("by-few", ("-p", "x>500", "--count-by", "mode")),
        Job("by-many", ("--count-by", "part", "--top", "10")),
        Job("asof", ("--asof", "usr={edges}", "--count-by", "region")),
        Job(
            "rules", tuple(f"--rule={name}=x>{x} AND qty<{qty}" for name, (x, qty) in RULES.items())
        ),
        Job("csv", ("-p", "x<100"), writes_rows=True, reads_text=True),
    )
}
