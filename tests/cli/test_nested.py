"""Lists, maps and structs, from any format to any other."""

import csv
import io
import random
import uuid

import arrow_support
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nested_support import (
    in_json,
    parsed,
    random_nested_table,
    rows_in_json,
    rows_written,
    table_written,
)
from parquet_support import BINARY, I32, LIST, STRUCT, edited_footer, saved

OUTPUTS = ["jsonl", "parquet", "arrow"]
REQUIRED, OPTIONAL, REPEATED = range(3)
CONVERTED = {"MAP": 1, "MAP_KEY_VALUE": 2, "LIST": 3}


def saved_as(bitfilter, table, kind, name="in"):
    if kind == "parquet":
        return saved(bitfilter, table, f"{name}.parquet", data_page_size=64, write_batch_size=7)
    return arrow_support.saved(bitfilter, table, name=f"{name}.arrow")


def assert_converts(bitfilter, expected, *args):
    for to in OUTPUTS:
        assert rows_written(bitfilter, *args, to=to) == expected, (args, to)


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
@pytest.mark.parametrize("seed", range(12))
def test_random_tables_convert(bitfilter, kind, seed):
    table = random_nested_table(random.Random(seed), 40)
    rows = rows_in_json(table)
    order = ["--sort", "id DESC"] * (seed % 2)
    kept = [row for number, row in enumerate(rows) if number % 3][:: -1 if order else 1]
    assert_converts(bitfilter, kept, saved_as(bitfilter, table, kind), "-p", "id % 3 > 0", *order)


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_csv_and_tables_show_json(bitfilter, kind):
    table = random_nested_table(random.Random(99), 30)
    cells = list(csv.reader(io.StringIO(bitfilter(saved_as(bitfilter, table, kind)).text)))[1:]
    assert [[parsed(cell or "null") for cell in row] for row in cells] == [
        [value for _, value in row] for row in rows_in_json(table)
    ]
    path = saved_as(bitfilter, pa.table({"tags": [["a\tb", "\u202e", None], [], None]}), kind)
    lines = [line.strip() for line in bitfilter(path, "--to", "table").lines]
    assert lines[-3:] == ['["a\\tb","\\u202e",null]', "[]", "NULL"]


def test_keys_become_strings(bitfilter):
    nameless = saved(bitfilter, pa.table({"s": [{"": 1}]}))
    assert bitfilter(nameless, "--to", "jsonl").lines == ['{"s":{"":1}}']
    points = pa.map_(pa.list_(pa.string()), pa.float32())
    table = pa.table({"m": pa.array([[(["a"], 0.1), ([], float("-inf"))]], points)})
    lines = bitfilter(saved(bitfilter, table), "--to", "jsonl").lines
    assert lines == [r'{"m":{"[\"a\"]":0.1,"[]":"-inf"}}']


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_structs_nested_fields_are_columns(bitfilter, kind):
    tags = pa.field("tags", pa.list_(pa.string()), nullable=False)
    outer = pa.struct([("n", pa.int8()), ("inner", pa.struct([tags]))])
    values = [None, {"n": 1}, {"inner": {"tags": []}}, {"inner": {"tags": ["a", None]}}]
    path = saved_as(bitfilter, pa.table({"s": pa.array(values, outer)}), kind)
    expected = [
        (("s.inner.tags", inner), ("s.inner", None if inner is None else (("tags", inner),)))
        for inner in (None, None, [], ["a", None])
    ]
    assert_converts(bitfilter, expected, path, "-s", "s.inner.tags,s.inner")


def test_arrow_types_survive_parquet(bitfilter):
    tensor = pa.fixed_shape_tensor(pa.float32(), [2])
    columns = {
        "large": pa.array([["a"], None], pa.large_list(pa.large_string())),
        "zoned": pa.array([[1], []], pa.list_(pa.timestamp("ms", "Asia/Tokyo"))),
        "waits": pa.array([{"t": 5}, None], pa.struct([("t", pa.duration("us"))])),
        "tensor": tensor.wrap_array(pa.array([[1, 2], [3, 4]], tensor.storage_type)),
    }
    table = pa.table({**columns, "pairs": pa.array([None, [1, 2]], pa.list_(pa.int8(), 2))})
    for kind, to in [("arrow", "parquet"), ("parquet", "arrow")]:
        assert table_written(bitfilter, saved_as(bitfilter, table, kind), to=to).equals(table)


