"""Times jobs in bitfilter and in the peers. A time counts only if the answer is DuckDB's."""

import csv
import io
import json
import re
import shlex
import signal
import subprocess
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from answers import compare, written_answer
from dataset import DATABASE, Dataset
from job import LIKE_INPUT, Answer, Job
from peers import CUDF, DUCKDB, DUCKDB_FILE, DUCKDB_OPEN, JQ, ONCE_SECONDS
from process import HANG_SECONDS, Arguments, Failure, Run, run, script
from results import SERVER, Cell, Results
from server import serving

STOP_SECONDS = 20  # for DuckDB on its own files, whose as-of join takes minutes

# A command that used a GPU took longer than this, and the kernel releases the card for nearly as
# long after it. One that started meanwhile would find the driver awake, and seem faster.
GPU_RELEASE_SECONDS = 0.15

LEAST_MEMORY_MIB = 128
WARMING_RUNS = 4
IS_WARM = "added: +0 columns, 0 key tables.*; 0 files|passed over: .* faster without it"


def output_of(data: Dataset, job: Job, source: str) -> Path:
    like_input = "csv" if job.reads_text else "col" if source == "col" else "parquet"
    return (
        data.folder / f"output-{job.name}.{like_input if job.writes == LIKE_INPUT else 'parquet'}"
    )


def arguments_of(data: Dataset, job: Job, source: str) -> list[str]:
    """All but the table and the output."""
    keys = job.keys and data.table(job.keys, source)
    return [word.format(keys=keys) for word in shlex.split(job.arguments)]


def command_of(data: Dataset, job: Job, source: str, *program: str | Path) -> Arguments:
    command: Arguments = [*program, *arguments_of(data, job, source)]
    table = data.table(job.table, source)
    if job.from_pipe:
        return ["/bin/sh", "-c", 'cat "$0" | "$@"', table, *command]
    return [*command, table, *(["-o", str(output_of(data, job, source))] if job.writes else [])]


