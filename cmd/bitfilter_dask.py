#!/usr/bin/env python3
"""Runs a bitfilter job as shards on a Dask cluster whose workers share a file system or a bucket.

Every argument that is not listed here is bitfilter's own. Each output of rows becomes a new folder
of part files, with _SUCCESS last. Summaries are merged, and so are sorted rows.
"""

from __future__ import annotations

import argparse
import csv
import ctypes
import logging
import math
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client, Event

STATUS_NEGATIVE, STATUS_ERROR = 1, 2
POLL_SECONDS = 1


class Failure(Exception):
    """Ends the job with a message."""


class BitfilterFailure(Failure):
    """The same, in bitfilter's own words."""


# ---- The command line


@dataclass(frozen=True)
class Request:
    """bitfilter's arguments, as it understands them. Options are `--name` or `--name=value`."""

    program: str
    counters: list[str]
    order: list[str]  # of rows; that of a summary is among its counters
    options: list[str]
    inputs: list[str]
    typed: list[str]  # the outputs whose names tell their format
    versions: list[str]  # of the Delta tables that --at-version does not hold still
    reads_only_urls: bool

    def only(self, *names: str) -> list[str]:
        return [option for option in self.options if option.partition("=")[0] in names]

    def value(self, name: str) -> str | None:
        return next((option.partition("=")[2] for option in reversed(self.only(name))), None)

    def columns(self, name: str) -> set[str]:
        lists = [option.partition("=")[2] for option in self.only(name)]
        rows = csv.reader(lists, skipinitialspace=True)
        return {column.strip().casefold() for row in rows for column in row}

    def row_options(self) -> list[str]:
        """The options that name outputs of rows."""
        names = [
            name for name in ("--rest", "--passed", "--failed", "--bad-rows") if self.only(name)
        ]
        has_rows = not (self.counters or self.only("--quiet", "--verify", "--in-place"))
        return ["--output", *names] if has_rows else names


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' should be a whole number, 1 or more")
    return int(text)


def parse_own_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        "bitfilter-dask", "%(prog)s [OPTION]... FILE|DIR...", __doc__, allow_abbrev=False
    )
    add, cluster = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    cluster("--scheduler", metavar="ADDRESS", help="use this cluster, not a local one")
    cluster("--workers", metavar="N", type=positive, help="local ones (one for each GPU, else 2)")
    add("--shards", metavar="N", type=positive, help="parts of the job (one for each thread)")
    add("--tries", metavar="N", type=positive, default=3, help="of a shard that is killed (3)")
    add("--bitfilter", metavar="PATH", help="the program (beside this one, else on PATH)")
    return parser.parse_known_args()


def find_program(name: str | None) -> str:
    folders = [str(Path(sys.argv[0]).parent), *os.get_exec_path()]
    found = shutil.which(name or "bitfilter", path=os.pathsep.join(folders))
    if not found:
        raise Failure(f"cannot find {name or 'bitfilter'}; give its path with --bitfilter")
    return os.path.abspath(found)


def is_url(path: str) -> bool:
    return path.lower().startswith(("s3://", "http://", "https://"))


def hide_url_secrets() -> None:
    """Overwrites the passwords and queries of URLs in this process's arguments, which ps shows."""
    with suppress(OSError, ValueError):
        start, end = map(int, Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:47])
        arguments = ctypes.string_at(start, end - start) if start else b""
        url = rb"https?://(?:([^?#\0]*)@)?[^?#\0]*(?:[?#]([^\0]*))?"
        for found in re.finditer(url, arguments, re.IGNORECASE):
            for first, last in found.span(1), found.span(2):
                ctypes.memset(start + first, ord("*"), last - first)


def is_stream(path: str) -> bool:
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or path in ("-", "/dev/stdin") or path.startswith("/dev/fd/")


