"""What docs/counters.md says a summary is, in plain Python, and tables to try it on."""

import datetime
import decimal
import io
import math
import random
import struct
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

EXACT = decimal.Context(prec=60)
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def key_place(value):
    """Equal for the values of one group, and ascending as the groups do."""
    if value is None or is_nan(value):
        return (2 if value is None else 1, 0)
    return (0, value + 0.0 if isinstance(value, float) else value)


def measure(kind, values):
    values = [value for value in values if value is not None]
    if kind != "sum":
        values = [value for value in values if not is_nan(value)]
    if not values:
        return None
    if kind == "sum":
        with decimal.localcontext(EXACT):
            return sum(values)
    signed = (lambda x: (x, math.copysign(1, x))) if isinstance(values[0], float) else None
    return (min if kind == "min" else max)(values, key=signed)


def summarise(columns, keys, measures=(), rows=None, top=None):
    """The summary of `rows` of a dict of lists. A measure is ("sum", column) or the like."""
    places = [list(map(key_place, columns[key])) for key in keys]
    groups = defaultdict(list, {} if keys else {(): []})
    for row in range(len(next(iter(columns.values())))) if rows is None else rows:
        groups[tuple([column[row] for column in places])].append(row)
    order = sorted(groups)
    if top:
        order = sorted(order, key=lambda group: -len(groups[group]))[:top]
    return [
        (
            *[(value, math.nan, None)[rank] for rank, value in group],
            len(groups[group]),
            *[measure(kind, [columns[name][r] for r in groups[group]]) for kind, name in measures],
        )
        for group in order
    ]


def first_rows(columns, keys, rows=None, order=()):
    """The rows that --unique keeps. `order` has a column's name and whether it descends."""
    rows = list(range(len(columns[keys[0]])) if rows is None else rows)
    for name, descends in reversed(order):
        rows.sort(key=lambda row, name=name: key_place(columns[name][row]), reverse=descends)
        rows.sort(key=lambda row, name=name: columns[name][row] is None)
    firsts = {tuple([key_place(columns[key][row]) for key in keys]): row for row in reversed(rows)}
    return sorted(firsts.values())