def test_stored_forms_convert(bitfilter):
    ids = pa.array([uuid.UUID(int=7).bytes, None], pa.uuid())
    words = pa.array(["a", None, "a"]).dictionary_encode()
    table = pa.table(
        {
            "ids": pa.ListArray.from_arrays([0, 2, 2], ids),
            "words": pa.ListArray.from_arrays([0, 1, 3], words),
            "times": pa.array([[1, None], [-(10**18)]], pa.list_(pa.timestamp("ns"))),
        }
    )
    legacy = saved(bitfilter, table, use_deprecated_int96_timestamps=True)
    for path in legacy, saved_as(bitfilter, table, "arrow"):
        assert_converts(bitfilter, rows_in_json(table), path)


@pytest.mark.parametrize("int96", [False, True])
def test_sparks_calendar_and_unit_hold_inside_lists(bitfilter, int96):
    days = pa.array([-719164, 0], pa.date32())
    times = pa.array([-719164 * 86400 * 10**6, 1], pa.timestamp("us", "UTC"))
    lists = {"days": days, "times": times}
    table = pa.table({name: pa.ListArray.from_arrays([0, 2], v) for name, v in lists.items()})
    table = table.replace_schema_metadata({"org.apache.spark.version": "2.4.0"})
    path = saved(bitfilter, table, use_deprecated_int96_timestamps=int96)
    zone = "" if int96 else "Z"
    clock = [f"0001-01-01T00:00:00{zone}", f"1970-01-01T00:00:00.000001{zone}"]
    expected = [(("days", ["0001-01-01", "1970-01-01"]), ("times", clock))]
    for to in "jsonl", "arrow":
        assert rows_written(bitfilter, path, to=to) == expected


@pytest.mark.parametrize(("kind", "to"), [("parquet", "arrow"), ("arrow", "parquet")])
def test_sorted_shards_merge(bitfilter, kind, to):
    table = random_nested_table(random.Random(7), 20)
    path, order = saved_as(bitfilter, table, kind), ["--sort", "id DESC"]
    for shard in 1, 2:
        bitfilter(path, *order, "--shard", f"{shard}/2", "-o", f"{shard}.{to}")
    merged = rows_written(bitfilter, "--merge", f"1.{to}", f"2.{to}", *order, to="jsonl")
    assert merged == rows_in_json(table)[::-1]


def group(name, repetition, children, annotation=None):
    converted = {6: [I32, CONVERTED[annotation]]} if annotation else {}
    return {3: [I32, repetition], 4: [BINARY, name.encode()], 5: [I32, children], **converted}


def leaf(name, repetition):
    return {1: [I32, 1], 3: [I32, repetition], 4: [BINARY, name.encode()]}


def with_schema(bitfilter, table, nodes):
    """The table's levels and values, under one column of another schema."""
    path = saved(bitfilter, table, store_schema=False)
    with edited_footer(path) as footer:
        footer[2] = [LIST, (STRUCT, [group("root", REQUIRED, 1), *nodes])]
    return path


def required(kind, name="element"):
    return pa.field(name, kind, nullable=False)


