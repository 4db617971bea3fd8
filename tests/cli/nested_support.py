"""Random nested tables, and the JSON that any Arrow array should give."""

import json
import math
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from values import DAY, Type, moment_text

WORDS = ["", "a", "b", "é日😀", 'say "hi"\\', "line\nbreak\x1b", "x,y", "long " * 9]
FLOATS = [0.0, -1.5, 0.1, 3.0, 1e-5, math.inf, math.nan]


def integers(kind):
    least = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    return sorted({least, least + 2**kind.bit_width - 1, 0, 1, 2, 100})


def decimals(kind):
    most = 10**kind.precision - 1
    return [Decimal(f"{digits}e-{kind.scale}") for digits in (-most, most, 0, 150, -1)]


INTEGER_TYPES = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
DECIMAL_TYPES = [pa.decimal128(5, 2), pa.decimal128(18, 0), pa.decimal128(24, 4)]
DECIMAL_TYPES += [pa.decimal128(38, 10), pa.decimal256(20, 1)]
TIMESTAMP_TYPES = [pa.timestamp("s"), pa.timestamp("ns"), pa.timestamp("us", "Europe/Oslo")]
LEAVES = {
    **{kind: integers(kind) for kind in INTEGER_TYPES},
    **{kind: decimals(kind) for kind in DECIMAL_TYPES},
    **{kind: [-1, 0, 1_700_000_000] for kind in TIMESTAMP_TYPES},
    pa.null(): [None],
    pa.bool_(): [False, True],
    pa.float16(): [np.float16(value) for value in FLOATS],
    pa.float32(): FLOATS,
    pa.float64(): FLOATS,
    pa.date32(): [-1, 0, 19_000],
    pa.date64(): [-86_400_000, 0, 864_000_000],
    pa.time32("s"): [0, 86_399],
    pa.time64("us"): [1, 3_600_000_000],
    pa.string(): WORDS,
    pa.large_string(): WORDS,
    pa.binary(): [b"", b"\0\xff"],
    pa.binary(3): [b"abc", b"\0\0\0"],
}
KEYS = [pa.string(), pa.string(), pa.int32(), pa.date32(), pa.bool_()]


def random_field(rng, name, depth):
    kind = random_type(rng, depth)
    return pa.field(name, kind, nullable=kind == pa.null() or rng.random() < 0.75)


def random_type(rng, depth, may_be_leaf=True):
    if depth == 0 or (may_be_leaf and rng.random() < 0.3):
        return rng.choice(list(LEAVES))
    match rng.choice(["list", "list", "large", "map", "struct", "struct"]):
        case "list":
            return pa.list_(random_field(rng, "item", depth - 1))
        case "large":
            return pa.large_list(random_field(rng, "item", depth - 1))
        case "map":
            return pa.map_(rng.choice(KEYS), random_field(rng, "value", depth - 1))
    names = rng.sample(["a", "b", "list", "array", 'q"é', "x y"], rng.randint(1, 3))
    return pa.struct([random_field(rng, name, depth - 1) for name in names])


def random_value(rng, field):
    kind = field.type
    if field.nullable and rng.random() < 0.2:
        return None
    size = rng.choice([0, 1, 1, 2, 3])
    if pa.types.is_map(kind):
        keys = rng.sample(LEAVES[kind.key_type], min(size, 2))
        return [(key, random_value(rng, kind.item_field)) for key in keys]
    if pa.types.is_struct(kind):
        return {member.name: random_value(rng, member) for member in kind}
    if pa.types.is_nested(kind):
        return [random_value(rng, kind.value_field) for _ in range(size)]
    return rng.choice(LEAVES[kind])


def random_nested_table(rng, rows, columns=6):
    """With NULL and empty values at every level, beside `id`, which numbers the rows."""
    fields = [pa.field(f"c{i}", random_type(rng, rng.randint(1, 4), False)) for i in range(columns)]
    arrays = [pa.array([random_value(rng, f) for _ in range(rows)], f.type) for f in fields]
    schema = pa.schema([("id", pa.int64()), *fields])
    return pa.table([pa.array(range(rows), pa.int64()), *arrays], schema=schema)


def parsed(text):
    """An object is a tuple of its members, so their order counts. A fraction is a Decimal."""
    return json.loads(text, parse_float=Decimal, object_pairs_hook=tuple)


def float_in_json(value, kind):
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(float(value))
    return Decimal(str(value if kind == pa.float64() else np.float32(value)))


def moments_in_json(array):
    kind = array.type
    name = str(kind).split("[")[0].rstrip("2346")
    unit = {"date32[day]": "day", "date64[ms]": "ms"}.get(str(kind)) or kind.unit
    nanoseconds = {"day": DAY, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[unit]
    type_ = Type(name, zoned=bool(getattr(kind, "tz", None)))
    counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
    return [None if n is None else moment_text(type_, n * nanoseconds) for n in counts]


def leaves_in_json(array):
    kind = array.type
    if pa.types.is_duration(kind):
        return array.view(pa.int64()).to_pylist()
    if pa.types.is_temporal(kind):
        return moments_in_json(array)
    values = array.to_pylist()
    if pa.types.is_floating(kind):
        return [None if value is None else float_in_json(value, kind) for value in values]
    return [v.hex() if isinstance(v, bytes) else v for v in values]


def key_in_json(key, kind):
    is_text = isinstance(key, str) or pa.types.is_decimal(kind)
    return str(key) if is_text else json.dumps(key, default=float)


def in_json(array):
    """Each row as `parsed` would give it."""
    kind = array.type
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in in_json(chunk)]
    if kind == pa.uuid():
        return [value and str(uuid.UUID(bytes=value)) for value in array.storage.to_pylist()]
    if isinstance(kind, pa.BaseExtensionType):
        return in_json(array.storage)
    if pa.types.is_dictionary(kind):
        entries = in_json(array.dictionary)
        return [None if code is None else entries[code] for code in array.indices.to_pylist()]
    if pa.types.is_run_end_encoded(kind):
        return in_json(pc.run_end_decode(array))
    if not pa.types.is_nested(kind):
        return leaves_in_json(array)
    if pa.types.is_struct(kind):
        fields = [(field.name, in_json(array.field(i))) for i, field in enumerate(kind)]
        return [
            tuple((name, values[row]) for name, values in fields) if is_valid else None
            for row, is_valid in enumerate(array.is_valid().to_pylist())
        ]
    lists = [None if row.values is None else in_json(row.values) for row in array]
    if not pa.types.is_map(kind):
        return lists
    return [
        None
        if entries is None
        else tuple((key_in_json(k, kind.key_type), v) for (_, k), (_, v) in entries)
        for entries in lists
    ]


def rows_in_json(table):
    columns = [in_json(column) for column in table.columns]
    return [tuple(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def rows_written(bitfilter, *args, to):
    """A job's output in JSON Lines, Parquet or Arrow, as `rows_in_json`."""
    if to == "jsonl":
        return list(map(parsed, bitfilter(*args, "--to", to).stdout.splitlines()))
    return rows_in_json(table_written(bitfilter, *args, to=to))


def table_written(bitfilter, *args, to):
    data = pa.BufferReader(bitfilter(*args, "--to", to).stdout)
    table = pq.ParquetFile(data).read() if to == "parquet" else pa.ipc.open_stream(data).read_all()
    table.validate(full=True)
    return table
