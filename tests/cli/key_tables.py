"""Tables for tests of searches, and what a search must find in them.

Values are those of values.py, which Python compares mathematically whatever their types.
"""

import bisect
import csv
import functools
import io
import math
from fractions import Fraction

from random_tables import TYPE_NAMES, TYPES, csv_field, random_column, stored_range
from values import DAY, SECOND, parse_type, round_to_float

INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "ip", "huge"]
DECIMALS = ["cents", "micros", "fine"]
FLOATS = ["f32", "f64"]
MOMENTS = ["day", "at_s", "at_ms", "at_us", "at_ns"]
CLOCKS = ["clock_ms", "clock_ns"]
# Pairs of unlike types that compare exactly. A decimal meets a float as a float.
UNLIKE_PAIRS = sorted(
    {
        (needle, key)
        for family in (INTEGERS + DECIMALS, INTEGERS + FLOATS, MOMENTS, CLOCKS)
        for needle in family
        for key in family
        if needle != key
    }
)

EDGES = [0, 1, 2, 100, *(2**bits for bits in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 100))]
NEAR_EDGES = {sign * edge + step for edge in EDGES for sign in (1, -1) for step in (-1, 0, 1)}
NUMBERS = NEAR_EDGES | {Fraction(n, 8) for n in (-20, -4, -1, 1, 2, 4, 17, 20, 1020, 2044)}
STEPS = [0, 1, 1000, 10**6, SECOND, 3600 * SECOND, DAY, 20_000 * DAY, 200_000 * DAY]
INSTANTS = {sign * (a + b) for a in STEPS for b in STEPS for sign in (1, -1)}


@functools.cache
def telling_values(name):
    """The column's share of values at which conversions between types go wrong, ascending."""
    type_ = TYPES[name]
    if name in FLOATS:
        return [-math.inf, *sorted({round_to_float(n, type_.kind) for n in NUMBERS}), math.inf]
    is_moment = name in MOMENTS + CLOCKS
    unit = type_.unit if is_moment else Fraction(1, 10**type_.scale)
    least, greatest = stored_range(name)
    return [
        value
        for value in sorted(INSTANTS if is_moment else NUMBERS)
        if value % unit == 0 and least <= value / Fraction(unit) <= greatest
    ]


def needles_and_keys(rng, name, count):
    """A random column of some type, and keys of which some are in it."""
    needles = random_column(rng, name, count)
    keys = rng.choices(needles, k=rng.choice([1, 5, 40, 700])) + random_column(rng, name, 60)
    rng.shuffle(keys)
    return needles, keys


def write_table(bitfilter, path, **columns):
    """Each column is a type's name, or one of TYPE_NAMES, and values. NULLs pad the short ones."""
    names = {name: TYPE_NAMES.get(type_, type_) for name, (type_, _) in columns.items()}
    count = max(len(values) for _, values in columns.values())
    fields = []
    for name, (_, values) in columns.items():
        type_ = parse_type(names[name])
        fields.append([csv_field(type_, v) for v in values] + [""] * (count - len(values)))
    text = "".join(",".join(row) + "\n" for row in [columns, *zip(*fields, strict=True)])
    flags = [f"--type={name}={type_}" for name, type_ in names.items()]
    bitfilter(*flags, "--keep-empty-rows", "-o", path, stdin=text)


def columns_of(result):
    """The text of each column of a result."""
    names, *rows = csv.reader(io.StringIO(result.text, newline=""))
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def as_text(values):
    return ["" if value is None else str(value).lower() for value in values]


def can_match(key):
    parts = key if isinstance(key, tuple) else (key,)
    return all(part is not None and part == part for part in parts)


def with_nulls_equal(key, is_floor=False):
    """With values in place of NULL and NaN, except in the last part of the key of a floor."""
    if isinstance(key, tuple):
        return (*map(with_nulls_equal, key[:-1]), with_nulls_equal(key[-1], is_floor))
    return key if is_floor or can_match(key) else frozenset([str(key)])


class SetWithNulls(set):
    """A set of --nulls-equal."""

    def __contains__(self, key):
        return super().__contains__(with_nulls_equal(key))


def distinct(keys, seen_as=lambda key: key):
    """Without repeats. NULL and NaN, which are no keys, stay."""
    seen = set()
    pairs = zip(keys, map(seen_as, keys), strict=True)
    return [own for own, key in pairs if not can_match(key) or not (key in seen or seen.add(key))]


def memberships(needles, keys):
    """What `needle IN keys` is."""
    members = set(filter(can_match, keys))
    return [None if needle is None else needle in members for needle in needles]


def equal_rows(needles, keys):
    rows = {key: row for row, key in enumerate(keys) if can_match(key)}
    return [rows.get(needle) for needle in needles]


def floor_rows(needles, starts, ends=None):
    """For each needle, the last range to start that holds it. Keys may be compound."""
    groups = {}
    for row, start in enumerate(starts):
        if can_match(start):
            *group, last = start if isinstance(start, tuple) else (start,)
            groups.setdefault(tuple(group), []).append((last, row))
    for entries in groups.values():
        entries.sort()

    def floor_row(needle):
        *group, last = needle if isinstance(needle, tuple) else (needle,)
        entries = groups.get(tuple(group), [])
        rank = bisect.bisect_right(entries, last, key=lambda entry: entry[0])
        rows = (entries[place][1] for place in reversed(range(rank)))
        return next((r for r in rows if not ends or ends[r] is None or last <= ends[r]), None)

    return [floor_row(needle) if can_match(needle) else None for needle in needles]
