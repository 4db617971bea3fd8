"""What a job fetches of its objects, and that it gives the answer of the same files."""

import gzip
import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import serving, with_own_socket

ROWS = 200_000
FIRST_REQUEST = 128 * 1024
# Most jobs here wait three to six times, and more on a busy machine. One at a time takes dozens.
FEW_WAITS = 15


def table_of(rows, start=0):
    random = np.random.default_rng(start)
    noise = {name: random.integers(0, 1 << 40, rows) for name in "abc"}
    return pa.table({"id": np.arange(start, start + rows), **noise})


def write_parquet(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, use_dictionary=False, compression="none", **options)
    return path


def chunk_bytes(path, columns, groups=None):
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(i) for i in groups or range(metadata.num_row_groups)]
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in columns)


def longest_chain(server):
    """How many requests waited for each other, if the server has a delay."""
    count, free = 0, 0
    for request in sorted(server.seen(), key=lambda each: each.answered or float("inf")):
        if request.started >= free:
            count, free = count + 1, request.answered or float("inf")
    return count


def same_answer(command, server, name, *args):
    server.reset()
    local, remote = command(name, *args), command(server.url(name), *args)
    assert remote.stdout == local.stdout
    return remote


@pytest.fixture
def slow(web):
    server = web()
    server.delay = 0.03
    return server


def test_only_the_needed_chunks_are_fetched_and_many_at_once(on_device, slow, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=5000)
    job = ["-p", "id >= 50000 AND a % 2 = 0", "--sum=c", "-j1"]
    same_answer(on_device, slow, "t.parquet", *job)
    needed = chunk_bytes(path, ["id", "a", "c"], range(10, 40))
    assert slow.sent() < needed * 1.05 + FIRST_REQUEST
    assert longest_chain(slow) <= FEW_WAITS


def test_a_table_that_is_built_in_part_is_fetched_in_part(bitfilter, web, tmp_path):
    table = table_of(ROWS)
    path = write_parquet(tmp_path / "k.parquet", table, row_group_size=5000)
    server, env = web(), {"BITFILTER_NARROWING": "always"}
    (tmp_path / "t.csv").write_text("id\n7\n77777\n")
    flags = [f"--lookup=id={server.url('k.parquet')}", "--take=a", "--no-server"]
    result = bitfilter("t.csv", *flags, env=env)
    assert result.lines[1:] == [f"{row},{table['a'][row]}" for row in (7, 77777)]
    assert server.sent() < chunk_bytes(path, ["id", "a"], [0, 15]) * 1.1 + FIRST_REQUEST


def test_ranges_are_expected_to_leave_rows(bitfilter, web, tmp_path):
    write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=20_000)
    server = web()
    same_answer(bitfilter, server, "t.parquet", "-p", "a BETWEEN 5 AND 1e12", "--sum=b")
    assert len(server.seen()) == 1 + 10


def test_a_column_is_not_fetched_for_groups_without_a_selected_row(bitfilter, web, tmp_path):
    table = table_of(ROWS)
    path = write_parquet(tmp_path / "t.parquet", table, row_group_size=5000)
    server = web()
    result = same_answer(bitfilter, server, "t.parquet", "-p", f"a = {table['a'][77_777]}")
    assert len(result.lines) == 2
    assert server.sent() < chunk_bytes(path, ["a"]) * 1.1 + FIRST_REQUEST


@pytest.mark.parametrize("rows", [ROWS, 600_000], ids=["whole", "split"])
def test_a_page_index_spares_pages(on_device, slow, tmp_path, rows):
    options = {"write_page_index": True, "data_page_size": 8192}
    write_parquet(tmp_path / "t.parquet", table_of(rows).select([0, 1]), **options)
    result = same_answer(on_device, slow, "t.parquet", "-p", "id IN (5, 150000, 199999)")
    assert len(result.lines) == 4
    assert slow.sent() < 2 * FIRST_REQUEST and longest_chain(slow) <= FEW_WAITS


