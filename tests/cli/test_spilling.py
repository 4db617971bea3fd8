"""Groups that do not fit in memory, and the files that they wait in."""

import os
import re
import stat
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command_on

ALWAYS = {"BITFILTER_SPILL": "always"}
ROWS = 500_000


def spilled(result):
    found = re.search(r"spilled: (\d+) bytes", result.stderr)
    return int(found[1]) if found else 0


@pytest.fixture(scope="module")
def large(pytestconfig, tmp_path_factory):
    """A fifth of the rows have one key, and most others a key of their own."""
    command = command_on("cpu", pytestconfig, tmp_path_factory.mktemp("large"))
    rng = np.random.default_rng(1)
    keys = np.where(rng.random(ROWS) < 0.2, 7, rng.integers(0, 2 * ROWS, ROWS) * 1_000_003)
    table = pa.table({"k": keys, "name": pa.array(keys).cast(pa.string()), "n": np.arange(ROWS)})
    pq.write_table(table, command.folder / "t.parquet", row_group_size=20_000)
    return command.folder / "t.parquet"


@pytest.mark.parametrize(
    ("job", "limit"),
    [("--count-by k --sum n --min name", "64M"), ("--count-by name,k --max n --top 100", "32M")],
)
@pytest.mark.unserved
def test_groups_past_the_memory_limit_give_the_same_bytes(bitfilter, large, job, limit):
    whole = bitfilter(*job.split(), "--stats", large)
    limited = bitfilter(*job.split(), "--stats", "-j2", "--memory", limit, large)
    assert limited.stdout == whole.stdout
    assert (spilled(whole), spilled(limited) > ROWS) == (0, True)


@pytest.mark.unserved
def test_many_counters_share_one_limit(bitfilter, large):
    job = [*(f"--count-distinct=k + {step}" for step in range(8)), large, "--to=csv"]
    assert bitfilter(*job, "-j2", "--memory=48M").stdout == bitfilter(*job).stdout


@pytest.mark.unserved
def test_a_merge_spills_too(bitfilter, large):
    job = ["--count-by", "name", "--avg", "n"]
    shards = [f"{shard}.col" for shard in range(2)]
    for shard, name in enumerate(shards):
        bitfilter(*job, large, "--shard", f"{shard + 1}/2", "-o", name)
    merged = bitfilter(*job, "--merge", *shards, "--top=50", "--memory=48M", "--stats")
    assert merged.stdout == bitfilter(*job, "--top=50", large).stdout
    assert spilled(merged)


def test_a_sum_overflows_only_if_the_whole_does(on_device):
    huge, keys = 9 * 10**37, [f"key number {key}" for key in range(40)]
    values = [Decimal(value) for value in [huge] * 5 + [-huge] * 4 + [1 - huge] for _ in keys]
    table = pa.table({"k": keys * 10, "x": pa.array(values, pa.decimal128(38, 0))})
    pq.write_table(table, on_device.folder / "t.parquet", row_group_size=200)
    job = ("--count-by", "k", "--sum", "x", "t.parquet", "--stats")
    result = on_device(*job, "-m", 400, env=ALWAYS)
    assert result.lines[1:] == [f"{key},10,1" for key in sorted(keys)]
    assert spilled(result)
    assert ("drained:" in result.stderr) == (on_device.device != "cpu")
    on_device.fails(*job, "-m", 200, "--top=1", env=ALWAYS, says="sum(x) overflows 128 bits")


def test_keys_and_extremes_may_be_longer_than_a_run(on_device):
    texts = [letter * 270_000 for letter in "ab"] + [f"short {row}" for row in range(50)]
    pq.write_table(pa.table({"k": texts * 2, "v": texts[::-1] + texts}), on_device.folder / "t")
    job = ("--count-by", "k", "--min", "v", "--max", "v", "t")
    assert on_device(*job, env=ALWAYS).stdout == on_device(*job).stdout


@pytest.mark.parametrize(
    ("folder", "limits", "cause"),
    [("absent", None, "No such file"), (".", {"FSIZE": 999}, "large")],
)
@pytest.mark.unserved
def test_a_failed_spill_names_its_folder_and_keeps_the_output(bitfilter, folder, limits, cause):
    np.save(bitfilter.folder / "in.npy", np.arange(5000))
    (bitfilter.folder / "out.csv").write_text("old")
    path = str(bitfilter.folder / folder)
    job = ("--count-by", "x", "--top=1", "in.npy", "-o", "out.csv")
    env = {**ALWAYS, "TMPDIR": path}
    bitfilter.fails(*job, env=env, limits=limits, says=[path, "TMPDIR", cause])
    assert (bitfilter.folder / "out.csv").read_text() == "old"


def files_open_in(process, folder):
    links = Path(f"/proc/{process.pid}/fd").iterdir()
    return [link for link in links if os.path.realpath(link).startswith(f"{folder}/")]


@pytest.mark.unserved
def test_spill_files_have_no_name_and_are_the_users_alone(bitfilter):
    folder = bitfilter.folder / "scratch"
    folder.mkdir()
    env = {**ALWAYS, "TMPDIR": str(folder)}
    job = ("--from=raw", "--type", "x=int64", "--count-by", "x", "-j1")
    with bitfilter.start(*job, env=env, umask=0) as process:
        # Most have been counted by the time that the pipe has taken them all.
        process.stdin.write((np.arange(4_000_000) << 32).tobytes())
        status = files_open_in(process, folder)[0].stat()
        names = list(folder.iterdir())
        process.kill()
    assert (stat.S_IMODE(status.st_mode), status.st_nlink, names) == (0o600, 0, [])
