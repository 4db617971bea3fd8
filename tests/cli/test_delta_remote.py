"""Delta tables in a bucket: what is asked for, and where a log may lead."""

import json
import random
import re

import numpy as np
import pyarrow as pa
import pytest
from delta_support import DeltaLog, write_actions

IDS = pa.schema({"id": pa.int64()})


def ids(*values):
    return pa.table({"id": values}, IDS)


def fetched(proxy, ending):
    return {
        request.path.split("/")[-1]
        for request in proxy.seen("GetObject")
        if request.path.endswith(ending)
    }


@pytest.fixture
def log(tmp_path):
    """Twelve files, of which file n has the id 2n and has lost the next."""
    log = DeltaLog(tmp_path / "t", IDS)
    for n in range(12):
        add = log.add(f"a b+%/{n:02}.parquet", ids(2 * n, 2 * n + 1))
        log.commit(log.delete(add, [1], "ui"[n % 3 == 0])[0])
        if n == 3:
            log.checkpoint("v2 parquet sidecars")
    return log


def test_only_the_files_that_may_match_are_fetched(remote, bucket, proxy, log):
    bucket.put_folder("t/", log.folder)
    assert remote(bucket.url("t"), "-p", "id IN (8, 9)").lines == ["id", "8"]
    assert {name for name in fetched(proxy, ".parquet") if len(name) < 11} == {"04.parquet"}
    assert len(fetched(proxy, ".bin")) == 1
    assert fetched(proxy, ".json") == {log.path_of(n).name for n in range(4, 12)}


def test_commits_and_deletion_vectors_are_fetched_side_by_side(remote, bucket, proxy, log):
    bucket.put_folder("t/", log.folder)
    proxy.delay = 0.1
    assert remote(bucket.url("t/"), "--sum=id", "-j1").lines[1] == "12,132"
    for ending in ".json", ".bin":
        assert proxy.most_in_flight(where=lambda r, end=ending: r.path.endswith(end)) >= 4


@pytest.mark.parametrize("hint", ['{"version": 3, "size": 6}', '{"version": 9}', "{", None])
def test_a_long_log_is_listed_from_the_last_checkpoint(remote, bucket, proxy, log, hint):
    if hint:
        (log.log / "_last_checkpoint").write_text(hint)
    bucket.put_folder("t/", log.folder)

    def lengthen(request, reply):
        """As if a thousand files that nobody reads came first."""
        if request.query["prefix"].endswith("_delta_log/") and "start-after" not in request.query:
            entry = "<Contents><Key>t/_delta_log/.{}</Key><ETag>x</ETag><Size>1</Size></Contents>"
            entries = "".join(entry.format(f"{n:04}") for n in range(1000))
            reply.body = re.sub(b"(?=<Contents>)", entries.encode(), reply.body, count=1)

    proxy.after(lengthen, "ListObjects", times=None)
    assert remote(bucket.url("t/"), "--sum=id").lines[1] == "12,132"
    starts = [request.query.get("start-after") for request in proxy.seen("ListObjects")]
    assert (starts[-1] == f"t/_delta_log/{3:020}") == ('"size"' in (hint or ""))
    assert remote(bucket.url("t/"), "--at-version=1", "-c").lines == ["2"]


def test_a_bucket_may_be_a_table_and_a_key_file(remote, bucket, log):
    bucket.put_folder("", log.folder)
    assert remote(f"--in=id={bucket.url('')}", stdin="id\n1\n2\n").lines == ["id", "2"]


