"""Random key sets, lookups and buckets for a job."""

import bisect
import math
from fractions import Fraction

import pyarrow as pa
import pyarrow.parquet as pq
from key_tables import (
    CLOCKS,
    DECIMALS,
    FLOATS,
    INTEGERS,
    MOMENTS,
    UNLIKE_PAIRS,
    SetWithNulls,
    can_match,
    distinct,
    equal_rows,
    floor_rows,
    telling_values,
    with_nulls_equal,
)
from operations import INTEGER
from random_tables import TYPE_NAMES, TYPES, csv_field, random_column, stored_range
from values import round_to_float, value_text
from zones import converted

from .columns import Column, arrow_array

ORDERED = INTEGERS + DECIMALS + FLOATS + MOMENTS + CLOCKS
ANY = [*TYPE_NAMES, "word", "phrase"]
# Only .col and text could give a looked-up column the type ipv4.
PAYLOADS = [name for name in TYPE_NAMES if name not in ("ip", "at_s")]


def nearby(value, name):
    """A value of a column's type that equals one of another type, or is close to it."""
    type_ = TYPES[name]
    if value is None or value != value or value in (math.inf, -math.inf):
        return value if name in FLOATS else None
    if name in FLOATS:
        return round_to_float(value, type_.kind)
    unit = type_.unit if name in MOMENTS + CLOCKS else Fraction(1, 10**type_.scale)
    least, greatest = stored_range(name)
    near = max(least, min(Fraction(value) // unit, greatest)) * unit
    return int(near) if near.denominator == 1 else near


def rows_of(columns):
    """A key for each row: a value, or a tuple of several."""
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


class Search:
    """Some columns of a job, and random keys of which some are in them."""

    def __init__(self, job, last_choices=ANY, widths=(1, 1, 1, 2, 3), few_keys=False):
        self.job, rng = job, job.rng
        last = rng.choice([name for name in job.twins if name in last_choices] or last_choices)
        others = rng.sample([name for name in TYPE_NAMES if name != last], rng.choice(widths) - 1)
        stored = [*others, last]
        self.is_floor = last_choices is ORDERED
        if job.nulls_equal is None and (others or not self.is_floor):
            job.nulls_equal = rng.random() < 0.3
            job.flags += ["--nulls-equal"] * job.nulls_equal
        self.names = [job.twins.get(name, name) for name in stored]
        self.needles = [job.columns[name] for name in self.names]
        self.rows = list(map(self.compared, rows_of([column.values for column in self.needles])))
        self.models = [self.key_model(name) for name in stored]
        self.is_like = self.models == stored
        count = rng.choice([1, 1, 2, 3] if few_keys else [0, 1, 3, 10, 31, 33, 70, 150])
        picks = rng.choices(range(len(self.rows)), k=count)
        strangers = rng.choice([0, 0, 1] if few_keys else [0, 2, 2, 10, 10, 30] * 6 + [1500])
        columns = zip(stored, self.models, self.needles, strict=True)
        self.keys = rows_of([self.key_column(*each, picks, strangers) for each in columns])
        rng.shuffle(self.keys)
        # A file of ascending numbers is built without a sort.
        if len(stored) == 1 and self.models[0] in ORDERED and len(self.keys) % 3 == 0:
            self.keys = sorted(filter(can_match, self.keys))

    def compared(self, key):
        return with_nulls_equal(key, self.is_floor) if self.job.nulls_equal else key

    def key_model(self, name):
        """The column whose type the keys have."""
        unlike = [key for needle, key in UNLIKE_PAIRS if needle == name]
        return self.job.rng.choice(unlike) if unlike and self.job.rng.random() < 0.25 else name

    def key_column(self, name, model, needle, picks, strangers):
        rng = self.job.rng
        keys = [needle.values[pick] for pick in picks]
        if model != name:
            own, other = self.job.table.types[model], needle.type
            keys = [nearby(converted(key, other, own), model) for key in keys]
            keys += rng.choices(telling_values(model), k=strangers)
            # Where the clocks change, two keys could become one.
            back = [converted(converted(key, own, other), other, own) for key in keys]
            return [
                None if own.zoned != other.zoned and a != b else a
                for a, b in zip(keys, back, strict=True)
            ]
        if strangers < 100 and rng.random() < 0.5:
            return keys + rng.choices(needle.values, k=strangers)
        return keys + random_column(rng, name, strangers)

    def converted(self, value, column=-1):
        """As the needles see it, if only one side has a zone."""
        own = self.job.table.types[self.models[column]]
        return converted(value, own, self.needles[column].type)

    def converted_keys(self):
        columns = enumerate(self.key_columns().values())
        keys = rows_of([[self.converted(v, i) for v in values] for i, (_, values) in columns])
        return list(map(self.compared, keys))

    def key_columns(self):
        """By their names in the file: the model of each, and its values."""
        count = len(self.models)
        rows = [key if count > 1 else (key,) for key in self.keys]
        return {f"k{i}": (self.models[i], [row[i] for row in rows]) for i in range(count)}

    def write(self, others=None):
        """Gives `FILE:KEY,KEY`. `others` are more columns, whose types text would lose."""
        keys = self.key_columns()
        columns = keys | (others or {})
        formats = ["arrow"] * 3 + ["csv"] * 2 * (self.is_like and not others)
        format_ = self.job.rng.choice(formats + ["parquet"] * ("at_s" not in self.models))
        null = "\\N" if self.job.nulls_equal else ""
        path = self.job.write_file(format_, lambda path: write_keys(columns, path, null))
        return f"{path}:{','.join(keys)}"

    def ask(self, question, *arguments):
        if self.is_like:
            keys = [Column(TYPES[model], values) for model, values in self.key_columns().values()]
            equal = "IS NOT DISTINCT FROM" if self.job.nulls_equal else "="
            self.job.questions.append((question, self.needles, keys, equal, *arguments))

    def memberships(self):
        members = set(filter(can_match, self.converted_keys()))
        found = [row in members for row in self.rows]
        self.ask("membership", found)
        return found


def write_keys(columns, path, null):
    if path.suffix == ".csv":
        fields = [
            [csv_field(TYPES[name], v) or null for v in values] for name, values in columns.values()
        ]
        lines = [",".join(row) + "\n" for row in [columns, *zip(*fields, strict=True)]]
        path.write_text("".join(lines), encoding="utf-8")
        return
    table = pa.table({name: arrow_array(*column) for name, column in columns.items()})
    if path.suffix == ".parquet":
        pq.write_table(table, path)
        return
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def name_a_set(job):
    """Gives a condition that tests a column against a new --set."""
    search, name = Search(job, widths=[1]), job.new_name("s")
    job.flags.append(f"--set={name}={search.write()}")
    kind = SetWithNulls if job.nulls_equal else set
    job.sets[name] = kind(filter(can_match, search.converted_keys()))
    search.memberships()
    return f"{search.names[0]} {job.rng.choice(['IN', 'NOT IN'])} {name}"


def keep_members(job, few_keys=False):
    search, flag = Search(job, few_keys=few_keys), job.rng.choice(["--in", "--not-in"])
    kept = [found == (flag == "--in") for found in search.memberships()]
    job.keep(f"{flag}={','.join(search.names)}={search.write()}", kept)


def add_found(search, flag, found, ends=None):
    """Adds the number of the key's row, and a column with some of a stored one's values."""
    job, model = search.job, search.job.rng.choice(PAYLOADS)
    twin = job.new_name(f"{model}_")
    payloads = {
        job.new_name("found"): ("i32", range(len(search.keys))),
        twin: (model, job.rng.choices(job.table.columns[model].values, k=len(search.keys))),
    }
    file = search.write(payloads | ({"end": (search.models[-1], ends)} if ends else {}))
    job.flags.append(f"{flag}={','.join(search.names)}={file}{'..end' * bool(ends)}")
    if job.rng.random() < 0.3:
        old, *_ = payloads
        job.flags.append(f"--take={twin},{old} AS {old}_")
        payloads = {twin: payloads[twin], f"{old}_": payloads[old]}
    for name, (like, values) in payloads.items():
        job.add_column(
            name, Column(job.table.types[like], [None if r is None else values[r] for r in found])
        )
    return model, twin


def add_lookup(job):
    search = Search(job)
    search.keys = distinct(search.keys, search.compared)
    found = equal_rows(search.rows, search.converted_keys())
    search.ask("lookup", found)
    return add_found(search, "--lookup", found)


def random_ends(search):
    """None, or one of the next few starts."""
    starts = [key[-1] if isinstance(key, tuple) else key for key in search.keys]
    rng, ordered = search.job.rng, sorted(filter(can_match, starts))

    def end(start):
        place = bisect.bisect_left(ordered, start) + rng.choice([0, 0, 1, 3, 10**6])
        return ordered[place] if place < len(ordered) else None

    return [end(start) if can_match(start) else None for start in starts]


def add_asof(job):
    search = Search(job, ORDERED)
    search.keys = distinct(search.keys, search.compared)
    ends = random_ends(search) if job.rng.random() < 0.4 else None
    found = floor_rows(
        search.rows, search.converted_keys(), ends and list(map(search.converted, ends))
    )
    if not ends:
        search.ask("asof", found)
    return add_found(search, "--asof", found, ends)


def add_bucket(job):
    rng = job.rng
    name = rng.choice([n for n in [*ORDERED, "word"] if f"{n}_bucket" not in job.columns])
    column, count, edges = job.columns[name], rng.choice([1, 3, 31, 33, 80]), []
    while not edges:
        drawn = rng.choices(column.values, k=count) + random_column(rng, name, count // 3 + 1)
        edges = sorted(set(filter(can_match, drawn)))
    texts = ['"' + value_text(column.type, edge).replace('"', '""') + '"' for edge in edges]
    job.flags.append(f"--bucket={name}={','.join(texts)}")
    buckets = [bisect.bisect_right(edges, v) if can_match(v) else None for v in column.values]
    job.add_column(f"{name}_bucket", Column(INTEGER, buckets))
