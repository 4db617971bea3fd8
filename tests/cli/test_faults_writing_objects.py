"""Whichever request or allocation fails, a bucket is left as the manual says."""

import random
import signal
from dataclasses import replace
from itertools import product

import pytest
from http_servers import error_reply

pytestmark = pytest.mark.unserved

ROWS = "k,x\n0,1\n1,2\n0,3\n1,4\n"
TABLE = {"t/k=0/a.csv": b"x\n1\n2\n", "t/k=1/a.csv": b"x\n3\n4\n", "t/k=2/a.csv": b"x\n1\n"}
# The objects that are there first, and the arguments, in which @ is the trial's prefix.
JOBS = {
    "objects": ({"old.csv": b"old"}, "in.csv -p x>2 -o @old.csv --rest @new.csv"),
    "partitions": ({}, "in.csv --partition-by k --to csv -o @t"),
    "append": (TABLE, "in.csv --partition-by k -o @t --append"),
    "in place": (TABLE, "@t -v -p x%2=1 --in-place --rest @gone.csv"),
    "columns": (TABLE, "@t --replace x=x+1 --in-place"),
}
FAULTS = ["refusal", "lost answer", "signal", "outage"]


class Trials:
    def __init__(self, remote, bucket, name):
        self.remote, self.bucket, self.proxy, self.count = remote, bucket, bucket.proxy, 0
        self.old, self.line = JOBS[name]
        assert self.run(None, 0) == 0
        self.new, self.requests = self.objects(), len(self.proxy.requests)

    def start(self, **options):
        arguments = self.line.replace("@", self.bucket.url(self.prefix)).split()
        return self.remote.start(*arguments, **options)

    def run(self, fault, number):
        """Gives the exit status."""
        self.count += 1
        self.prefix = f"{self.count}/"
        for key, content in self.old.items():
            self.bucket.put(self.prefix + key, content)
        self.proxy.reset()
        if fault == "refusal":
            self.proxy.answer(error_reply(400, "InvalidRequest"), skip=number)
        elif fault == "lost answer":
            self.proxy.cut(skip=number)
        elif fault == "signal":
            self.proxy.after(lambda *_: process.terminate(), skip=number)
        elif fault == "outage":
            self.proxy.answer(500, skip=number, times=None)
        env = {"AWS_MAX_ATTEMPTS": "1" if fault == "outage" else None}
        if fault and fault not in FAULTS:
            env["FAULT"] = f"{fault} {number} once"
        with self.start(env=env) as process:
            self.said = process.communicate(timeout=120)[1].decode()
        return process.returncode

    def run_again(self):
        self.proxy.reset()
        with self.start() as process:
            said = process.communicate(timeout=120)[1]
        assert process.returncode == 0, said

    def objects(self, hidden=False):
        """An append's names lose what makes them unique."""
        keys = [key for key in self.bucket.keys(self.prefix) if ("/." in key) == hidden]
        return {
            key.removeprefix(self.prefix).split("part-2")[0]: self.bucket.get(key) for key in keys
        }


def check_outputs(trials, fault, status):
    objects = trials.objects()
    if fault == "outage" and objects not in (trials.old, trials.new):
        assert trials.objects(hidden=True) or "already has the new result" in trials.said
    elif fault != "outage":
        expected = {0: [trials.new], 2: [trials.old], -signal.SIGTERM: [trials.old, trials.new]}
        assert objects in expected[status] and not trials.objects(hidden=True)


def check_in_place(trials, *_):
    objects = trials.objects()
    for key, old in trials.old.items():
        assert objects.get(key) in (old, trials.new.get(key, b"x\n"), trials.new.get(key))
    if "gone.csv" in trials.new:
        assert objects == trials.old or objects["gone.csv"] == trials.new["gone.csv"]
    trials.run_again()
    assert trials.objects() == trials.new


def check(trials, fault, status):
    print(fault, status, trials.said)
    errors = [line for line in trials.said.splitlines() if line.startswith("bitfilter: ")]
    assert len(errors) == (status == 2)
    assert status or trials.objects() == trials.new
    assert fault == "outage" or not trials.bucket.uploads()
    (check_in_place if "--in-place" in trials.line else check_outputs)(trials, fault, status)


@pytest.mark.parametrize("name", ["objects", "partitions", "in place"])
def test_each_allocation_fails_in_its_turn(remote, bucket, tmp_path, pytestconfig, name):
    (tmp_path / "in.csv").write_text(ROWS)
    trials = Trials(
        replace(remote, program=remote.program.with_name("bitfilter-faults")), bucket, name
    )
    rng = random.Random(pytestconfig.getoption("--sample-seed"))
    for kind in "heap", "malloc", "thread":
        trials.run(kind, 0)
        numbers = range(1, trials.said.count("fault: ") + 1)
        most = 100 if pytestconfig.getoption("--all-faults") else 1
        for number in rng.sample(numbers, min(most, len(numbers))):
            check(trials, kind, trials.run(kind, number))


@pytest.mark.parametrize("name", JOBS)
def test_each_request_fails_in_its_turn(remote, bucket, tmp_path, pytestconfig, name):
    (tmp_path / "in.csv").write_text(ROWS)
    trials = Trials(remote, bucket, name)
    assert trials.new != trials.old
    rng = random.Random(pytestconfig.getoption("--sample-seed"))
    cases = list(product(FAULTS, range(trials.requests)))
    if not pytestconfig.getoption("--all-faults"):
        # The first half of a job's requests only read.
        cases = [(fault, rng.randrange(trials.requests // 2, trials.requests)) for fault in FAULTS]
    for fault, number in cases:
        status = trials.run(fault, number)
        assert status == 0 or fault != "lost answer", trials.said
        check(trials, fault, status)
