"""bitfilter-dask, on real clusters that listen on loopback only."""

import importlib
import os
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_support import DeltaLog

SCRIPT = Path(__file__).parents[2] / "cmd" / "bitfilter_dask.py"
ROWS = 1200
FAKE_DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
"""

pytestmark = pytest.mark.unserved


@pytest.fixture(scope="module")
def address():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def dask(bitfilter, tmp_path):
    """Runs bitfilter-dask beside t.parquet. `before` is shell that runs ahead of each shard."""
    table = pa.table({"id": range(ROWS), "k": [f"{i % 11}" for i in range(ROWS)]})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=100)

    def run(*args, before="", flags=(), folder=tmp_path, **options):
        wrapper = tmp_path / "wrapper"
        wrapper.write_text(f'#!/bin/sh\nreal="{bitfilter.program}"\n{before}\nexec "$real" "$@"\n')
        wrapper.chmod(0o755)
        python = replace(bitfilter, program=Path(sys.executable), folder=folder)
        return python(*flags, SCRIPT, "--bitfilter", wrapper, *args, **options)

    return run


@pytest.fixture
def bucket_dask(dask, address, bucket, tmp_path):
    """The same on s3://BUCKET/t.parquet. A shard that is told of a path on this disk fails."""
    bucket.put("t.parquet", tmp_path / "t.parquet")
    keys = "".join(f"export {name}={value}\n" for name, value in bucket.env.items())
    guard = (
        f'case $1 in --shard=*) case "$PWD $*" in *{tmp_path}*|*=.bitfilter*) exit 3;; esac esac'
    )

    def run(*args, before="", **options):
        job = ["--scheduler", address, "--shards", 3, *args]
        return dask(*job, before=f"{keys}{guard}\n{before}", **options)

    return run


@pytest.mark.parametrize("sort", [[], ["--sort", "id DESC"]])
def test_shards_share_a_prefix_though_one_is_killed(bucket_dask, remote, bucket, tmp_path, sort):
    kill = f'case $1 in --shard=1/3) mkdir {tmp_path}/died && {{ "$real" "$@"; kill -9 $$; }} esac'
    job = [bucket.url("t.parquet"), "-p", "id < 500 and k < '2'", "--partition-by", "k", *sort]
    bucket_dask(*job, "-o", bucket.url("out"), "--rest", bucket.url("rest.csv"), before=kill)
    parts = [f"k={k}/part-0000{n}.parquet" for k in (0, 1, 10) for n in (1, 2)[: 2 - bool(sort)]]
    assert bucket.keys("out") == [f"out/{name}" for name in ["_SUCCESS", *parts]]
    assert bucket.keys("rest")[1:] == [f"rest.csv/part-0000{n}.csv" for n in (1, 2, 3)]
    ids = [remote(bucket.url(name), "-s", "id").lines[1:] for name in ("out", "rest.csv")]
    assert sorted(map(int, ids[0] + ids[1])) == list(range(ROWS)) and not bucket.uploads()
    again = bucket_dask(*job, "-o", bucket.url("out"), status=2)
    assert "already exists" in again.stderr and len(bucket.keys("out")) == len(parts) + 1


def test_a_failed_job_leaves_nothing_in_the_bucket(bucket_dask, bucket, proxy):
    proxy.answer(403, "PutObject", "part-00003")
    result = bucket_dask(bucket.url("t.parquet"), "-o", bucket.url("out"), status=2)
    assert "access is refused" in result.stderr and bucket.keys() == ["t.parquet"]


def test_summaries_and_printed_rows_need_no_shared_disk(bucket_dask, bucket):
    url = bucket.url("t.parquet")
    bucket_dask(url, "--max", "id", "-o", bucket.url("most.csv"))
    assert bucket.get("most.csv").split()[1] == b"1200,1199"
    assert bucket_dask(url, "--sort", "id DESC", "--top", 2).text.split() == [
        "id,k",
        "1199,0",
        "1198,10",
    ]