def parse_request(program: str, arguments: list[str]) -> Request:
    # With --shard, bitfilter also refuses whatever cannot be split.
    command = [program, "--parse-only", "--shard=1/1", *arguments]
    parsed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if parsed.returncode:
        raise BitfilterFailure(os.fsdecode(parsed.stderr))
    *fields, about = os.fsdecode(parsed.stdout).split("\0")
    if about:  # --version
        print(about, end="")
        sys.exit()
    texts: dict[str, list[str]] = defaultdict(list)
    for kind, text in zip(fields[::2], fields[1::2], strict=True):
        texts[kind].append(text)
    request = Request(
        program,
        texts["counter"],
        texts["order"],
        texts["option"][1:],
        texts["input"],
        texts["typed"],
        texts["key version"],
        all(map(is_url, texts["input"] + texts["file"])),
    )
    if len(texts["version"]) == len(request.inputs) and len(set(texts["version"])) == 1:
        request.options.append(f"--at-version={texts['version'][0]}")
    else:
        request.versions.extend(texts["version"])
    if not request.only("--now"):
        request.options.append(f"--now={datetime.now(timezone.utc).isoformat()}")
    for option in "--output", *request.row_options():
        if (request.value(option) or "").lower().startswith(("http://", "https://")):
            raise Failure(f"{option}: a web server is only read; only s3:// can be written")
    if request.only("--shard"):
        raise Failure("it chooses --shard itself; --shards says how many there are")
    if request.only("--append"):
        raise Failure("shards cannot append all or nothing; write a new folder, then append that")
    selected = request.columns("--select")
    if request.order and selected and request.columns("--partition-by") - selected:
        raise Failure(
            "sorted rows are split after the merge; add --partition-by's keys to --select"
        )
    for path in filter(is_stream, (request.inputs or ["-"]) + texts["file"]):
        name = "standard input" if path == "-" else path
        raise Failure(f"workers cannot read {name}; name a file that all of them can open")
    return request


# ---- Outputs of rows


@dataclass(frozen=True)
class RowFolder:
    """Every try of a shard writes a file of its own in `staging`, so a lost one harms nothing."""

    option: str
    path: Path | None  # sorted rows may be printed instead
    suffix: str
    staging: Path
    is_partitioned: bool
    sorted_suffix: str | None = None  # of the shards' files, if they are to be merged

    def shard_file(self, name: str) -> Path:
        return self.staging / (name + (self.sorted_suffix or self.suffix))

    def merged_file(self) -> Path:
        return self.staging / ("merged" + self.suffix)


@dataclass
class RowPrefix:
    """A store cannot rename, so every try of a shard writes the same objects, under their final
    names. The prefix is marked as unfinished meanwhile."""

    option: str
    path: str
    suffix: str
    is_partitioned: bool
    sorted_suffix: str | None = None
    is_closed: bool = False

    def shard_file(self, name: str) -> str:
        if self.sorted_suffix:
            return f"{self.path}/.bitfilter-sorted/{name}{self.sorted_suffix}"
        return self.path if self.is_partitioned else f"{self.path}/{name}{self.suffix}"

    def merged_file(self) -> str:
        return self.path if self.is_partitioned else f"{self.path}/{part_name(1, 1)}{self.suffix}"

    def take_step(self, request: Request, step: str) -> None:
        command = [request.program, f"--shard-folder={step}", "--device=auto", self.path + "/"]
        if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
            raise BitfilterFailure("")
        self.is_closed = step == "close"


def part_suffix(request: Request, name: str, is_result: bool) -> str:
    to = request.value("--to")
    packing = Path(name).suffix if Path(name).suffix in (".gz", ".zst") else ""
    if name in request.typed and not (to and is_result):
        return Path(name.removesuffix(packing)).suffix + packing
    return f".{to or 'parquet'}{packing}"


def has_nested_columns(request: Request) -> bool:
    command = [request.program, "--schema", "--device=auto", "--to=csv", "--", *request.inputs]
    schema = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return any("<" in column["type"] for column in csv.DictReader(os.fsdecode(schema).split("\n")))


def sorted_suffix(request: Request, suffix: str) -> str:
    """A format that keeps the keys' types, and takes the columns and the codec of the result."""
    if suffix in (".parquet", ".col", ".arrow", ".arrows", ".feather"):
        return suffix
    if request.only("--compress"):
        return ".parquet"
    return ".arrow" if has_nested_columns(request) else ".col"


