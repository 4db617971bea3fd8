"""Times jobs on a bucket that is 30 ms away, beside DuckDB and Polars: `make bench-remote`.

The store is MinIO on loopback, behind slow_link.py. A time counts only if the answer is right.
"""

import argparse
import csv
import json
import os
import resource
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import s3_server
from dataset import Dataset
from job import Answer
from process import Failure, run, script
from pyarrow.fs import S3FileSystem
from remote_jobs import BUCKET, JOBS, RemoteJob, Workshop
from slow_link import Exchange, Link, ceiling, header, in_series, slow_link

CORES = len(os.sched_getaffinity(0))
LEAST_SPEED_UP, MOST_BYTES = 1.5, 1.2

# Each peer tries these once on each job, and is timed with the quickest. A thread of DuckDB waits
# for its request, so its manual advises more threads than cores.
PLAIN_POLARS = {"POLARS_HTTP_SKIP_SYSTEM_CERTIFICATES": "1"}
SETTINGS: dict[str, list[dict[str, str]]] = {
    "duckdb": [{"threads": str(threads)} for threads in sorted({4 * CORES, 64, 256})],
    "polars": [
        PLAIN_POLARS,
        *(
            PLAIN_POLARS | {f"POLARS_{name}": count for name in names}
            for names in [("CONCURRENCY_BUDGET", "MAX_CONCURRENT_SCANS", "NUM_READERS_PRE_INIT")]
            for count in ("64", "256")
        ),
    ],
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="the program's folder")
    add("--scratch", type=Path, help="for the data; default: bench/ in the build")
    add("--scale", type=float, default=0.3 if CORES >= 8 else 0.02, help="as in run.py")
    add("--jobs", default=",".join(JOBS), help="of %(default)s")
    add("--devices", default="auto", help="of cpu, gpu and auto; or none")
    add("--peers", default=",".join(SETTINGS), help="of %(default)s; or none")
    add("--repeats", type=int, default=3)
    add("--delay", type=float, default=30, help="milliseconds, for each request")
    add("--duckdb-python", default=sys.executable, help="one whose DuckDB has httpfs")
    add("--trace", action="store_true", help="print bitfilter's requests")
    return parser.parse_args()


# It runs the job, and gives the seconds, the answer, and its own name.
Tool = Callable[[RemoteJob], tuple[float, Answer, str]]


@dataclass(frozen=True)
class Timing:
    seconds: float
    exchanges: list[Exchange]
    tool: str

    @property
    def fetched_bytes(self) -> int:
        return sum(each.body_bytes for each in self.exchanges if each.reads_object)


def in_bitfilter(program: Path, device: str, job: RemoteJob) -> tuple[float, Answer, str]:
    done = run([program, "--no-server", f"--device={device}", job.task.url, *job.arguments])
    rows: Answer = [list(row) for row in csv.reader(done.stdout.splitlines()[1:])]
    return done.seconds, rows, f"bitfilter, {device}"


def in_peer(
    python: str, peer: str, settings: dict[str, str], job: RemoteJob
) -> tuple[float, Answer, str]:
    words = script("remote_peers.py", peer, json.dumps(settings), json.dumps(asdict(job.task)))
    report = json.loads(run([python, *words[1:]]).stdout)
    tuning = "".join(sorted({f", {value} at once" for value in settings.values() if value != "1"}))
    return report["seconds"], report["answer"], f"{peer} {report['version']}{tuning}"


def time_once(link: Link, job: RemoteJob, tool: Tool) -> Timing:
    link.take_records()
    try:
        seconds, answer, name = tool(job)
        job.check(answer)
    finally:
        job.restore()
    return Timing(seconds, link.take_records(), name)


def print_timing(job: RemoteJob, timing: Timing) -> None:
    print(
        f"  {timing.tool:28}{timing.seconds:8.3f}{len(timing.exchanges):10,}"
        f"{in_series(timing.exchanges):11}{timing.fetched_bytes / 1e6:10.2f}"
        f"{timing.fetched_bytes / job.needed_bytes:14.2f}",
        flush=True,
    )


def print_requests(exchanges: list[Exchange]) -> None:
    start = min(each.started for each in exchanges)
    for each in sorted(exchanges, key=lambda each: each.started):
        times = f"{(each.started - start) * 1000:7.1f} to {(each.ended - start) * 1000:7.1f} ms"
        request = each.head.partition(" HTTP/")[0][:100]
        print(f"    {times} {each.body_bytes:10,} B  {request} {header(each.head, 'range')}")


