"""What oracle.py's functions compute, beyond those of operations.py, at any magnitude."""

import datetime
import hashlib
import math
from dataclasses import replace
from fractions import Fraction

import operations as ops
from operations import BOOL, INTEGER, REAL, STRING, Node, strict
from values import DAY, DAYS_IN_400_YEARS, EPOCH, HOUR, SECOND, Type, calendar_date, parse_type

MINUTE = 60 * SECOND
WALL = Type("timestamp")
INTEGERS = {f"int{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 32, 64)}
INTEGERS |= {f"uint{bits}": range(2**bits) for bits in (16, 64)}


def of_all(type_, function, *nodes):
    """NULL where any operand is."""

    def compute(row):
        values = [node(row) for node in nodes]
        return None if None in values else function(*values)

    return Node(type_, compute)


# ---- Choices


def typed(*nodes):
    """The product keeps no overflow from inside a value of the null type."""
    if any(node.type == ops.NULL for node in nodes):
        raise ops.Unknown


def case(conditions, values):
    """The last value is that of ELSE."""
    type_, values = ops.unified(values)
    typed(Node(type_, None))
    return Node(
        type_,
        lambda row: next(
            (v for c, v in zip(conditions, values, strict=False) if c(row)), values[-1]
        )(row),
    )


def not_distinct(left, right):
    typed(left, right)
    equal = ops.compare("=", left, right)

    def compute(row):
        a, b = left(row), right(row)
        return bool(equal(row)) or (a is None and b is None) or (a != a and b != b)

    return Node(BOOL, compute)


def nullif(value, unwanted):
    same = not_distinct(value, unwanted)
    return Node(value.type, lambda row: None if same(row) else value(row))


def extreme(choose):
    def build(*arguments):
        type_, nodes = ops.unified(arguments)

        def compute(row):
            present = [value for node in nodes if (value := node(row)) is not None]
            return choose(present, key=lambda v: (v != v, 0 if v != v else v), default=None)

        return Node(type_, compute)

    return build


# ---- Numbers


def nearest(value):
    """Ties go away from zero."""
    return math.floor(abs(Fraction(value)) + Fraction(1, 2)) * (-1 if value < 0 else 1)


def whole_float(to_whole, value):
    return math.copysign(to_whole(value), value) if math.isfinite(value) else value


def rounding(to_whole):
    def build(node, places=None):
        places = places(None) if places else 0

        def of_float(value):
            power = 10.0 ** abs(places)
            if places < 0:
                result = whole_float(to_whole, value / power) * power
                return result if math.isfinite(result) or not math.isfinite(value) else 0.0
            result = whole_float(to_whole, value * power) / power
            return result if math.isfinite(result) else value

        if ops.is_float(node):
            return strict(REAL, of_float, node)
        if places >= node.type.scale:
            return node
        scale, step = max(places, 0), Fraction(10) ** -places
        family = {"unsigned": "signed", "decimal": "unknown"}.get(ops.family_of(node))
        type_ = Type("exact", scale, family=family or node.type.family)
        return strict(type_, lambda value: ops.checked(to_whole(value / step) * step, scale), node)

    return build


def cast(node, name, tries):
    """From a number to one of INTEGERS, a decimal with a fraction, or float64."""
    typed(node)
    if name == "float64":
        return Node(REAL, ops.as_float(node).compute)
    type_ = parse_type(name)
    power = 10**type_.scale
    limit = 0 if name in INTEGERS else 10 ** int(name[len("decimal(") :].split(",")[0])

    def convert(value):
        scaled = value * (float(power) if isinstance(value, float) else power)
        if not isinstance(value, float) or math.isfinite(scaled):
            digits = round(scaled) if isinstance(value, float) and not limit else nearest(scaled)
            if digits in INTEGERS.get(name, range(1 - limit, limit)):
                return Fraction(digits, power) if limit else digits
        if not tries:
            raise ops.Overflow
        return None

    return strict(replace(type_, family="unknown") if name == "uint64" else type_, convert, node)


# ---- Text


def substring(text, start, count=2**31):
    at = start - 1 if start >= 0 else len(text) + start
    return text[max(min(at, at + count), 0) : max(at, at + count, 0)]


def split_part(text, separator, number):
    parts = text.split(separator) if separator else list(text)
    return parts[number - (number > 0)] if 0 < abs(number) <= len(parts) else ""


def concat(*nodes):
    return Node(STRING, lambda row: "".join([node(row) or "" for node in nodes]))


def of_text(type_, function):
    return lambda *nodes: of_all(type_, function, *nodes)


# ---- Times


def python_date(nanoseconds):
    """The same day of a year that Python has."""
    return EPOCH + datetime.timedelta(nanoseconds // DAY % DAYS_IN_400_YEARS)


def month_start(year, month):
    """`month` may lie outside the year."""
    cycles, months = divmod((year - 2000) * 12 + month - 1, 400 * 12)
    first = datetime.date(2000 + months // 12, months % 12 + 1, 1)
    return ((first - EPOCH).days + cycles * DAYS_IN_400_YEARS) * DAY


def start_of(unit, wall):
    year, month, _ = calendar_date(wall)
    months = {"YEAR": 1, "QUARTER": month - (month - 1) % 3, "MONTH": month}
    if unit in months:
        return month_start(year, months[unit])
    return wall - wall % DAY - (unit == "WEEK") * python_date(wall).weekday() * DAY


def as_timestamp(node, type_):
    return Node(replace(type_, kind="timestamp"), node.compute)


def date_trunc(unit, node):
    unit = unit(None)
    if unit in ("HOUR", "MINUTE"):
        past = ops.time_part(INTEGER, lambda wall: wall % (HOUR if unit == "HOUR" else MINUTE))
        return as_timestamp(strict(WALL, lambda a, b: a - b, node, past(node)), node.type)
    midnight = ops.time_part(WALL, lambda wall: start_of(unit, wall))(node)
    return as_timestamp(ops.time_like(midnight, node.type), node.type)


def plus_months(wall, count):
    year, month, day = calendar_date(wall)
    last = month_start(year, month + count + 1) - DAY
    return min(month_start(year, month + count) + (day - 1) * DAY, last) + wall % DAY


def plus_interval(node, count, unit):
    wall = node if unit == "HOUR" else ops.time_like(node, WALL)
    if unit == "MONTH":
        moved = ops.time_part(WALL, lambda value: plus_months(value, count))(wall)
    else:
        length = count * (HOUR if unit == "HOUR" else DAY)
        moved = strict(WALL, lambda value: value + length, wall)
    moved = as_timestamp(moved, wall.type)
    return as_timestamp(moved if wall is node else ops.time_like(moved, node.type), node.type)


def seconds_of(node):
    type_ = Type("exact", node.type.scale)
    return strict(type_, lambda value: Fraction(value, SECOND), node)


FUNCTIONS = {
    "round": rounding(nearest),
    "floor": rounding(math.floor),
    "ceil": rounding(math.ceil),
    "sqrt": lambda x: strict(REAL, lambda v: math.nan if v < 0 else math.sqrt(v), ops.as_float(x)),
    "substr": of_text(STRING, substring),
    "strpos": of_text(INTEGER, lambda text, part: text.find(part) + 1),
    "starts_with": of_text(BOOL, str.startswith),
    "ends_with": of_text(BOOL, str.endswith),
    "contains": of_text(BOOL, str.__contains__),
    "trim": of_text(STRING, str.strip),
    "replace": of_text(STRING, lambda text, old, new: text.replace(old, new) if old else text),
    "split_part": of_text(STRING, split_part),
    "sha256": of_text(STRING, lambda text: hashlib.sha256(text.encode()).hexdigest()),
    "minute": ops.time_part(INTEGER, lambda value: value % HOUR // MINUTE),
    "second": ops.time_part(INTEGER, lambda value: value % MINUTE // SECOND),
    "dayofweek": ops.time_part(INTEGER, lambda value: python_date(value).isoweekday() % 7),
    "week": ops.time_part(INTEGER, lambda value: python_date(value).isocalendar().week),
    "quarter": ops.time_part(INTEGER, lambda value: (calendar_date(value)[1] + 2) // 3),
    "date_trunc": date_trunc,
    "epoch": lambda node: ops.as_float(seconds_of(node)),
}
# These take NULL as they take any value.
CHOICES = {"nullif": nullif, "least": extreme(min), "greatest": extreme(max), "concat": concat}