@contextmanager
def opened(request: Request, prefix: RowPrefix) -> Iterator[RowPrefix]:
    """Deletes what the shards wrote, unless the job has closed the prefix."""
    prefix.take_step(request, "open")
    try:
        yield prefix
    finally:
        if not prefix.is_closed:
            with suppress(Failure):
                prefix.take_step(request, "discard")


@contextmanager
def row_folder(request: Request, option: str) -> Iterator[RowFolder | RowPrefix]:
    name = request.value(option) or "-"
    is_result = option == "--output"
    is_sorted = bool(request.order) and option not in ("--rest", "--bad-rows")
    if name == "-" and not (is_sorted and is_result):
        raise Failure(f"rows go to a folder of part files; name a new one with {option}")
    is_partitioned = is_result and bool(request.only("--partition-by"))
    suffix = "" if is_partitioned else part_suffix(request, name, is_result)
    merged = sorted_suffix(request, part_suffix(request, name, is_result)) if is_sorted else None
    if is_url(name):
        prefix = RowPrefix(option, name.removesuffix("/"), suffix, is_partitioned, merged)
        with opened(request, prefix):
            yield prefix
        return
    path = Path(os.path.abspath(name))
    if name != "-" and os.path.lexists(path):
        raise Failure(f"{name} exists already; {option} must name a new folder")
    # Printed rows must not get columns from a key=value in the working directory's own path.
    staging = (Path(name) if name == "-" else path).with_name(f".bitfilter-{uuid.uuid4().hex}")
    try:
        staging.mkdir()
    except OSError as error:
        raise Failure(f"{name}: cannot create: {error.strerror}") from None
    try:
        yield RowFolder(
            option, None if name == "-" else path, suffix, staging, is_partitioned, merged
        )
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def rest_folder(request: Request) -> RowFolder | RowPrefix:
    """In place, a shard's removed rows must have their final name before a file loses them. So
    every try, and every later run, of a shard writes the same part, which bitfilter keeps safe."""
    name = request.value("--rest") or ""
    if is_url(name):
        suffix = part_suffix(request, name, False)
        prefix = RowPrefix("--rest", name.removesuffix("/"), suffix, False)
        prefix.take_step(request, "reopen")
        return prefix
    path = Path(os.path.abspath(name))
    try:
        path.mkdir(exist_ok=True)
        (path / "_SUCCESS").unlink(missing_ok=True)
        parent = os.open(path.parent, os.O_RDONLY)
        os.fsync(parent)
        os.close(parent)
    except OSError as error:
        raise Failure(f"{name}: cannot create: {error.strerror}") from None
    return RowFolder("--rest", path, part_suffix(request, name, False), path, False)


def part_name(number: int, count: int) -> str:
    return f"part-{number:0{max(5, len(str(count)))}}"


def merge_rows(request: Request, folder: RowFolder | RowPrefix, tries: Sequence[str]) -> None:
    """Makes one try, named `merged`, of the shards' sorted rows, or prints them."""
    options = request.only("--no-output-header", "--spreadsheet", "--compress", "--memory", "--tz")
    options += request.only("--now")
    options += request.only("--to", "--partition-by") if folder.option == "--output" else []
    options += [f"--output={folder.merged_file()}"] if folder.path else []
    command = [request.program, "--merge", "--device=auto", *request.order, *options]
    if subprocess.run([*command, "--", *(str(folder.shard_file(n)) for n in tries)]).returncode:
        raise BitfilterFailure("")


def gather_parts(folder: RowFolder, tries: Sequence[str]) -> Path:
    """Puts the files of the shards' successful tries in one folder, which is still hidden."""
    if folder.sorted_suffix:
        tries = ["merged"] if folder.path else []
    whole = folder.staging / "whole"
    whole.mkdir()
    moves: dict[Path, Path] = {}
    for number, name in enumerate(tries, 1):
        written, part = folder.staging / (name + folder.suffix), part_name(number, len(tries))
        if not folder.is_partitioned:
            moves[written] = Path(part + folder.suffix)
        for file in filter(Path.is_file, written.rglob("*")):
            moves[file] = file.relative_to(written).with_name(part + "".join(file.suffixes))
    # A shard without rows leaves an empty file outside the partitions, which confuses readers.
    partitions = {file: place for file, place in moves.items() if len(place.parts) > 1}
    for file, place in (partitions or moves).items():
        (whole / place).parent.mkdir(parents=True, exist_ok=True)
        file.rename(whole / place)
    (whole / "_SUCCESS").touch()
    return whole


