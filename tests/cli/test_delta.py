"""Delta tables that the `deltalake` package writes, against what it reads back."""

import datetime
import json
import math
from decimal import Decimal

import pyarrow as pa
import pytest

deltalake = pytest.importorskip("deltalake")

VALUES = {
    "flag": pa.array([True, False, None]),
    "tiny": pa.array([-128, 127, None], pa.int8()),
    "short": pa.array([-3, 7, None], pa.int16()),
    "int": pa.array([0, 2**31 - 1, None], pa.int32()),
    "long": pa.array([-(2**63), 2**53 + 1, None]),
    "float": pa.array([0.1, 1e30, None], pa.float32()),
    "double": pa.array([-2.5e-7, 1 / 3, None]),
    "cents": pa.array([Decimal("0.05"), Decimal("12.30"), None], pa.decimal128(9, 2)),
    "huge": pa.array([Decimal(10**20 + 1), Decimal(10**37 + 1), None], pa.decimal128(38, 0)),
    "day": pa.array([datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), None]),
    "at": pa.array([-1, 1_700_000_000_123_999, None], pa.timestamp("us", "UTC")),
    "wall": pa.array([1, 1_700_000_000_123_999, None], pa.timestamp("us")),
    "text": pa.array(["007", "a b/c=d%2F:é+" + "z" * 70, None]),
    "blob": pa.array([b"\x00\xff", b"ab", None]),
}


def read(command, *args):
    return pa.ipc.open_stream(command(*args, "--to=arrows").stdout).read_all()


def by_id(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def peer_rows(path, **options):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path, **options))
    return by_id(pa.table(query.execute("select * from t").read_all()))


def batch(first, count=10, **more):
    ids = range(first, first + count)
    return pa.table({"id": ids, "kind": [f"k{n % 3}" for n in ids], **more})


def write_history(path, **options):
    """Appends, a checkpoint, a delete, an update, a new column, a compaction and an overwrite."""

    def write(table, **more):
        deltalake.write_deltalake(path, table, partition_by=["kind"], **options, **more)
        return deltalake.DeltaTable(path, **options)

    write(batch(0))
    table = write(batch(10), mode="append")
    table.create_checkpoint()
    table.delete("id % 4 = 1")
    table.update({"id": "id + 100"}, predicate="id < 3")
    nested = [{"a": n, "tags": ["x"] * (n % 3)} for n in range(10)]
    write(batch(20, more=nested), mode="append", schema_mode="merge").optimize.compact()
    return write(batch(30, 4), mode="overwrite", schema_mode="overwrite").version()


def test_every_version_has_the_rows_that_deltalake_reads(bitfilter, tmp_path):
    latest = write_history(tmp_path / "t")
    for version in range(latest + 1):
        ours = read(bitfilter, "t", f"--at-version={version}")
        assert by_id(ours) == peer_rows(tmp_path / "t", version=version)
    assert by_id(read(bitfilter, "t/")) == batch(30, 4).to_pylist()
    bitfilter.fails("t", f"--at-version={latest + 1}", says=f"its latest is {latest}")


def test_a_table_that_deltalake_writes_to_a_bucket_is_read(remote, bucket):
    options = {"storage_options": bucket.storage_options}
    latest = write_history(bucket.url("lake/t"), **options)
    for version in 1, latest - 1:
        ours = read(remote, bucket.url("lake/t"), f"--at-version={version}")
        assert by_id(ours) == peer_rows(bucket.url("lake/t"), version=version, **options)
    assert remote(bucket.url("lake/t/"), "-p", "kind = 'k0'", "-c").lines == ["2"]


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_partition_values_of_every_type_come_from_the_log(bitfilter, tmp_path, has_checkpoint):
    # A path of them all would be too long for some file systems.
    for number, names in enumerate([list(VALUES)[:9], list(VALUES)[9:]]):
        table = pa.table({**{name: VALUES[name] for name in names}, "id": [0, 1, 2]})
        path = tmp_path / f"id=9/{number}"
        deltalake.write_deltalake(path, table, partition_by=names)
        if has_checkpoint:
            deltalake.DeltaTable(path).create_checkpoint()
        assert read(bitfilter, path, "--sort=id") == table


def test_statistics_of_every_type_skip_only_the_files_that_cannot_match(bitfilter, tmp_path):
    table = pa.table({name: values for name, values in VALUES.items() if name != "blob"})
    for row in range(3):
        deltalake.write_deltalake(tmp_path / "t", table.slice(row, 1), mode="append")
    rows = bitfilter("t", "--to=jsonl").lines
    shown = [json.loads(row, parse_float=str, parse_int=str) for row in rows]
    for field in table.schema:
        is_quoted = pa.types.is_temporal(field.type) or field.type == pa.string()
        values = [row[field.name] for row in shown if row[field.name] is not None]
        tests = [f"= '{value}'" if is_quoted else f"= {value}" for value in values]
        for test in [*tests, "IS NULL"]:
            result = bitfilter("t", "-p", f'"{field.name}" {test}', "-c", "--explain")
            assert result.lines == ["1"], (field.name, test)
            assert "skip:    2 of them" in result.stderr, (field.name, test)


def test_nan_and_infinities_are_found_though_the_statistics_leave_them_out(bitfilter, tmp_path):
    for values in [1.0, math.nan, 2.0], [-math.inf, 5.0, math.inf]:
        deltalake.write_deltalake(tmp_path / "t", pa.table({"x": values}), mode="append")
    for predicate in "x > 100", "x < 0", "x != x", "NOT (x <= 2)", "x = 1":
        unskipped = bitfilter("t", "-p", predicate, env={"BITFILTER_SKIPPING": "off"}, status=None)
        assert bitfilter("t", "-p", predicate, status=None).stdout == unskipped.stdout
    assert "nan" in bitfilter("t", "-p", "NOT (x <= 2)").text.lower()


def test_statistics_that_a_checkpoint_has_only_as_a_struct_skip_files(bitfilter, tmp_path):
    settings = {"writeStatsAsJson": "false", "writeStatsAsStruct": "true"}
    configuration = {f"delta.checkpoint.{name}": value for name, value in settings.items()}
    for first in 0, 10:
        rows = batch(first, s=[{"x": first}] * 10)
        deltalake.write_deltalake(tmp_path / "t", rows, mode="append", configuration=configuration)
    deltalake.DeltaTable(tmp_path / "t").create_checkpoint()
    result = bitfilter("t", "-p", "s.x = 10", "-c", "--explain")
    assert (result.lines, "skip:    1 of them" in result.stderr) == (["10"], True)


def test_a_table_without_rows_has_its_columns(bitfilter, tmp_path):
    schema = pa.schema({"id": pa.int64(), "day": pa.date32(), "s": pa.struct({"a": pa.string()})})
    deltalake.DeltaTable.create(tmp_path / "t", schema, partition_by=["day"])
    assert (
        read(bitfilter, "t", "--unique=id", "--shard=1/2", "--at-version=0") == schema.empty_table()
    )
    assert bitfilter("t", "-p", "s.a = 'x'", "-c", status=None).lines == ["0"]
    assert bitfilter("--not-in=id=t", stdin="id\n1\n").lines == ["id", "1"]
    bitfilter("t", "-o", "out.parquet")
    assert read(bitfilter, "out.parquet") == schema.empty_table()
