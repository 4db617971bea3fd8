"""Whichever call fails, a job gives the right answer, or one error with the old files intact."""

import os
import re
import signal
from itertools import chain

import pytest
from fault_jobs import FILES, JOBS, OLD, Job, Trial

pytestmark = pytest.mark.unserved

MEMORY = "out of memory|allocate"
# For each kind of call, what the message about its failure says.
CAUSES = {
    "heap": MEMORY,
    "malloc": MEMORY,
    "arena": MEMORY,
    "open": "Too many open files",
    "read": "Input/output error",
    "write": "No space left",
    "sync": "No space left",
    "close": "Input/output error",
    "status": "Input/output error",
    "link": "No space left",
    "rename": "Input/output error",
}
EVERY_SYSTEM_CALL = "open,read,write,sync,close,status,link,rename,thread"
SEVERAL_OUTPUTS = ["rewrite", "rewrite as rest", "partitions", "rules"]


@pytest.fixture
def sample(pytestconfig):
    """How many calls of a kind fail in their turn, or None for all."""
    return None if pytestconfig.getoption("--all-faults") else 6


@pytest.fixture(params=JOBS)
def trial(request, bitfilter, sample):
    return Trial(bitfilter, JOBS[request.param], sample)


def check_failures(trial, kinds, action, cause):
    """Returns how many of the faults were errors."""
    errors = 0
    for fault, outcome in trial.each(kinds, action):
        if outcome.status == 0:
            assert (outcome.messages, outcome.files) == ([], trial.after), fault
            continue
        errors += 1
        assert (outcome.status, outcome.files) == (2, trial.before), fault
        message, *excerpt = outcome.messages
        assert re.match(f"bitfilter: .*({cause})", message), fault
        assert all(line.startswith("  ") for line in excerpt), fault
    return errors


def test_a_failed_call_is_harmless_or_an_error_that_names_its_cause(trial):
    errors = {kind: check_failures(trial, kind, "once", cause) for kind, cause in CAUSES.items()}
    assert all(errors[kind] for kind in ("heap", "arena", "read", "write", "sync", "rename"))


def test_so_are_memory_that_stays_short_and_a_disk_that_stays_full(trial):
    assert check_failures(trial, "heap,malloc", "lasting", MEMORY)
    assert check_failures(trial, "write,sync,link", "lasting", "No space left")


def test_short_and_interrupted_calls_and_missing_threads_change_nothing(trial):
    faults = [("partial", "lasting"), ("interrupted", "once"), ("thread", "once")]
    outcomes = list(chain.from_iterable(trial.each(*fault) for fault in faults))
    assert outcomes
    for fault, outcome in outcomes:
        assert (outcome.status, outcome.messages, outcome.files) == (0, [], trial.after), fault


@pytest.mark.parametrize(
    "name", ["lookup", "groups", "spilled groups", "measures", "spilled measures", "rules"]
)
def test_a_failed_call_beside_a_gpu(on_device, device, sample, name):
    if device != "emu":
        pytest.skip("only the emulator has a build with faults")
    # The emulator would take many minutes over every allocation of a job that spills.
    trial = Trial(on_device, JOBS[name], sample or (200 if JOBS[name].spills else None))
    # The emulator's own state comes from malloc, and its device memory from the heap.
    assert check_failures(trial, "heap,arena", "once", f"{MEMORY}|GPU")
    # The host reads again what could not be read for the GPU, so one failure may do no harm.
    check_failures(trial, "read,thread", "once", CAUSES["read"])
    assert check_failures(trial, "read", "lasting", CAUSES["read"])


