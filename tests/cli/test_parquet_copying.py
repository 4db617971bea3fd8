"""A row group that is read in parts is still copied if all its rows are selected."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

GROUP = 600_000  # three parts
ROWS = 3 * GROUP


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copied group can be told by an encoding that bitfilter does not write."""
    path = tmp_path_factory.mktemp("copying") / "in.parquet"
    numbers = np.arange(ROWS)
    table = pa.table({"n": numbers, "word": pa.array(["a", None, "c"]).take(numbers // 9 % 3)})
    options = {"use_dictionary": ["word"], "column_encoding": {"n": "DELTA_BINARY_PACKED"}}
    pq.write_table(table, path, row_group_size=GROUP, write_page_checksum=True, **options)
    return path


def copied_groups(path):
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(metadata.schema.names.index("n")) for group in groups]
    return [c.statistics.min // GROUP for c in chunks if "DELTA_BINARY_PACKED" in c.encodings]


@pytest.mark.parametrize(
    ("first", "last", "copied"),
    [
        (-1, -1, [0, 1, 2]),
        (GROUP, GROUP, [0, 2]),
        (GROUP + 300_000, GROUP + 300_000, [0, 2]),
        (ROWS - 1, ROWS - 1, [0, 1]),
        (200_704, GROUP + 200_703, [2]),  # whole parts, which leave as many rows as a group has
        (ROWS - GROUP + 200_704, ROWS, [0, 1]),
    ],
)
def test_groups_that_lose_no_row_are_copied(bitfilter, source, first, last, copied):
    for threads in 1, 4:
        predicate = f"n + n % 1 NOT BETWEEN {first} AND {last}"
        bitfilter("-j", threads, "-p", predicate, source, "-o", f"{threads}.parquet")
    output = bitfilter.folder / "1.parquet"
    assert output.read_bytes() == (bitfilter.folder / "4.parquet").read_bytes()
    assert copied_groups(output) == copied
    expected = pq.read_table(source).filter((pc.field("n") < first) | (pc.field("n") > last))
    assert pq.read_table(output, page_checksum_verification=True).equals(expected)


def test_added_columns_and_the_rest_are_written_beside_copies(bitfilter, source):
    arguments = ["-n", "--add", "twice=2*n", "-p", f"n <= {GROUP}", "--rest", "rest.parquet"]
    bitfilter(*arguments, source, "-o", "out.parquet")
    paths = [bitfilter.folder / name for name in ("out.parquet", "rest.parquet")]
    assert [copied_groups(path) for path in paths] == [[0], [2]]
    table = pa.concat_tables(map(pq.read_table, paths))
    assert table.select(["n", "word"]).equals(pq.read_table(source))
    assert np.array_equal(table["row"], np.arange(ROWS))
    assert np.array_equal(table["twice"].cast(pa.int64()), 2 * np.arange(ROWS))


def test_a_copy_takes_less_memory_than_its_group(bitfilter):
    table = pa.table({"n": np.random.default_rng(0).integers(0, 2**62, 3_000_000)})
    path = bitfilter.folder / "in.parquet"
    pq.write_table(table, path, row_group_size=len(table))
    bitfilter("-j1", "--memory", "16M", path, "-o", "out.parquet")
    output = pq.ParquetFile(bitfilter.folder / "out.parquet")
    assert output.num_row_groups == 1
    assert output.read().equals(table)


def test_a_damaged_page_is_not_copied(bitfilter, source):
    chunk = pq.read_metadata(source).row_group(1).column(1)
    damaged = bytearray(source.read_bytes())
    damaged[chunk.dictionary_page_offset + chunk.total_compressed_size - 2] ^= 1
    (bitfilter.folder / "bad.parquet").write_bytes(damaged)
    bitfilter.fails(
        "bad.parquet",
        "-o",
        "out.parquet",
        says=["bad.parquet: column 'word'", "fails its checksum"],
    )
    assert not (bitfilter.folder / "out.parquet").exists()