INTS = pa.list_(required(pa.int32()))
PAIRS = pa.list_(required(pa.struct([required(pa.int32(), "a"), ("b", pa.int32())])))
SINGLES = pa.list_(required(pa.struct([("a", pa.int32())])))
SOME_INTS = [[1, 2], [], None, [3]]
SOME_PAIRS = [[{"a": 1, "b": None}, {"a": 2, "b": 3}], [], None]
SOME_SINGLES = [[{"a": None}, {"a": 2}], [], None]
SOME_ENTRIES = [[(1, None), (2, 3)], [], None]
X = group("x", OPTIONAL, 1, "LIST")
A_AND_B = [leaf("a", REQUIRED), leaf("b", OPTIONAL)]
LEGACY_LAYOUTS = {
    "repeated leaf": (INTS, SOME_INTS, [X, leaf("element", REPEATED)]),
    "several fields": (PAIRS, SOME_PAIRS, [X, group("element", REPEATED, 2), *A_AND_B]),
    "list of lists": (
        pa.list_(required(INTS)),
        [[[1, 2], []], [], None],
        [X, group("array", REPEATED, 1, "LIST"), leaf("array", REPEATED)],
    ),
    "array": (SINGLES, SOME_SINGLES, [X, group("array", REPEATED, 1), leaf("a", OPTIONAL)]),
    "tuple": (SINGLES, SOME_SINGLES, [X, group("x_tuple", REPEATED, 1), leaf("a", OPTIONAL)]),
    "other names": (
        pa.list_(pa.int32()),
        [[1, None], [], None],
        [X, group("bag", REPEATED, 1), leaf("array", OPTIONAL)],
    ),
    "bare leaf": (required(INTS), [[1, 2], []], [leaf("x", REPEATED)]),
    "bare group": (required(PAIRS), SOME_PAIRS[:2], [group("x", REPEATED, 2), *A_AND_B]),
    "old map": (
        pa.map_(pa.int32(), pa.int32()),
        SOME_ENTRIES,
        [group("x", OPTIONAL, 1, "MAP_KEY_VALUE"), group("map", REPEATED, 2), *A_AND_B],
    ),
    "map of keys": (
        INTS,
        SOME_INTS,
        [group("x", OPTIONAL, 1, "MAP"), group("map", REPEATED, 1), leaf("key", REQUIRED)],
    ),
}


@pytest.mark.parametrize("layout", LEGACY_LAYOUTS)
def test_legacy_layouts_follow_the_specification(bitfilter, layout):
    kind, values, nodes = LEGACY_LAYOUTS[layout]
    field = kind.with_name("x") if isinstance(kind, pa.Field) else pa.field("x", kind)
    table = pa.table({"x": values}, schema=pa.schema([field]))
    path = with_schema(bitfilter, table, nodes)
    assert in_json(pq.read_table(path)["x"]) == in_json(table["x"])
    outermost = "map" if pa.types.is_map(field.type) else "list"
    assert bitfilter(path, "--schema").lines[1].startswith(f"x,parquet {outermost}<")
    assert_converts(bitfilter, rows_in_json(table), path)
    bitfilter(path, "--replace", "x=NULL", "--in-place")
    assert pq.read_table(path)["x"].to_pylist() == [None] * len(values)


@pytest.mark.parametrize("other", [[1], [1, 2, 3], [], None])
def test_leaves_that_disagree_are_damage(bitfilter, other):
    table = pa.table({"a": pa.array([[1, 2]], INTS), "b": pa.array([other], INTS)})
    nodes = [X, group("list", REPEATED, 2), leaf("a", REQUIRED), leaf("b", REQUIRED)]
    path = with_schema(bitfilter, table, nodes)
    for args in ["--to", "jsonl"], ["--to", "arrow"], ["--verify"]:
        bitfilter.fails(path, *args, says=["damaged", "levels"])


def test_inputs_of_differing_structure_join(bitfilter):
    narrow = pa.struct([("a", pa.int8()), ("tags", pa.list_(pa.null()))])
    wide = pa.struct([("new", pa.bool_()), ("tags", pa.list_(pa.string())), ("a", pa.float64())])
    first = pa.table({"s": pa.array([{"a": 1, "tags": [None]}, None], narrow)})
    second = pa.table({"s": pa.array([{"new": True, "tags": ["x"], "a": 0.5}], wide)})
    lines = ['{"s":{"a":1,"tags":[null],"new":null}}', '{"s":null}']
    lines += ['{"s":{"a":0.5,"tags":["x"],"new":true}}']
    paths = [saved_as(bitfilter, first, "parquet"), saved_as(bitfilter, second, "arrow")]
    assert_converts(bitfilter, list(map(parsed, lines)), *paths)
    clash = saved_as(bitfilter, pa.table({"s": [{"tags": 1}]}), "parquet", "clash")
    bitfilter.fails(paths[1], clash, says=['"s"', "no type holds both"])


