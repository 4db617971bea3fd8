"""Columns of the oracle's values, as JSON Lines spells them and as Arrow stores them."""

import json
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from random_tables import TYPE_NAMES, TYPES
from values import Type, digits_of, value_text

json_string = json.JSONEncoder(ensure_ascii=False).encode


def json_float(value, kind):
    if not math.isfinite(value):
        return '"NaN"' if math.isnan(value) else f'"{value}"'
    return repr(float(str(np.float32(value))) if kind == "float32" else value)


def json_cell(type_, value):
    if value is None:
        return "null"
    if type_.kind in ("float32", "float64"):
        return json_float(value, type_.kind)
    text = value_text(type_, value)
    return text if type_.kind in ("exact", "bool") else json_string(text)


@dataclass(eq=False)
class Column:
    type: Type
    values: list

    @cached_property
    def cells(self):
        return [json_cell(self.type, value) for value in self.values]


def json_members(columns):
    """For each row of a dict of columns, what stands between its braces."""
    template = ",".join(f'"{name}":%s' for name in columns)
    return [template % row for row in zip(*(c.cells for c in columns.values()), strict=True)]


def json_lines(members):
    return "".join([f"{{{row}}}\n" for row in members]).encode()


def jsonl_text(rng, columns, picks):
    """Those rows as an input. After the first, they may lack their NULLs or have another order."""
    comma, colon = rng.choice([(",", ":"), (", ", ": ")])

    def line(pick, varies):
        cells = [(name, column.cells[pick]) for name, column in columns.items()]
        if varies and rng.random() < 0.5:
            cells = [(name, cell) for name, cell in cells if cell != "null"]
        if varies and rng.random() < 0.2:
            rng.shuffle(cells)
        return "{" + comma.join(f'"{name}"{colon}{cell}' for name, cell in cells) + "}"

    lines = {pick: line(pick, pick != picks[0]) for pick in sorted(set(picks))}
    end = rng.choice(["\n", "\r\n"])
    return "".join(lines[pick] + end for pick in picks)


def arrow_type(name):
    kind, _, details = TYPE_NAMES.get(name, "null").rstrip(")").partition("(")
    details = details.split(",")
    if kind == "decimal":
        return pa.decimal128(*map(int, details))
    if kind == "timestamp":
        return pa.timestamp(*details)
    if kind == "time":
        return (pa.time32 if details[0] in ("s", "ms") else pa.time64)(details[0])
    return pa.type_for_alias({"ipv4": "uint32", "date": "date32"}.get(kind, kind))


def decimal_array(values, stored):
    scale = stored.scale
    digits = [None if value is None else digits_of(value, scale) for value in values]
    words = [None if d is None else d.to_bytes(16, "little", signed=True) for d in digits]
    return pa.array(words, pa.binary(16)).view(stored)


def arrow_array(name, values):
    """Values of the type of one of random_tables.py's columns."""
    type_, stored = TYPES[name], arrow_type(name)
    if pa.types.is_decimal(stored):
        return decimal_array(values, stored)
    if pa.types.is_temporal(stored):
        unit = type_.unit
        values = [None if value is None else value // unit for value in values]
    return pa.array(values, stored)
