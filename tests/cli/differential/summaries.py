"""Counters for a job, by the rules of docs/counters.md."""

import math
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import exact_statistics as exact
from groups import key_place, measure
from operations import INTEGER, REAL, TIMES
from values import Type, digits_of, value_text

from .columns import Column, json_float, json_lines, json_members
from .tables import NOT_IN_PARQUET

TEXT = Type("string")


def sum_type(column):
    return REAL if column.type.kind.startswith("float") else Type("exact", column.type.scale)


def has_one_sum(column, rows):
    """Whether every order of adding up to `rows` of its values gives the same sum, which fits."""
    values = [value for value in column.values if value and math.isfinite(value)]
    most = Fraction(max(map(abs, values), default=0)) * rows
    if column.type.kind in ("exact", "bool"):
        return most * 10**column.type.scale < 10**38
    return most * max((value.as_integer_ratio()[1] for value in values), default=1) < 2**53


def can_sum(column, rows):
    return column.type.kind in ("exact", "bool", "float32", "float64") and has_one_sum(column, rows)


def has_quantiles(column):
    """Whether the oracle knows their type, and they fit it."""
    if column.type.kind in TIMES:
        return column.type.scale >= 6 or all(abs(v or 0) < 2**63 * 1000 for v in column.values)
    return column.type.kind in ("exact", "float32", "float64") and column.type.family != "unknown"


def quantile_type(type_):
    if type_.kind in TIMES:
        kind = "timestamp" if type_.kind == "date" else type_.kind
        return replace(type_, kind=kind, scale=max(type_.scale, 6))
    return REAL if type_.kind == "exact" and type_.family != "decimal" else type_


def result_type(kind, column):
    """The kind of a quantile is its fraction."""
    if isinstance(kind, float):
        return quantile_type(column.type)
    types = {"sum": sum_type(column), "avg": REAL, "stddev": REAL, "count-distinct": INTEGER}
    return types.get(kind, column.type)


def quantile(pairs, fraction, type_):
    low, high, share = exact.neighbours(pairs, fraction)
    if type_.kind in TIMES:
        return exact.between_times(low // type_.unit, high // type_.unit, share) * type_.unit
    if type_.kind == "exact":
        low, high = (digits_of(value, type_.scale) for value in (low, high))
        return Fraction(exact.between_decimals(low, high, share), 10**type_.scale)
    return exact.between_floats(low, high, share)


def measured(kind, column, rows, weights):
    pairs = [(column.values[row], weights[row]) for row in rows if column.values[row] is not None]
    if kind == "count-distinct":
        return len({key_place(value) for value, _ in pairs})
    if kind in ("min", "max") or not pairs:
        return measure(kind, [value for value, _ in pairs])
    if kind == "sum":
        return sum(value * weight for value, weight in pairs)
    if isinstance(kind, float):
        return quantile(pairs, kind, quantile_type(column.type))
    return exact.mean(pairs) if kind == "avg" else exact.deviation(pairs)


def summarise(keys, measures, weights, top):
    """The summary's columns. `keys` are columns, and `measures` each a kind and a column."""
    places = [list(map(key_place, key.values)) for key in keys]
    groups = defaultdict(list, {} if keys else {(): []})
    for row, weight in enumerate(weights):
        if weight:
            groups[tuple([column[row] for column in places])].append(row)
    counted = [(group, sum([weights[row] for row in groups[group]])) for group in sorted(groups)]
    if top:
        counted = sorted(counted, key=lambda pair: -pair[1])[:top]
    columns = [
        Column(key.type, [(group[i][1], math.nan, None)[group[i][0]] for group, _ in counted])
        for i, key in enumerate(keys)
    ]
    columns.append(Column(INTEGER, [count for _, count in counted]))
    for kind, column in measures:
        values = [measured(kind, column, groups[group], weights) for group, _ in counted]
        columns.append(Column(result_type(kind, column), values))
    return columns


def kinds_of_measures(rng, column, rows):
    kinds = [rng.choice(["min", "max"])] + ["sum", "avg"] * can_sum(column, rows)
    further = ["count-distinct"] + [rng.choice([0.0, 0.5, 0.9])] * has_quantiles(column)
    further += ["stddev"] * (can_sum(column, rows) or column.type.kind.startswith("float"))
    return kinds + [kind for kind in further if rng.random() < 0.4]


def shape(job, named, top):
    """Filters and sorts the summary. The job has --top already."""
    least, name = job.rng.choice([0, 0, 2, 9]), job.rng.choice(list(named))
    descends, skipped = job.rng.random() < 0.7, job.rng.choice([0, 0, 3])
    job.flags += [f"--having=count >= {least}"] * bool(least)
    job.flags += [f'--sort="{name}"{" DESC" * descends}', f"--offset={skipped}"]
    values = named[name].values
    rows = [row for row, count in enumerate(named["count"].values) if count >= least]
    rows.sort(key=lambda row: key_place(values[row]), reverse=descends)
    rows = sorted(rows, key=lambda row: values[row] is None)[skipped:][: top or None]
    return {n: Column(c.type, [c.values[row] for row in rows]) for n, c in named.items()}


def write_summary(job, chosen, keys, expressions, top=None):
    """Counts by the columns named in `keys`, with a few measures of each expression."""
    job.flags += [f"--count-by={','.join(keys)}" if keys else "--count"]
    job.flags += [f"--top={top}"] * bool(top)
    measures = {}
    for expression in expressions:
        column = job.use(expression)
        for kind in kinds_of_measures(job.rng, column, len(chosen)):
            name = job.new_name("measure")
            flag = f"quantile={kind}" if isinstance(kind, float) else kind
            job.flags.append(f"--{flag}={expression.text} AS {name}")
            measures[name] = kind, column
    is_shaped = job.rng.random() < 0.3
    question = [job.columns[key] for key in keys], list(measures.values()), job.weights(chosen)
    columns = summarise(*question, None if is_shaped else top)
    job.questions.append(("summary", *question, None if is_shaped else top, columns))
    named = dict(zip([*keys, "count", *measures], columns, strict=True))
    job.expect(None, json_lines(json_members(shape(job, named, top) if is_shaped else named)))


def extreme_text(kind, column, values):
    value = measure(kind, values)
    if isinstance(value, float):
        return json_float(value + 0.0, column.type.kind).strip('"')
    return None if value is None else value_text(column.type, value)


def profile(column, weights):
    pairs = [(v, w) for v, w in zip(column.values, weights, strict=True) if w and v is not None]
    values, count = [value for value, _ in pairs], exact.size_of(pairs)
    has_mean = column.type.kind in ("exact", "bool", "float32", "float64")
    return (
        count,
        sum(weights) - count,
        len(set(map(key_place, values))),
        *[extreme_text(kind, column, values) for kind in ("min", "max")],
        exact.mean(pairs) if has_mean else None,
    )


def write_description(job, chosen):
    """Of the columns that every format has, and without their types, which it may change."""
    types = {"column": TEXT, "count": INTEGER, "nulls": INTEGER, "distinct": INTEGER}
    types |= {"min": TEXT, "max": TEXT, "mean": REAL}
    # A flag that has the name whole would keep the job from Parquet.
    others = f"--having=upper(column) != '{NOT_IN_PARQUET.upper()}'"
    job.flags += ["--describe", others, f"--select={','.join(types)}"]
    weights = job.weights(chosen)
    rows = [(n, *profile(c, weights)) for n, c in job.columns.items() if n != NOT_IN_PARQUET]
    columns = map(Column, types.values(), zip(*rows, strict=True))
    job.expect(None, json_lines(json_members(dict(zip(types, columns, strict=True)))))
