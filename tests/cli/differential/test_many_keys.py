"""Random key files of integers, in the shapes and sizes that choose how a table is built."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from .runs import Runner
from .seeds import pick, seeds_of

# A thread takes 65,536 keys at once. From 2^21 on, threads share the filling of a Bloom filter.
COUNTS = [1, 700, 40_000, 65_536, 65_537, 140_000, 200_000]
MANY = 2_200_000
SHAPES = {
    "dense": lambda rng, count: np.ones(count, int),
    "runs": lambda rng, count: np.where(np.arange(count) % 8, 1, 25),
    "spread": lambda rng, count: rng.integers(1, pick(rng, 50, 70, 300), count),
    "clustered": lambda rng, count: np.where(rng.random(count) < 0.001, pick(rng, 999, 2**40), 1),
    "far": lambda rng, count: rng.integers(1, 2**40, count),
}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", seeds_of(metafunc.config))


def in_random_order(rng, keys):
    """Half of the files ascend, and some nearly do."""
    turned = np.roll(keys, pick(rng, 1, -1, 10_000))
    return pick(rng, keys, keys, keys, turned, keys[::-1], rng.permutation(keys))


def random_needles(rng, keys, rows):
    drawn = rng.choice(np.concatenate([keys[:2], keys[-2:]]), rows)
    drawn = np.where(rng.random(rows) < 0.01, drawn, rng.choice(keys, rows))
    drawn += rng.choice([0, 0, 0, 1, -1, 40], rows)
    return pick(rng, drawn, np.sort(drawn), rng.choice(drawn[:500], rows))


def write(rng, path, **columns):
    pq.write_table(
        pa.table(columns),
        path,
        row_group_size=pick(rng, 10_000, 70_000, 1 << 20),
        use_dictionary=rng.random() < 0.5,
    )


@pytest.mark.parametrize("flag", ["--lookup", "--asof", "--in"])
def test_the_selected_rows_find_their_keys(on_device, device, flag, seed):
    if device != "cpu" and seed % 4:
        pytest.skip("the emulator is slow, and so is a start on a GPU")
    rng, folder = np.random.default_rng([seed, len(flag)]), on_device.folder
    count = MANY if seed % 40 == 39 else pick(rng, *COUNTS[: 3 if device == "emu" else None])
    steps = list(SHAPES.values())[seed % len(SHAPES)](rng, count)
    keys = np.cumsum(steps) + pick(rng, 0, -count, -(2**62))
    stored = in_random_order(rng, keys)
    lacks_key = rng.random(count) < pick(rng, 0, 0, 0, 0.01)
    values = pa.array(stored % pick(rng, 5, 1000, 2**62), mask=stored % pick(rng, 7, 2**62) == 3)
    narrow = abs(keys).max() < 2**31 and rng.random() < 0.3
    column = pa.array(stored.astype(np.int32 if narrow else np.int64), mask=lacks_key)
    write(rng, folder / "keys", k=column, v=values)

    rows = pick(rng, 3000, 80_000) if device != "emu" else 3000
    needles, lacks_needle = random_needles(rng, keys, rows), rng.random(rows) < pick(rng, 0, 0.1)
    share = rng.integers(0, 1000, rows)
    kind = np.int32 if narrow and rng.random() < 0.7 else np.int64
    column = pa.array(needles.astype(kind), mask=lacks_needle)
    write(rng, folder / "t", k=column, share=share, n=np.arange(rows))

    order = np.flatnonzero(~lacks_key)[np.argsort(stored[~lacks_key])]
    match = np.append(order, 0)[rank := np.searchsorted(stored[order], needles, "right") - 1]
    found = ~lacks_needle & (rank >= 0) & ((stored[match] == needles) | (flag == "--asof"))
    isas = Runner(on_device, None, None).isas
    for limit in 2, 25, 1000:
        flags = [f"{flag}=k=keys", f"--pred=share < {limit}", f"--threads={pick(rng, 1, 3)}"]
        env = {"BITFILTER_ISA": pick(rng, *isas)}
        got = pa.ipc.open_stream(on_device(*flags, "t", "--to=arrows", env=env).stdout).read_all()
        kept = (share < limit) & (found | (flag != "--in"))
        assert got["n"].combine_chunks().equals(pa.array(np.flatnonzero(kept)))
        if flag != "--in":
            expected = values.take(pa.array(match[kept], mask=~found[kept]))
            assert got["v"].cast(pa.int64()).combine_chunks().equals(expected)


def as_keys(numbers, kind, lacking):
    column = pa.array(numbers, mask=lacking)
    if kind == "compound":
        return {"k": pa.array(numbers // 7, mask=lacking), "l": (numbers % 7).astype(np.int8)}
    return {"k": column.cast(pa.string()) if kind == "text" else column}


@pytest.mark.parametrize("kind", ["number", "text", "compound"])
def test_a_table_that_is_built_in_part_gives_the_same_rows(on_device, device, kind, seed):
    if device != "cpu" and seed % 4:
        pytest.skip("the emulator is slow, and so is a start on a GPU")
    rng, folder = np.random.default_rng([seed, len(kind)]), on_device.folder
    count = pick(rng, *COUNTS[1 : 3 if device == "emu" else None])
    keys = np.cumsum(pick(rng, *SHAPES.values())(rng, count)) + pick(rng, 0, -count)
    stored = in_random_order(rng, keys)
    grade = pick(rng, rng.integers(0, 100, count), np.arange(count) * 100 // count)
    lacks_key, lacks_grade = (rng.random(count) < pick(rng, 0, 0.02) for _ in range(2))
    values = {"grade": pa.array(grade, mask=lacks_grade), "v": np.arange(count)}
    write(rng, folder / "keys", **as_keys(stored, kind, lacks_key), **values)

    rows = 3000
    needles, lacks_needle = random_needles(rng, keys, rows), rng.random(rows) < pick(rng, 0, 0.1)
    needles = pick(rng, needles, needles[np.minimum(rng.zipf(1.5, rows), rows) - 1])
    share, columns = rng.integers(0, 1000, rows), as_keys(needles, kind, lacks_needle)
    write(rng, folder / "t", **columns, share=share, n=np.arange(rows), key=needles)
    match = pc.index_in(
        pa.array(needles, mask=lacks_needle), pa.array(stored, mask=lacks_key), skip_nulls=True
    )
    grades = values["grade"].take(match).fill_null(-1).to_numpy()
    low, high = np.sort(rng.choice(needles, 2))
    tested = "k" if kind == "number" else "key"
    early = {"true": True, "share < 20": share < 20}
    early[f"{tested} BETWEEN {low} AND {high}"] = (
        (low <= needles) & (needles <= high) & ~(lacks_needle & (tested == "k"))
    )
    own = {"true": True, "grade < 9": (grades >= 0) & (grades < 9), "grade > 9": grades > 9}
    own["grade IS NULL OR grade > 4"] = (grades < 0) | (grades > 4)
    for _ in range(3 if device == "cpu" else 1):
        first, second, other = pick(rng, *early), pick(rng, *own), pick(rng, "", "", "-v", "-m9")
        kept = np.broadcast_to(early[first] & own[second], rows) ^ (other == "-v")
        kept = np.flatnonzero(kept)[: 9 if other == "-m9" else None]
        names = pick(rng, "n", "n,v", "n,v")
        flags = [f"--lookup={','.join(columns)}=keys", f"--select={names}", *filter(None, [other])]
        flags += [f"--pred={first}", f"--pred={second}", f"--threads={pick(rng, 1, 3)}"]
        env = {"BITFILTER_NARROWING": pick(rng, "always", "always", None)}
        got = pa.ipc.open_stream(on_device(*flags, "t", "--to=arrows", env=env).stdout).read_all()
        assert got["n"].to_pylist() == kept.tolist(), (flags, env)
        if "v" in names:
            assert got["v"].to_pylist() == match.take(kept).to_pylist(), (flags, env)