def median_timing(
    options: argparse.Namespace, link: Link, job: RemoteJob, variants: list[Tool]
) -> Timing:
    """Of the variant that is quickest in a trial, which also warms the store."""
    trials = {variant: time_once(link, job, variant) for variant in variants}
    if len(trials) > 1:
        seconds = (f"{trial.tool}: {trial.seconds:.2f}" for trial in trials.values())
        print(f"  ({'; '.join(seconds)})")
    best = min(variants, key=lambda variant: trials[variant].seconds)
    timings = [time_once(link, job, best) for _ in range(options.repeats)]
    median = statistics.median_low(each.seconds for each in timings)
    return next(each for each in timings if each.seconds == median)


def tools_of(options: argparse.Namespace) -> dict[str, list[Tool]]:
    tools: dict[str, list[Tool]] = {}
    for device in options.devices.split(","):
        if device != "none":
            tools[device] = [partial(in_bitfilter, options.build.resolve() / "bitfilter", device)]
    for peer in options.peers.split(","):
        python = options.duckdb_python if peer == "duckdb" else sys.executable
        if peer != "none":
            tools[peer] = [partial(in_peer, python, peer, each) for each in SETTINGS[peer]]
    return tools


def time_job(options: argparse.Namespace, link: Link, name: str, job: RemoteJob) -> bool:
    """False if bitfilter failed."""
    title = f"{name}, which needs {job.needed_bytes / 1e6:,.2f} MB"
    print(f"\n{title}\n{'Seconds':>38}  Requests  In series        MB  Of the need")
    tools, timings = tools_of(options), {}
    for tool, variants in tools.items():
        try:
            timings[tool] = median_timing(options, link, job, variants)
        except Failure as failure:
            print(f"  {tool} did not run: {str(failure)[-400:]}")
            continue
        print_timing(job, timings[tool])
        if options.trace and tool not in SETTINGS:
            print_requests(timings[tool].exchanges)
    peers = [timings.pop(peer).seconds for peer in SETTINGS if peer in timings]
    for timing in timings.values() if peers else ():
        speed_up, share = min(peers) / timing.seconds, timing.fetched_bytes / job.needed_bytes
        verdict = "met" if speed_up >= LEAST_SPEED_UP and share <= MOST_BYTES else "missed"
        print(
            f"  {timing.tool}: {speed_up:.2f} times as fast, with {share:.2f} times the bytes. "
            f"The target of {LEAST_SPEED_UP} and {MOST_BYTES} is {verdict}."
        )
    return all(tool in timings or tool in SETTINGS for tool in tools)


def filesystem(port: int) -> S3FileSystem:
    keys = {"access_key": s3_server.ACCESS_KEY, "secret_key": s3_server.SECRET_KEY}
    endpoint = f"http://{s3_server.HOST}:{port}"
    return S3FileSystem(
        region=s3_server.REGION, endpoint_override=endpoint, allow_bucket_creation=True, **keys
    )


def print_ceiling(port: int, originals: Path) -> None:
    """What a link with no delay can give at all, to clients that share its cores."""
    key, size = f"{BUCKET}/ceiling", 8 << 20
    (originals / key).write_bytes(content := os.urandom(size))
    with filesystem(port).open_output_stream(key) as stream:
        stream.write(content)
    with slow_link(port, 0, originals) as link:
        with filesystem(link.port).open_input_file(key) as file:
            assert [file.read_at(size, 0), file.read_at(4096, 1)] == [content, content[1:4097]]
        large, small = (each.head for each in link.take_records() if each.reads_object)
        requests, speed = ceiling(link.port, small)[0], ceiling(link.port, large)[1]
    print(f"The link's ceiling: {requests:,.0f} small reads a second, or {speed / 1e9:.1f} GB/s")


def main() -> int:
    options = parse_options()
    if not (minio := s3_server.minio_program()):
        sys.exit("There is no minio: `make setup-minio` installs it.")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    scratch = (options.scratch or options.build / "bench").resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    data = Dataset(options.build, scratch, "field", round(options.scale * 10**8))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        port = stack.enter_context(s3_server.running(minio, folder))
        link = stack.enter_context(slow_link(port, options.delay / 1000, folder))
        s3_server.isolate_environment(link.endpoint)
        os.environ.update(s3_server.settings(link.endpoint))
        (store := filesystem(port)).create_dir(BUCKET)
        (folder / BUCKET).mkdir()
        print_ceiling(port, folder)
        print(f"{CORES} cores, {options.delay:g} ms a request, the median of {options.repeats}")
        workshop = Workshop(data, folder / BUCKET, store)
        names = options.jobs.split(",")
        passed = [time_job(options, link, name, JOBS[name](workshop)) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
