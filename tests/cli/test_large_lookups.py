"""Random key files of many parts and blocks, which several threads build into one table."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 140_000  # more than two of the blocks that a thread takes
PART_ROWS = 20_000


def write(path, part_rows=PART_ROWS, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=part_rows)


def key_shapes(rng):
    dense = np.arange(ROWS) - 1000
    sparse = np.cumsum(rng.choice([1, 1, 1, 2, 70], ROWS))
    return {
        "dense": dense,
        "sparse": sparse,
        "far": np.cumsum(rng.integers(1, 2**40, ROWS)),
        "clustered": sparse + (np.arange(ROWS) // 30_000 << 50),
        "shuffled": rng.permutation(sparse),
        "parts_swapped": np.roll(dense, PART_ROWS),
        "blocks_swapped": np.roll(dense, 1 << 16),
        "last_astray": np.roll(sparse, -1),
        "narrow": dense.astype(np.int32),
        "narrow_far": (dense * 15_000).astype(np.int32),
        "unsigned": (dense + 2**31).astype(np.uint32),
        "dense_then_far": np.cumsum(np.where(dense < 90_000, 1, 1000)),
        "parts_apart": dense + np.arange(ROWS) // PART_ROWS * 5000,
        "parts_far_apart": dense + (np.arange(ROWS) // PART_ROWS << 40),
        "one_astray": np.where(dense == 70_000, 10**6, dense),
    }


def needles_for(rng, keys):
    edges = keys[[0, 1, 65535, 65536, 131071, 131072, -1]].astype(np.int64)
    drawn = rng.choice(keys, 3000) + rng.integers(-1, 2, 3000)
    return np.concatenate([edges, [keys.min() - 1, keys.max() + 1], drawn])


def answers(on_device, tmp_path, *flags):
    on_device(*flags, "-j3", "t", "-o", "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    (tmp_path / "out.parquet").unlink()
    return table


def test_keys_in_any_order_find_their_rows(on_device, tmp_path):
    rng = np.random.default_rng(0)
    shapes = key_shapes(rng)
    needles = {name: pa.array(needles_for(rng, keys)) for name, keys in shapes.items()}
    keys = {name: pa.array(keys) for name, keys in shapes.items()}
    for name in "narrow", "narrow_far", "unsigned":
        needles[name] = needles[name].cast(keys[name].type)
    keys["holes"] = pa.array(shapes["sparse"], mask=rng.random(ROWS) < 0.1)
    keys["text"] = keys["holes"].cast(pa.string())
    needles["holes"], needles["text"] = needles["sparse"], needles["sparse"].cast(pa.string())
    flags = []
    for name, column in keys.items():
        write(tmp_path / name, **{name: column, f"{name}_row": np.arange(ROWS)})
        flags += ["--lookup", f"{name}={name}"]
    write(tmp_path / "t", **needles)
    found = answers(on_device, tmp_path, *flags)
    for name, column in keys.items():
        row_of = {key: row for row, key in enumerate(column.to_pylist())}
        assert found[f"{name}_row"] == [row_of.get(key) for key in found[name]], name


@pytest.mark.parametrize("part_rows", [9_000, 70_000])
def test_added_columns_keep_their_values_however_many_there_are(on_device, tmp_path, part_rows):
    rng = np.random.default_rng(part_rows)
    row = np.arange(ROWS)
    numbers = {
        "tied": np.zeros(ROWS, int),
        "byte_with_null": rng.integers(0, 255, ROWS),
        "byte": rng.integers(0, 256, ROWS),
        "past_a_byte": rng.integers(0, 257, ROWS),
        "sorted": row // 50,
        "skewed": rng.zipf(1.3, ROWS),
        "two_bytes_with_null": row % ((1 << 16) - 1),
        "most": row % (1 << 16),
        "one_too_many": row % ((1 << 16) + 1),
        "unique": row,
        "late": np.where(row < ROWS // 2, row % 3, row),
    }
    gaps = (row < part_rows) | (rng.random(ROWS) < 0.02)
    columns = {"empty": pa.nulls(ROWS, pa.int64())}
    for name, values in numbers.items():
        columns[name] = pa.array(values)
        columns[f"{name}_text"] = pa.array(values, mask=gaps).cast(pa.string())
    write(tmp_path / "k", part_rows, id=row, **columns)
    needles = rng.integers(0, ROWS, 3000)
    write(tmp_path / "t", id=needles)
    found = answers(on_device, tmp_path, "--lookup", "id=k")
    for name, column in columns.items():
        assert found[name] == column.take(needles).to_pylist(), name
    # The column's bounds come from all of its blocks.
    kept = answers(on_device, tmp_path, "--lookup", "id=k", "-p", "late > 135000", "-s", "id")
    assert kept["id"] == needles[needles > 135_000].tolist()


@pytest.mark.parametrize("groups", [1, 3, 50_000])
def test_keys_that_share_a_hash_stay_together(on_device, tmp_path, groups):
    rng = np.random.default_rng(groups)
    group, time = rng.zipf(1.2, ROWS) % groups, rng.permutation(ROWS) * 2
    write(tmp_path / "k", group=group, time=time, row=np.arange(ROWS))
    write(tmp_path / "set", name=pa.array(group).cast(pa.string()))
    rows, names = rng.integers(0, ROWS, 3000), rng.integers(0, 2 * groups, 3000)
    write(tmp_path / "t", group=group[rows], time=time[rows] + 1, name=names.astype(str))
    found = answers(on_device, tmp_path, "--asof", "group,time=k", "--in", "name=set")
    assert found["row"] == rows[np.isin(names, group)].tolist()


@pytest.mark.parametrize("part_rows", [1, 5, 50])
def test_many_parts_can_share_a_word_of_the_bitmap(on_device, tmp_path, part_rows):
    keys = np.cumsum(np.random.default_rng(part_rows).choice([1, 1, 2, 40], 200)) - 100
    write(tmp_path / "k", part_rows, id=keys, row=np.arange(200))
    needles = np.arange(keys[0] - 70, keys[-1] + 70)
    write(tmp_path / "t", 7, id=needles)
    found = answers(on_device, tmp_path, "--lookup", "id=k", "-p", "row IS NOT NULL")
    assert found == {"id": keys.tolist(), "row": list(range(200))}


@pytest.mark.parametrize("row", [1, PART_ROWS, 1 << 16, ROWS - 1])
def test_a_key_that_is_repeated_in_a_sorted_file_is_an_error(bitfilter, tmp_path, row):
    keys = np.arange(ROWS)
    keys[[row, -1]] -= 1
    write(tmp_path / "k", id=keys, v=keys)
    says = f"the key '{row - 1}' is repeated, in rows {row} and {row + 1}"
    bitfilter.fails("--lookup", "id=k", "-j3", stdin="id\n1\n", says=says)
