"""The fuzzers' seeds and finds, through the same targets, built by the ordinary compiler."""

import itertools
import subprocess
import sys

import pytest
from conftest import HANG_SECONDS, ROOT

FUZZ = ROOT / "tests" / "fuzz"
sys.path.append(str(FUZZ))
from conversations import SEPARATOR  # noqa: E402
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


def test_an_answer_to_another_question_crashes_no_client(bitfilter):
    seeds = [
        path.read_bytes() for path in write_seeds("server", bitfilter.program, bitfilter.folder)
    ]
    pairs = [seed.split(SEPARATOR) for seed in seeds if SEPARATOR in seed]
    paths = []
    for (question, _), (_, answer) in itertools.permutations(pairs, 2):
        paths.append(bitfilter.folder / f"mixed-{len(paths)}")
        paths[-1].write_bytes(question + SEPARATOR + answer)
    refused = [jobs == 0 for jobs in replay(bitfilter, "server", "cpu", paths).values()]
    assert any(refused)