def test_a_log_in_a_bucket_leads_only_into_that_bucket(remote, bucket, proxy, tmp_path, web):
    log, server = DeltaLog(tmp_path / "t", IDS), web()
    add = log.add("a.parquet", ids(1))["add"]
    url = bucket.put("other/a.parquet", log.folder / "a.parquet")
    inside = [url, url.replace("s3:", "s3a:"), "/other/a.parquet"]
    outside = [(log.folder / "a.parquet").as_uri(), server.url("t/a.parquet"), "../other/a.parquet"]
    outside += [url.replace("/other", "x/other"), url.replace("other", "%2E%2E/other")]
    for place in inside + outside:
        log.commit(*map(log.remove, log.live.values()), {"add": {**add, "path": place}})
    bucket.put_folder("t/_delta_log/", log.log)
    for version in range(len(inside)):
        assert remote(bucket.url("t"), f"--at-version={version}").lines == ["id", "1"]
    proxy.reset()
    for version in range(len(inside), log.version + 1):
        remote.fails(bucket.url("t"), f"--at-version={version}", says="only use that bucket")
    assert not server.seen()
    assert not fetched(proxy, ".parquet")


def test_a_scheduler_is_told_the_version_of_a_table_in_a_bucket(remote, bucket, log):
    bucket.put_folder("t/_delta_log/", log.log)
    listed = remote("--parse-only", "--shard=1/1", bucket.url("t"), f"--in=id={bucket.url('t')}")
    assert listed.text.endswith(f"\0version\0{log.version}\0key version\0{log.version}\0")


def test_a_random_prefix_of_a_table_is_no_plain_folder(remote, bucket, log):
    log.commit(log.add("Q7/e.parquet", pa.table({"id": [1, 2]})))
    bucket.put_folder("t/_delta_log/", log.log)
    bucket.put_folder("t/Q7/", log.folder / "Q7")
    for arguments in ["-c"], ["--in-place", "-p", "id > 1"]:
        remote.fails(bucket.url("t/Q7"), *arguments, says="/t is a Delta table")


def test_nothing_is_written_under_the_prefix_of_a_table(remote, bucket, log):
    bucket.put_folder("t/_delta_log/", log.log)
    before, table = bucket.keys(), bucket.url("t")
    for arguments in (
        ["-o", f"{table}/new/x.csv"],
        ["-o", table, "--partition-by=k", "--append"],
        [table, "--in-place", "-p", "id > 1"],
    ):
        remote.fails(*arguments, stdin="k,v\n1,2\n", says="/t is a Delta table")
    assert bucket.keys() == before


@pytest.mark.parametrize(("files", "most_requests"), [(2000, 3), (9000, 8)])
def test_a_checkpoint_takes_few_requests(remote, bucket, proxy, tmp_path, files, most_requests):
    """The larger one is not fetched whole."""
    log, rng = DeltaLog(tmp_path / "t", IDS), random.Random(1)
    stats = json.dumps({"numRecords": 1, "minValues": {"id": 1}, "maxValues": {"id": 1}})
    adds = [{"add": {"path": rng.randbytes(150).hex(), "stats": stats}} for _ in range(files)]
    removes = [{"remove": {"path": rng.randbytes(150).hex()}} for _ in range(files)]
    path = log.path_of(0, "checkpoint.parquet")
    write_actions([*log.header(), *adds, *removes], path, row_group_size=None)
    bucket.put_folder("t/", log.folder)
    assert remote(bucket.url("t/"), "-p", "id > 1", "-c", status=None).lines == ["0"]
    assert len(proxy.seen("GetObject")) <= most_requests
    assert files < 9000 or proxy.sent("GetObject") < 0.7 * path.stat().st_size


def test_a_few_rows_of_a_file_with_deletions_take_only_their_pages(remote, bucket, proxy, tmp_path):
    noise = np.random.default_rng(1).integers(0, 2**62, 800_000)
    table = pa.table({"id": np.arange(len(noise)), "noise": noise})
    log = DeltaLog(tmp_path / "t", table.schema)
    add = log.add("a.parquet", table, write_page_index=True, use_dictionary=False)
    log.commit(log.delete(add, range(0, 500_000, 100))[0])
    bucket.put_folder("t/", log.folder)
    found = remote(bucket.url("t/"), "-p", "id BETWEEN 400000 AND 400001").lines
    assert found[1:] == [f"400001,{noise[400_001]}"]
    assert proxy.sent("GetObject") < add["add"]["size"] / 8
