"""--in-place on objects."""

import hashlib
import io
import signal
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from http_servers import Reply, error_reply

KEYS = [f"t/{n}.parquet" for n in range(4)]
ERASE = ["--not-in", "usr=erased.csv", "--in-place"]
HASH = ["--replace", "name=sha256(name)", "--in-place"]


def parquet(users):
    out = io.BytesIO()
    pq.write_table(pa.table({"usr": users, "name": [f"u{user}" for user in users]}), out)
    return out.getvalue()


def column(bucket, key, name="usr"):
    return pq.read_table(io.BytesIO(bucket.get(key)))[name].to_pylist()


def hashed(text, times):
    return hashed(hashlib.sha256(text.encode()).hexdigest(), times - 1) if times else text


@pytest.fixture
def table(bucket, tmp_path):
    """Object N has the users 10N to 10N + 2, and the first two objects each lose one."""
    for n, key in enumerate(KEYS):
        bucket.put(key, parquet([10 * n, 10 * n + 1, 10 * n + 2]))
    (tmp_path / "erased.csv").write_text("usr\n1\n12\n")
    return bucket.url("t")


def test_only_the_objects_that_lose_rows_are_written(on_device, bucket, proxy, table):
    before = bucket.etags()
    both = threading.Barrier(2, timeout=60)
    proxy.before(lambda _: both.wait(), "PutObject", ".parquet", times=2)
    result = bucket.reached_by(on_device)(table, *ERASE, "-j1")
    assert result.lines == ["file,rows,removed", *(f"{bucket.url(key)},2,1" for key in KEYS[:2])]
    assert [column(bucket, key) for key in KEYS[:2]] == [[0, 2], [10, 11]]
    conditions = {put.headers["If-Match"] for put in proxy.seen("PutObject", ".parquet")}
    assert conditions == {before[key] for key in KEYS[:2]} and bucket.keys() == KEYS


@pytest.mark.parametrize("when", ["HeadObject", "PutObject"])
@pytest.mark.parametrize("deletes", [False, True])
def test_another_writers_change_stays(remote, bucket, proxy, table, when, deletes):
    theirs = parquet([1, 99])
    proxy.before(
        lambda _: bucket.delete(KEYS[0]) if deletes else bucket.put(KEYS[0], theirs), when, KEYS[0]
    )
    remote.fails(table, *ERASE, says=[KEYS[0], "changed while the job ran"])
    assert bucket.keys() == KEYS[1:] if deletes else bucket.get(KEYS[0]) == theirs


@pytest.mark.parametrize("reply", [Reply(200, {"ETag": '"1"'}), error_reply(501, "NotImplemented")])
def test_a_store_that_ignores_conditions_is_refused(remote, bucket, proxy, table, reply):
    before = bucket.etags()
    proxy.answer(reply, "PutObject", times=None)
    remote.fails(table, *ERASE, says="no conditional writes")
    assert not proxy.seen("PUT", ".parquet") and bucket.etags() == before


def test_no_object_is_replaced_without_its_condition(remote, bucket, proxy, table):
    before = bucket.etags()
    proxy.answer(403, "PutObject", ".bitfilter-")
    refusal = error_reply(501, "NotImplemented")
    proxy.answer(refusal, "PUT", ".parquet", where=lambda put: put.headers["If-Match"], times=None)
    remote.fails(table, *ERASE, says="cannot write")
    assert bucket.etags() == before


def test_a_store_that_heeds_conditions_is_not_asked_twice(remote, bucket, proxy, table):
    probed = threading.Event()
    proxy.after(lambda *_: probed.set(), "PutObject", ".bitfilter-")
    proxy.before(lambda _: probed.wait(60) and time.sleep(0.5), "HeadObject", KEYS[0])
    remote(table, *ERASE)
    assert len(proxy.seen("HeadObject", KEYS[0])) == 1 and column(bucket, KEYS[0]) == [0, 2]


def test_the_server_itself_passes_that_check(remote, bucket, table):
    remote(table, *ERASE, env={"AWS_ENDPOINT_URL": bucket.store.endpoint})
    assert column(bucket, KEYS[0]) == [0, 2] and bucket.keys() == KEYS


def test_an_object_keeps_what_describes_it(remote, bucket, table):
    facts = {
        "ContentType": "application/vnd.apache.parquet",
        "CacheControl": "max-age=60",
        "Metadata": {"owner": "team  a"},
        "StorageClass": "REDUCED_REDUNDANCY",
    }
    where = {"Bucket": bucket.name, "Key": KEYS[0]}
    bucket.client.put_object(**where, **facts, Body=parquet([0, 1]), Tagging="pii=a%20b&k=")
    remote(table, *ERASE)
    head = bucket.client.head_object(**where)
    assert {name: head[name] for name in facts} == facts and column(bucket, KEYS[0]) == [0]
    tags = bucket.client.get_object_tagging(**where)["TagSet"]
    assert {tag["Key"]: tag["Value"] for tag in tags} == {"pii": "a b", "k": ""}


