"""Delta logs that the tests write themselves: checkpoints, column mapping, and what is refused."""

import importlib.util
import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_support import CHECKPOINTS, DeltaLog, identified, write_actions

IDS = pa.schema({"id": pa.int64()})


def ids(*values):
    return pa.table({"id": values}, IDS)


def numbers(result):
    return list(map(int, result.lines[1:]))


def assert_deltalake_agrees(log, expected):
    if importlib.util.find_spec("deltalake"):
        deltalake = importlib.import_module("deltalake")
        query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(log.folder))
        theirs = pa.table(query.execute("select * from t order by id").read_all())
        assert theirs.to_pylist() == expected


@pytest.fixture
def log(tmp_path):
    """Version 2 has the ids 1, 3, 5 and 6."""
    log = DeltaLog(tmp_path / "t", IDS)
    log.commit(a := log.add("a.parquet", ids(1, 2)), b := log.add("b 1%.parquet", ids(3, 4)))
    log.commit(c := log.add("c.parquet", ids(9)), log.add("d.parquet", ids(5, 6), stats=False))
    log.commit(log.remove(c), *log.delete(a, [1]), *log.delete(b, [1], "i"))
    return log


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_a_checkpoint_stands_for_the_commits_before_it(bitfilter, log, kind):
    log.checkpoint(kind)
    log.commit(log.remove(log.live["a.parquet"]), log.add("e.parquet", ids(7)))
    for version in range(2):
        log.path_of(version).unlink()
    assert numbers(bitfilter("t", "-p", "id > 0")) == [3, 5, 6, 7]
    assert numbers(bitfilter("t", "--at-version=2")) == [1, 3, 5, 6]
    assert_deltalake_agrees(log, ids(3, 5, 6, 7).to_pylist())
    bitfilter.fails("t", "--at-version=1", says="lacks commit 1")


@pytest.mark.parametrize("kind", ["classic", "parts", "v2 json sidecars"])
@pytest.mark.parametrize("fault", ["missing", "empty"])
def test_a_checkpoint_that_is_not_whole_gives_way_to_the_commits(bitfilter, log, kind, fault):
    last = log.checkpoint(kind)[-1]
    last.unlink() if fault == "missing" else last.write_bytes(b"")
    (log.log / "_last_checkpoint").write_text('{"version": 2, "size": 1}')
    assert numbers(bitfilter("t")) == [1, 3, 5, 6]
    log.clean_up()
    is_unlisted = fault == "missing" and "sidecars" not in kind
    bitfilter.fails("t", says="lacks commit 1" if is_unlisted else last.name)


def test_only_commits_and_checkpoints_count_among_the_files_of_the_log(bitfilter, log):
    stray = log.add("stray.parquet", ids(99))
    (log.log / "_staged_commits").mkdir()
    for name in f"{0:020}.{2:020}.compacted.json", f"_staged_commits/{3:020}.a.json", "3.json":
        write_actions([stray], log.log / name)
    for name in f"{2:020}.crc", f".{3:020}.json.tmp", f"{3:020}.json.tmp", "_last_checkpoint":
        (log.log / name).write_text('{"version": 7')
    assert numbers(bitfilter("t")) == [1, 3, 5, 6]


def test_a_file_is_known_by_its_path_and_its_deletion_vector(bitfilter, log):
    first, second = log.live["a.parquet"], log.live["b%201%25.parquet"]
    log.commit(*reversed(log.delete(first, [0])), {"remove": {"path": second["add"]["path"]}})
    assert numbers(bitfilter("t")) == [2, 3, 5, 6]
    log.commit({"remove": {**log.remove(second)["remove"], "path": "%62%201%25.parquet"}})
    assert numbers(bitfilter("t")) == [2, 5, 6]
    log.commit(second, {"txn": {}}, {"unheardOf": 1}, {"cdc": {"path": "x"}})
    assert numbers(bitfilter("t")) == [2, 3, 5, 6]


def test_a_gap_or_a_damaged_commit_is_an_error(bitfilter, log):
    whole = log.path_of(2).read_text()
    log.path_of(2).write_text(whole[:-9])
    bitfilter.fails("t", says=[log.path_of(2).name, "line 6", "damaged"])
    log.path_of(2).write_text(whole.replace("\n", "\r\n") + "\n")
    assert numbers(bitfilter("t")) == [1, 3, 5, 6]
    log.path_of(1).unlink()
    bitfilter.fails("t", says="lacks commit 1")
    assert numbers(bitfilter("t", "--at-version=0")) == [1, 2, 3, 4]
    for version in 0, 2:
        log.path_of(version).unlink()
    bitfilter.fails("t", says="has no commit")


