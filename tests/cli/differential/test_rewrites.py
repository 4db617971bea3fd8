"""Random Parquet files that lose a few rows, twice. They are long enough to keep their pages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from page_indexes import checked_indexes
from parquet_support import stored_pages

from .runs import Runner
from .seeds import pick, seeds_of

FRAGMENT, LONGEST_UNDIVIDED = 1 << 16, 1 << 18
WORDS = pa.array(["", "a ", "slow ", "ironic ", "deposits ", "über ", "x" * 70, "requests "])
SECRET = b"SECRET"

pytestmark = pytest.mark.unserved


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", seeds_of(metafunc.config))


def random_losses(rng, rows):
    row = np.arange(rows)
    return pick(
        rng,
        *(rng.random(rows) < share for share in (0.0002, 0.002, 0.002, 0.01, 0.06)),
        row // rng.integers(1, 3000) % 23 == 5,
        (row < rng.integers(1500)) | (row >= rows - rng.integers(1, 3)),
        row == rng.integers(rows),
    )


def random_numbers(rng, rows):
    """Distinct, but for a share that repeat an earlier row or a later one."""
    numbers = pick(rng, np.arange(rows), rng.permutation(rows)) * pick(rng, 1, 4, 1009)
    repeats = rng.random(rows) < pick(rng, 0, 0, 0.003, 0.015, 0.1, 0.9)
    numbers[repeats] = rng.choice(numbers[:: pick(rng, 1, 1, 5000)], repeats.sum())
    return numbers


def random_column(rng, gone):
    """Lost rows have a value beyond the others' bounds, with bytes that are nowhere else."""
    rows, kind = len(gone), pick(rng, "int64", "int64", "int32", "real", "text", "text", "fixed")
    numbers, secret = random_numbers(rng, rows), gone & (rng.random(len(gone)) < 0.7)
    nulls = rng.random(rows) < pick(rng, 0, 0, 0, 0.001, 0.3)
    nulls |= np.arange(rows) // 4000 == pick(rng, -1, -1, -1, 0, 3)
    if kind == "text":
        words = [WORDS.take(numbers // 7**n % len(WORDS)) for n in range(rng.integers(1, 6))]
        marks = pc.if_else(secret, SECRET.decode(), "a")
        values = pc.binary_join_element_wise(marks, *words, pa.array(numbers).cast("str"), "")
        return pc.if_else(nulls, None, values)
    if kind == "int32":
        return pa.array(np.where(secret, -1 - numbers, numbers).astype(np.int32), mask=nulls)
    if kind == "real":
        reals = np.where(rng.random(rows) < pick(rng, 0, 0.002), np.nan, numbers / 4)
        return pa.array(np.where(secret, -1.0 - numbers, reals), mask=nulls)
    marked = (np.arange(rows) % 2**15 << 48) + int.from_bytes(SECRET, "little")
    values = pa.array(np.where(secret, marked, numbers), mask=nulls)
    return values.view(pa.binary(8)) if kind == "fixed" else values


def write_at_random(rng, table, path):
    required = [
        field.with_nullable(table[field.name].null_count > 0 or rng.random() < 0.3)
        for field in table.schema
    ]
    pq.write_table(
        table.cast(pa.schema(required)),
        path,
        compression=pick(rng, "snappy", "snappy", "snappy", "snappy", "zstd", "none"),
        data_page_version=pick(rng, "1.0", "2.0"),
        use_dictionary=[name for name in table.column_names if rng.random() < 0.7],
        dictionary_pagesize_limit=pick(rng, 20_000, 300_000, 1 << 20, 1 << 24),
        data_page_size=pick(rng, 10_000, 300_000, 1 << 22),
        max_rows_per_page=pick(rng, 20_000, 1 << 20),
        write_page_index=rng.random() < 0.5,
        sorting_columns=[pq.SortingColumn(0)] if "n" in table.column_names else None,
    )


def starts_afresh_at_each_fragment(block):
    place = next(n for n, byte in enumerate(block) if byte < 0x80) + 1
    made = 0
    while place < len(block):
        tag = block[place]
        kind, length, offset = tag % 4, tag // 4 + 1, 0
        if kind == 1:
            length, offset = tag // 4 % 8 + 4, tag // 32 * 256 + block[place + 1]
        elif kind == 2:
            offset = block[place + 1] + 256 * block[place + 2]
        elif length > 60:
            place += length - 60
            length = int.from_bytes(block[place - (length - 61) : place + 1], "little") + 1
        if kind == 3 or offset > made % FRAGMENT or made % FRAGMENT + length > FRAGMENT:
            return False
        place += 1 + (kind or length)
        made += length
    return True


def bits_of(column):
    """NaN equals itself in these."""
    return column.combine_chunks().view(pa.int64()) if column.type == pa.float64() else column


def check_file(path, expected, may_have_secrets):
    got = pq.read_table(path, page_checksum_verification=True)
    group = pq.read_metadata(path).row_group(0)
    assert group.num_rows == len(expected)
    for index, column in enumerate(expected.columns):
        assert bits_of(got[index]).equals(bits_of(column)), expected.field(index)
        chunk, bounds = group.column(index), pc.min_max(column).as_py()
        assert (chunk.statistics.min, chunk.statistics.max) == (bounds["min"], bounds["max"])
        assert chunk.statistics.null_count == column.null_count
        for header, body in stored_pages(path, index):
            size, codec = header[2][1], chunk.compression.lower()
            plain = body if codec == "uncompressed" else pa.decompress(body, size, codec, True)
            assert may_have_secrets or SECRET not in plain
            if codec == "snappy" and size > LONGEST_UNDIVIDED:
                assert starts_afresh_at_each_fragment(body)
    assert may_have_secrets or SECRET not in path.read_bytes()
    assert None not in checked_indexes(path).values()
    assert group.sorting_columns == (pq.SortingColumn(0),) * ("n" in expected.column_names)


def test_the_other_rows_stay_and_nothing_else(bitfilter, seed):
    rng, folder = np.random.default_rng(seed), bitfilter.folder
    rows = int(rng.integers(40_000, 70_000))
    rounds = np.where(random_losses(rng, rows), 1, 2 * random_losses(rng, rows)).astype(np.int8)
    table = pa.table(
        {"round": rounds} | {f"c{n}": random_column(rng, rounds > 0) for n in range(4)}
    )
    if rng.random() < 0.3:
        table = table.add_column(0, "n", pa.array(np.arange(rows) // pick(rng, 1, 50)))
    write_at_random(rng, table, folder / "0.parquet")
    isas = Runner(bitfilter, None, None).isas
    for number in 1, 2:
        outputs = set()
        for isa, threads in (isas[0], 1), (isas[-1], 3):
            path = folder / f"{number}.parquet"
            path.unlink(missing_ok=True)
            flags = [f"--pred=round != {number}", f"--threads={threads}", f"--output={path}"]
            bitfilter(f"{number - 1}.parquet", *flags, env={"BITFILTER_ISA": isa})
            outputs.add(path.read_bytes())
        assert len(outputs) == 1
        table = table.filter(pc.field("round") != number)
        check_file(path, table, may_have_secrets=number == 1)
