"""Outputs in a bucket: objects, prefixes of partitions, and appends."""

import io
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from http_servers import Reply, error_reply

ROWS = "k,x\n" + "".join(f"{i % 3},{i}\n" for i in range(30))
MIB = 2**20
COMPLETE, CREATE = "CompleteMultipartUpload", "CreateMultipartUpload"
PARTS = [f"out/k={k}/part-0.parquet" for k in range(3)]


@pytest.fixture(autouse=True)
def small(tmp_path):
    (tmp_path / "in.csv").write_text(ROWS)


@pytest.fixture
def large(tmp_path):
    """The arguments of a job whose Arrow output has three parts."""
    np.save(tmp_path / "large.npy", np.arange(17 * MIB // 8))
    return ["large.npy", "--to", "arrow"]


def check_holds_only(bucket, keys=()):
    assert (bucket.keys(), bucket.uploads()) == (sorted(keys), [])


# ---- Objects


@pytest.mark.parametrize("name", ["a.parquet", "a.col", "a.csv.gz", "ü b+c=d%20/&.jsonl"])
def test_an_object_has_the_bytes_of_a_file(remote, bucket, proxy, tmp_path, name):
    local = "local." + name.split(".", 1)[1]
    remote("in.csv", "-p", "x > 4", "-o", local)
    remote("in.csv", "-p", "x > 4", "-o", bucket.url(name))
    assert bucket.get(name) == (tmp_path / local).read_bytes()
    assert len(proxy.seen("PUT")) == 1 and not proxy.seen("POST")


def test_every_kind_of_output_goes_to_a_bucket(on_device, bucket, tmp_path):
    (tmp_path / "bad.csv").write_text(ROWS + "1,2,3\n")
    names = ["output", "rest", "passed", "failed", "bad-rows"]
    job = ["bad.csv", "-p", "k > 0", "--rule", "small=x < 9", "--max-fail", "100%"]
    on_device(*job, *(f"--{name}=local-{name}.csv" for name in names))
    bucket.reached_by(on_device)(*job, *(f"--{name}={bucket.url(name)}.csv" for name in names))
    for name in names:
        assert bucket.get(f"{name}.csv") == (tmp_path / f"local-{name}.csv").read_bytes()
    assert not bucket.uploads()


@pytest.mark.parametrize("spills", [None, "always"])
def test_parts_are_sent_side_by_side(remote, bucket, proxy, large, tmp_path, spills):
    both = threading.Barrier(2, timeout=60)
    proxy.before(lambda _: both.wait(), "UploadPart", times=2)
    remote(*large, "-o", "local")
    remote(*large, "-o", bucket.url("a"), env={"BITFILTER_SPILL": spills})
    assert bucket.get("a") == (tmp_path / "local").read_bytes()
    assert sorted(len(part.body) // MIB for part in proxy.seen("UploadPart")) == [1, 8, 8]


def test_a_damaged_part_is_refused(remote, real_store, bucket, proxy, large):
    def damage(request):
        request.body = b"?" + request.body[1:]

    proxy.before(damage, "UploadPart")
    remote.fails(*large, "-o", bucket.url("a"), says=["cannot write", "Checksum"])
    check_holds_only(bucket)


def test_a_job_that_starts_again_leaves_one_upload(remote, bucket, proxy, tmp_path):
    (tmp_path / "late.csv").write_text("x\n" + "1\n" * 4_000_000 + "0.5\n")
    job = ["late.csv", "--add", "y=x*1000000000000", "--add", "z=y+1", "--to", "arrow", "-j1"]
    remote(*job, "--compress", "none", "-m", 10**9, "-s", "y", "-o", bucket.url("a"))
    assert len(proxy.seen(CREATE)) == 2
    check_holds_only(bucket, ["a"])
    column = pa.ipc.open_file(bucket.get("a")).read_all()["y"]
    assert (len(column), column[-1].as_py()) == (4_000_001, 5e11)


def test_nothing_is_completed_unless_all_is_whole(remote, bucket, proxy):
    proxy.answer(403, "UploadPart", "rest.csv")
    bucket.put("a.csv", "old")
    outputs = ["-o", bucket.url("a.csv"), "--rest", bucket.url("rest.csv")]
    remote.fails("in.csv", "-p", "x > 4", *outputs, says=["rest.csv", "access is refused"])
    assert not proxy.seen(COMPLETE)
    check_holds_only(bucket, ["a.csv"])


def test_what_can_be_taken_back_gets_its_name_first(remote, bucket, proxy, tmp_path):
    proxy.answer(403, COMPLETE, "old.csv")
    bucket.put("old.csv", "old")
    (tmp_path / "local.csv").write_text("old")
    outputs = ["-o", bucket.url("old.csv"), "--passed", bucket.url("new.csv"), "--failed=local.csv"]
    remote.fails("in.csv", "--rule", "r=x > 4", *outputs, says="old.csv")
    check_holds_only(bucket, ["old.csv"])
    assert bucket.get("old.csv") == b"old"
    assert (tmp_path / "local.csv").read_text() == "old"


def test_an_input_is_replaced_last(remote, bucket, proxy):
    url, rest = bucket.put("t.csv", ROWS), bucket.put("rest.csv", "old")
    proxy.answer(403, COMPLETE, "/t.csv")
    job = [url, "-p", "x > 27", "-o", url, "--rest", rest]
    remote.fails(*job, says="rest.csv already has the new result")
    assert bucket.get("t.csv").decode() == ROWS
    remote(*job)
    assert bucket.get("t.csv") == b"k,x\n1,28\n2,29\n"


@pytest.mark.parametrize("old, says", [(None, "appeared while"), ("old", "changed while")])
def test_another_writers_object_stays(remote, bucket, proxy, old, says):
    if old:
        bucket.put("a.csv", old)
    proxy.before(lambda _: bucket.put("a.csv", "theirs"), "PutObject")
    remote.fails("in.csv", "-o", bucket.url("a.csv"), says=says)
    assert bucket.get("a.csv") == b"theirs"


@pytest.mark.parametrize("operation", ["PutObject", CREATE, "UploadPart", COMPLETE])
def test_a_lost_answer_is_no_failure(remote, bucket, proxy, operation):
    bucket.put("a.csv", "old")
    lost = proxy.cut(operation, "a.csv")
    more = [] if operation == "PutObject" else ["--rest", "rest.csv"]
    remote("in.csv", "-p", "x >= 0", "-o", bucket.url("a.csv"), *more)
    assert lost.hits == 1 and bucket.get("a.csv").decode() == ROWS
    check_holds_only(bucket, ["a.csv"])


def test_a_lost_answer_is_no_failure_if_the_bytes_were_there_before(remote, bucket, proxy):
    job = ["in.csv", "-p", "x >= 0", "-o", bucket.url("a.csv"), "--rest", "rest.csv"]
    remote(*job)
    proxy.answer(error_reply(404, "NoSuchUpload"), COMPLETE, skip=1)
    lost = proxy.cut(COMPLETE)
    remote(*job)
    assert lost.hits == 1 and bucket.get("a.csv").decode() == ROWS


def test_an_object_that_another_writer_has_changed_is_not_taken_back(remote, bucket, proxy):
    proxy.before(lambda _: bucket.put("a.csv", "theirs") and error_reply(403), COMPLETE, "b.csv")
    outputs = ["-o", bucket.url("a.csv"), "--rest", bucket.url("b.csv")]
    remote.fails("in.csv", "-p", "x > 4", *outputs, says="b.csv")
    # Some stores would take no notice of its condition.
    assert not proxy.seen("DeleteObject") and bucket.get("a.csv") == b"theirs"


def test_a_lost_answer_does_not_hide_another_writer(remote, bucket, proxy):
    proxy.before(lambda _: bucket.put("a.csv", ROWS.upper()), "PutObject")
    proxy.cut("PutObject")
    remote.fails("in.csv", "-o", bucket.url("a.csv"), says="appeared while")


def test_a_write_whose_fate_is_unknown_says_so(remote, bucket, proxy):
    proxy.cut("PutObject")
    proxy.answer(500, "HeadObject", skip=2, times=None)
    remote.fails("in.csv", "-o", bucket.url("a.csv"), says="may or may not", env=FEW_ATTEMPTS)


FEW_ATTEMPTS = {"AWS_MAX_ATTEMPTS": "2"}


@pytest.mark.parametrize(
    "body, succeeds",
    [
        (b" \n" + error_reply(500).body, True),
        (error_reply(400, "InvalidPart").body, False),
        (b"  ", False),
    ],
)
def test_a_completion_can_fail_after_its_status(remote, bucket, proxy, body, succeeds):
    proxy.answer(Reply(200, body=body), COMPLETE)
    job = ["in.csv", "-p", "x > 4", "-o", bucket.url("a.csv"), "--rest", "rest.csv"]
    remote(*job, status=0 if succeeds else 2)
    check_holds_only(bucket, ["a.csv"] if succeeds else [])


def test_a_store_without_conditions_takes_plain_outputs(remote, bucket, proxy):
    refusal = error_reply(501, "NotImplemented")
    proxy.answer(refusal, "PUT", where=lambda put: put.headers["If-None-Match"], times=None)
    remote("in.csv", "-o", bucket.url("a.csv"))
    assert bucket.get("a.csv").decode() == ROWS


def test_keys_that_may_only_write_are_enough(remote, bucket, proxy):
    for method in "GET", "HEAD":
        proxy.answer(403, method, times=None)
    remote("in.csv", "-o", bucket.url("a.csv"))
    assert bucket.get("a.csv").decode() == ROWS


@pytest.mark.parametrize(
    "number, operation",
    [(signal.SIGINT, CREATE), (signal.SIGTERM, "UploadPart"), (signal.SIGHUP, "UploadPart")],
)
def test_a_signal_aborts_the_uploads(remote, bucket, proxy, number, operation):
    outputs = ["-o", bucket.url("a.csv"), "--rest", bucket.url("b.csv")]
    proxy.stall("UploadPart", times=None)
    proxy.after(lambda *_: process.send_signal(number), operation, "b.csv")
    with remote.start("in.csv", "-p", "x > 4", *outputs) as process:
        assert (process.wait(60), process.stderr.read()) == (-number, b"")
    check_holds_only(bucket)


def test_a_second_signal_does_not_wait_for_the_store(remote, bucket, proxy):
    proxy.stall("UploadPart", times=None)
    proxy.stall("AbortMultipartUpload", times=None)
    proxy.after(lambda *_: process.terminate(), "UploadPart")
    proxy.after(lambda *_: time.sleep(1.1) or process.terminate(), "AbortMultipartUpload")
    with remote.start("in.csv", "-p", "x > 4", "--rest", bucket.url("a.csv")) as process:
        assert process.wait(25) == -signal.SIGTERM


def test_a_closed_pipe_aborts_the_uploads(remote, bucket, proxy, large):
    reader, writer = os.pipe()
    os.close(reader)
    job = ["large.npy", "--rule", "r=true", "--passed", bucket.url("passed.arrow")]
    assert remote(*job, stdout=writer, status=-signal.SIGPIPE).stderr == ""
    os.close(writer)
    assert proxy.seen(CREATE)
    check_holds_only(bucket)


def test_bad_names_and_keys_fail_before_the_work(remote, bucket, proxy):
    bucket.put("old.parquet/part-0.parquet", "x")
    for output, says in [
        (bucket.url("old.parquet"), "a prefix that holds objects"),
        (bucket.url("new/"), "it is a prefix"),
        (bucket.url("a" * 1030 + ".csv"), "at most 1024 bytes"),
        ("s3a://key:secret@lake/a.csv", "only s3:// can be written"),
        (f"s3://{bucket.name}-not/a.csv", "no such bucket"),
        (f"{proxy.endpoint}/a.csv?signature=secret", "only s3:// can be written"),
    ]:
        assert "secret" not in remote.fails("missing.csv", "-o", output, says=says).stderr
    job = ["missing.csv", "--partition-by", "k", "-o", f"{proxy.endpoint}/a"]
    remote.fails(*job, says="only s3:// can be written")
    url = bucket.url("a.csv")
    remote.fails("in.csv", "-p", "x > 1", "-o", url, "--rest", url, says="both go to")
    assert not proxy.seen("PUT")


def test_a_wrong_key_is_named(remote, real_store, bucket):
    wrong = {"AWS_SECRET_ACCESS_KEY": "wrong"}
    remote.fails("in.csv", "-o", bucket.url("a.csv"), env=wrong, says="the secret key is not")


# ---- Partitions


def split(bucket, *more):
    return ["in.csv", "--partition-by", "k", "-o", bucket.url("out"), *more]


def test_partitions_have_the_bytes_of_local_ones(remote, bucket, tmp_path):
    remote("in.csv", "--partition-by", "k", "-o", "out")
    remote(*split(bucket))
    check_holds_only(bucket, PARTS)
    assert all(bucket.get(key) == (tmp_path / key).read_bytes() for key in PARTS)
    remote.fails(*split(bucket), says="already exists; name a new folder")


def test_partitions_that_start_again_leave_no_upload(remote, bucket, proxy, tmp_path):
    row = "1,1," + "t" * 1000 + "\n"
    (tmp_path / "in.csv").write_text("k,x,t\n" + row * 24_000 + "1,0.5,t\n")
    remote(*split(bucket, "--to", "arrow", "--compress", "none", "-j1"))
    assert len(proxy.seen(CREATE)) == 2
    check_holds_only(bucket, ["out/k=1/part-0.arrow"])
    assert remote(bucket.url("out"), "--min", "x").lines[1] == "24001,0.5"


def test_many_partitions_fit_in_little_memory(remote, bucket, proxy, tmp_path):
    values = np.random.default_rng(1).integers(2**62, size=1_200_000)
    pq.write_table(pa.table({"k": values % 60, "x": values}), tmp_path / "in.parquet", 50_000)
    job = ["in.parquet", "--partition-by", "k", "--memory", "64M", "-j1"]
    remote(*job, "-o", bucket.url("out"))
    assert len(bucket.keys()) == 60 and proxy.most_in_flight("PutObject") > 1
    part = pq.read_table(io.BytesIO(bucket.get("out/k=59/part-0.parquet")))
    assert part["x"].to_pylist() == values[values % 60 == 59].tolist()


def test_a_prefix_is_refused_by_readers_until_it_is_whole(remote, bucket, proxy):
    seen = []
    proxy.after(lambda *_: seen.append(remote(bucket.url("out"), status=2)), "PutObject", "k=1")
    remote(*split(bucket))
    assert "still writing that folder" in seen[0].stderr


@pytest.mark.parametrize("when", [("HeadObject", ""), ("PutObject", ".bitfilter-unfinished")])
def test_a_prefix_that_appears_meanwhile_is_not_touched(remote, bucket, proxy, when):
    proxy.before(lambda _: bucket.put("out/theirs.csv", ROWS), *when)
    remote.fails(*split(bucket), says="already exists")
    check_holds_only(bucket, ["out/theirs.csv"])


@pytest.mark.parametrize("more", [[], ["--append"]])
def test_a_signal_leaves_all_partitions_or_none(remote, bucket, proxy, more):
    proxy.after(lambda *_: process.terminate(), "PutObject", "out/.")
    with remote.start(*split(bucket, *more)) as process:
        assert process.wait(60) == -signal.SIGTERM
    assert len(bucket.keys()) in (0, 3) and bucket.keys() == bucket.keys("out/k=")


def test_partitions_that_cannot_all_be_taken_back_do_not_look_whole(remote, bucket, proxy):
    proxy.answer(403, COMPLETE, "rest.csv")
    proxy.answer(403, "DeleteObject", "k=1")
    job = split(bucket, "-p", "x > 4", "--rest", bucket.url("rest.csv"))
    assert "new result" not in remote.fails(*job, says="marks as unfinished").stderr
    check_holds_only(bucket, ["out/.bitfilter-unfinished", PARTS[1]])


def test_closing_a_shard_folder_deletes_no_rows(remote, bucket):
    remote("--shard-folder=open", bucket.url("out/"))
    rows = {"out/part-1.csv": ROWS, "out/kind=bad/part-1.csv": ROWS}
    for key, content in rows.items():
        bucket.put(key, content)
    remote(*split(bucket, "-p", "x < 0", "--shard=2/2", "--to=csv", "--no-output-header"))
    assert bucket.get("out/part-00002.csv") == b""
    remote("--shard-folder=close", bucket.url("out/"))
    check_holds_only(bucket, [*rows, "out/_SUCCESS"])


def test_a_discarded_shard_folder_cannot_be_closed(remote, bucket):
    remote("--shard-folder=open", bucket.url("out/"))
    remote(*split(bucket, "--shard=1/1"))
    remote("--shard-folder=discard", bucket.url("out/"))
    remote.fails("--shard-folder=close", bucket.url("out/"), says="was discarded")
    check_holds_only(bucket)


# ---- Appends


def count(remote, bucket):
    return int(remote(bucket.url("out"), "-c").text)


def test_appends_run_at_once_and_overwrite_nothing(remote, bucket, proxy):
    remote(*split(bucket))
    before = bucket.etags()
    both = threading.Barrier(2, timeout=60)
    proxy.after(lambda *_: both.wait(), "PutObject", ".appending-", times=2)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: remote(*split(bucket, "--append")), range(2)))
    assert before.items() <= bucket.etags().items()
    assert (len(bucket.keys()), count(remote, bucket)) == (9, 90)
    job = ["in.csv", "--partition-by", "x", "-o", bucket.url("out"), "--append"]
    remote.fails(*job, says="is not in partitions by x")


def test_an_append_replaces_the_file_of_an_empty_table(remote, bucket):
    remote(*split(bucket, "-p", "x < 0"))
    assert bucket.keys() == ["out/part-0.parquet"]
    remote(*split(bucket, "--append"))
    assert bucket.keys() == bucket.keys("out/k=") and count(remote, bucket) == 30


def test_an_empty_tables_file_that_gains_rows_stays(remote, bucket, proxy):
    remote(*split(bucket, "-p", "x < 0", "--to", "csv"))
    proxy.before(lambda _: bucket.put("out/part-0.csv", ROWS), "PutObject", ".appending-")
    remote(*split(bucket, "--append"))
    assert bucket.get("out/part-0.csv").decode() == ROWS


def test_a_slow_append_renews_its_marker(remote, bucket, proxy):
    renewed = threading.Event()
    proxy.after(lambda *_: renewed.set(), "PutObject", ".appending-", skip=1)
    proxy.before(lambda _: None if renewed.wait(30) else error_reply(403), "PutObject", "k=1")
    remote(*split(bucket, "--append"))
    assert proxy.seen("PutObject", ".appending-")[1].headers["If-Match"]
    assert bucket.keys() == bucket.keys("out/k=") and count(remote, bucket) == 30


@pytest.mark.parametrize("later", ["append", "erasure"])
def test_a_killed_append_does_not_count_and_is_undone_later(remote, bucket, proxy, later):
    remote(*split(bucket))
    proxy.before(lambda _: process.kill() or error_reply(500), "DeleteObject")
    with remote.start(*split(bucket, "--append")) as process:
        process.wait(60)
    assert (len(bucket.keys()), count(remote, bucket)) == (7, 30)

    def age(_, reply):
        reply.headers["Last-Modified"] = formatdate(time.time() - 130, usegmt=True)

    if later == "append":
        remote(*split(bucket, "--append"))
        assert len(bucket.keys()) == 10
        job, expected = split(bucket, "--append"), (9, 90)
    else:
        job, expected = [bucket.url("out"), "-p", "x > 4", "--in-place"], (3, 25)
        remote.fails(*job, says="has not finished")
    proxy.after(age, "HeadObject", ".appending-")
    remote(*job)
    assert (len(bucket.keys()), count(remote, bucket)) == expected


@pytest.mark.parametrize("listing", ["_delta_log/0.json", "_metadata", ".hoodie/a"])
def test_a_table_that_lists_its_files_is_not_changed(remote, bucket, proxy, listing):
    url = bucket.put("out/k=1/a.csv", "x\n1\n2\n")
    bucket.put(f"out/{listing}", "{}")
    says = "remove it first" if listing == "_metadata" else "only a tool that writes its log"
    remote.fails(*split(bucket, "--append"), says=says)
    remote.fails(url, "-p", "x > 1", "--in-place", says=says)
    remote.fails(bucket.url("out/k=1"), "-p", "x > 1", "--in-place", says="out")
    assert len(bucket.keys()) == 2 and not proxy.seen("PUT", ".csv")
