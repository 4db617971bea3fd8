"""One job on each device and in each peer. A time counts only if the answers agree."""

import json
import re
import signal
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from dataset import Dataset
from jobs import Job
from peers import ONCE_SECONDS, STOP_SECONDS
from process import Arguments, Failure, Run, run

Answer = list[list[str]]

# Programs print fractions differently, so written rows are compared by their other columns.
COMPARED_COLUMNS = "id,usr,part,qty,day,mode,x"

# A command that used a GPU took longer than this, and the kernel releases the card for nearly as
# long after it. One that started meanwhile would find the driver awake, and seem faster.
GPU_RELEASE_SECONDS = 0.15


def digest(stream: BufferedIOBase) -> str:
    size = crc = 0
    while block := stream.read(1 << 20):
        size, crc = size + len(block), zlib.crc32(block, crc)
    return f"{size} bytes with CRC {crc:08x}"


@dataclass(frozen=True)
class Trial:
    """A job on the table in one format."""

    data: Dataset
    job: Job
    source: str

    @property
    def output(self) -> Path:
        return self.data.scratch / f"output.{self.source}"

    def run_once(self, device: str, *extra: str) -> tuple[Run, str]:
        """Also gives what identifies the result's bytes."""
        keys = self.data.key_files(self.source)
        arguments = [argument.format(**keys) for argument in self.job.arguments]
        command: Arguments = [
            self.data.bitfilter,
            f"--device={device}",
            *extra,
            *arguments,
            *self.data.table(self.source),
        ]
        if not self.job.writes_rows:
            result = run(command)
            return result, result.stdout
        self.output.unlink(missing_ok=True)
        result = run([*command, "-o", self.output])
        with self.output.open("rb") as written:
            return result, digest(written)

    def bytes_read(self) -> int:
        stats = self.run_once("cpu", "--stats")[0].stderr
        self.output.unlink(missing_ok=True)
        return int(re.findall(r"bytes: +(\d+) read", stats)[0])

    def with_warm_server(self, repeats: int) -> tuple[list[Run], str]:
        self.run_once("auto")
        checked, identity = self.run_once("auto", "--stats")
        is_warm = "added: +0 columns, 0 key tables.*; 0 files|passed over: .* faster without it"
        if not re.search(is_warm, checked.stderr):
            raise Failure(f"the server does not hold all that the job needs: {checked.stderr}")
        runs = [self.run_once("auto") for _ in range(repeats)]
        if any(other != identity for _, other in runs):
            raise Failure("the server's answers differ")
        return [result for result, _ in runs], identity

    def on_devices(
        self, devices: list[str], repeats: int, expected: str | None
    ) -> tuple[dict[str, list[Run]], Answer]:
        """`expected` is what identifies the server's result, if there is one."""
        runs: dict[str, list[Run]] = {device: [] for device in devices}
        # Devices take turns, so that a busy moment does not fall on one alone.
        for device in devices * repeats:
            if any(earlier.seconds > ONCE_SECONDS for earlier in runs[device]):
                continue
            try:
                result, identity = self.run_once(device)
            except Failure as failure:
                raise Failure(f"on {device}: {failure}") from None
            if expected not in (None, identity):
                raise Failure(
                    f"{device} gave {identity!r:.200}, but an earlier run {expected!r:.200}"
                )
            expected = identity
            runs[device].append(result)
            if device != "cpu" and result.seconds > GPU_RELEASE_SECONDS:
                time.sleep(GPU_RELEASE_SECONDS)
        if self.job.writes_rows:
            return runs, self.written_answer()
        lines = result.stdout.splitlines()
        return runs, [line.split(",") for line in lines[1:] or lines]  # a count has no header

    def written_answer(self) -> Answer:
        command: Arguments = [
            self.data.bitfilter,
            "--device=cpu",
            "--to=csv",
            "-s",
            COMPARED_COLUMNS,
            self.output,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            rows = digest(cast(BufferedIOBase, process.stdout))
        if process.returncode != 0:
            raise Failure(f"cannot read {self.output}")
        self.output.unlink()
        return [[rows]]

    def in_peer(self, peer: str, repeats: int, expected: Answer) -> list[Run]:
        """One run of STOP_SECONDS if it was stopped."""
        script = Path(__file__).with_name("peers.py")
        command: Arguments = [
            sys.executable,
            script,
            peer,
            self.job.name,
            self.data.folder,
            self.output,
            str(repeats),
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == -signal.SIGALRM:
            return [Run(STOP_SECONDS, 0, "", "")]
        if result.returncode != 0:
            raise Failure(f"status {result.returncode}: {result.stderr.strip()[-300:]}")
        report = json.loads(result.stdout)
        answer = self.written_answer() if self.job.writes_rows else report["answer"]
        # bitfilter puts a count before a sum.
        if answer != [row[-len(answer[0]) :] for row in expected]:
            raise Failure(f"it gave {answer!r:.200}, but bitfilter {expected!r:.200}")
        return [Run(seconds, report["peak_mib"], "", "") for seconds in report["times"]]
