"""What bitfilter writes as Arrow, read back by pyarrow, Polars and DuckDB."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arrow_support import (
    KINDS,
    assert_kept,
    coded,
    decoded,
    encoded,
    other_flat_table,
    picked_rows,
    rewritten,
    saved,
)
from parquet_support import flat_table, nested_table, picked


@pytest.fixture(scope="module")
def flat():
    return flat_table(2500)


@pytest.fixture(scope="module")
def nested():
    table = nested_table(700)
    numbers = table["numbers"].combine_chunks()
    views = pa.array(numbers.to_pylist(), pa.large_list_view(pa.int16()))
    pairs = [row and [str(row[0] and row[0] % 5), None] for row in numbers.to_pylist()]
    pairs = pa.array([pair or None for pair in pairs], pa.list_(pa.dictionary("int8", "string"), 2))
    strict = pa.struct([pa.field("n", "int32", False), pa.field("s", pa.string_view(), False)])
    rows = [None if n % 4 == 0 else {"n": n, "s": "word " * (n % 5)} for n in range(700)]
    for name, column in {"views": views, "pairs": pairs, "strict": pa.array(rows, strict)}.items():
        table = table.append_column(pa.field(name, column.type, metadata={"about": name}), column)
    return table.replace_schema_metadata({"origin": "test", b"\xff": b"\0"})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("codec", ["none", "lz4", "zstd:5"])
def test_every_type_of_another_format_is_written(bitfilter, flat, kind, codec):
    pq.write_table(flat, bitfilter.folder / "in.parquet", row_group_size=900)
    output = rewritten(bitfilter, "in.parquet", "-p", "pick < 70", "--compress", codec, kind=kind)
    assert output.equals(picked(flat, 70))


def test_types_from_text_have_their_usual_forms(bitfilter):
    types = ["--type=ip=ipv4", "--type=s=time(s)", "--type=ms=time(ms)", "--type=at=timestamp(s)"]
    text = "ip,s,ms,at,none\n0.0.1.2,00:01:00,00:00:01.5,1970-01-01T00:00:07,\n"
    expected = {
        "row": pa.array([0]),
        "ip": pa.array([258], "uint32"),
        "s": pa.array([60], pa.time32("s")),
        "ms": pa.array([1500], pa.time32("ms")),
        "at": pa.array([7], pa.timestamp("s")),
        "none": pa.nulls(1),
    }
    assert (
        rewritten(bitfilter, "-n", *types, stdin=text).to_pydict() == pa.table(expected).to_pydict()
    )
    types_read = decoded((bitfilter.folder / "out.arrow").read_bytes()).schema.types
    assert types_read == pa.table(expected).schema.types


@pytest.mark.parametrize(
    ("args", "start"),
    [
        (["-o", "out.arrow"], b"ARROW1"),
        (["-o", "out.feather"], b"ARROW1"),
        (["-o", "out.arrows"], b"\xff" * 4),
        (["-o", "out", "--to", "arrows"], b"\xff" * 4),
        (["--to", "arrow"], b"\xff" * 4),
    ],
)
def test_files_go_to_files_and_streams_to_pipes(bitfilter, args, start):
    data = bitfilter(*args, stdin="x\n1\n").stdout or (bitfilter.folder / args[1]).read_bytes()
    assert data.startswith(start)
    assert decoded(data).to_pydict() == {"x": [1]}


def test_compression_is_within_the_format(bitfilter):
    path = saved(bitfilter, pa.table({"x": np.arange(20_000) % 10}))
    size = len(bitfilter(path, "--to", "arrow").stdout)
    assert size > 160_000
    for codec in ("lz4", "zstd"):
        data = bitfilter(path, "--to", "arrow", "--compress", codec).stdout
        assert len(data) < size / 10
        assert decoded(data).num_rows == 20_000
    bitfilter.fails(path, "-o", "out.arrow", "--compress", "gzip", says="lz4, zstd or none")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("below", [0, 35, 100])
def test_a_rewrite_keeps_every_type_and_the_metadata(bitfilter, nested, kind, below):
    for table in (nested, other_flat_table(700)):
        path = saved(bitfilter, table, batch_rows=300)
        output = rewritten(bitfilter, path, "-p", f"pick < {below}", kind=kind)
        assert_kept(output, table, picked_rows(table, below))


def test_a_rewrite_keeps_the_footers_metadata(bitfilter):
    table = pa.table({"x": [1]})
    with pa.ipc.new_file(bitfilter.folder / "in", table.schema, metadata={"k": "v"}) as writer:
        writer.write_table(table)
    bitfilter("in", "-o", "out.arrow")
    assert pa.ipc.open_file(bitfilter.folder / "out.arrow").metadata == {b"k": b"v"}


def test_the_rest_gets_the_other_nested_rows(bitfilter, nested):
    kept = rewritten(bitfilter, saved(bitfilter, nested), "-p", "pick < 35", "--rest", "rest.arrow")
    rows = picked_rows(nested, 35)
    assert_kept(kept, nested, rows)
    rest = decoded((bitfilter.folder / "rest.arrow").read_bytes())
    assert_kept(rest, nested, sorted(set(range(nested.num_rows)) - set(rows)))


def test_inputs_join_whatever_their_encodings(bitfilter):
    union = pa.UnionArray.from_sparse(pa.array([0], "int8"), [pa.array([5])])
    first = {"l": pa.array([["a"]]), "s": pa.array(["x"]).dictionary_encode(), "u": union}
    second = {"l": pa.array([["b", None]], pa.large_list(pa.string_view())), "s": ["y"]}
    paths = [saved(bitfilter, pa.table(t), name=n) for n, t in (("a", first), ("b", second))]
    output = rewritten(bitfilter, *paths)
    assert output.to_pydict() == {"l": [["a"], ["b", None]], "s": ["x", "y"], "u": [5, None]}
    assert output.schema.types[:2] == [pa.list_(pa.string()), pa.string()]
    other = saved(bitfilter, pa.table({"l": [[1]]}), name="c")
    bitfilter.fails(paths[0], other, "--to", "arrow", says=["list<string>", "list<int64>"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_dropped_value_leaves_the_dictionary_too(bitfilter, kind):
    path = saved(bitfilter, coded([2, 0, 1, None], ["bob", "secret", "ann"]))
    output = rewritten(bitfilter, path, "-v", "-p", "c = 'secret'", kind=kind)
    assert output["c"].to_pylist() == ["ann", "bob", None]
    assert output["c"].chunk(0).dictionary.to_pylist() == ["ann", "bob"]


@pytest.mark.parametrize("kind", KINDS)
def test_an_ordered_dictionary_keeps_all_its_entries_in_order(bitfilter, kind):
    batch = coded([2, 0, 1], ["low", "middle", "high"], ordered=True)
    for predicate in ("c != 'middle'", "c = 'none'"):
        data = encoded(batch, kind)
        output = rewritten(bitfilter, "-p", predicate, stdin=data, kind=kind)
        assert output.schema == batch.schema
        assert all(c.dictionary.equals(batch["c"].dictionary) for c in output["c"].chunks)
        assert output["c"].to_pylist() == (["high", "low"] if "!=" in predicate else [])


def test_a_lookup_adds_columns_in_their_own_arrow_types(bitfilter):
    level = coded([1, 0], ["low", "high"], ordered=True)["c"]
    table = pa.table({"k": [1, 2], "level": level, "tags": [[1], [2, 3]]})
    path = saved(bitfilter, table, "stream")
    output = rewritten(bitfilter, "--lookup", f"k={path}", stdin="k\n2\n5\n")
    assert output.schema == table.schema
    assert output.to_pydict() == {"k": [2, 5], "level": ["low", None], "tags": [[2, 3], None]}


def test_partitions_are_arrow_files_that_read_back(bitfilter, nested):
    table = nested.slice(0, 40).drop_columns("strict").sort_by("pick")
    bitfilter(saved(bitfilter, table), "--partition-by", "pick", "--to", "arrow", "-o", "parts")
    paths = sorted((bitfilter.folder / "parts").glob("*/*"), key=lambda p: int(p.parent.name[5:]))
    assert all(path.read_bytes().startswith(b"ARROW1") for path in paths)
    output = rewritten(bitfilter, *paths, "-s", ",".join(table.column_names[1:]))
    assert_kept(output, table.drop_columns("pick"))


def test_a_full_dictionary_is_replaced_in_a_stream_and_explained_in_a_file(bitfilter):
    batches = [coded(range(100), [f"{batch}-{n}" for n in range(100)]) for batch in range(3)]
    path = saved(bitfilter, batches, "stream")
    table = pa.Table.from_batches(batches)
    assert_kept(rewritten(bitfilter, path, kind="stream"), table)
    bitfilter.fails(path, "-o", "full.arrow", says=["column 'c'", "int8", "--type"])
    assert not (bitfilter.folder / "full.arrow").exists()
    assert rewritten(bitfilter, path, "--type", "c=string")["c"].equals(table["c"].cast("string"))


def test_short_runs_limit_the_size_of_a_batch(bitfilter):
    column = pa.RunEndEncodedArray.from_arrays(pa.array([9000, 15000], "int16"), ["a", "b"])
    output = rewritten(bitfilter, saved(bitfilter, [pa.record_batch({"r": column})] * 4))
    assert output["r"].type == column.type
    assert output["r"].to_pylist() == column.to_pylist() * 4


def test_a_summary_is_written(bitfilter):
    path = saved(bitfilter, coded([1, 0, 1], ["b", "a"]))
    output = rewritten(bitfilter, path, "--count-by", "c")
    assert output.to_pydict() == {"c": ["a", "b"], "count": [2, 1]}


def test_the_bytes_depend_on_the_values_alone(bitfilter):
    def column(hidden):
        values = pa.array(["kept", hidden, "too"] * 500)
        validity = pa.array([True, False, True] * 500).buffers()[1]
        text = pa.Array.from_buffers(pa.string(), 1500, [validity, *values.buffers()[1:]])
        numbers = pa.array(
            np.array([1, len(hidden), 3] * 500), mask=np.array([0, 1, 0] * 500, bool)
        )
        return pa.table({"text": text, "number": numbers, "coded": text.dictionary_encode()})

    outputs = {
        bitfilter(
            saved(bitfilter, column(hidden), batch_rows=99), "--to", "arrow", "-j", threads
        ).stdout
        for hidden, threads in (("", 1), ("hidden", 4))
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("codec", ["none", "lz4", "zstd"])
def test_polars_reads_its_own_frame_back(bitfilter, flat, codec):
    pl = pytest.importorskip("polars")
    frame = pl.from_arrow(flat).with_columns(
        category=pl.col("string").cast(pl.Categorical),
        grade=pl.col("bool").cast(pl.String).cast(pl.Enum(["true", "unused", "false"])),
        words=pl.concat_list("string", "string"),
        point=pl.struct("int8", "binary"),
        took=pl.col("int32").cast(pl.Duration("ms")),
    )
    frame.write_ipc(bitfilter.folder / "in", record_batch_size=800)
    expected = frame.filter(pl.col("pick") < 60)
    args = ("in", "-p", "pick < 60", "--compress", codec)
    bitfilter(*args, "-o", "out.arrow")
    for output in (
        pl.read_ipc(bitfilter.folder / "out.arrow"),
        pl.scan_ipc(bitfilter.folder / "out.arrow").collect(engine="streaming"),
        pl.read_ipc_stream(bitfilter(*args, "--to", "arrow").stdout),
    ):
        assert output.schema == expected.schema
        assert output.equals(expected)


def test_polars_and_duckdb_read_converted_data(bitfilter, flat):
    pl, duckdb = pytest.importorskip("polars"), pytest.importorskip("duckdb")
    pq.write_table(flat, bitfilter.folder / "in.parquet")
    output = rewritten(bitfilter, "in.parquet")
    assert pl.read_ipc(bitfilter.folder / "out.arrow").equals(pl.from_arrow(flat))
    theirs = duckdb.read_parquet(str(bitfilter.folder / "in.parquet"))
    assert pa.table(duckdb.from_arrow(output)).equals(pa.table(theirs))


def test_the_wide_integers_of_polars_pass_through(bitfilter, tmp_path):
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"n": [1, 2, 3], "wide": pl.Series([1, -(2**100), None], dtype=pl.Int128)})
    frame.write_ipc(tmp_path / "in.arrow")
    bitfilter("in.arrow", "-p", "n > 1", "-o", "out.arrow")
    assert pl.read_ipc(tmp_path / "out.arrow").equals(frame.slice(1))
    bitfilter.fails("in.arrow", "--sum", "wide", says="arrow int128")
