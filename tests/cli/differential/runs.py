"""Running a job in several ways, each of which must write the oracle's bytes."""

import copy
import itertools
import re
import shlex
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from .jobs import STDOUT
from .tables import DELTA, NOT_IN_PARQUET, TEXT_FORMATS

ISAS = ["scalar", "avx2", "avx512"]
THREADS = [1, 2, 3, 8]


@dataclass
class Way:
    format: str
    threads: int
    skips: bool
    isa: str | None
    shares: bool = False  # `auto` takes turns on the CPU and the GPU, if the job allows it
    spills: bool = False
    is_remote: bool = False  # the files come from a web server
    uploads: bool = False  # the outputs go to a bucket
    narrows: bool = False  # key tables are built of just the keys that rows ask for


def first_difference(got, expected, is_text):
    """By line, cut down to the members that differ; or by byte."""
    pieces = [content.splitlines() if is_text else content for content in (got, expected)]
    pairs = enumerate(itertools.zip_longest(*pieces))
    place, pair = next(((n, pair) for n, pair in pairs if pair[0] != pair[1]), (0, (got, expected)))
    if is_text and None not in pair:
        members = [re.split(rb',(?="\w+":)', line) for line in pair]
        pair = [[m for m in own if m not in other] for own, other in (members, members[::-1])]
    return f"{pair[0]!r}, not {pair[1]!r}, in {'line' if is_text else 'byte'} {place} (from 0)"