def test_an_object_keeps_its_acl(remote, bucket, proxy, table):
    def acl(*grants):
        items = "".join(
            f'<Grant><Grantee xsi:type="t">{who}</Grantee><Permission>{what}</Permission></Grant>'
            for who, what in [("<ID>me</ID>", "FULL_CONTROL"), *grants]
        )
        body = f"<Owner><ID>me</ID></Owner><AccessControlList>{items}</AccessControlList>"
        return Reply(200, body=f"<AccessControlPolicy>{body}</AccessControlPolicy>".encode())

    def grants(key):
        [put] = proxy.seen("PutObject", key)
        return {name: value for name, value in put.headers.items() if "x-amz-grant" in name}

    group = "http://acs.amazonaws.com/groups/global/AllUsers"
    shared = acl((f"<URI>{group}</URI>", "READ"), ("<ID>you</ID>", "READ"))
    proxy.answer(shared, "GetObjectAcl", KEYS[0])
    proxy.answer(acl(), "GetObjectAcl", KEYS[1])
    proxy.answer(Reply(200, {"ETag": '"1"'}), "PutObject", ".parquet", times=None)
    remote(table, *ERASE)
    assert grants(KEYS[1]) == {} and grants(KEYS[0]) == {
        "x-amz-grant-full-control": 'id="me"',
        "x-amz-grant-read": f'uri="{group}", id="you"',
    }
    proxy.answer(500, "GetObjectAcl", times=None)
    remote.fails(table, *ERASE, says="cannot read its ACL", env={"AWS_MAX_ATTEMPTS": "1"})


def test_encryption_is_kept_or_nothing_changes(remote, bucket, proxy, table):
    def claim(headers):
        proxy.reset()
        proxy.answer(403, "PutObject", ".parquet", times=None)
        proxy.after(lambda _, reply: reply.headers.update(headers), "HEAD", KEYS[0], times=None)

    encryption = "x-amz-server-side-encryption"
    claim(kms := {encryption: "aws:kms", f"{encryption}-aws-kms-key-id": "arn:key"})
    remote.fails(bucket.url(KEYS[0]), *ERASE, says="access is refused")
    [put] = proxy.seen("PutObject", KEYS[0])
    assert {name: put.headers[name] for name in kms} == kms
    for name in f"{encryption}-customer-algorithm", "x-amz-missing-meta":
        claim({name: "1"})
        remote.fails(table, *ERASE, says="would be lost")
        assert not proxy.seen("PUT", ".parquet")


def test_rest_is_stored_first_and_survives_a_second_run(remote, bucket, proxy, table):
    job = [table, *ERASE, "--rest", bucket.url("gone.csv")]
    proxy.answer(403, "PutObject", KEYS[1])
    remote.fails(*job, says="1 of 2 files were replaced")
    [rest] = proxy.seen("PutObject", "/gone.csv")
    assert all(rest.answered < put.started for put in proxy.seen("PutObject", ".parquet"))
    assert "holds these rows already" in remote(*job).stderr
    assert bucket.get("gone.csv") == b"usr,name\n1,u1\n12,u12\n"
    assert bucket.keys() == ["gone.csv", *KEYS] and column(bucket, KEYS[1]) == [10, 11]
    remote.fails(*job, "-p", "usr > 0", says="may hold the only copy")
    remote.fails(table, *ERASE, "--rest", bucket.url("t/gone.csv"), says="lies in the input folder")
    remote.fails(bucket.url(KEYS[0]), *ERASE, "--rest", bucket.url(KEYS[0]), says="also an input")
    loud = bucket.url("t/gone.csv").replace("s3:", "S3:")
    remote.fails(table, *ERASE, "--rest", loud, says="lies in the input folder")


def test_a_second_run_changes_no_column_twice(remote, bucket, proxy, table):
    def first_names():
        return [column(bucket, key, "name")[0] for key in KEYS]

    proxy.answer(403, "PutObject", KEYS[3])
    remote.fails(table, *HASH, says="a second run does the others")
    assert "from an earlier run" in remote(table, *HASH).stderr
    assert first_names() == [hashed(f"u{10 * n}", 1) for n in range(4)]
    remote(table, *ERASE)
    assert remote(table, *HASH).lines == ["file,rows,removed"]
    remote("-", "-o", bucket.url(KEYS[0]), stdin="usr,name\n0,u0\n")
    assert len(remote(table, *HASH).lines) == 2
    remote(table, *HASH, "--run-id", "again")
    assert first_names() == [hashed(f"u{10 * n}", 2) for n in range(4)]


