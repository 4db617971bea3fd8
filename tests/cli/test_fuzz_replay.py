"""The fuzzers' seeds and finds, through the same targets, built by the ordinary compiler."""

import subprocess
import sys

import pytest
from conftest import HANG_SECONDS, ROOT

FUZZ = ROOT / "tests" / "fuzz"
sys.path.append(str(FUZZ))
from seeds import MAKERS, write_seeds  # noqa: E402

pytestmark = pytest.mark.unserved


def replay(command, target, device, paths):
    """How many jobs succeeded on each file. `gpu` is the emulator."""
    line = [command.program.with_name("fuzz-replay"), target, device, *paths]
    result = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=HANG_SECONDS)
    counts = [int(line.split()[0]) for line in result.stdout.splitlines()]
    assert result.returncode == 0, f"{paths[len(counts) :][:1]}: {result.stderr}"
    return dict(zip(paths, counts, strict=True))


@pytest.mark.parametrize("target", MAKERS)
def test_the_seeds_reach_the_end_of_some_job(bitfilter, target):
    paths = write_seeds(target, bitfilter.program, bitfilter.folder)
    assert [
        path.name for path, jobs in replay(bitfilter, target, "cpu", paths).items() if not jobs
    ] == []


@pytest.mark.parametrize("folder", sorted((FUZZ / "found").glob("*/")), ids=lambda path: path.name)
def test_what_was_found_ends_alike_on_the_cpu_and_the_emulated_gpu(bitfilter, folder):
    paths = sorted(folder.iterdir())
    assert replay(bitfilter, folder.name, "cpu", paths) == replay(
        bitfilter, folder.name, "gpu", paths
    )