def scrambled(numbers):
    numbers = (numbers ^ numbers >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return numbers ^ numbers >> np.uint64(31)


def sampled_rows(rows, size, seed, tickets=False):
    """Those of an array of row numbers that --sample keeps, or else their tickets; ascending."""
    salt = scrambled(np.array([seed], np.uint64))
    drawn = scrambled(salt + rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return sorted((drawn if tickets else rows)[np.argsort(drawn)[:size]].tolist())


def flags_of(keys, measures=(), top=None):
    flags = ["--count-by", ",".join(keys)] if keys else []
    return flags + [f"--{kind}={name}" for kind, name in measures] + ["--top", top] * bool(top)


def comparable(rows):
    """So that NaN equals NaN, and -0.0 differs from 0.0."""
    return [tuple([repr(x) if isinstance(x, float) else x for x in row]) for row in rows]


def typed_result(command, *arguments, **options):
    return pq.read_table(io.BytesIO(command(*arguments, "--to", "parquet", **options).stdout))


def check_summary(command, arguments, expected, **options):
    table = typed_result(command, *arguments, **options)
    got = comparable(zip(*(column.to_pylist() for column in table.columns), strict=True))
    wrong = [pair for pair in zip(got, comparable(expected), strict=False) if pair[0] != pair[1]]
    assert not wrong, f"{table.column_names}: got {wrong[0][0]}, not {wrong[0][1]}"
    assert len(got) == len(expected)
    return table


def integers(type_):
    least = -(1 << type_.bit_width - 1) if pa.types.is_signed_integer(type_) else 0
    return type_, least, least + (1 << type_.bit_width) - 1, int


def decimals(digits, scale, used):
    greatest = 10**used - 1
    return (
        pa.decimal128(digits, scale),
        -greatest,
        greatest,
        lambda n: Decimal(n).scaleb(-scale, EXACT),
    )


def float_with_bits(bits):
    return struct.unpack("<d", struct.pack("<Q", bits))[0]


SPECIAL_FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan, float_with_bits(0xFFF8 << 48 | 1 << 40)]
STEMS = [
    "",
    "a",
    "a\0",
    "seven b",
    "eight by",
    "é",
    "\U0001f600",
    "a long stem that they share/" * 3,
]


def real(number):
    """Quarters, whose sums are exact in any order; the extremes stand for the special values."""
    return SPECIAL_FLOATS[number % 6] if abs(number) > 10**6 - 6 else number / 4


def text(number):
    return STEMS[number % len(STEMS)] + (str(number) if number >= len(STEMS) else "")


# Each column's type, and a function from a range of integers to its values.
COLUMNS = {
    "flag": (pa.bool_(), 0, 1, bool),
    **{f"i{bits}": integers(pa.type_for_alias(f"int{bits}")) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": integers(pa.type_for_alias(f"uint{bits}")) for bits in (8, 16, 32, 64)},
    "f32": (pa.float32(), -(10**6), 10**6, real),
    "f64": (pa.float64(), -(10**6), 10**6, real),
    "price": decimals(12, 2, 12),
    "wide": decimals(38, 3, 33),
    "day": (pa.date32(), -700_000, 2_900_000, lambda n: EPOCH.date() + datetime.timedelta(n)),
    "clock": (pa.time64("us"), 0, 86_400 * 10**6 - 1, lambda n: (EPOCH + n * MICROSECOND).time()),
    "at": (pa.timestamp("us", "UTC"), -(10**16), 10**17, lambda n: EPOCH + n * MICROSECOND),
    "name": (pa.string(), 0, 10**9, text),
    "blob": (pa.binary(), 0, 10**9, lambda n: text(n).encode().replace(b"a", b"\xff")),
}
MICROSECOND = datetime.timedelta(microseconds=1)
NUMBERS = list(COLUMNS)[: list(COLUMNS).index("day")]


def pool(rng, spread, least, greatest):
    """The integers that one part draws from. Each spread leads to another encoding."""
    size = min(greatest - least + 1, 40)
    start = rng.randint(least, greatest - size + 1)
    return {
        "lowest": range(least, least + size),
        "highest": range(greatest - size + 1, greatest + 1),
        "close": range(start, start + size),
        "few": [least, greatest, *(rng.randint(least, greatest) for _ in range(5))],
        "many": [least, greatest, *(rng.randint(least, greatest) for _ in range(700))],
        "one": [start],
    }[spread]


# Rows, spread, share of NULLs, and how the part is stored.
PARTS = [
    (1100, "lowest", 0.1, "col"),
    (1024, "highest", 0, "plain"),
    (700, "lowest", 0.3, "plain"),
    (900, "close", 0, "col"),
    (300, "highest", 0.1, "col"),
    (2100, "few", 0.1, "col"),
    (500, "few", 0.5, "dictionary"),
    (1025, "many", 0.1, "dictionary"),
    (800, "many", 0, "col"),
    (600, "many", 0.1, "plain"),
    (33, "one", 0, "col"),
    (70, "one", 1, "col"),
    (65, "one", 1, "plain"),
    (1, "one", 0, "dictionary"),
]


def write_mixed_table(command):
    """Files whose columns differ in encoding, base and dictionary. Gives them, and the values.

    Beside COLUMNS, `n` is the row's number and `lot` one of 0 to 99.
    """
    rng, paths, columns = random.Random(1), [], defaultdict(list)
    for number, (rows, spread, nulls, form) in enumerate(PARTS):
        first = len(columns["n"])
        part = {"n": range(first, first + rows), "lot": rng.choices(range(100), k=rows)}
        for name, (type_, least, greatest, value_of) in COLUMNS.items():
            drawn = rng.choices([value_of(n) for n in pool(rng, spread, least, greatest)], k=rows)
            part[name] = pa.array([None if rng.random() < nulls else x for x in drawn], type_)
        table, path = pa.table(part), command.folder / f"{number}.parquet"
        pq.write_table(table, path, use_dictionary=form == "dictionary")
        if form == "col":
            command(path, "-o", path := path.with_suffix(".col"))
        paths.append(path)
        for name, values in table.to_pydict().items():
            columns[name] += values
    return paths, dict(columns)