def protocol(version, *features):
    return {"protocol": {"minReaderVersion": version, "readerFeatures": features}}


def schema_of(kind, **metadata):
    fields = [{"name": "id", "type": kind, "metadata": metadata}]
    return {"schemaString": json.dumps({"type": "struct", "fields": fields})}


def nested_arrays(depth):
    return {"type": "array", "elementType": nested_arrays(depth - 1)} if depth else "long"


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (protocol(4), "reader version 4"),
        ({"protocol": {"minReaderVersion": 3}}, "no list of readerFeatures"),
        (protocol(3, "catalogManaged", "timestampNtz", "new"), '"catalogManaged", "new"'),
        ({"format": {"provider": "orc"}}, '"orc"'),
        ({"configuration": {"delta.columnMapping.mode": "hash"}}, '"hash"'),
        ({"configuration": {"delta.columnMapping.mode": "name"}}, "no physical name"),
        ({"partitionColumns": ["day"]}, '"day" is missing'),
        ({"schemaString": "{"}, "malformed"),
        (schema_of("interval day"), '"interval day"'),
        (schema_of(nested_arrays(100)), "more than 64 deep"),
        (schema_of("integer"), '"id" is int64, but its table\'s log says int32'),
        (
            schema_of(
                "string", **{"delta.typeChanges": [{"fromType": "long", "toType": "string"}]}
            ),
            "no widening",
        ),
    ],
)
def test_what_is_not_built_is_refused_by_name(bitfilter, log, change, says):
    log.commit(change if "protocol" in change else {"metaData": log.metadata | change})
    assert not bitfilter.fails("t", says=says).stdout
    assert numbers(bitfilter("t", "--at-version=2")) == [1, 3, 5, 6]


def test_a_long_commit_is_read_in_blocks_whatever_its_lines(bitfilter, log):
    padding = [{"commitInfo": {"note": "x" * size}} for size in (700_000, 2_500_000, 700_000)]
    adds = [log.add(f"{n}.parquet", ids(n)) for n in (7, 8, 9)]
    log.commit(*[action for pair in zip(padding, adds, strict=True) for action in pair])
    text = log.path_of(3).read_text()
    log.path_of(3).write_text(text.rstrip())
    assert numbers(bitfilter("t")) == [7, 8, 9, 1, 3, 5, 6]
    log.path_of(3).write_text(text + "{")
    bitfilter.fails("t", says="line 8: it is not a JSON object")


def test_a_file_must_be_as_the_log_says(bitfilter, log):
    pq.write_table(ids(3, 4, 5), log.folder / "b 1%.parquet")
    bitfilter.fails("t", "-c", says="has 3 rows, but its table's log says 2")
    (log.folder / "b 1%.parquet").unlink()
    bitfilter.fails("t", "-c", says=["t/b 1%.parquet", "VACUUM"])


def test_a_file_that_the_log_rules_out_is_not_opened(bitfilter, tmp_path):
    log = DeltaLog(tmp_path / "t", IDS.append(pa.field("day", pa.date32())), ["day"])
    days = {"a": "2024-01-01", "b": "2024-01-02", "c": "", "d": "2024-01-02"}
    adds = [log.add(f"day=1/{n}", ids(i), {"day": day}) for i, (n, day) in enumerate(days.items())]
    adds[3]["add"]["partitionValues"] = {"DAY": days["d"]}
    log.commit(*adds)
    assert numbers(bitfilter("t", "-p", "day IS NULL", "--select=id")) == [2]
    for name in "ac":
        (log.folder / "day=1" / name).unlink()
    assert numbers(bitfilter("t", "-p", "day > '2024-01-01'", "--select=id")) == [1, 3]
    (log.folder / "day=1/d").unlink()
    (tmp_path / "keys.csv").write_text("id\n1\n7\n")
    assert numbers(bitfilter("t", "-p", "id > 0", "--in=id=keys.csv", "--select=id")) == [1]
    assert bitfilter("t", "-p", "id > 3 OR id < 0", "--unique=id", status=None).lines == ["id,day"]
    log.commit(log.add("e", ids(9), {"day": "soon"}))
    bitfilter.fails("t", says="\"day\" the value 'soon', which is no date")