def test_a_long_group_without_an_index_is_fetched_once(bitfilter, slow, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", table_of(600_000), data_page_size=65536)
    same_answer(bitfilter, slow, "t.parquet", "--sum=b", "-j1")
    assert slow.sent() < chunk_bytes(path, ["b"]) * 1.05 + FIRST_REQUEST
    assert longest_chain(slow) <= FEW_WAITS


def test_a_long_group_is_fetched_once_to_be_copied(bitfilter, slow, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", table_of(600_000), data_page_size=65536)
    job = ["-p", "id <> -1 OR a = 5", "--to=parquet", "--compress=none", "--memory=400M", "-j1"]
    same_answer(bitfilter, slow, "t.parquet", *job)
    assert slow.sent() < path.stat().st_size * 1.05 and longest_chain(slow) <= FEW_WAITS


def test_bloom_filters_are_asked_side_by_side(bitfilter, slow, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    rows = "SELECT (i % 500 * 7919 + i // 8192) * 2 AS k, hash(i) AS v FROM range(300000) t(i)"
    options = "ROW_GROUP_SIZE 8192, DICTIONARY_SIZE_LIMIT 1000"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t.parquet' ({options})")
    result = same_answer(bitfilter, slow, "t.parquet", "-p", "k = 15842", "-j1", "--stats")
    assert int(re.search(r"groups: .* (\d+) skipped", result.stderr)[1]) > 30
    assert longest_chain(slow) <= FEW_WAITS


def test_a_limit_ends_the_fetching(bitfilter, web, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=5000)
    server = web()
    same_answer(bitfilter, server, "t.parquet", "-m", 3, "-j1")
    assert server.sent() < path.stat().st_size / 5


def test_rows_that_a_terminal_only_counts_are_not_fetched(bitfilter, web, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=5000)
    server = web()
    screen, terminal = os.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        bitfilter(server.url("t.parquet"), "-s", "id,a", "-j1", stdout=terminal)
        assert b"id" in os.read(screen, 4096)
    assert server.sent() < path.stat().st_size / 10


@pytest.mark.parametrize("name", ["t.col", "t.arrow", "zstd.arrow"])
def test_other_columnar_formats_are_fetched_by_column(bitfilter, slow, tmp_path, name):
    write_parquet(tmp_path / "t.parquet", table_of(500_000), row_group_size=20_000)
    bitfilter("t.parquet", "-o", name, *(["--compress=zstd"] if "zstd" in name else []))
    same_answer(bitfilter, slow, name, "--sum=b", "-j1")
    assert slow.sent() < (tmp_path / name).stat().st_size * 0.45
    assert longest_chain(slow) <= FEW_WAITS


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.arrows", "t.parquet.gz"])
def test_a_stream_is_fetched_once_and_ahead(bitfilter, slow, tmp_path, name):
    path = write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=5000)
    if name == "t.parquet.gz":
        (tmp_path / name).write_bytes(gzip.compress(path.read_bytes(), 1))
    else:
        bitfilter("t.parquet", "-o", name)
    same_answer(bitfilter, slow, name, "--sum=b", "--count", "-j1")
    assert slow.sent() <= (tmp_path / name).stat().st_size
    assert longest_chain(slow) <= FEW_WAITS


@pytest.mark.unserved
def test_prefetching_keeps_within_the_memory_limit(bitfilter, web, tmp_path):
    path = write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=50_000)
    server = web()
    urls = [server.url(f"t.parquet?{n}") for n in range(10)]
    job = ["--sum=a+b+c+id", "--memory=48M", "--stats"]
    assert 10 * path.stat().st_size > 48 << 20
    assert bitfilter(*urls, *job).text == bitfilter(*["t.parquet"] * 10, *job).text


def test_many_objects_take_one_short_request_for_each_footer(remote, bucket, proxy, tmp_path):
    for n in range(40):
        path = write_parquet(tmp_path / f"t/day={n // 2}/{n}.parquet", table_of(1000, n * 1000))
    url = bucket.put_folder("t/", tmp_path / "t")
    proxy.delay = 0.1
    job = ["-p", "id = 12345", "-j1"]
    assert remote(url, *job).text == remote("t", *job).text
    assert len(proxy.seen("ListObjects")) == 2 and len(proxy.seen("GetObject")) <= 43
    footer = pq.read_metadata(path).serialized_size
    assert proxy.sent("GetObject") < 40 * footer * 1.1 + path.stat().st_size + 16384
    assert longest_chain(proxy) <= FEW_WAITS


def test_many_objects_of_text_are_fetched_side_by_side(bitfilter, slow, tmp_path):
    names = [f"{n}.csv.gz" for n in range(30)]
    for n, name in enumerate(names):
        (tmp_path / name).write_bytes(gzip.compress(f"x\n{n}\n".encode()))
    assert bitfilter(*map(slow.url, names), "-j1").text == bitfilter(*names).text
    assert len(slow.seen()) == 30 and longest_chain(slow) <= FEW_WAITS


def test_an_object_is_known_by_its_bytes_whatever_its_name(bitfilter, web, tmp_path):
    write_parquet(tmp_path / "000000_0", table_of(10))
    (tmp_path / "text.parquet").write_text("x\n1\n")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "000000_0").read_bytes()[:-1])
    (tmp_path / "empty.parquet").touch()
    server = web()
    for name in "000000_0", "text.parquet":
        same_answer(bitfilter, server, name)
    bitfilter.fails(server.url("cut.parquet"), says="does not end in a Parquet footer")
    bitfilter.fails(server.url("empty.parquet"), says="it is empty")


