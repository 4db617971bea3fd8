"""Random nested tables in each format, under conditions on their lists, against DuckDB."""

import random

import arrow_support
import duckdb
import pyarrow as pa
from nested_support import random_nested_table, random_value, rows_in_json, rows_written
from parquet_support import saved

from .seeds import seeds_of

ROWS = 1100
MEMBERS = [pa.int8(), pa.int64(), pa.uint32(), pa.float64(), pa.decimal128(5, 2), pa.string()]
MEMBERS += [pa.bool_(), pa.date32(), pa.timestamp("ns"), pa.binary()]


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", seeds_of(metafunc.config))


def random_lists(rng):
    """`x` has the type of the elements of `l` and `s.l`, and of the keys of `m`."""
    kind = rng.choice(MEMBERS)
    kinds = {"x": kind, "l": pa.list_(kind), "s": pa.struct([("l", pa.list_(kind))])}
    kinds["m"] = pa.map_(kind, rng.choice([pa.string(), pa.list_(pa.int8())]))
    return {
        name: pa.array([random_value(rng, pa.field(name, kind)) for _ in range(ROWS)], kind)
        for name, kind in kinds.items()
    }


def random_condition(rng, depth=2):
    if depth and rng.random() < 0.7:
        left, right = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
        return f"{rng.choice(['', 'NOT '])}({left} {rng.choice(['AND', 'OR'])} {right})"
    name, negation = rng.choice(["l", "s.l"]), rng.choice(["", "NOT "])
    return rng.choice(
        [
            f"x {negation}IN {name}",
            f"len({name}) {rng.choice('<=>')} {rng.choice(['0', '2', 'id % 3'])}",
            f"{rng.choice(['l', 's', 's.l', 'm', 'c0'])} IS {negation}NULL",
            f"x IS NOT NULL AND x {negation}IN m",
            f"id % 7 < {rng.randrange(7)}",
        ]
    )


def test_conditions_and_conversions(on_device, seed):
    rng = random.Random(seed)
    columns = random_lists(rng)
    table = random_nested_table(rng, ROWS, columns=1)
    lists = pa.table({"id": table["id"], "c0": pa.array(table["c0"].is_valid().to_pylist())})
    for name, column in columns.items():
        table, lists = table.append_column(name, column), lists.append_column(name, column)
    predicate, added = random_condition(rng), random_condition(rng)
    with duckdb.connect() as peer:
        peer.register("lists", lists)
        source = "(SELECT * REPLACE (nullif(c0, false) AS c0) FROM lists)"
        query = f"SELECT id, {added} FROM {source} WHERE {predicate} ORDER BY id"
        answers = peer.sql(query).fetchall()
    expected = table.take(pa.array([row for row, _ in answers], pa.int64()))
    expected = expected.append_column("a", pa.array([value for _, value in answers], pa.bool_()))
    path = rng.choice([saved, arrow_support.saved])(on_device, table)
    to = rng.choice(["jsonl", "parquet", "arrow"])
    actual = rows_written(on_device, path, "-p", predicate, "--add", f"a={added}", to=to)
    assert actual == rows_in_json(expected), (predicate, added)