class Runner:
    """`servers`, if there are any, has the one that skips under True and the other under False."""

    def __init__(self, command, servers, peer, web=None, bucket=None):
        self.bucket = bucket
        command = bucket.reached_by(command) if bucket else command
        self.command, self.servers, self.peer, self.web = command, servers, peer, web
        self.counts = Counter()
        self.isas = [None]
        if command.device == "cpu" and not servers:
            self.isas = [isa for isa in ISAS if self.has_isa(isa)]

    def has_isa(self, isa):
        result = self.command("--count", stdin="x\n", env={"BITFILTER_ISA": isa}, status=None)
        assert result.status == 0 or "this processor has up to" in result.stderr
        return result.status == 0

    def ways(self, job, in_place=False):
        """Each instruction set, with its own format and thread count. One does not skip."""
        rng, count = job.rng, 3 if self.command.device == "cpu" else 2
        formats = job.table.formats if in_place else (*job.table.formats, DELTA)
        if any(NOT_IN_PARQUET in flag for flag in job.flags):
            formats = [name for name in formats if name not in ("parquet", "mixed")]
        # A server leaves it to the command to pick rows of text.
        if self.servers and not job.only_counts():
            formats = [name for name in formats if name not in (*TEXT_FORMATS, "mixed")]
        formats = (rng.sample(formats, len(formats)) * 2)[:count]
        threads, isas = rng.sample(THREADS, 3), (rng.sample(self.isas, len(self.isas)) * 3)
        shares = self.command.device != "cpu" and not self.servers and rng.random() < 0.3
        spills = rng.sample([True, False, False], 3)
        skips = [True, False, True]
        ways = list(map(Way, formats, threads, skips, isas, [False, shares, False], spills))
        ways[0].narrows = threads[0] != THREADS[0]
        # The command runs a job on URLs by itself, and a web server has no folders.
        remote = rng.choice(ways)
        is_possible = self.web and not self.servers and not in_place and remote.format != DELTA
        remote.is_remote = bool(is_possible) and rng.random() < 0.3
        rng.choice(ways[: 1 if in_place else None]).uploads = rng.random() < 0.3 and bool(
            self.bucket
        )
        return ways

    def flags(self, job, way):
        """With its outputs in the bucket, if that is the way."""
        parts = [flag.partition("=") for flag in job.flags]
        return [
            flag + sign + (self.bucket.url(name) if way.uploads and name in job.expected else name)
            for flag, sign, name in parts
        ]

    def launch(self, job, way):
        """The result, and the command line."""
        inputs = job.table.inputs(way.format)
        if way.is_remote:
            inputs = [each if each.startswith("--") else self.web.url(each) for each in inputs]
        arguments = [*self.flags(job, way), f"--threads={way.threads}", *inputs]
        env = {"BITFILTER_ISA": way.isa, "BITFILTER_SKIPPING": "on" if way.skips else "off"}
        spilling = {"BITFILTER_SPILL": "always" if way.spills else None}
        env |= spilling | {"BITFILTER_NARROWING": "always" if way.narrows else None}
        if way.shares:
            env["BITFILTER_SHARING"] = "always"
            arguments.append("--device=auto")
        if self.servers:
            # With auto, a job that the server refuses fails again on the CPU, which starts sooner.
            server = self.servers[way.skips].client
            client = replace(self.command, socket=server.socket, device="auto")
            result = client(*arguments, "--stats", env=spilling, status=None)
        else:
            result = self.command(*arguments, "--stats", env=env, status=None)
        settings = [f"{name}={value}" for name, value in env.items() if value]
        line = [str(self.command.program), f"--device={self.command.device}", *arguments]
        return result, f"cd {self.command.folder} && {' '.join(settings)} {shlex.join(line)}"

    def fault_in(self, job, way, result):
        if result.status:
            return f"exit status {result.status}: {result.stderr}"
        if self.servers and "server:  used" not in result.stderr:
            return f"the server did not answer: {result.stderr}"
        if not way.shares and ("device:  CPU" in result.stderr) != (self.command.device == "cpu"):
            return f"it ran on another device: {result.stderr}"
        if re.search(r"[1-9]\d* refused by the GPU", result.stderr):
            return f"the GPU refused a sound page: {result.stderr}"
        if not way.skips and not re.search(r"groups: .* 0 skipped", result.stderr):
            return f"it skipped: {result.stderr}"
        for name, expected in job.expected.items():
            take = self.bucket.get if way.uploads else self.take_file
            got = result.stdout if name == STDOUT else take(name)
            if got != expected:
                is_text = name != STDOUT or "--to=jsonl" in job.flags
                return f"output {name} has {first_difference(got, expected, is_text)}"
        return None

    def take_file(self, name):
        """Replacing it later would cost a sync."""
        path = self.command.folder / name
        content = path.read_bytes()
        path.unlink()
        return content

    def run(self, job, way, kind, cases):
        """Gives standard output."""
        result, line = self.launch(job, way)
        if fault := self.fault_in(job, way, result):
            pytest.fail(f"{job.name}: {fault}\n{line}", pytrace=False)
        self.count(way, kind, cases, result.stderr)
        return result.stdout

    def run_in_shards(self, job, way, kind, cases):
        """For a job whose flags are all those of its summary, so that the merge takes them too."""
        shard, names = copy.copy(job), ["shard-1.col", "shard-2.col"]
        for number, name in enumerate(names, 1):
            shard.flags = [*job.flags, f"--shard={number}/2", "--to=col", f"--output={name}"]
            result, line = self.launch(shard, way)
            # Arithmetic may reach 39 digits, which text holds and a binary format does not.
            if "does not fit its type, decimal(38," in result.stderr:
                return
            assert result.status == 0, f"{result.stderr}\n{line}"
        merged = self.command("--merge", *job.flags, *names).stdout
        expected = job.expected[STDOUT]
        assert merged == expected, f"{first_difference(merged, expected, True)}\n{line}"
        for name in names:
            self.take_file(name)
        self.counts[kind, "oracle"] += cases

    def run_to_overflow(self, job, way):
        server = self.servers and self.servers[way.skips]
        before = server and server.jobs()
        result, line = self.launch(job, way)
        if result.status != 2 or "overflow" not in result.stderr:
            pytest.fail(f"{job.name}: no overflow: {result.stderr}\n{line}", pytrace=False)
        assert not server or server.jobs() == (before[0], before[1] + 1), line
        self.count(way, "overflow", 1, "")

    def count(self, way, kind, cases, stats):
        self.counts[kind, "oracle"] += cases
        device = re.search(r"device: +(.*)", stats)
        facts = [f"from {way.format}", f"with --threads={way.threads}"]
        facts += [f"on {device[1]}{' through a server' * bool(self.servers)}"] if device else []
        facts += ["from URLs"] * way.is_remote + ["with outputs in a bucket"] * way.uploads
        facts += [] if way.skips else ["with skipping off"]
        facts += ["that skipped a group"] * bool(re.search(r"groups: .* [1-9]\d* skipped", stats))
        for fact in facts:
            self.counts["commands", fact] += 1

    def consult_peer(self, job, kind):
        for question in job.questions if self.peer else []:
            self.counts[kind, "DuckDB"] += self.peer.agrees(*question)