@pytest.mark.parametrize(
    ("kind", "value", "least", "greatest", "test"),
    [
        (pa.string(), "abcdé", "abcd", "abcd", "> 'abcd'"),
        (pa.string(), "abcd😀", "abcd", "abcd\ufffd", "= 'abcd😀'"),
        (
            pa.timestamp("us"),
            1999,
            *["1970-01-01T00:00:00.001"] * 2,
            "> '1970-01-01 00:00:00.0019'",
        ),
        (pa.timestamp("us"), -1, *["1970-01-01T00:00:00.000"] * 2, "< '1970-01-01'"),
        (pa.float64(), 1.100000023841858, 1.1, 1.1, "> 1.1"),
        (pa.float64(), 3.0, "NaN", "NaN", "= 3"),
        (pa.decimal128(38, 0), 10**30 + 1, 1e30, 1e30, f"= {10**30 + 1}"),
        (pa.int64(), 5, "many", [], "= 5"),
    ],
)
def test_bounds_are_widened_by_what_writers_cut_off(
    bitfilter, tmp_path, kind, value, least, greatest, test
):
    table = pa.table({"x": pa.array([value], kind)})
    log = DeltaLog(tmp_path / "t", table.schema)
    stats = {"numRecords": 1, "minValues": {"x": least}, "maxValues": {"x": greatest}}
    log.commit(log.add("a.parquet", table, stats=stats))
    assert bitfilter("t", "-p", f"x {test}", "-c").lines == ["1"]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_are_renamed_dropped_and_added_at_any_depth(on_device, tmp_path, mode):
    pair = pa.struct({"a": pa.int32(), "b": pa.string()})
    kinds = {"id": pa.int64(), "old": pa.string(), "s": pair, "l": pa.list_(pair)}
    kinds |= {"m": pa.map_(pa.string(), pair), "p": pa.string()}
    value = {"a": 1, "b": "x"}
    row = {"id": 1, "old": "gone", "s": value, "l": [value], "m": [("k", value)]}
    log = DeltaLog(tmp_path / "t", pa.schema(kinds), ["p"], mode)
    table = pa.Table.from_pylist([row], pa.schema(kinds)).drop_columns("p")
    log.commit(log.add("1.parquet", table, {"p": "one"}))
    # It goes by names in either mode, and mixes up nested fields that take each other's names.
    if mode == "name":
        assert_deltalake_agrees(log, [{**row, "p": "one"}])

    def swapped(kind, number):
        return pa.struct([kind.field("a").with_name("b"), identified("a", number, pa.int32())])

    id_, _, s, l, m, p = log.schema  # noqa: E741
    fields = [id_, p.with_name("a b"), identified("old", 50, pa.string())]
    fields += [s.with_name("t").with_type(swapped(s.type, 51))]
    fields += [l.with_type(pa.list_(swapped(l.type.value_type, 52)))]
    fields += [m.with_type(pa.map_(pa.string(), swapped(m.type.item_type, 53)))]
    log.partitions = ["a b"]
    log.commit(log.set_schema(pa.schema(fields)), log.add("2.parquet", ids(2), {"a b": "two"}))

    value = {"b": 1, "a": None}
    now = {"id": 1, "a b": "one", "old": None, "t": value, "l": [value], "m": [("k", value)]}
    on_device("t", "-p", "t.b = 1 AND \"a b\" = 'one'", "-o", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [now]
    assert on_device("t", "--at-version=0", "-p", "s.a = 1", "--select=old").lines[1:] == ["gone"]


def test_a_mapping_that_the_protocol_does_not_allow_is_not_read_as_nulls(bitfilter, tmp_path):
    log = DeltaLog(tmp_path / "t", IDS, mapping="name", features=["timestampNtz"])
    log.commit(log.add("a.parquet", ids(1)))
    bitfilter.fails("t", says="its protocol lacks columnMapping")


def test_mapping_by_id_refuses_a_file_without_ids(bitfilter, tmp_path):
    log = DeltaLog(tmp_path / "t", IDS, mapping="id")
    log.commit(log.add("a.parquet", ids(1)))
    pq.write_table(ids(1), log.folder / "a.parquet")
    bitfilter.fails("t", says="field ids")


def test_older_files_are_read_as_the_types_in_the_log(bitfilter, tmp_path):
    old = pa.table({"N": pa.array([7], pa.int8()), "d": pa.array([1], pa.date32())})
    old = old.append_column("at", pa.array([-(2**55)], pa.timestamp("us", "UTC")))
    old = old.append_column("s", pa.array([{"f": 0.5}], pa.struct({"f": pa.float32()})))
    log = DeltaLog(tmp_path / "t", old.schema, features=["typeWidening", "timestampNtz"])
    log.commit(log.add("a.parquet", old, use_deprecated_int96_timestamps=True))
    kinds = [pa.decimal128(12, 2), pa.timestamp("us"), old["at"].type]
    kinds.append(pa.struct([identified("f", 9, pa.float64())]))
    fields = [identified(f.name.lower(), 1, k) for f, k in zip(old.schema, kinds, strict=True)]
    log.commit(log.set_schema(pa.schema(fields)))
    assert bitfilter("t", "-p", "n = 7 AND d = '1970-01-02'", "--to=jsonl").lines == [
        '{"n":7.00,"d":"1970-01-02T00:00:00","at":"0828-04-17T00:49:41.036032Z","s":{"f":0.5}}'
    ]


def test_a_table_is_read_beside_other_inputs(bitfilter, log, tmp_path):
    (tmp_path / "more.csv").write_text("id,x\n8,a\n")
    rows = bitfilter("t", "more.csv", "t", "-p", "id > 5", "--with-filename").lines
    assert rows == ["id,x,filename", "6,,t/d.parquet", "8,a,more.csv", "6,,t/d.parquet"]
    assert numbers(bitfilter("more.csv", "t", "--select=id", "--sample=9")) == [8, 1, 3, 5, 6]
    bitfilter.fails("t", "more.csv", "--at-version=1", says="more.csv is no Delta table")


def test_a_local_log_may_name_any_local_file_and_no_other(bitfilter, log, tmp_path, web):
    clone = DeltaLog(tmp_path / "clone", IDS)
    add = log.live["d.parquet"]["add"]
    path = log.folder / "d.parquet"
    for place in str(path), path.as_uri(), f"file:{path}", "../t/d.parquet":
        clone.commit(*map(clone.remove, clone.live.values()), {"add": {**add, "path": place}})
        assert numbers(bitfilter("clone")) == [5, 6]
    os.mkfifo(clone.folder / "pipe")
    clone.commit(*map(clone.remove, clone.live.values()), {"add": {**add, "path": "pipe"}})
    bitfilter.fails("clone", says="clone/pipe: it is not a regular file")
    server = web()
    for place in server.url("t/d.parquet?secret"), "s3://bucket/d.parquet", "file://host/d":
        clone.commit(*map(clone.remove, clone.live.values()), {"add": {**add, "path": place}})
        assert "secret" not in bitfilter.fails("clone", says="only use local files").stderr
    assert not server.seen()


def test_a_file_is_removed_by_any_spelling_of_its_path(bitfilter, log, tmp_path):
    path = log.folder / "d.parquet"
    spellings = [str(path), path.as_uri(), f"file:{path}"]
    clone = DeltaLog(tmp_path / "clone", IDS)
    clone.commit(clone.add("a.parquet", ids(1)), clone.add("b.parquet", ids(2)))
    clone.commit({"remove": {"path": "./b.parquet"}})
    for added, removed in zip(spellings, spellings[1:] + spellings[:1], strict=True):
        clone.commit({"add": {**log.live["d.parquet"]["add"], "path": added}})
        clone.commit({"remove": {"path": removed}})
        assert numbers(bitfilter("clone")) == [1]


def test_only_the_folder_of_a_table_itself_is_read_as_one(bitfilter, log, tmp_path):
    log.commit(log.add("day=1/e.parquet", ids(7)))
    log.commit(log.add("Q7/f.parquet", ids(8)))
    for folder in ".", "t/day=1", "t/Q7":
        bitfilter.fails(folder, says=["t is a Delta table", "name that folder itself"])


def test_nothing_is_written_into_a_table(bitfilter, log, tmp_path):
    (tmp_path / "in.csv").write_text("id,k\n1,a\n")
    (tmp_path / "link").symlink_to("t/xy")
    (tmp_path / "file.csv").symlink_to("t/new.csv")
    log.commit(log.add("long prefix/e.parquet", ids(7, 8)))
    shutil.copytree(log.folder, tmp_path / "before")
    for arguments in (
        ["t", "--in-place", "-p", "id > 1"],
        ["t", "--in-place", "--drop=id"],
        ["t/d.parquet", "--in-place", "-p", "id > 5"],
        ["t/long prefix/e.parquet", "--in-place", "-p", "id > 7"],
        ["t/long prefix", "--in-place", "-p", "id > 7"],
        ["t", "-o", "t/d.parquet"],
        ["in.csv", "--parse-only", "--shard=1/1", "--in-place", "-p", "id > 1", "--rest=t/gone"],
        ["in.csv", "-o", "t/_delta_log/x.json", "--to=jsonl"],
        ["in.csv", "-o", "link/out.csv"],
        ["in.csv", "-o", "file.csv"],
        ["in.csv", "-p", "id > 1", "--rest=t/rest.csv"],
        ["in.csv", "--partition-by=k", "-o", "t/new/deeper/"],
        ["in.csv", "--partition-by=k", "--append", "-o", "t"],
    ):
        bitfilter.fails(*arguments, says="t is a Delta table, which only a tool that writes")
    assert [p.name for p in sorted(log.folder.rglob("*"))] == [
        p.name for p in sorted((tmp_path / "before").rglob("*"))
    ]