def test_rows_append_to_a_folder_of_another_format(bitfilter):
    table = pa.table({"k": [1, 2], "tags": [["a"], []]})
    path = saved_as(bitfilter, table, "arrow")
    for more in [], ["--append"]:
        bitfilter(path, "--partition-by", "k", "--to", "parquet", "-o", "lake", *more)
    assert pq.read_table(bitfilter.folder / "lake")["tags"].to_pylist() == [["a"], ["a"], [], []]


def test_what_cannot_be_converted_is_named(bitfilter):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    columns = {
        "a union": pa.ListArray.from_arrays([0, 1], union),
        "an interval": pa.array([[(1, 2, 3)]], pa.list_(pa.month_day_nano_interval())),
        "38 digits": pa.array([[1]], pa.list_(pa.decimal256(50, 0))),
    }
    for words, column in columns.items():
        path = saved_as(bitfilter, pa.table({"x": column}), "arrow")
        for to in "csv", "parquet":
            bitfilter.fails(path, "--to", to, says=["'x'", words, "--select"])
    path = saved_as(bitfilter, pa.table({"x": pa.array([{}], pa.struct([]))}), "arrow")
    assert bitfilter(path, "--to", "jsonl").lines == ['{"x":{}}']
    bitfilter.fails(path, "--to", "parquet", says=["'x'", "without fields"])
    path = saved_as(bitfilter, pa.table({"x": pa.array([[None]], INTS)}), "arrow")
    bitfilter.fails(path, "--to", "parquet", says=["'x'", "not null"])


def test_depth_has_a_limit(bitfilter):
    def nest(levels):
        kind, value = pa.int8(), 1
        for _ in range(levels - 1):
            kind, value = pa.struct([("a", kind)]), {"a": value}
        return saved(bitfilter, pa.table({"x": pa.array([value], kind)}), store_schema=False)

    line = '{"x":' + '{"a":' * 63 + "1" + "}" * 64
    as_arrow = bitfilter(nest(64), "--to", "arrow").stdout
    as_parquet = bitfilter("--to", "parquet", stdin=as_arrow).stdout
    assert bitfilter("--to", "jsonl", stdin=as_parquet).lines == [line]
    bitfilter.fails(nest(65), "--to", "jsonl", says="more than 64 deep")
    bitfilter(nest(65), "-o", "copy.parquet")


def is_convertible(kind):
    if isinstance(kind, pa.BaseExtensionType):
        return is_convertible(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return is_convertible(kind.value_type)
    fields = [kind.field(i).type for i in range(kind.num_fields)]
    return not pa.types.is_union(kind) and all(map(is_convertible, fields))


def is_nested(kind):
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return is_nested(kind.value_type)
    return pa.types.is_nested(kind)


def test_the_corpus_converts_to_pyarrows_values(bitfilter, corpus):
    patterns = "*/*.parquet", "arrow/*.arrow_file"
    checked = 0
    for path in sorted(path for pattern in patterns for path in corpus.glob(pattern)):
        is_arrow = path.suffix != ".parquet"
        table = (
            arrow_support.decoded(path.read_bytes()) if is_arrow else pq.ParquetFile(path).read()
        )
        names = [f.name for f in table.schema if is_nested(f.type) and is_convertible(f.type)]
        if names:
            selection = ",".join(f'"{name}"' for name in names)
            assert_converts(bitfilter, rows_in_json(table.select(names)), path, "-s", selection)
            checked += 1
    assert checked > 20