def test_in_place_on_a_bucket(bucket_dask, remote, bucket):
    remote("t.parquet", "--partition-by", "k", "-o", bucket.url("lake"))
    job = [bucket.url("lake"), "-p", "id >= 11", "--in-place", "--rest", bucket.url("gone")]
    assert len(bucket_dask(*job).lines) == 12
    assert bucket.keys("gone") == ["gone/_SUCCESS", *(f"gone/part-0000{n}.parquet" for n in "123")]
    assert [remote(bucket.url(name), "-c").lines for name in ("gone", "lake")] == [["11"], ["1189"]]


def test_a_urls_secrets_are_not_left_in_the_arguments(dask, address, web):
    server, seen = web(), []

    def look(_):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                seen.append(path.read_bytes())

    server.before(look, "GET")
    url = server.url("t.parquet?signature=" + (secret := os.urandom(8).hex()))
    assert dask("--scheduler", address, "--shards", 1, url, "-c").lines == [str(ROWS)]
    ours = [arguments for arguments in seen if server.endpoint.encode() in arguments]
    assert len(ours) == 2 and not any(secret.encode() in arguments for arguments in ours)


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_in_place_erases_each_file_once_though_a_shard_is_killed(
    dask, bitfilter, address, tmp_path
):
    bitfilter("t.parquet", "--partition-by", "k", "-o", "lake")
    # The first shard dies after its work, before Dask hears of it.
    kill = (
        'case $1 in --shard=1/3) mkdir died 2>&- && { "$real" "$@" >/dev/null; kill -9 $$; } esac'
    )
    job = ["lake", "-p", "id >= 11", "--in-place", "--rest", "gone.csv", "--shards", 3]
    result = dask("--scheduler", address, *job, before=kill)
    assert [line.split(",")[::2] for line in result.lines] == [
        ["file", "removed"],
        *([f"lake/k={k}/part-0.parquet", "1"] for k in range(2, 10)),
    ]
    assert names_in(tmp_path / "gone.csv") == [
        "_SUCCESS",
        *(f"part-0000{n}.csv" for n in (1, 2, 3)),
    ]
    assert sorted(map(int, bitfilter("gone.csv", "-s", "id").lines[1:])) == list(range(11))
    assert bitfilter("lake", "--min", "id").lines[1] == f"{ROWS - 11},11"
    refused = dask("lake", "--partition-by", "k", "--append", "-o", "more", status=2)
    assert "shards cannot append" in refused.stderr


def test_a_shard_that_is_tried_again_replaces_no_value_twice(dask, bitfilter, address):
    bitfilter("t.parquet", "--partition-by", "k", "-o", "lake")
    kill = (
        'case $1 in --shard=1/2) mkdir died 2>&- && { "$real" "$@" >/dev/null; kill -9 $$; } esac'
    )
    job = ["lake", "--replace", "id=id+1", "--rename", "id=n", "--in-place", "--shards", 2]
    dask("--scheduler", address, *job, before=kill)
    summary = ["lake", "--min", "n", "--max", "n", "--drop", "count", "--rename", "max(n)=top"]
    assert dask("--scheduler", address, *summary).lines == ["min(n),top", f"1,{ROWS}"]


def test_a_local_cluster_survives_a_killed_worker_and_a_killed_shard(dask, bitfilter, tmp_path):
    pytest.importorskip("distributed")
    kills = """
    case $1 in
    --shard=2/4) if mkdir worker-killed; then "$real" "$@"; kill -9 $PPID; exit; fi ;;
    --shard=3/4) if mkdir shard-killed; then kill -9 $$; fi ;;
    esac 2>/dev/null"""
    job = ("t.parquet", "-n", "-p", "k != '$(touch injected); 3' AND id % 3 > 0")
    dask(*job, "--shards", 4, "-o", "out", before=kills)
    assert {*os.listdir(tmp_path)} == {
        "t.parquet",
        "wrapper",
        "worker-killed",
        "shard-killed",
        "out",
    }
    out = tmp_path / "out"
    parts = [f"part-0000{k}.parquet" for k in (1, 2, 3, 4)]
    assert sorted(os.listdir(out)) == ["_SUCCESS", *parts]
    assert (out / "_SUCCESS").stat().st_mtime >= max((out / part).stat().st_mtime for part in parts)
    assert bitfilter("out").text == bitfilter(*job).text