def test_a_failure_far_ahead_is_the_jobs_error(bitfilter, web, tmp_path):
    size = write_parquet(tmp_path / "t.parquet", table_of(ROWS), row_group_size=5000).stat().st_size
    server = web()
    server.answer(403, where=lambda each: size // 2 in each.span(size), times=None)
    bitfilter.fails(server.url("t.parquet"), "-o", "out.parquet", says="access is refused")
    assert not (tmp_path / "out.parquet").exists()


def test_key_files_and_masks_may_be_objects(remote, bucket, tmp_path):
    write_parquet(tmp_path / "t.parquet", table_of(100))
    remote("t.parquet", "-p", "id > 3", "-o", "m.roaring")
    keys = bucket.put("keys/at=10:00/a.csv", "key,name\n2,two\n5,five\n")
    mask = bucket.put("m.roaring", tmp_path / "m.roaring")
    for path in f"{keys}:key", bucket.url("keys:key"):
        job = [f"--in=id={path}", f"--lookup=id={path}", "--mask", mask, "-s", "id,name"]
        assert remote("t.parquet", *job).lines == ["id,name", "5,five"]
    plain = bucket.put("at=10:00/12:30:00.csv", "id\n7\n")
    assert remote("t.parquet", f"--in=id={plain}", "-s", "id").lines == ["id", "7"]


def test_a_prefix_has_the_rules_of_a_folder(remote, bucket, tmp_path):
    names = ["a.csv", "k=1/b.csv", "k=01/_x/c.csv", "k=2/_c0=a/d.csv", "k=2/_SUCCESS", "_k=3/e.csv"]
    names += [".git/f.csv", "k=1/.g.csv", ".appending-new", "k=1/new.0.csv", "k=1-x/h.csv"]
    for n, name in enumerate(names):
        (tmp_path / "t" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "t" / name).write_text(f"x\n{n}\n")
    bucket.put_folder("t/", tmp_path / "t")
    for marker in "t/k=9/", "t/k=1_$folder$", "table.csv":
        bucket.put(marker, "")
    bucket.shorten_pages(2)
    for url in bucket.url("t"), bucket.url("t/"):
        assert remote(url, "--with-filename").text.replace(bucket.url(), "") == (
            remote("t", "--with-filename").text
        )
    bucket.put("t/k=1/b.csv.bak", "x\n1\n")
    remote.fails(bucket.url("t"), says="looks like a backup")


@pytest.mark.parametrize(
    ("log", "kind"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")]
)
def test_a_table_with_a_log_is_refused(remote, bucket, log, kind):
    bucket.put("t/data/k=1/a.csv", "x\n1\n")
    bucket.put(f"t/{log}", "{}")
    for prefix in "", "t", "t/data/k=1/":
        remote.fails(bucket.url(prefix), says=[bucket.url("t is a"), kind])


@pytest.mark.unserved
def test_a_server_is_not_told_of_a_job_on_urls(remote, bucket):
    url = bucket.put("a.csv", "x\n1\n2\n")
    with with_own_socket(remote) as own, serving(own) as server:
        result = server.client(url, "-p", "x > 1", "--stats")
    assert result.lines == ["x", "2"]
    assert "server:  passed over: a server reads no URLs" in result.stderr


def put_table(bucket, folder, paths):
    for n, path in enumerate(paths):
        text = paths[path] if isinstance(paths, dict) else f"x\n{n}\n"
        (folder / "t" / path).mkdir(parents=True)
        (folder / "t" / path / "a.csv").write_text(text)
    return bucket.put_folder("t/", folder / "t")


def listed_prefixes(proxy):
    return sorted(each.query["prefix"].removeprefix("t/") for each in proxy.seen("ListObjects"))


def test_partitions_that_are_ruled_out_are_not_listed(remote, bucket, proxy, tmp_path):
    paths = [f"year={year}/month={month:02}" for year in (2025, 2026) for month in (1, 2, 3)]
    url = put_table(bucket, tmp_path, paths)
    months = ["year=2026/month=01/", "year=2026/month=02/", "year=2026/month=03/"]
    for job, prefixes in [
        (["-p", "(year = 2026) AND x > 3", "--sum=x"], ["", "year=2026/", *months]),
        # The type of the months is that of every year's.
        (["-p", "year > 2025", "-p", "month = 2"], ["", "year=2025/", "year=2026/", months[1]]),
        (
            ["-p", "year = 2026 AND (month = 1 OR month = 3 AND x > 0)", "--type=month=int8"],
            ["", "year=2026/", months[0], months[2]],
        ),
        (["-p", "year = 1999", "-s", "x"], ["", "year=2026/", months[2]]),
    ]:
        proxy.reset()
        assert remote(url, *job).text == remote("t", *job).text
        assert listed_prefixes(proxy) == prefixes
        assert not proxy.seen("GetObject", "year=2025")
    assert "not under 1 partition" in remote(url, "-p", "year = 2026", "--explain").stderr
    for flag in "-v", "--row-number", "--replace=year=2026", "--to=bitmap", "--unique=month":
        job = ["-p", "year = 2026", flag]
        assert remote(url, *job).stdout == remote("t", *job).stdout


@pytest.mark.parametrize("folder", ["year=2025/", "year=2026/"])
def test_a_failed_listing_is_no_reason_to_list_otherwise(remote, bucket, proxy, tmp_path, folder):
    url = put_table(bucket, tmp_path, ["year=2025/month=1", "year=2026/month=1"])
    proxy.answer(500, "ListObjects", where=lambda each: each.query["prefix"] == f"t/{folder}")
    remote.fails(url, "-p", "year = 2026", env={"AWS_MAX_ATTEMPTS": "1"}, says="cannot list")


def test_a_shard_fetches_nothing_of_a_partition_that_is_ruled_out(remote, bucket, proxy, tmp_path):
    url = put_table(bucket, tmp_path, ["year=2025", "year=2026"])
    remote(url, "-p", "year = 2026", "--sum=x", "--shard=1/2")
    assert not proxy.seen("GetObject", "year=2025")


def test_a_deeper_key_rules_out_partitions_under_many_folders(remote, bucket, proxy, tmp_path):
    url = put_table(bucket, tmp_path, [f"a={a}/b={b}" for a in range(18) for b in "xy"])
    for predicate, objects in ("b = 'y'", 18), ("a > 0 AND b = 'y'", 17), ("a > 0", 34):
        proxy.reset()
        assert remote(url, "-p", predicate).text == remote("t", "-p", predicate).text
        assert len(proxy.seen("GetObject")) == objects


@pytest.mark.parametrize(
    ("paths", "predicate"),
    [
        (["k=01", "k=x"], "k = '01'"),
        (["day=1/store=07", "day=2/store=007"], "day = 1"),
        (["a=1/b=1", "a=1/b=2", "a=2/b=01"], "a = 1 AND b <> '2'"),
        ({"k=1": "k\n2\n", "k=2": "k\n1\n"}, "k = 1"),
        ({"k=1": "x\n1\n", "k=2": "x,y\n2,3\n"}, "k = 1 AND y IS NULL"),
        (["k=1", "_k=2", "k=__HIVE_DEFAULT_PARTITION__"], "k IS NULL"),
    ],
)
def test_listing_less_changes_no_type_and_no_row(remote, bucket, tmp_path, paths, predicate):
    url = put_table(bucket, tmp_path, paths)
    job = ["-p", predicate, "--to=jsonl"]
    assert remote(url, *job).text == remote("t", *job).text != ""