# ---- On a worker


@dataclass(frozen=True, repr=False)
class Job:
    """What all the shards have in common. Dask would log its repr, with the secrets of URLs."""

    program: str
    options: list[str]
    inputs: list[str]
    folders: list[RowFolder | RowPrefix]
    directory: str | None  # none is needed if no path is a worker's own
    shard_count: int
    names_gpu: bool
    in_place: bool
    affinities: dict[str, set[int]]  # of the workers that were there at the start


@dataclass(frozen=True)
class Outcome:
    number: int
    name: str  # of this try's files
    status: int
    stdout: bytes  # or the rows that are to be printed, if the workers share no disk
    stderr: str


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them, in an order that all of a host's workers agree on."""
    count = ctypes.c_int()
    with suppress(OSError):  # there is no driver
        cuda = ctypes.CDLL("libcuda.so.1")
        if cuda.cuInit(0) == 0:
            cuda.cuDeviceGetCount(ctypes.byref(count))
    named = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count.value))))
    return sorted(named.split(",")[: count.value])


def quota_in_cores(group: Path) -> int | None:
    for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # "max" is no limit, and nor is -1
            quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


def available_cores(root: Path = Path("/")) -> int:
    """As the command counts them. Dask's own count misses the quotas of enclosing cgroups."""
    counts: list[int | None] = [len(os.sched_getaffinity(0))]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                top = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
                group = Path(name.lstrip("/"))
                counts += [quota_in_cores(top / part) for part in (group, *group.parents)]
    return min(filter(None, counts))


def share_of_host(job: Job) -> tuple[list[str], dict[str, str]]:
    """The options and environment that keep this worker off its neighbours' cores and GPUs."""
    from distributed import get_client, get_worker
    from distributed.comm.addressing import get_address_host as host_of

    own = get_worker().address
    threads = {own: 1, **get_client().nthreads()}
    neighbours = sorted(address for address in threads if host_of(address) == host_of(own))
    cores = os.sched_getaffinity(0)
    rivals = [address for address in neighbours if cores & job.affinities.get(address, cores)]
    side_by_side = min(sum(threads[address] for address in rivals) or 1, job.shard_count)
    options = [f"--threads={max(1, available_cores() // side_by_side)}"]
    gpus = [] if job.names_gpu else visible_gpus()
    if len(gpus) < 2:
        return options, {}
    # A server would bring every shard to its one GPU.
    gpu = gpus[neighbours.index(own) % len(gpus)]
    return [*options, "--no-server"], {"CUDA_VISIBLE_DEVICES": gpu}


