"""A table with deletion vectors must give every job what a file of its other rows gives."""

import importlib.util
import random
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_support import DeltaLog
from server_support import served
from servers import serving

ROWS, GROUP = 9000, 3000


def rows_from(first, count=ROWS):
    ids = np.arange(first, first + count)
    return pa.table(
        {
            "id": ids,
            "x": pa.array(ids * 7919 % 1000, mask=ids % 11 == 0),
            "kind": pa.array(["a", "b", None, "dd"]).take(ids // 7 % 4),
            "note": [f"note {n}" for n in ids],
            "tags": pa.array([[n] * (n % 3) for n in ids.tolist()]),
        }
    )


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """`t` loses single rows, a whole group, and a whole file. plain.parquet has the rest."""
    folder, rng = tmp_path_factory.mktemp("deletions"), random.Random(1)
    log = DeltaLog(folder / "t", rows_from(0, 3).schema)
    doomed = {
        "u": rng.sample(range(ROWS), 5000),
        "i": [0, 1, 2999, 8999],
        "p": [*range(GROUP, 2 * GROUP), 6001],
        "": [],
        "u ": range(ROWS),
    }
    kept, changes = [], []
    for number, (storage, rows) in enumerate(doomed.items()):
        table = rows_from(number * ROWS)
        options = {"row_group_size": GROUP, "write_page_index": True, "data_page_size": 2000}
        log.commit(add := log.add(f"{number}.parquet", table, stats=bool(number != 1), **options))
        changes += log.delete(add, rows, storage.strip()) if rows else []
        kept.append(table.take(np.setdiff1d(np.arange(ROWS), np.array(rows, int))))
    log.commit(*changes)
    pq.write_table(pa.concat_tables(kept), folder / "plain.parquet")
    (folder / "keys.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(0, 5 * ROWS, 997)))
    return folder


def test_the_vectors_that_the_tests_write_mean_the_same_to_polars(lake, tmp_path):
    if not importlib.util.find_spec("deltalake"):
        pytest.skip("no deltalake")
    polars = pytest.importorskip("polars")
    log = DeltaLog(tmp_path / "t", rows_from(0, 3).schema, features=["deletionVectors"])
    adds = [log.add(f"{n}.parquet", rows_from(5 * n, 5)) for n in range(3)]
    log.commit(*adds)
    log.commit(
        *[a for add, kind in zip(adds, "uip", strict=True) for a in log.delete(add, [1, 4], kind)]
    )
    assert sorted(polars.scan_delta(str(log.folder)).collect()["id"]) == [
        n for n in range(15) if n % 5 not in (1, 4)
    ]


JOBS = [
    ["-c"],
    ["--to=jsonl", "--row-number"],
    ["-p", "x IS NULL", "-c"],
    ["-p", "id >= 0", "-c"],
    ["-p", "id IN (0, 9000, 9002, 21000, 24002, 24001)", "--row-number"],
    ["-p", "x < 900", "-v", "--row-number"],
    ["-p", "note LIKE '%77%' AND len(tags) = 1"],
    ["-p", "x < 500", "--to=bitmap"],
    ["-p", "kind = 'b'", "-m", "1500", "--select=id"],
    ["--unique=x", "--row-number"],
    ["--sample=40", "--seed=3"],
    ["--sort=id DESC", "--top=5"],
    ["--describe", "--drop=type"],
    ["--rule=low=x < 990", "--rule=once=unique(x)"],
    ["--in=id=keys.csv"],
    ["--in=id=keys.csv", "--sum=x"],
    ["-p", "x < 900", "-v", "-c"],
    ["-p", "id = 9000", "-c"],
    ["-m", "5000", "--max=id"],
    ["--quantile=0.5=id", "--count-distinct=note", "--min=id"],
    ["--rule=low=x < 990"],
    # Only in a deleted row does it not fit.
    ["--add=y=CAST(CASE WHEN id = 9001 THEN id ELSE 1 END AS int8)", "-p", "y > 0", "--sum=y"],
]


def same_for_both(command, lake, job):
    ours, plain = (command(name, *job, status=None) for name in ("t", "plain.parquet"))
    assert (ours.status, ours.stdout) == (plain.status, plain.stdout), ours.stderr
    assert ours.stdout


@pytest.fixture
def in_lake(commands, lake, request):
    return commands("cpu", lake, request.node)


@pytest.mark.parametrize("job", JOBS, ids=" ".join)
def test_a_job_sees_only_the_rows_that_are_left(in_lake, lake, job):
    same_for_both(in_lake, lake, job)


def test_every_device_leaves_the_deleted_rows_out(commands, device, lake, request):
    command = commands(device, lake, request.node)
    same_for_both(command, lake, ["-p", "x > 100", "--count-by=kind", "--sum=id", "--max=id"])
    same_for_both(command, lake, ["-p", "x < 20 AND kind != 'a'", "--row-number"])


def test_a_summary_only_masks_the_deleted_rows(commands, device, lake, request):
    job = ["t", "-p", "x > 100", "--sum=id", "--explain", "--stats"]
    said = commands(device, lake, request.node)(*job).stderr
    assert "mask:    its 17005 deleted rows" in said
    assert not re.search(r"chunks: +[1-9]", said)


def test_no_output_gets_a_deleted_row(bitfilter, lake, tmp_path):
    plain = pq.read_table(lake / "plain.parquet")
    bitfilter(lake / "t", "-o", "all.parquet", "--compress=snappy")
    assert pq.read_table(tmp_path / "all.parquet").to_pydict() == plain.to_pydict()
    bitfilter(lake / "t", "-p", "id < 9000", "-o", "first.parquet", "--rest=rest.parquet")
    both = pa.concat_tables(pq.read_table(tmp_path / f"{n}.parquet") for n in ("first", "rest"))
    assert both["id"] == plain["id"]
    bitfilter(lake / "t", "--partition-by=kind", "-o", "parts")
    assert bitfilter("parts", "--sum=id").stdout == bitfilter(lake / "t", "--sum=id").stdout
    assert f"{len(plain)} rows" in bitfilter(lake / "t", "--verify").text


def test_a_long_row_group_is_not_copied_for_its_parts_without_deleted_rows(bitfilter, tmp_path):
    table = pa.table({"id": np.arange(1 << 21)})
    log = DeltaLog(tmp_path / "t", table.schema)
    log.commit(add := log.add("a.parquet", table, row_group_size=1 << 21, use_dictionary=False))
    log.commit(*log.delete(add, [1_500_000]))
    bitfilter("t", "-o", "out.parquet")
    assert np.array_equal(
        pq.read_table(tmp_path / "out.parquet")["id"], np.delete(table["id"].to_numpy(), 1_500_000)
    )


def test_masks_shards_and_key_files_go_by_the_rows_that_are_left(bitfilter, lake, tmp_path):
    table, plain = lake / "t", lake / "plain.parquet"
    bitfilter(plain, "-p", "x < 9", "-o", "low.roaring")
    expected = bitfilter(plain, "-p", "x < 9", "--row-number").lines
    assert bitfilter(table, "--mask=low.roaring", "--row-number").lines == expected
    bitfilter.fails(table, "--shard=1/3", says="give them all --at-version 5")
    job = [table, "-p", "x < 9", "--at-version=5"]
    shards = [bitfilter(*job, "--row-number", f"--shard={n}/3") for n in (1, 2, 3)]
    for n, shard in enumerate(shards, 1):
        bitfilter(*job, "-c", f"--shard={n}/3", "-o", f"{n}.parquet")
        assert pq.read_table(tmp_path / f"{n}.parquet")[0][0].as_py() == len(shard.lines) - 1
    assert [line for shard in shards for line in shard.lines[1:]] == expected[1:]
    assert all(len(shard.lines) > 1 for shard in shards)
    looked_up = [
        bitfilter(lake / "keys.csv", f"--lookup=id={p}", "--take=note") for p in (table, plain)
    ]
    assert looked_up[0].stdout == looked_up[1].stdout
    flags = [f"--lookup=id={table}", "--take=note"]
    in_part = bitfilter(lake / "keys.csv", *flags, env={"BITFILTER_NARROWING": "always"})
    assert in_part.stdout == looked_up[1].stdout


@pytest.fixture
def small(tmp_path):
    log = DeltaLog(tmp_path / "t", rows_from(0, 3).schema)
    log.commit(log.add("a.parquet", rows_from(0, 30)))
    return log


def delete(log, rows, storage="u"):
    log.commit(*log.delete(log.live["a.parquet"], rows, storage))


def test_the_schema_shows_no_bound_that_may_have_been_deleted(bitfilter, small):
    delete(small, [29])
    assert bitfilter("t", "--schema", "--at-version=0").lines[1] == "id,int64,30,0,0,29"
    assert bitfilter("t", "--schema").lines[1] == "id,int64,29,0,,"


def test_shards_of_two_versions_are_not_merged(bitfilter, small):
    bitfilter("t", "-c", "--shard=1/2", "-o", "1.col")
    small.checkpoint()
    bitfilter("t", "-c", "--shard=2/2", "-o", "2.col")
    assert bitfilter("--merge", "-c", "1.col", "2.col").lines == ["30"]
    delete(small, [3])
    bitfilter("t", "-c", "--shard=2/2", "-o", "2.col")
    bitfilter.fails("--merge", "-c", "1.col", "2.col", says="--merge")


def test_a_server_applies_each_version_to_the_columns_that_it_holds(device_server, small, tmp_path):
    (tmp_path / "ids.csv").write_text("id\n1\n2\n3\n")
    rows, keys = ["t", "-p", "id < 4", "--select=id"], ["ids.csv", "--in=id=t", "-c"]
    device_server.client("t", "-c")
    assert served(device_server, *rows).lines[1:] == ["0", "1", "2", "3"]
    assert served(device_server, *keys).lines == ["3"]
    delete(small, [1, 2])
    after = served(device_server, *rows)
    assert (after.lines[1:], after.cached[0]) == (["0", "3"], 1)
    assert served(device_server, *keys).lines == ["1"]
    assert served(device_server, "t", "-p", "id < 4", "--sum=id").lines[1:] == ["2,3"]
    assert served(device_server, "t", "--sum=id").lines[1:] == ["28,432"]
    gone = served(device_server, *rows, "--at-version=0", "--not-in=id=t")
    assert gone.lines[1:] == ["1", "2"]


def test_a_server_loads_a_table_ahead(alone, small):
    delete(small, [1, 2])
    with serving(alone, "t") as server:
        result = served(server, "t", "-p", "id < 4", "-c")
    assert (result.lines, result.cached[0]) == (["2"], 1)


def test_a_server_follows_a_column_that_takes_the_name_of_another(server, tmp_path):
    table = pa.table({"a": [1], "b": [2]})
    log = DeltaLog(tmp_path / "t", table.schema, mapping="name")
    log.commit(log.add("a.parquet", table))
    assert served(server, "t", "--sum=a").lines[-1] == "1,1"
    log.commit(log.set_schema(pa.schema(map(pa.Field.with_name, log.schema, "ba"))))
    assert served(server, "t", "--sum=a").lines[-1] == "1,2"


def test_the_example_in_the_protocol_is_read(bitfilter, small):
    text = "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    vector = {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": 40, "cardinality": 6}
    small.commit({"add": {**small.live["a.parquet"]["add"], "deletionVector": vector}})
    gone = bitfilter("t", "--at-version=0", "--not-in=id=t", "--select=id").lines[1:]
    assert gone == ["3", "4", "7", "11", "18", "29"]


@pytest.mark.parametrize(
    ("storage", "change", "says"),
    [
        ("u", {"cardinality": 3}, "deletes 2 rows, but the log says 3"),
        ("u", {"cardinality": 31}, "deletes 31 of its 30 rows"),
        ("u", {"sizeInBytes": 20}, "another size"),
        ("u", {"offset": 500}, "past the end"),
        ("u", {"pathOrInlineDv": "short"}, "malformed UUID"),
        ("u", {"storageType": "q"}, 'storage type "q"'),
        ("u", {"storageType": None}, "no storageType"),
        ("p", {"pathOrInlineDv": "s3://bucket/v.bin"}, "only use local files"),
        ("i", {"pathOrInlineDv": "~" * 45}, "Z85"),
        ("i", {"pathOrInlineDv": "0" * 45}, "magic number"),
        ("i", {"sizeInBytes": 34}, "damaged"),
    ],
)
def test_a_vector_that_is_not_as_described_is_an_error(bitfilter, small, storage, change, says):
    add, remove = small.delete(small.live["a.parquet"], [1, 2], storage)
    add["add"]["deletionVector"] |= change
    small.commit(add, remove)
    bitfilter.fails("t", "-c", says=says)


def test_a_damaged_or_missing_vector_is_an_error(bitfilter, small):
    delete(small, [1, 2])
    (path,) = small.folder.glob("xy/*.bin")
    data = bytearray(path.read_bytes())
    data[-6] ^= 4
    path.write_bytes(data)
    bitfilter.fails("t", "-c", says=[path.name, "checksum is wrong"])
    path.unlink()
    bitfilter.fails("t", "-c", says=[path.name, "cannot open"])
    delete(small, [30], "i")
    bitfilter.fails("t", "-c", says="past the 30")