@dataclass
class Timer:
    """For the tables of one size. Times and failures go to `results`."""

    data: Dataset
    results: Results
    repeats: int
    shows_stats: bool
    checked_sizes: dict[Cell, int] = field(default_factory=dict)

    def answer_file(self, job: Job) -> Path:
        return self.data.folder / f"{job.name}-{zlib.crc32(job.sql.encode()):08x}.json"

    def expected(self, job: Job) -> Answer:
        """DuckDB's answer is kept beside the tables, for runs that do not time DuckDB."""
        if not self.answer_file(job).exists():
            raise Failure("DuckDB gave no answer to compare with")
        answer: Answer = json.loads(self.answer_file(job).read_text())
        return answer

    def find_answers(self, jobs: list[Job], source: str) -> None:
        for job in jobs:
            if not self.answer_file(job).exists():
                self.in_peer(DUCKDB, [job], source, is_timed=False)

    def in_peer(self, peer: str, jobs: list[Job], source: str, is_timed: bool = True) -> None:
        """In one process. If that dies, another takes the jobs after the one that ended it."""
        stored = DATABASE if peer in (DUCKDB_FILE, DUCKDB_OPEN) else source
        paths = {
            job.name: [
                *(self.data.table(t, stored) for t in job.tables),
                output_of(self.data, job, source),
            ]
            for job in jobs
        }
        request = {
            "peer": peer,
            "suite": self.data.suite,
            "paths": paths,
            "repeats": self.repeats if is_timed else 1,
            "stop_seconds": STOP_SECONDS if stored == DATABASE else HANG_SECONDS,
        }
        command = script("peers.py", json.dumps(request, default=str))
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        reports = [json.loads(line) for line in process.stdout.splitlines() if line[:1] == "{"]
        for job, report in zip(jobs, [*reports, None], strict=False):
            cell = Cell(job.name, self.data.rows, source, peer)
            with self.results.attempt(cell):
                if not report and stored == DATABASE and process.returncode == -signal.SIGALRM:
                    self.results.add(cell, [STOP_SECONDS], 0)
                    continue
                if not report:
                    raise Failure(f"status {process.returncode}: {process.stderr.strip()[-300:]}")
                if "error" in report:
                    raise Failure(report["error"])
                answer = report["answer"]
                if job.writes:
                    answer = written_answer(
                        paths[job.name][-1], self.data.bitfilter, job.ordered_by
                    )
                if peer == DUCKDB and not self.answer_file(job).exists():
                    self.answer_file(job).write_text(json.dumps(answer))
                compare(answer, self.expected(job))
                if is_timed:
                    self.results.add(cell, report["times"], report["peak_mib"])
        if rest := jobs[len(reports) + 1 :]:
            self.in_peer(peer, rest, source)

    def time_peer(self, peer: str, jobs: list[Job], source: str) -> None:
        """A process for each job shows its peak memory. cuDF takes too long to start for that."""
        if peer != CUDF:
            for job in (job for job in jobs if peer != JQ or job.jq):
                if not (job.reads_text and peer in (DUCKDB_FILE, DUCKDB_OPEN)):
                    self.in_peer(peer, [job], source)
        elif known := [job for job in jobs if job.cudf]:
            self.in_peer(peer, known, source)
            time.sleep(GPU_RELEASE_SECONDS)

    def run_once(self, job: Job, cell: Cell, stats: bool, *more: str) -> Run:
        """Written rows are read back once for each cell, and again if their size changes."""
        bitfilter = Path(cell.build, "bitfilter").resolve()
        flags = [f"--device={'auto' if cell.tool == SERVER else cell.tool}", *["--stats"] * stats]
        result = run(command_of(self.data, job, cell.source, bitfilter, *flags, *more))
        if cell.tool not in ("cpu", SERVER) and result.seconds > GPU_RELEASE_SECONDS:
            time.sleep(GPU_RELEASE_SECONDS)
        if job.writes:
            output = output_of(self.data, job, cell.source)
            if (size := output.stat().st_size) != self.checked_sizes.get(cell):
                compare(written_answer(output, bitfilter, job.ordered_by), self.expected(job))
                self.checked_sizes[cell] = size
            output.unlink(missing_ok=True)
        else:
            rows: Answer = [list(row) for row in csv.reader(io.StringIO(result.stdout))]
            if job.compared:
                rows = [[row[column] for column in job.compared] for row in rows]
            has_header = "-c" not in shlex.split(job.arguments)
            compare(rows[has_header:], self.expected(job))
        return result

    def time_cells(self, job: Job, cells: list[Cell]) -> None:
        runs: dict[Cell, list[Run]] = {cell: [] for cell in cells}
        # Builds and devices take turns, so that a busy moment does not fall on one alone.
        for cell in cells * self.repeats:
            if cell not in self.results.failures and all(
                earlier.seconds <= ONCE_SECONDS for earlier in runs[cell]
            ):
                with self.results.attempt(cell):
                    runs[cell].append(self.run_once(job, cell, self.shows_stats))
        for cell, done in runs.items():
            if cell not in self.results.failures:
                peak_mib = max(each.peak_mib for each in done)
                self.results.add(cell, [each.seconds for each in done], peak_mib)
                if self.shows_stats:
                    print(min(done, key=lambda each: each.seconds).stderr)

    def time_spilling(self, job: Job, cell: Cell) -> None:
        """Once, with a tenth of the memory that the job took."""
        if not (whole := self.results.timings.get(cell)):
            return
        limit = max(round(whole.peak_mib / 10), LEAST_MEMORY_MIB)
        with self.results.attempt(f"{cell} in {limit} MiB"):
            done = self.run_once(job, cell, self.shows_stats, f"--memory={limit}M")
            print(
                f"{cell} in {limit} MiB: {done.seconds:.3f} s, {done.peak_mib:.0f} MiB, "
                f"{done.seconds / whole.seconds:.1f} times as long\n{done.stderr}".strip()
            )

    def warm_server(self, job: Job, cell: Cell) -> None:
        for _ in range(WARMING_RUNS):
            stats = self.run_once(job, cell, stats=True).stderr
            if re.search(IS_WARM, stats):
                return
        lines = re.findall(r"^(?:server|cached|added): +(.*)", stats, re.MULTILINE)
        raise Failure(f"the server does not hold all that the job needs: {'; '.join(lines)}")

    def time_server(self, jobs: list[Job], source: str, build: str) -> None:
        """Apart from the other runs, which would find the GPU awake beside a server."""
        with serving(Path(build, "bitfilter").resolve(), []):
            for job in (job for job in jobs if not job.from_pipe):
                cell = Cell(job.name, self.data.rows, source, SERVER, build)
                with self.results.attempt(cell):
                    self.warm_server(job, cell)
                self.time_cells(job, [cell])