def test_marks_need_room_in_the_metadata(remote, bucket):
    metadata = {"notes": "n" * 2000}
    bucket.client.put_object(
        Bucket=bucket.name, Key="a.parquet", Body=parquet([1]), Metadata=metadata
    )
    remote.fails(bucket.url("a.parquet"), *HASH, says="leaves no room")
    assert column(bucket, "a.parquet", "name") == ["u1"]


def test_an_erased_partition_is_deleted(remote, bucket, proxy, tmp_path):
    for user in 1, 2, 3:
        bucket.put(f"t/usr={user}/a.csv", "x\n5\n")
    bucket.put("t/usr=1/_SUCCESS", "")
    bucket.put("t/usr=1/", "")
    bucket.put("t/usr=1/.bitfilter-0123456789abcdef", "")
    proxy.before(lambda _: time.sleep(0.3), "DeleteObject", ".bitfilter-")
    remote(bucket.url("t/"), "-p", "usr != 1", "--in-place")
    assert bucket.keys() == ["t/usr=2/a.csv", "t/usr=3/a.csv"]
    remote(bucket.url("t/"), "-p", "usr > 5", "--in-place")
    assert bucket.keys() == ["t/a.csv"] and bucket.get("t/a.csv") == b"x\n"


@pytest.mark.parametrize("more", [[], ["--replace", "y=y+1"]])
def test_a_second_run_deletes_the_partition_that_the_first_emptied(remote, bucket, proxy, more):
    for user in 1, 2:
        bucket.put(f"t/usr={user}/a.csv", f"x,y\n{user},0\n")
    bucket.put("t/usr=3/a.csv", "x,y\n")
    job = [bucket.url("t"), "-v", "-p", "x = 1", *more, "--in-place"]
    proxy.answer(403, "DeleteObject", "a.csv")
    remote.fails(*job, says="cannot delete")
    remote(*job)
    assert bucket.keys() == ["t/usr=2/a.csv", "t/usr=3/a.csv"]


def test_a_signal_leaves_no_partition_without_files(remote, bucket, proxy):
    for key in "usr=1/a.csv", "usr=1/_SUCCESS", "usr=2/a.csv":
        bucket.put(f"t/{key}", "x\n5\n")
    proxy.after(lambda *_: process.terminate(), "DeleteObject", "a.csv")
    with remote.start(bucket.url("t"), "-p", "usr != 1", "--in-place") as process:
        assert process.wait(60) == -signal.SIGTERM
    assert bucket.keys() == ["t/usr=2/a.csv"]


def test_a_file_that_gains_rows_before_its_deletion_stays(remote, bucket, proxy, tmp_path):
    """An object among the inputs shows when the job is between emptying and deleting."""
    for user in 1, 2:
        (tmp_path / f"t/usr={user}").mkdir(parents=True)
        (tmp_path / f"t/usr={user}/a.csv").write_text("x\n5\n")
    emptied = tmp_path / "t/usr=1/a.csv"
    job = [bucket.put("t/usr=1/a.csv", "x\n5\n"), "t", "-p", "usr != 1", "--in-place"]
    proxy.after(lambda *_: emptied.write_text("x\n6\n"), "DeleteObject", "a.csv")
    remote.fails(*job, says="changed while the job ran")
    assert emptied.read_text() == "x\n6\n"


def test_a_partition_that_gains_rows_is_not_deleted(remote, bucket, proxy):
    for user in 1, 2:
        bucket.put(f"t/usr={user}/a.csv", "x\n5\n")
    proxy.before(lambda _: bucket.put("t/usr=1/a.csv", "x\n6\n"), "DeleteObject", "a.csv")
    remote.fails(bucket.url("t"), "-p", "usr != 1", "--in-place", says="changed while the job ran")
    assert bucket.get("t/usr=1/a.csv") == b"x\n6\n"


def test_shards_divide_the_objects(remote, bucket, table):
    for shard in 1, 2, 3, 4:
        rest = bucket.url(f"gone/{shard}.csv")
        result = remote(table, *ERASE, "--shard", f"{shard}/4", "--rest", rest)
        assert len(result.lines) == 1 + (shard < 3)
    assert remote(bucket.url("gone"), "-s", "usr").lines == ["usr", "1", "12"]


def test_a_web_servers_file_is_refused(remote, web, tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n2\n")
    remote.fails(web().url("a.csv"), "-p", "x > 1", "--in-place", says="only s3:// can be written")
