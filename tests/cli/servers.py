"""Servers that tests start, each on a socket of its own."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace

# Longer than a tick of the kernel's clock, and so safe on a local file system.
SETTLE_SECONDS = 0.012


def settle(folder):
    """Waits until a test's server will cache the folder's files."""
    newest = max(
        (entry.stat(follow_symlinks=False).st_ctime for entry in os.scandir(folder)), default=0
    )
    time.sleep(max(0, newest + SETTLE_SECONDS - time.time()))


@contextmanager
def with_own_socket(command):
    """The command, with a socket in a private folder. pytest's folders have too long a path."""
    with tempfile.TemporaryDirectory(prefix="bitfilter-") as folder:
        yield replace(command, socket=f"{folder}/socket")


@dataclass
class Server:
    process: subprocess.Popen
    client: object  # a Command that reaches it
    announcement: str

    def status(self):
        return self.client("--server-status").text

    def jobs(self):
        """How many it has answered, and how many refused."""
        return tuple(map(int, re.search(r"(\d+) answered, (\d+) refused", self.status()).groups()))

    def held(self):
        """`FILE: WHAT` of its columns and key tables, the most recently used first."""
        items = re.findall(r"\d uses? +(.*)", self.status())
        return [item for item in items if not item.endswith(": metadata")]

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


@contextmanager
def serving(command, *args, env=None):
    """Runs `--serve` on the command's socket. Unless the test ends it, it must stop cleanly."""
    env = {"BITFILTER_SETTLE_SECONDS": str(SETTLE_SECONDS), **(env or {})}
    with command.start("--serve", *args, env=env) as process:
        try:
            announcement = process.stdout.readline().decode()
            assert announcement, process.stderr.read().decode()
            yield Server(process, replace(command, settles=True), announcement)
            if process.returncode is None:
                process.terminate()
                assert (process.communicate(timeout=60), process.returncode) == ((b"", b""), 0)
        finally:
            process.kill()
