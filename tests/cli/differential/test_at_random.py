"""Random jobs must write the oracle's bytes, however they are run.

A case is one random expression, set, lookup or whole job on one table. Small cases share a command.
"""

import importlib.util
import random
import shutil
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np
import pytest
from servers import serving, settle, with_own_socket

from . import cases, ordering, shapes, thinning
from .jobs import Job
from .peer import Peer
from .runs import Runner
from .tables import DELTA, LONG, SHORT, VARIED, Table
from .upkeep import check_in_place

# About fifty cases. For each kind: what makes its job, the cases in one job, and the jobs.
BATCH = {
    "value": (cases.values, 10, 1),
    "measure": (cases.measures, 5, 1),
    "rule": (cases.rules, 11, 1),
    "set": (cases.sets, 4, 1),
    "membership": (cases.membership, 1, 3),
    "lookup": (cases.lookups, 3, 2),
    "counter job": (cases.counter_job, 1, 4),
    "describe job": (cases.describe_job, 1, 1),
    "row job": (cases.row_job, 1, 3),
    "sort job": (ordering.sort_job, 1, 2),
    "thinning job": (thinning.thinning_job, 1, 2),
    "shape job": (shapes.shape_job, 1, 1),
}
PREDICATES = 4
BATCH_CASES = PREDICATES + sum(count * jobs for _, count, jobs in BATCH.values())
# The tables of successive seeds, and the batches that each gets.
ROUND = [(SHORT, 6), (SHORT, 6), (SHORT, 6), (VARIED, 1), (LONG, 1)]
ROUND_CASES = BATCH_CASES * sum(batches for _, batches in ROUND)


def pytest_generate_tests(metafunc):
    first = metafunc.config.getoption("--random-seed")
    rounds = -(-metafunc.config.getoption("--random-cases") // ROUND_CASES)
    metafunc.parametrize("seed", range(first, first + rounds * len(ROUND)))


@pytest.fixture(scope="session")
def servers_for():
    """One server skips and caches. The other does neither, so it streams as a command does."""
    settings = {True: {}, False: {"BITFILTER_SKIPPING": "off", "BITFILTER_SETTLE_SECONDS": "3600"}}
    running = {}
    with ExitStack() as stack:

        def start(command, env):
            own = stack.enter_context(
                with_own_socket(replace(command, folder=command.folder.parent))
            )
            return stack.enter_context(serving(own, "--memory", "256M", env=env))

        def get(device, command):
            if device not in running:
                running[device] = {skips: start(command, env) for skips, env in settings.items()}
            return running[device]

        yield get


@pytest.fixture
def runner(on_device, device, seed, servers_for, web, pytestconfig, request):
    served = pytestconfig.getoption("--served")
    if device == "gpu" and not served:
        pytest.skip("too many starts for a GPU: add --served")
    # DuckDB checks the oracle, which is the same everywhere. It takes as long as all else.
    asks_peer = device == "cpu" and not served and seed % 3 == 0
    has_peer = asks_peer and importlib.util.find_spec("duckdb")
    peer = Peer(importlib.import_module("duckdb")) if has_peer else None
    bucket = None
    with suppress(pytest.skip.Exception):  # there is no S3 server
        bucket = request.getfixturevalue("bucket")
    servers = servers_for(device, on_device) if served else None
    return Runner(on_device, servers, peer, web(), bucket)


class Trial:
    def __init__(self, table, runner):
        self.table, self.runner = table, runner

    def job(self, name):
        return Job(self.table, random.Random(f"{name} {self.table.seed}"), name.replace(" ", "-"))

    def check_job(self, kind, number):
        make, count, _ = BATCH[kind]
        job = self.job(f"{kind} {number}")
        make(job, count)
        for way in self.runner.ways(job):
            self.runner.run(job, way, kind, count)
        if kind == "measure" and not self.runner.servers:
            self.runner.run_in_shards(job, way, kind, count)
        self.runner.consult_peer(job, kind)
        self.runner.counts[kind, "cases"] += count

    def check_predicate(self, number):
        """The bitmaps of `p`, `NOT p` and `(p) IS NULL` partition the rows."""
        jobs = [self.job(f"predicate {number}{letter}") for letter in "tfn"]
        cases.partition(jobs)
        self.runner.consult_peer(jobs[0], "predicate")
        ways = self.runner.ways(jobs[0])
        for way in ways[1:]:
            self.runner.run(jobs[0], way, "predicate", 1)
        bitmaps = [self.runner.run(job, ways[0], "predicate", 1) for job in jobs]
        bits = [np.unpackbits(np.frombuffer(b, np.uint8), bitorder="little") for b in bitmaps]
        assert (sum(bits)[: len(self.table.picks)] == 1).all()
        self.runner.counts["predicate", "cases"] += 1

    def check_upkeep(self, number):
        """In place, and by an append of what that removed."""
        job = self.job(f"upkeep {number}")
        check_in_place(job, self.runner, cases.random_selection(job))
        if number % 3 == 0:
            shapes.check_changes_in_place(self.job(f"changes {number}"), self.runner)
        self.runner.counts["in place", "cases"] += 1 + (number % 3 == 0)

    def check_overflow(self, number):
        job = self.job(f"overflow {number}")
        cases.overflow(job, *self.table.overflowing[number])
        for way in self.runner.ways(job):
            self.runner.run_to_overflow(job, way)
        self.runner.counts["overflow", "cases"] += 1

    def check(self, batches):
        for kind, (_, _, jobs) in BATCH.items():
            for number in range(jobs * batches):
                self.check_job(kind, number)
        for number in range(PREDICATES * batches):
            self.check_predicate(number)
        for number in range(0 if self.runner.servers else batches):
            self.check_upkeep(number)
        for number in range(min(len(self.table.overflowing), batches)):
            self.check_overflow(number)


@pytest.mark.unserved  # it has servers of its own
def test_every_way_gives_the_oracles_bytes(runner, bitfilter, device, seed, record_property):
    served = " --served" * bool(runner.servers)
    print(
        f"To repeat: python -m pytest tests/cli/differential --devices={device}{served}",
        f"--random-seed={seed} -k '[{seed}-{device}]'",
    )
    shape, batches = ROUND[seed % len(ROUND)]
    if device == "emu":  # it is slow
        shape, batches = SHORT if shape is LONG else shape, 1
    table = Table(bitfilter, seed, shape)
    if runner.servers:
        for format_ in (*table.formats, DELTA):
            table.inputs(format_)
        settle(table.folder)
    Trial(table, runner).check(batches)
    record_property("random counts", [[*key, count] for key, count in runner.counts.items()])
    shutil.rmtree(table.folder)
