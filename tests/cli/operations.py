"""What each operator and function of oracle.py computes, and its type."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from values import (
    DAY,
    HOUR,
    SECOND,
    Type,
    calendar_date,
    digits_of,
    parse_address,
    parse_moment,
    round_to_float,
)
from zones import converted, to_wall

BOOL, NULL, INTEGER, REAL = Type("bool"), Type("null"), Type("exact"), Type("float64")
STRING, DATE, ADDRESS = Type("string"), Type("date"), Type("ipv4")
TIMES = ("date", "timestamp", "time")


class Overflow(Exception):
    """The command must fail if it reaches this value."""


class TooLarge(Exception):
    """A literal or a scale is past what exact arithmetic takes, whatever the rows hold."""


class Unknown(Exception):
    """Whether this value fits depends on a type that the oracle does not know."""


@dataclass(frozen=True)
class Node:
    type: Type
    compute: Callable
    is_literal: bool = False

    def __call__(self, row):
        return self.compute(row)

    def stored(self, row):
        """The value as a column holds it, where an integer or a time must also fit its type."""
        value = self(row)
        if value is not None and self.type.kind in TIMES:
            within(value // self.type.unit, 32 if self.type.kind == "date" else 64)
        if value is not None and self.type.kind == "exact" and not 0 <= value < 2**63:
            match family_of(self):
                case "signed" | "unsigned":
                    within(value, 64)
                case "uint64":
                    within(value - 2**63, 64)
                case "unknown":
                    raise Unknown
        return value


def literal(type_, value):
    return Node(type_, lambda row: value, is_literal=True)


def within(integer, bits):
    if not -(1 << bits - 1) <= integer < 1 << bits - 1:
        raise Overflow


def family_of(node):
    if node.type.scale:
        return "decimal"
    if not node.is_literal:
        return node.type.family
    value = node(None)
    if 0 <= value < 2**64:
        return "unsigned" if value < 2**63 else "uint64"
    return "signed" if -(2**63) <= value < 0 else "decimal"


def in_family(result, operation, *operands):
    """Gives an exact result the family that arithmetic on these operands has."""
    families = set(map(family_of, operands))
    can_narrow = operation in "%&" or any(node.is_literal and not node(None) for node in operands)
    if families <= {"signed", "unsigned"}:
        family = "signed"
    elif "unknown" in families or can_narrow:
        family = "unknown"
    elif "decimal" in families or operation == "neg":
        family = "decimal"
    else:
        family = "unknown" if "signed" in families else "uint64"
    return replace(result, type=replace(result.type, family=family))


def checked(value, scale):
    within(digits_of(value, scale), 128)
    return value


def strict(type_, function, *operands, folds=False):
    """Of one operand or two, and NULL where either is. With `folds`, literals give a literal."""

    def compute(row):
        if len(operands) == 1:
            value = operands[0].compute(row)
            return None if value is None else function(value)
        left, right = operands[0].compute(row), operands[1].compute(row)
        return None if left is None or right is None else function(left, right)

    if not (folds and all(operand.is_literal for operand in operands)):
        return Node(type_, compute)
    try:
        value = compute(None)
    except Overflow:
        raise TooLarge from None
    return Node(type_, lambda row: value, is_literal=value is not None)


def null_if_any_is(build):
    """For an operation that takes an operand of the null type beside any other."""

    def build_or_null(*arguments):
        empty = any(isinstance(node, Node) and node.type == NULL for node in arguments)
        return Node(NULL, lambda row: None) if empty else build(*arguments)

    return build_or_null


# ---- Conversions


def is_float(node):
    return node.type.kind in ("float32", "float64")


def as_float(node, kind="float64"):
    if is_float(node):
        return node
    if node.is_literal:
        return literal(Type(kind), round_to_float(node(None), kind))
    power = 10**node.type.scale
    return strict(REAL, lambda value: float(digits_of(value, node.type.scale)) / float(power), node)


def at_scale(node, scale):
    if scale > 38:
        raise TooLarge
    return strict(Type("exact", scale), lambda value: checked(value, scale), node, folds=True)


def read_beside(node, other):
    """A string literal beside a time or an address spells one."""
    if node.is_literal and node.type == STRING:
        if other.type.kind in TIMES:
            type_, value = parse_moment(node(None))
            return literal(replace(type_, zone=node.type.zone), value)
        if other.type == ADDRESS:
            return literal(ADDRESS, parse_address(node(None)))
    return node


def shifted(node, shift):
    """What `shift` makes of each time, which must fit 64 bits of its unit, as its seconds must."""
    unit = min(node.type.unit, SECOND)

    def compute(value):
        within(value // unit, 64)
        within(shift(value) // SECOND, 64)
        return shift(value)

    return compute


def time_like(node, other):
    """If only one of it and the type `other` has a zone, converts it in that zone."""
    own = node.type
    if own.zoned == other.zoned or (own if own.zoned else other).zone == "UTC":
        return node
    type_ = Type("timestamp", own.scale, other.zoned, zone=other.zone)
    if node.is_literal:
        return literal(type_, converted(node(None), own, other))
    return strict(type_, shifted(node, lambda value: converted(value, own, other)), node)


def as_bytes(node):
    return node if node.type != STRING else strict(Type("binary"), str.encode, node)


# ---- Conditions

RELATIONS = {
    **dict.fromkeys(("=", "=="), operator.eq),
    **dict.fromkeys(("!=", "<>"), operator.ne),
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}


def comparable(node, other):
    node = read_beside(node, other)
    if node.is_literal or not (other.is_literal or node.type.zoned):
        node = time_like(node, other.type)
    if is_float(other) and (node.is_literal or node.type.scale):
        return as_float(node, other.type.kind)
    return node


@null_if_any_is
def compare(sign, left, right):
    # Python orders an int against a float exactly.
    left, right = as_bytes(comparable(left, right)), as_bytes(comparable(right, left))
    return strict(BOOL, RELATIONS[sign], left, right)


def junction(deciding, operands):
    """OR if `deciding` is true, else AND."""

    def compute(row):
        result = not deciding
        for operand in operands:
            value = operand.compute(row)
            if value is None:
                result = None
            elif value == deciding:
                return deciding
        return result

    return operands[0] if len(operands) == 1 else Node(BOOL, compute)


def negation(node, negated=True):
    return strict(BOOL, operator.not_, node) if negated else node


def is_state(node, state):
    return Node(BOOL, lambda row: node(row) is state)


def map_case(text, mapping):
    """By code point. Python's mappings to several code points are not the product's."""
    return "".join(map(mapping, text))


def like(node, pattern, escape, ignores_case):
    fold = (lambda text: map_case(text, str.lower)) if ignores_case else str
    pieces, characters = [], iter(pattern)
    for character in characters:
        if character == escape:
            pieces.append(re.escape(fold(next(characters))))
        else:
            pieces.append({"%": ".*", "_": "."}.get(character) or re.escape(fold(character)))
    regex = re.compile("".join(pieces), re.DOTALL)
    return strict(BOOL, lambda text: bool(regex.fullmatch(fold(text))), node)


# ---- Arithmetic


def remainder(a, b):
    if b == 0:
        return None
    if isinstance(a, float):
        return math.nan if math.isinf(a) else math.fmod(a, b)
    return abs(a) % abs(b) * (-1 if a < 0 else 1)


OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b != 0 else None,
    "%": remainder,
    "&": lambda a, b: int(a) & int(b),
}


def date_arithmetic(sign, left, right):
    def days(node):
        if node.type == DATE:
            return strict(INTEGER, lambda value: value // DAY, node, folds=True)
        return node

    count = arithmetic(sign, days(left), days(right))
    if left.type == right.type:
        return count
    return strict(DATE, lambda value: int(value) * DAY, count, folds=True)


@null_if_any_is
def arithmetic(sign, left, right):
    left, right = read_beside(left, right), read_beside(right, left)
    operation = OPERATIONS[sign]
    if DATE in (left.type, right.type):
        return date_arithmetic(sign, left, right)
    if sign == "/" or is_float(left) or is_float(right):
        return strict(REAL, operation, as_float(left), as_float(right), folds=True)
    scales = left.type.scale, right.type.scale
    scale = sum(scales) if sign == "*" else max(scales)
    left_scale, right_scale = scales if sign == "*" else (scale, scale)
    operands = at_scale(left, left_scale), at_scale(right, right_scale)
    result = at_scale(strict(INTEGER, operation, *operands, folds=True), scale)
    is_address = sign == "&" and ADDRESS in (left.type, right.type)
    return Node(ADDRESS, result.compute) if is_address else in_family(result, sign, left, right)


@null_if_any_is
def signed(operation, node):
    if is_float(node):
        return strict(REAL, operation, node, folds=True)
    result = strict(Type("exact", node.type.scale), operation, node, folds=True)
    if result.is_literal:
        return result
    return in_family(at_scale(result, node.type.scale), operation.__name__, node)


# ---- Functions


def unified(arguments):
    """The type that suits them all, and each of them in it."""
    nodes = [node for node in arguments if node.type != NULL] or arguments
    model = min(nodes, key=lambda node: node.is_literal)
    nodes = [read_beside(node, model) for node in nodes]
    types = [node.type for node in nodes]
    kinds = {type_.kind for type_ in types}
    if len(arguments) > 1 and any(map(is_float, nodes)):
        type_, nodes = REAL, [as_float(node) for node in nodes]
    elif "exact" in kinds:
        type_ = Type("exact", max(type_.scale for type_ in types))
        type_ = in_family(Node(type_, None), "coalesce", *nodes).type
        nodes = [at_scale(node, type_.scale) for node in nodes]
    elif "binary" in kinds:
        type_, nodes = Type("binary"), [as_bytes(node) for node in nodes]
    elif kinds <= set(TIMES):
        finest = min(types, key=lambda type_: type_.unit)
        type_ = Type(finest.kind, finest.scale, any(type_.zoned for type_ in types))
        type_ = replace(type_, zone=next((each.zone for each in types if each.zoned), "UTC"))
        nodes = [time_like(node, type_) for node in nodes]
    else:
        type_ = types[0]
    converted = iter(nodes)
    return type_, [node if node.type == NULL else next(converted) for node in arguments]


def coalesce(*arguments):
    type_, nodes = unified(arguments)
    return Node(type_, lambda row: next((v for n in nodes if (v := n(row)) is not None), None))


def time_part(type_, part):
    def build(node):
        if node.type.zoned and node.type.zone != "UTC":
            wall = shifted(node, lambda value: to_wall(value, node.type.zone))
            return strict(type_, lambda value: part(wall(value)), node)

        def compute(value):
            within(value // node.type.unit, 48 if node.type == DATE else 64)
            return part(value)

        return strict(type_, compute, node)

    return build


FUNCTIONS = {
    "abs": lambda node: signed(abs, node),
    "isnan": lambda node: strict(BOOL, lambda value: value != value, node),
    "length": lambda node: strict(INTEGER, len, node),
    "lower": lambda node: strict(STRING, lambda text: map_case(text, str.lower), node),
    "upper": lambda node: strict(STRING, lambda text: map_case(text, str.upper), node),
    "date": time_part(DATE, lambda value: value - value % DAY),
    "year": time_part(INTEGER, lambda value: calendar_date(value)[0]),
    "month": time_part(INTEGER, lambda value: calendar_date(value)[1]),
    "day": time_part(INTEGER, lambda value: calendar_date(value)[2]),
    "hour": time_part(INTEGER, lambda value: value % DAY // HOUR),
}