def run_shard(job: Job, number: int, wanted: Event) -> Outcome | None:
    """An exception makes Dask try again. bitfilter's own errors would recur, so they return."""
    if not wanted.is_set():
        return None
    part = part_name(number, job.shard_count)
    name = part if job.in_place else f"{number}-{uuid.uuid4().hex}"
    outputs = []
    for out in job.folders:
        is_final = isinstance(out, RowPrefix) and not out.sorted_suffix
        if out.path or job.directory:
            outputs.append(f"{out.option}={out.shard_file(part if is_final else name)}")
        else:
            outputs.append(f"--to={(out.sorted_suffix or '').removeprefix('.')}")
    program = job.program if job.directory or os.path.exists(job.program) else "bitfilter"
    share, environment = share_of_host(job)
    shard = f"--shard={number}/{job.shard_count}"
    with subprocess.Popen(
        [program, shard, *share, *job.options, *outputs, "--", *job.inputs],
        cwd=job.directory,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            while wanted.is_set():
                with suppress(subprocess.TimeoutExpired):
                    stdout, stderr = process.communicate(timeout=POLL_SECONDS)
                    if process.returncode < 0:
                        raise ChildProcessError(signal.strsignal(-process.returncode))
                    return Outcome(number, name, process.returncode, stdout, os.fsdecode(stderr))
        finally:
            process.terminate()
    return None


# ---- The cluster


@contextmanager
def connect(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    try:
        from distributed import Client, LocalCluster, Security

        # Without keys, the machine's other users could run commands on a local cluster.
        keys = None if scheduler else Security.temporary()
    except ImportError as error:
        install = f"{sys.executable} -m pip install 'dask[distributed]' cryptography"
        raise Failure(f"it needs Dask ({error}); run {install}") from None
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers or len(visible_gpus()) or 2,
                threads_per_worker=1,
                host="127.0.0.1",
                security=keys,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # it serves HTTP regardless
                silence_logs=logging.CRITICAL,
                # Ctrl-C reaches the workers too, but it is for this process to stop them.
                preload="import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)",
            )
        )
        try:
            client = Client(cluster)
        except (OSError, ValueError) as error:
            raise Failure(f"cannot reach the scheduler {scheduler}: {error}") from None
        with client:
            yield client


def run_shards(client: Client, job: Job, tries: int) -> Generator[Outcome, None, None]:
    """The shards as they succeed. Closing it stops the others, which Dask itself cannot do."""
    from distributed import Event, as_completed, wait

    wanted = Event(client=client)
    wanted.set()
    running = {
        client.submit(run_shard, job, number, wanted, retries=tries - 1, pure=False): number
        for number in range(1, job.shard_count + 1)
    }
    try:
        for future in as_completed(list(running)):
            number = running.pop(future)
            try:
                outcome: Outcome = future.result()
            except Exception as error:
                raise Failure(f"shard {number} of {job.shard_count} failed: {error}") from None
            future.release()
            if outcome.status >= STATUS_ERROR:
                raise BitfilterFailure(outcome.stderr)
            yield outcome
    finally:
        with suppress(Exception):  # the cluster may be gone
            wanted.clear()
            wait(list(running), timeout=5 * POLL_SECONDS)


# ---- The job


def shard_options(request: Request, has_rows: bool) -> list[str]:
    left_out = request.only(*request.row_options(), "--output", "--progress")
    left_out += request.only("--to", "--partition-by") if request.order else []
    summary = []
    if request.counters:
        left_out += request.only("--to") if has_rows else request.only("--to", "--compress")
        # --compress reaches every output, and only Parquet takes every codec.
        summary = ["--to=parquet" if has_rows and request.only("--compress") else "--to=col"]
    device = os.environ.get("BITFILTER_DEVICE")
    kept = [option for option in request.options if option not in left_out]
    if request.only("--sample") and not request.only("--seed"):
        kept.append(f"--seed={secrets.randbits(64)}")
    kept += request.order
    return [*([f"--device={device}"] if device else []), *kept, *request.counters, *summary]


def check_summary_path(request: Request) -> None:
    """The merge would notice too, but only after all the work."""
    name = request.value("--output")
    if not request.counters or not name or is_stream(name):
        return
    if not is_url(name) and (os.path.isdir(name) or not os.access(Path(name).parent, os.W_OK)):
        raise Failure(f"{name}: cannot create; the summary is one file, in a folder you can write")
    if name not in request.typed and not request.only("--to"):
        raise Failure(f"{name}: its name does not tell the format; end it in .csv, or pass --to")


def merge(request: Request, summaries: Path, has_rows: bool) -> int:
    output = request.only("--output", "--to", "--no-output-header", "--spreadsheet", "--now")
    output += [] if has_rows else request.only("--compress")
    command = [request.program, "--merge", "--device=auto", *request.counters, *output]
    status = subprocess.run([*command, "--", summaries]).returncode
    return 128 - status if status < 0 else status


def check_versions(request: Request) -> None:
    """Shards that had read different versions would have lost some rows, and repeated others."""
    arguments = [*request.options, *request.counters, *request.order, "--", *request.inputs]
    if request.versions and parse_request(request.program, arguments).versions != request.versions:
        raise Failure("a Delta table got a new version while the job ran; run the job again")