@pytest.mark.parametrize("name", SEVERAL_OUTPUTS)
def test_outputs_that_cannot_be_put_back_are_named_and_no_old_file_is_lost(bitfilter, name):
    trial = Trial(bitfilter, JOBS[name], None)
    outcome = trial.run("rename 2 lasting")
    assert outcome.status == 2
    assert "already has the new result" in outcome.messages[0]
    for path, content in trial.before.items():
        kept = re.search(rf"{path} already.* the old file is .*/(.*)", outcome.messages[0])
        assert outcome.files[kept[1] if kept else path] == content


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_leaves_all_the_old_files_or_all_the_new(trial, number):
    outcomes = [*trial.each(EVERY_SYSTEM_CALL, int(number)), *trial.each("rename", int(number))]
    for fault, outcome in outcomes:
        assert outcome.files in (trial.before, trial.after), fault
        assert (outcome.status, outcome.messages) == (-number, []), fault
    assert {outcome.files == trial.after for _, outcome in outcomes} == {False, True}


def without_hidden(files):
    return {path: data for path, data in files.items() if not path.startswith(".bitfilter-")}


def test_sigkill_leaves_each_file_whole_and_replaces_an_input_last(trial):
    def output(files, name):
        return {path: data for path, data in files.items() if path.split("/")[0] == name}

    inputs = [name for name, content in trial.inputs.items() if content != OLD]
    kill = int(signal.SIGKILL)
    for fault, outcome in chain(trial.each(EVERY_SYSTEM_CALL, kill), trial.each("rename", kill)):
        assert outcome.status == -kill, fault
        files = without_hidden(outcome.files)
        for name in {path.split("/")[0] for path in [*files, *trial.before]}:
            assert output(files, name) in (output(trial.before, name), output(trial.after, name))
        assert files == trial.after or all(files[name] == FILES[name] for name in inputs), fault


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("convert", "fsync rename"),
        ("rewrite", "fsync fsync rename fsync rename"),
        ("partitions", "fsync syncfs rename fsync rename"),
    ],
)
def test_what_replaces_a_file_and_all_that_replaces_an_input_is_synced(bitfilter, name, calls):
    assert Trial(bitfilter, JOBS[name], None).run("sync,rename 0 once").faults == calls.split()


CHANGES = {
    "shrinks": lambda content: content[: len(content) // 2],
    "grows": lambda content: content + content.splitlines(keepends=True)[-1],
    "is rewritten": lambda content: content.replace(b"7", b"8"),
}


def changing(path, content):
    def when_stopped(process):
        waited = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if waited.si_code == os.CLD_STOPPED:
            path.write_bytes(content)
            # A coarse clock may not have moved since the test wrote the file.
            os.utime(path, (1, 1))
            process.send_signal(signal.SIGCONT)

    return when_stopped


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ["long.csv", "in.csv.gz", "in.parquet", "in.arrow"])
def test_an_input_that_changes_while_it_is_read_is_an_error(bitfilter, sample, name, change):
    trial = Trial(bitfilter, Job(f"{name} --sum x -o out.csv", f"{name} out.csv"), sample)
    changed = CHANGES[change](FILES[name])
    stop = changing(trial.folder / name, changed)
    outcomes = list(trial.each("read", int(signal.SIGSTOP), stop))
    # The first reads are of the system's limits, before the input is opened.
    reads = [(fault, outcome) for fault, outcome in outcomes if outcome.faults == ["pread"]]
    assert any(outcome.status for _, outcome in reads)
    for fault, outcome in reads:
        if outcome.status == 0:  # it started again for wider types, and read only the new file
            (trial.folder / name).write_bytes(changed)
            assert outcome.files["out.csv"] == bitfilter(name, "--sum", "x").stdout, fault
            continue
        assert (outcome.status, outcome.files) == (2, {**trial.before, name: changed}), fault
        assert re.match(f"bitfilter: {name}: .*(changed|truncated) while", outcome.messages[0])


def test_rows_that_arrive_after_the_last_read_are_not_overwritten(bitfilter):
    trial = Trial(bitfilter, JOBS["rewrite as rest"], None)
    grown = FILES["in.csv"] + b"3000,1,AIR,1.5,late\n"
    outcome = trial.run(f"sync 1 {signal.SIGSTOP:d}", changing(trial.folder / "in.csv", grown))
    assert (outcome.status, outcome.files) == (2, {**trial.before, "in.csv": grown})
    assert "in.csv changed while the job ran" in outcome.messages[0]