def test_a_local_cluster_talks_only_to_those_who_have_its_keys(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(SCRIPT.parent)
    with importlib.import_module(SCRIPT.stem).connect(None, 1) as client:
        addresses = [client.scheduler.address, *client.nthreads()]
    assert [address.rpartition(":")[0] for address in addresses] == ["tls://127.0.0.1"] * 2


@pytest.mark.parametrize(
    ("cgroup", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000"}, 8),
        ("0::/a/b", {"a/b/cpu.max": "500000 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/a", {"a/cpu.max": "900000 100000"}, 8),
        ("2:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 8),
    ],
)
def test_cores_are_those_of_the_affinity_and_the_quota(monkeypatch, tmp_path, cgroup, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**files, "proc/self/cgroup": cgroup}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.syspath_prepend(SCRIPT.parent)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert importlib.import_module(SCRIPT.stem).available_cores(tmp_path) == cores


@pytest.mark.parametrize(("other", "threads"), [(range(8), 4), (range(8, 16), 8)])
def test_workers_divide_only_the_cores_that_they_share(monkeypatch, other, threads):
    distributed = pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(SCRIPT.parent)
    script = importlib.import_module(SCRIPT.stem)
    own, neighbour = "tcp://127.0.0.1:1", "tcp://127.0.0.1:2"
    cluster = SimpleNamespace(address=own, nthreads=lambda: {own: 1, neighbour: 1})
    monkeypatch.setattr(distributed, "get_worker", lambda: cluster)
    monkeypatch.setattr(distributed, "get_client", lambda: cluster)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setattr(script, "quota_in_cores", lambda _: None)
    job = SimpleNamespace(affinities={neighbour: set(other)}, shard_count=2, names_gpu=True)
    assert script.share_of_host(job) == ([f"--threads={threads}"], {})


def test_each_local_worker_gets_a_gpu_of_its_own(dask, tmp_path):
    pytest.importorskip("distributed")
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compiler, input=FAKE_DRIVER, text=True, check=True)
    meet = """
    case $1 in --shard=*)
        touch "gpu-$CUDA_VISIBLE_DEVICES" "began-$$"
        until [ "$(ls began-* | wc -l)" = 2 ]; do sleep 0.05; done
    esac"""
    env = {"LD_LIBRARY_PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "5,3"}
    result = dask("t.parquet", "-c", before=meet, env=env)
    assert (result.text, result.stderr) == (f"{ROWS}\n", "")
    assert sorted(path.name for path in tmp_path.glob("gpu-*")) == ["gpu-3", "gpu-5"]


def test_summaries_are_merged_and_notes_said_once(dask, bitfilter, address, tmp_path):
    (tmp_path / "-t.csv").write_text("A title\nid,k\n-1,9\n-2,x\n")
    job = ("--add=j=id%2", "--count-by", "k,j", "--top=3", "--sum", "-id", "--to=jsonl")
    job += ("--", "t.parquet", "-t.csv")
    result, whole = dask("--scheduler", address, "--shards", 3, *job), bitfilter(*job)
    assert (result.text, result.stderr) == (whole.text, whole.stderr)
    assert "note" in whole.stderr


def test_all_shards_share_one_now(dask, address):
    job = "--add=t=now()", "--count-by=t", "--having=t = now()", "t.parquet"
    assert len(dask("--scheduler", address, "--shards", 3, *job).lines) == 2


def test_rules_set_the_status_and_still_write_their_rows(dask, bitfilter, address, tmp_path):
    job = ("t.parquet", "--rule", "a=id % 100 > 0", "--max-fail", 11, "--to", "tsv")
    rows = ("--failed", "bad.txt", "--passed", "good.parquet", "--compress", "snappy")
    bitfilter(*job, "--failed", "whole.tsv", status=1)
    result = dask("--scheduler", address, *job, *rows[2:], status=1)
    assert result.lines[1] == "a\t1188\t12\t0"
    assert pq.read_table(tmp_path / "good.parquet").num_rows == 1188
    dask("--scheduler", address, *job, *rows[:2], "--max-fail", 12)
    assert names_in(tmp_path / "bad.txt") == ["_SUCCESS", "part-00001.tsv", "part-00002.tsv"]
    assert bitfilter("bad.txt").text == bitfilter("whole.tsv").text


def test_bad_rows_of_all_shards_go_to_one_folder(dask, bitfilter, address, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"k,v\nx,1\n{name}\ny,2\n")
    job = ("a.csv", "b.csv", "--sum", "v", "--bad-rows", "bad.csv")
    assert dask("--scheduler", address, "--shards", 2, *job).lines[1] == "4,6"
    assert bitfilter("bad.csv", "-s", "file,line,text").lines[1:] == ["a.csv,3,a", "b.csv,3,b"]


def test_partitions_of_all_shards_share_their_folders(dask, bitfilter, address, tmp_path):
    job = ("t.parquet", "-p", "id >= 400 AND k < '10'", "--partition-by", "k", "--to", "csv")
    dask("--scheduler", address, "--shards", 3, *job, "-o", "out", "--rest", "rest.csv.gz")
    parts = [f"k={k}/part-0000{shard}.csv" for k in (0, 1) for shard in (2, 3)]
    assert names_in(tmp_path / "out") == ["_SUCCESS", *parts]
    assert names_in(tmp_path / "rest.csv.gz")[1] == "part-00001.csv.gz"
    bitfilter(*job, "-o", "whole")
    assert bitfilter("out").text == bitfilter("whole").text


@pytest.mark.parametrize(("value", "status"), [(1100, 0), (-1, 1)])
def test_quiet_asks_every_shard(dask, address, value, status):
    assert not dask("--scheduler", address, "t.parquet", "-qp", f"id={value}", status=status).stdout


def test_an_error_is_shown_once_and_stops_the_other_shards(dask, bitfilter, address, tmp_path):
    first_hangs = """
    case $1 in
    --shard=1/*) echo $$ > hanging; exec sleep 100 ;;
    --shard=2/*) echo tried >> tries; until [ -s hanging ]; do sleep 0.05; done ;;
    esac"""
    job = ("t.parquet", "-p", "di > 5", "-o", "out")
    result = dask("--scheduler", address, *job, before=first_hangs, status=2)
    assert result.stderr == bitfilter(*job[:3], status=2).stderr
    assert (tmp_path / "tries").read_text() == "tried\n"
    assert not Path("/proc", (tmp_path / "hanging").read_text().strip()).exists()
    assert sorted(os.listdir(tmp_path)) == ["hanging", "t.parquet", "tries", "wrapper"]


def test_a_shard_that_is_always_killed_ends_the_job(dask, address, tmp_path):
    dies = "case $1 in --shard=2/*) echo tried >> tries; kill -9 $$ ;; esac"
    result = dask("--scheduler", address, "--tries", 2, "t.parquet", "-c", before=dies, status=2)
    assert result.stderr == "bitfilter-dask: shard 2 of 2 failed: Killed\n"
    assert (tmp_path / "tries").read_text() == "tried\n" * 2


def test_an_unreachable_scheduler_is_named(dask):
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = "tcp://{}:{}".format(*deaf.getsockname())
        env = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
        result = dask("--scheduler", place, "t.parquet", "-c", env=env, status=2)
    assert result.stderr.startswith(f"bitfilter-dask: cannot reach the scheduler {place}")


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ("t.parquet -o out", "pip install 'dask[distributed]'"),
        ("t.parquet --prde x", "did you mean --pred?"),
        ("t.parquet -m 5 -o out", "--max-count"),
        ("t.parquet -c --shard 1/2", "--shards says how many"),
        ("t.parquet", "name a new one with --output"),
        ("t.parquet -o t.parquet", "exists already"),
        ("t.parquet -o no/out", "no/out: cannot create"),
        ("t.parquet -o out --rest out/", "a folder of its own"),
        ("t.parquet -c -o no/n.csv", "no/n.csv: cannot create"),
        ("t.parquet -c -o n.xyz", "does not tell the format"),
        ("-c", "workers cannot read standard input"),
        ("t.parquet -c --not-in id=/dev/stdin", "workers cannot read /dev/stdin"),
        ("t.parquet -c --bitfilter absent", "cannot find absent"),
    ],
)
def test_a_mistake_is_named_before_a_cluster_starts(dask, tmp_path, args, says):
    result = dask(*args.split(), flags=["-S", "-E"], status=2)  # which hide Dask
    assert says in result.stderr and result.stderr.count("\n") == 1
    assert sorted(os.listdir(tmp_path)) == ["t.parquet", "wrapper"]


def test_sorted_rows_are_merged(dask, bitfilter, address, tmp_path):
    job = ("t.parquet", "--sort", "length(k) DESC, id % 7", "--offset", 2)
    cluster = ("--scheduler", address, "--shards", 3)
    assert dask(*cluster, *job, "--top", 5).text == bitfilter(*job, "--top", 5).text
    dask(*cluster, *job, "--partition-by", "k", "--to", "csv", "-o", "out")
    assert names_in(tmp_path / "out")[:2] == ["_SUCCESS", "k=0/part-00001.csv"]
    bitfilter(*job, "--partition-by", "k", "--to", "csv", "-o", "whole")
    assert bitfilter("out").text == bitfilter("whole").text
    assert not list(tmp_path.glob(".bitfilter-*"))
    assert "keys to --select" in dask(*job, "-sid", "--partition-by=k", "-oo", status=2).stderr
    (tmp_path / "day=3").mkdir()
    first = ("../t.parquet", "--sort=id", "--top=1", "-sid")
    assert dask(*cluster, *first, folder=tmp_path / "day=3").lines == ["id", "0"]
    pq.write_table(pa.table({"k": [2, 1], "l": [[], [7]]}), tmp_path / "lists.parquet")
    assert dask(*cluster, "lists.parquet", "--sort=k").lines == ["k,l", "1,[7]", "2,[]"]


def test_the_shards_draw_one_sample_and_keep_one_row_of_a_key(dask, bitfilter, address):
    job = ["--scheduler", address, "t.parquet", "--shards", 3]
    assert dask(*job, "--sample", 600, "--count-distinct", "id").lines[1] == "600,600"
    dask(*job, "--unique", "k", "-o", "firsts")
    assert bitfilter("firsts", "-sid").lines[1:] == list(map(str, range(11)))


def test_all_shards_read_one_version_of_a_delta_table(dask, bitfilter, address, tmp_path):
    rows = pq.read_table(tmp_path / "t.parquet")
    log = DeltaLog(tmp_path / "d", rows.schema)
    log.commit(add := log.add("a.parquet", rows, row_group_size=100))
    log.commit(*log.delete(add, [5]))
    log.commit(log.remove(log.live["a.parquet"]))
    # The last commit arrives once the shards start.
    arrive = f"case $1 in --shard=*) cp late.json {log.path_of(2)};; esac"
    job = ["--scheduler", address, "--shards", 2]
    log.path_of(2).rename(tmp_path / "late.json")
    dask(*job, "d", "-o", "out", before=arrive)
    assert bitfilter("out", "-c").lines == [f"{ROWS - 1}"]
    log.path_of(2).unlink()
    result = dask(*job, "t.parquet", "--in=id=d", "-o", "kept", before=arrive, status=2)
    assert "new version" in result.stderr
    assert not (tmp_path / "kept").exists()
