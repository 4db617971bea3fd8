"""A random table as files of every format.

Its rows are picks from a pool of distinct ones. So the oracle works once for each row of the pool,
and a table can be as long as a row group.
"""

import random
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from delta_support import CHECKPOINTS, PRIMITIVES, DeltaLog
from random_tables import TYPE_FLAGS, TYPE_NAMES, TYPES, csv_text, random_rows
from values import value_text

from .columns import Column, arrow_array, jsonl_text

COL_GROUP, PARQUET_GROUP = 1 << 17, 1 << 18


TEXT_FORMATS = ("csv", "jsonl")
DELTA = "delta"  # no format of a file, but one table of them all


def around(*lengths):
    return [length + step for length in lengths for step in (-1, 0, 1)]


@dataclass
class Shape:
    # For each file: its lengths to choose from, and how many distinct rows it may have.
    parts: list
    formats: tuple = ("col", "parquet", "arrow", "csv", "jsonl", "mixed")


FEW = [0, 1, 2, *around(32, 64)]
SHORT = Shape([(around(32, 128), 33), (around(1024, 1056, 2048), 60), (FEW, 20), (FEW, 4)])
VARIED = Shape([(around(1024, 1056), 1057), (FEW, 65)])
LONG = Shape(
    [(around(COL_GROUP, COL_GROUP, COL_GROUP * 3 // 2, PARQUET_GROUP), 100), (FEW, 20)],
    formats=("col", "parquet", "arrow"),
)

# The --tz of successive seeds.
ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe", "UTC", "America/New_York", "+05:30"]

# Parquet has no timestamps in seconds, and the extremes do not fit its milliseconds.
NOT_IN_PARQUET = "at_s"


def parquet_encodings(type_):
    if pa.types.is_boolean(type_):
        return ["PLAIN", "RLE"]
    if pa.types.is_floating(type_):
        return ["PLAIN", "BYTE_STREAM_SPLIT"]
    if type_ in (pa.string(), pa.binary()):
        return ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
    is_integer = pa.types.is_integer(type_) or pa.types.is_temporal(type_)
    return ["PLAIN", "DELTA_BINARY_PACKED"] if is_integer else ["PLAIN"]


def piece_length(rng, table):
    """Of a row group or a batch."""
    return max(len(table) // rng.choice([1, 1, 2, 3]), 1)


def with_categories(rng, table, names):
    """Some columns of text get one dictionary for all row groups, which may be ordered."""
    for i, field in enumerate(table.schema):
        if field.name in names and field.type in (pa.string(), pa.binary()) and rng.random() < 0.5:
            kind = pa.dictionary(pa.int32(), field.type, rng.random() < 0.5)
            table = table.set_column(
                i, field.with_type(kind), table[i].dictionary_encode().cast(kind)
            )
    return table


def write_parquet(rng, table, path):
    coded = [name for name in table.column_names if rng.random() < 0.5]
    others = [field for field in table.schema if field.name not in coded]
    hashed = [f.name for f in table.schema if f.type not in (pa.bool_(), pa.null())]
    filters = {name: {"ndv": 1000} for name in hashed if rng.random() < 0.3}
    table = with_categories(rng, table, coded)
    pq.write_table(
        table,
        path,
        row_group_size=piece_length(rng, table),
        use_dictionary=coded,
        column_encoding={f.name: rng.choice(parquet_encodings(f.type)) for f in others},
        compression=rng.choice(["none", "snappy", "lz4", "zstd"]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        data_page_size=rng.choice([1, 1 << 20]),
        write_batch_size=max(len(table) // 9, 13),
        write_page_index=rng.random() < 0.7,
        store_decimal_as_integer=rng.random() < 0.5,
        bloom_filter_options=filters,
    )


def write_arrow(rng, table, path):
    """Some columns get a dictionary."""
    coded = [
        c if rng.random() < 0.7 or c.type == pa.null() else c.dictionary_encode() for c in table
    ]
    table = pa.table(coded, table.column_names)
    with rng.choice([pa.ipc.new_file, pa.ipc.new_stream])(path, table.schema) as writer:
        writer.write_table(table, piece_length(rng, table))


def is_in_delta(field):
    return field.type in PRIMITIVES or pa.types.is_decimal(field.type)


def write_delta(rng, pool, parts, folder):
    """Each part is a file, mostly with other rows that are then deleted."""
    log = DeltaLog(folder, pool.schema, mapping=rng.choice([None, "name", "id"]))
    numbers = np.random.default_rng(rng.getrandbits(64))

    def add(name, picks):
        table, stats = pool.take(picks), rng.random() < 0.8
        return log.add(name, table, stats=stats, write=lambda *to: write_parquet(rng, *to))

    log.commit(removed := add("removed.parquet", np.arange(len(pool))))
    checkpoint_after = rng.randrange(len(parts) + 1)
    for number, picks in enumerate(parts):
        count = rng.choice([0, 1, len(picks) // 50, len(picks) // 2 + 2])
        places = np.sort(numbers.integers(0, len(picks) + 1, count))
        stored = np.insert(picks, places, numbers.integers(0, len(pool), count))
        log.commit(action := add(f"{number}.parquet", stored))
        if count:
            log.commit(*log.delete(action, (places + np.arange(count)).tolist(), rng.choice("uip")))
        if number == checkpoint_after:
            log.checkpoint(rng.choice(CHECKPOINTS))
    log.commit(log.remove(removed))


class Table:
    """`picks` has each row's place in `pool`. `columns` has a value for each row of the pool."""

    def __init__(self, converter, seed, shape):
        self.converter, self.folder, self.formats = converter, converter.folder, shape.formats
        self.seed, self.pool, self.parts = seed, [], []
        self.overflowing = []  # the expressions that were drawn in vain, and their makers
        rng = random.Random(f"table {seed}")
        for lengths, distinct in rng.sample(shape.parts, len(shape.parts)):
            self.add_part(rng, rng.choice(lengths), distinct)
        self.picks = np.concatenate(self.parts)
        self.zone = ZONES[seed % len(ZONES)]
        self.types = {name: replace(type_, zone=self.zone) for name, type_ in TYPES.items()}
        self.columns = {n: Column(t, [row[n] for row in self.pool]) for n, t in self.types.items()}
        self.arrow = pa.table({n: arrow_array(n, c.values) for n, c in self.columns.items()})

    def add_part(self, rng, length, distinct):
        """Every row of the pool is picked. In runs, pages and groups get narrow statistics."""
        rows = random_rows(rng, min(length, distinct))
        picks = np.arange(length) % max(len(rows), 1)
        if rng.random() < 0.5:
            np.random.default_rng(rng.getrandbits(64)).shuffle(picks)
        else:
            picks.sort()
        self.parts.append(picks + len(self.pool))
        self.pool += rows

    def inputs(self, format_):
        """The arguments that read the table from that format. Files are written on first use."""
        if format_ == DELTA:
            return self.delta_inputs()
        rng = random.Random(f"mixed {self.seed}")
        formats = [rng.choice(self.formats[:-1]) for _ in self.parts]
        formats = formats if format_ == "mixed" else [format_] * len(self.parts)
        paths = [self.file(number, each) for number, each in enumerate(formats)]
        return [*(TYPE_FLAGS if set(formats) & set(TEXT_FORMATS) else ["--type=ip=ipv4"]), *paths]

    def delta_inputs(self):
        """A column of a type that Delta lacks is stored as text, for --type to parse."""
        foreign = [field.name for field in self.arrow.schema if not is_in_delta(field)]
        if not (self.folder / DELTA).exists():
            columns = dict(zip(self.arrow.column_names, self.arrow.columns, strict=True))
            for name in foreign:
                values = self.columns[name].values
                texts = [None if v is None else value_text(TYPES[name], v) for v in values]
                columns[name] = pa.array(texts, pa.string())
            rng = random.Random(f"delta {self.seed}")
            write_delta(rng, pa.table(columns), self.parts, self.folder / DELTA)
        return [*(f"--type={name}={TYPE_NAMES[name]}" for name in foreign), DELTA]

    def file(self, number, format_):
        path = self.folder / f"{number}.{format_}"
        if not path.exists():
            self.write(random.Random(f"{path.name} {self.seed}"), number, format_, path)
        return path.name

    def write(self, rng, number, format_, path):
        picks = self.parts[number]
        if format_ == "csv":
            path.write_bytes(csv_text(rng, self.pool, picks.tolist()).encode())
        elif format_ == "jsonl":
            path.write_bytes(jsonl_text(rng, self.columns, picks.tolist()).encode())
        elif format_ == "arrow":
            write_arrow(rng, self.arrow.take(picks), path)
        elif format_ == "col":
            self.converter("--type=ip=ipv4", self.file(number, "arrow"), "-o", path)
        elif rng.random() < 0.3:
            names = ",".join(name for name in TYPES if name != NOT_IN_PARQUET)
            self.converter(self.file(number, "col"), "--select", names, "-o", path)
        else:
            write_parquet(rng, self.arrow.drop_columns(NOT_IN_PARQUET).take(picks), path)
