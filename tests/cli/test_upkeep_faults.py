"""Whichever call fails, --in-place and --append lose no row, and a second run finishes the job."""

import signal
from dataclasses import replace
from itertools import chain

import pytest
from fault_jobs import Job, Trial, contents
from test_faults import CAUSES, EVERY_SYSTEM_CALL, sample  # noqa: F401

pytestmark = pytest.mark.unserved

TREE = "tree/k=1/a.parquet tree/k=2/a.parquet tree/k=2/b.parquet"
ERASURE = Job(
    "tree --not-in id=keys.csv --in-place --rest rest.parquet", f"{TREE} tree/k=3/c.csv keys.csv"
)
# Each key's last row stays, so the files that go first lose rows to those that go later.
DUPLICATES = Job(
    "tree --add u=id*id%317 --unique u --sort=-id --in-place --rest rest.parquet", TREE, spills=True
)
# Made twice, each of these changes would show.
CHANGES = Job(
    f"{ERASURE.line} --replace price=price+id --rename x=mode,mode=x --drop text",
    "tree/k=1/a.parquet tree/k=3/c.csv keys.csv",
    spills=True,
)
APPEND = Job("in.parquet --add k=id%4 --partition-by k -o tree --append", f"{TREE} in.parquet")
FAILURES = [(kind, "once") for kind in CAUSES] + [("write,sync,link,rename", "lasting")]
SIGNALS = [
    (kinds, int(number))
    for kinds in (EVERY_SYSTEM_CALL, "rename")
    for number in (signal.SIGTERM, signal.SIGKILL)
]


def visible(files):
    return {path: data for path, data in files.items() if data and "/." not in f"/{path}"}


def outcomes_of(trial, faults):
    return chain.from_iterable(trial.each(*fault) for fault in faults)


@pytest.mark.parametrize(
    ("job", "faults"),
    [
        (ERASURE, FAILURES),
        (ERASURE, SIGNALS),
        (DUPLICATES, [("write", "once"), ("rename", "once")]),
        (CHANGES, [(",".join(CAUSES), "once"), *SIGNALS[1::2]]),
        (replace(CHANGES, has_attributes=False), [("sync,rename", "once"), SIGNALS[-1]]),
    ],
    ids=["failures", "signals", "duplicates", "columns", "columns without attributes"],
)
def test_a_stopped_removal_loses_no_row_and_a_second_run_ends_it(bitfilter, sample, job, faults):  # noqa: F811
    trial = Trial(bitfilter, job, sample)
    old, new, halfway = visible(trial.before), visible(trial.after), 0
    for fault, outcome in outcomes_of(trial, faults):
        files = visible(outcome.files)
        assert all(data in (old.get(path), new[path]) for path, data in files.items()), fault
        assert files.keys() >= old.keys(), fault
        assert "rest.parquet" in files or files == old, fault
        assert outcome.status or files == new, fault
        errors = [line for line in outcome.messages if line.startswith("bitfilter: ")]
        assert outcome.status <= 0 or len(errors) == 1, fault
        halfway += files not in (old, new)
        assert trial.run("nothing 0 once", again=True).status == 0, fault
        assert visible(trial.left) == new, fault
        assert ".rest.parquet.pending" not in trial.left, fault
    assert halfway


def test_the_removed_rows_are_on_disk_before_a_file_loses_them(bitfilter):
    trial = Trial(bitfilter, Job(f"{ERASURE.line} -j1", ERASURE.files), None)
    rest = ["fsync", "fsync", "rename", "fsync", "rename", "fsync"]
    assert trial.run("sync,rename 0 once").faults == rest + ["fsync", "rename", "fsync"] * 4


def test_another_job_does_not_take_over_a_stopped_ones_rest(bitfilter, tmp_path):
    trial = Trial(bitfilter, Job(f"{ERASURE.line} -j1", ERASURE.files), None)
    stopped = trial.run(f"rename 4 {signal.SIGKILL:d}").files
    bitfilter.fails(
        "tree", "-p", "id > 9", "--in-place", "--rest", "rest.parquet", says="only copy"
    )
    assert contents(tmp_path) == stopped


@pytest.mark.parametrize("faults", [FAILURES, SIGNALS], ids=["failures", "signals"])
def test_a_stopped_append_adds_all_its_rows_or_none(bitfilter, sample, faults):  # noqa: F811
    trial = Trial(bitfilter, APPEND, sample)
    old, added = visible(trial.before), set()
    for fault, outcome in outcomes_of(trial, faults):
        assert old.items() <= outcome.files.items(), fault
        rows = int(bitfilter("tree", "-c").text) - 300
        added.add(rows)
        # Only a signal, or a disk too broken to take them back, can follow the rows' arrival.
        is_open = outcome.status < 0 or "already has the new result" in "".join(outcome.messages)
        assert rows in ((0, 3000) if is_open else (0 if outcome.status else 3000,)), fault
        has_marker = any("tree/.appending-" in path for path in outcome.files)
        assert has_marker or len(visible(outcome.files)) == len(old) + 4 * bool(rows), fault
        if has_marker:  # the next append removes what this one left
            assert trial.run("nothing 0 once", again=True).status == 0, fault
            assert len(visible(trial.left)) == len(old) + 4, fault
    assert 0 in added


@pytest.mark.parametrize("has_attributes", [True, False])
def test_a_second_run_deletes_the_partition_that_the_first_emptied(bitfilter, has_attributes):
    line = "tree -v -p k=1 --replace price=price+id --in-place -j1"
    trial = Trial(bitfilter, Job(line, TREE, has_attributes=has_attributes), None)
    assert not any("k=1" in path for path in trial.after)
    renames = len(trial.run("rename 0 once").faults)
    halfway = 0
    for number in range(1, renames + 1):
        stopped = trial.run(f"rename {number} {signal.SIGKILL:d}").files
        halfway += stopped["tree/k=2/a.parquet"] != trial.before["tree/k=2/a.parquet"]
        assert trial.run("nothing 0 once", again=True).status == 0
        assert visible(trial.left) == visible(trial.after)
    assert halfway
