"""Past each limit in docs/limits.md the refusal is clear and takes little memory; just below, the
job works."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.unserved

MIB = 1 << 20
PIECE = 8 * MIB


@pytest.fixture
def small(bitfilter):
    """Options that run the command under `ulimit -v`. A sanitizer's shadow memory cannot fit."""
    limits = {"AS": 1024 * MIB}
    starts = bitfilter("--version", limits=limits, status=None).status == 0
    return {"limits": limits} if starts else {}


def rule_job(bitfilter, expression):
    """An expression in a file may be longer than one in an argument."""
    (bitfilter.folder / "in.csv").write_text("x\n1\n2\n3\n")
    (bitfilter.folder / "rules").write_text(f"r={expression}\n")
    return ["in.csv", "--rules", "rules", "-j1"]


def bomb(bitfilter, start, unit, size):
    """Some kilobytes of zstd that expand to `start` and then `size` bytes of `unit`."""
    piece = pa.compress(unit * (PIECE // len(unit)), "zstd", asbytes=True)
    path = bitfilter.folder / "bomb.csv.zst"
    path.write_bytes(pa.compress(start, "zstd", asbytes=True) + piece * (size // PIECE))
    return path


NESTINGS = {
    "brackets": lambda depth: "(" * depth + "x > 1" + ")" * depth,
    "not": lambda depth: "NOT " * depth + "x > 1",
    "signs": lambda depth: "- " * depth + "x > 1",
    "calls": lambda depth: "abs(" * depth + "x" + ")" * depth + " > 1",
    "sum": lambda depth: "x" + " + 0" * depth + " > 1",
    "coalesce": lambda depth: "coalesce(x" + ", x" * depth + ") > 1",
}


@pytest.mark.parametrize("nested", NESTINGS.values(), ids=NESTINGS)
def test_an_expression_may_be_a_thousand_deep(bitfilter, small, nested):
    assert bitfilter(*rule_job(bitfilter, nested(990)), **small).lines[1] == "r,2,1,0"
    bitfilter.fails(*rule_job(bitfilter, nested(50_000)), says="more than 1000 deep", **small)


def test_long_lists_and_chains_work(bitfilter, small):
    values = range(3, 100_003)
    listed = f"x IN ({','.join(map(str, values))})"
    assert bitfilter(*rule_job(bitfilter, listed), **small).lines[1] == "r,1,2,0"
    chained = " AND ".join(f"x != {value}" for value in values)
    assert bitfilter(*rule_job(bitfilter, chained), **small).lines[1] == "r,2,1,0"


def test_an_expression_of_too_many_parts_is_refused(bitfilter, small):
    chained = "x>1" + "&&x>1" * 3_000_000
    bitfilter.fails(*rule_job(bitfilter, chained), says="more than 1048576 parts", **small)


def test_copies_of_added_columns_cannot_double_without_end(bitfilter, small):
    doublings = [f"--add=a{i + 1}=coalesce(a{i},a{i})" for i in range(60)]
    job = [*doublings, "-p", "lower(a60) = 'x'", "-c"]
    assert bitfilter(*job, stdin='a0\nX\n""\n', **small).lines == ["1"]
    doublings = [f"--add=a{i + 1}=substr(concat(a{i},a{i}),2)" for i in range(60)]
    assert bitfilter(*doublings, "-p", "a60 = 'x'", "-c", stdin="a0\nx\n", **small).lines == ["1"]


def test_too_long_a_rules_file_or_too_many_rules_are_refused(bitfilter, small):
    bitfilter.fails(*rule_job(bitfilter, " " * 16 * MIB + "x>1"), says="at most 16 MiB", **small)
    rules = "x>1" + "".join(f"\nr{i}=x>1" for i in range(10_000))
    bitfilter.fails(*rule_job(bitfilter, rules), says="at most 10000 rules", **small)


def write_wide(path, numbers):
    header = ",".join(f"measurement_{i}" for i in numbers)
    path.write_text(header + "\n" + ",".join(map(str, numbers)) + "\n")
    return path


def test_columns_of_wide_tables_are_found_by_name(bitfilter):
    numbers = range(100_000)
    forward = write_wide(bitfilter.folder / "a.csv", numbers)
    backward = write_wide(bitfilter.folder / "b.csv", numbers[::-1])
    chosen = numbers[::97]
    names = ",".join(f"{'mM'[i % 2]}easurement_{i}" for i in chosen)
    predicate = "measurement_99999 - MEASUREMENT_64 = 99935"
    result = bitfilter(forward, backward, "--select", names, "-p", predicate)
    assert result.lines[1:] == [",".join(map(str, chosen))] * 2
    bitfilter.fails(forward, "-o", "wide.col", says="at most 65535 columns")


def test_names_that_clash_are_noticed_in_wide_tables_too(bitfilter):
    names = [f"c{i}" for i in range(300)] + ["c7", "É", "Ab", "aB"]
    path = bitfilter.folder / "in.parquet"
    pq.write_table(pa.table([[i] for i in range(len(names))], names), path)
    assert bitfilter(path, "-s", "é,aB").lines == ["É,aB", "301,303"]
    bitfilter.fails(path, "-s", "c7", says="several columns are named 'c7'")
    bitfilter.fails(path, "-s", "ab", says="'Ab' and 'aB'")
    bitfilter.fails(path, "-", stdin="C250\n1\n", says="differ only in letter case")


def test_too_many_columns_are_refused(bitfilter, small):
    path = bomb(bitfilter, b"a", b",", PIECE)
    bitfilter.fails(path, "-j1", says=[path.name, "columns than the limit of 1048576"], **small)


@pytest.mark.parametrize(
    ("start", "line"),
    [(b"a", 1), (b"a,b\n1,", 2), (b"a,b\n" + b"1,2\n" * 400_000 + b'1,"', 400_002)],
    ids=["header", "first row", "open quote"],
)
def test_too_long_a_row_is_refused(bitfilter, small, start, line):
    path = bomb(bitfilter, start, b"x", 1 << 36)
    bitfilter.fails(path, "-c", "-j1", says=[f"line {line}:", "limit of 128 MiB"], **small)


def test_many_threads_fit_a_small_address_space(bitfilter, small):
    path = bomb(bitfilter, b"a,b\n", b"1234567,1234567\n", 8 * PIECE)
    assert bitfilter(path, "-c", "-p", "a = b", "-j32", **small).lines == [str(PIECE // 2)]


def test_a_long_field_is_read_whole(bitfilter):
    path = bomb(bitfilter, b"a,b\n1,", b"x", 5 * PIECE)
    assert bitfilter(path, "--max", "length(b)").lines[1] == f"1,{5 * PIECE}"


def test_a_zstd_window_counts_before_it_is_allocated(bitfilter, small):
    window_of_2_gib = bytes.fromhex("28b52ffd00a8")
    (bitfilter.folder / "in.csv.zst").write_bytes(window_of_2_gib + b"\x21\0\0x\n1\n")
    bitfilter.fails("in.csv.zst", "--memory=256M", says=["in.csv.zst", "raise --memory"], **small)


@pytest.mark.parametrize("name", ["in.parquet", "in.arrow", "in.col"])
def test_a_value_that_expands_past_the_memory_limit_is_refused(bitfilter, small, name):
    size = 4 * PIECE
    np.save(bitfilter.folder / "in.npy", np.array([b"x" * size]))
    bitfilter("in.npy", "--compress=zstd", "-o", name)
    assert (bitfilter.folder / name).stat().st_size < size // 100
    job = [name, "-j1", "--max", "length(x)"]
    assert bitfilter(*job, **small).lines[1] == f"1,{size}"
    bitfilter.fails(*job, "--memory=24M", says=[name, "raise --memory"])
    if small:
        room = size + bitfilter.program.stat().st_size // 2
        bitfilter.fails(*job, limits={"AS": room}, says=[name, "out of memory"])


def nested_table(depth):
    kind = pa.int8()
    for _ in range(depth):
        kind = pa.struct([("a", kind)])
    return pa.table({"k": [1], "v": pa.nulls(1, kind)})


def write_parquet(table, path):
    pq.write_table(table, path, store_schema=False)


def write_arrow_schema(table, path):
    path.write_bytes(table.schema.serialize())


@pytest.mark.parametrize(("write", "limit"), [(write_parquet, 200), (write_arrow_schema, 64)])
def test_nesting_has_a_limit(bitfilter, small, write, limit):
    path = bitfilter.folder / "in"
    write(nested_table(limit - 1), path)
    assert bitfilter(path, "-s", "k", **small).lines[0] == "k"
    write(nested_table(limit + 1), path)
    bitfilter.fails(path, "-s", "k", says=f"nested more than {limit} deep", **small)


@pytest.mark.parametrize("codec", ["zstd:22", "brotli:9"])
def test_a_compressors_own_state_counts_against_the_memory_limit(bitfilter, codec):
    text = "x\n" + "".join(f"{row * 7919:0900}\n" for row in range(4000))
    bitfilter("--type=x=string", "-o", "t.col", stdin=text)
    job = ("t.col", "-j1", "--memory=32M", "--no-server", "-o", "t.parquet", "--compress")
    bitfilter(*job, "zstd:1")
    bitfilter.fails(*job, codec, says="raise --memory")