def relay(stderr: str, said: set[str]) -> None:
    """Every shard has the same notes on the inputs' first lines, and one copy is enough."""
    for line in stderr.splitlines():
        if not (line.startswith("bitfilter: ") and line in said):
            print(line, file=sys.stderr)
        said.add(line)


def print_changes(reports: Sequence[bytes], has_header: bool) -> None:
    """Joins the shards' lists of the files that changed."""
    for number, report in enumerate(reports):
        sys.stdout.buffer.write(report.partition(b"\n")[2] if number and has_header else report)


def run(own: argparse.Namespace, request: Request, stack: ExitStack) -> int:
    check_summary_path(request)
    in_place = bool(request.only("--in-place"))
    folders = [
        rest_folder(request) if in_place else stack.enter_context(row_folder(request, name))
        for name in request.row_options()
    ]
    if len({folder.path for folder in folders}) < len(folders):
        raise Failure("two outputs have one name; give each a folder of its own")
    summaries = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bitfilter-")))
    client = stack.enter_context(connect(own.scheduler, own.workers))
    threads = sum(client.nthreads().values())
    if not threads:
        print("bitfilter-dask: note: the cluster has no workers yet", file=sys.stderr)
    count = own.shards or max(threads, 1)
    options = shard_options(request, bool(folders))
    names_gpu = ":" in (request.value("--device") or os.environ.get("BITFILTER_DEVICE", ""))
    affinities = client.run(os.sched_getaffinity, 0, on_error="ignore")
    # Without a scheduler, printed rows may as well wait on the disk.
    needs_disk = not (own.scheduler and request.reads_only_urls) or any(
        isinstance(folder.path, Path) for folder in folders
    )
    job = Job(
        request.program,
        options,
        request.inputs,
        folders,
        os.getcwd() if needs_disk else None,
        count,
        names_gpu,
        in_place,
        affinities,
    )

    tries = [""] * count
    reports = [b""] * count
    said: set[str] = set()
    for outcome in stack.enter_context(closing(run_shards(client, job, own.tries))):
        relay(outcome.stderr, said)
        if request.only("--quiet") and outcome.status == 0:
            return 0
        tries[outcome.number - 1] = outcome.name
        if request.counters:
            (summaries / part_name(outcome.number, count)).write_bytes(outcome.stdout)
        elif in_place:
            reports[outcome.number - 1] = outcome.stdout
        elif request.order and outcome.stdout:
            Path(folders[0].shard_file(outcome.name)).write_bytes(outcome.stdout)
        elif outcome.stdout:  # of --verify
            print(f"shard {outcome.number} of {count}: {outcome.stdout.decode()}", end="")
    if request.only("--quiet"):
        return STATUS_NEGATIVE
    if in_place:
        for folder in folders:
            if isinstance(folder, RowPrefix):
                folder.take_step(request, "close")
            else:
                (folder.staging / "_SUCCESS").touch()
        print_changes(reports, not request.only("--no-output-header"))
        return 0
    check_versions(request)
    for folder in folders:
        if folder.sorted_suffix:
            merge_rows(request, folder, tries)
    wholes = {each: gather_parts(each, tries) for each in folders if isinstance(each, RowFolder)}
    status = merge(request, summaries, bool(folders)) if request.counters else 0
    if status < STATUS_ERROR:
        for folder in folders:
            if isinstance(folder, RowPrefix):
                folder.take_step(request, "close")
            elif folder.path:
                wholes[folder].rename(folder.path)
    return status


def main() -> int:
    hide_url_secrets()
    own, arguments = parse_own_arguments()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with ExitStack() as stack:
            return run(own, parse_request(find_program(own.bitfilter), arguments), stack)
    except BitfilterFailure as error:
        print(error, end="", file=sys.stderr)
    except (Failure, OSError) as error:
        print(f"bitfilter-dask: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return STATUS_ERROR


if __name__ == "__main__":
    sys.exit(main())
