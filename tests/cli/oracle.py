"""The rules of docs/expressions.md, a row at a time, sharing nothing with the product.

    node = compile_expression("x + 1 > 5", {"x": parse_type("int32")})
    node({"x": 7})

NULL is None. Integers, decimals and addresses are ints or Fractions. Dates, timestamps and times
are nanoseconds. Expressions must be well typed: the oracle does not say what is wrong with one.
"""

import math
import operator
import re
from fractions import Fraction

import functions
import operations as ops
from key_tables import SetWithNulls
from values import Type, parse_moment

TOKEN = re.compile(
    r"""[xX]?'(?:[^']|'')*'|"(?:[^"]|"")*"|0x\w+|[\d.]+(?:e[-+]?\d+)?|[\w.]+"""
    r"|[=!<>]=|<>|&&|\|\||!~|\S"
)
WORDS = {"NULL": ops.Node(ops.NULL, lambda row: None), "TRUE": ops.literal(ops.BOOL, True)}
WORDS |= {"FALSE": ops.literal(ops.BOOL, False), "INF": ops.literal(ops.REAL, math.inf)}
STRICT_FUNCTIONS = ops.FUNCTIONS | functions.FUNCTIONS
FUNCTIONS = {name: ops.null_if_any_is(build) for name, build in STRICT_FUNCTIONS.items()}
FUNCTIONS |= {"coalesce": ops.coalesce, **functions.CHOICES}


def unquoted(token):
    return token[1:-1].replace(token[0] * 2, token[0])


def number(token):
    if token.startswith("0x"):
        return ops.literal(ops.INTEGER, int(token, 16))
    digits, _, exponent = token.partition("e")
    scale = len(digits.partition(".")[2]) - int(exponent or 0)
    value = Fraction(token)
    return ops.literal(
        Type("exact", max(scale, 0)), int(value) if value.denominator == 1 else value
    )


class Parser:
    def __init__(self, text, types, sets, zone):
        self.tokens = ["", *reversed(TOKEN.findall(text))]
        self.types, self.sets, self.zone = types, sets, zone

    def take(self, *spellings):
        return self.tokens.pop().upper() if self.tokens[-1].upper() in spellings else None

    def separated(self, parse, *separators):
        nodes = [parse()]
        while self.take(*separators):
            nodes.append(parse())
        return nodes

    def items(self):
        nodes = self.separated(self.disjunction, ",")
        assert self.take(")")
        return nodes

    def disjunction(self):
        return ops.junction(True, self.separated(self.conjunction, "OR", "||"))

    def conjunction(self):
        return ops.junction(False, self.separated(self.condition, "AND", "&&"))

    def condition(self):
        if self.take("NOT", "!"):
            return ops.negation(self.condition())
        node = self.comparison(self.value())
        while self.take("IS"):
            negated = self.take("NOT")
            if self.take("DISTINCT") and self.take("FROM"):
                node = ops.negation(functions.not_distinct(node, self.value()), not negated)
                continue
            node = ops.negation(ops.is_state(node, WORDS[self.tokens.pop().upper()](None)), negated)
        return node

    def comparison(self, left):
        if self.take("NOT"):
            return ops.negation(self.comparison(left))
        if sign := self.take(*ops.RELATIONS):
            return ops.compare(sign, left, self.value())
        if sign := self.take("~", "!~"):
            # Classes such as \w know only ASCII, but letter case is Unicode's.
            pattern = self.value()(None)
            regex = re.compile(pattern, 0 if pattern.startswith("(?i)") else re.ASCII)
            return ops.negation(
                ops.strict(ops.BOOL, lambda text: bool(regex.search(text)), left), sign != "~"
            )
        if self.take("BETWEEN"):
            low, _, high = self.value(), self.take("AND", "&&"), self.value()
            return ops.junction(
                False, [ops.compare(">=", left, low), ops.compare("<=", left, high)]
            )
        if self.take("IN"):
            if not self.take("("):
                keys = self.sets[self.tokens.pop()]
                if isinstance(keys, SetWithNulls):
                    return ops.Node(ops.BOOL, lambda row: left(row) in keys)
                return ops.strict(ops.BOOL, keys.__contains__, left)
            return ops.junction(True, [ops.compare("=", left, item) for item in self.items()])
        if word := self.take("LIKE", "ILIKE"):
            pattern = self.value()(None)
            escape = self.value()(None) if self.take("ESCAPE") else None
            return ops.like(left, pattern, escape, word == "ILIKE")
        return left

    def value(self, levels=(("&",), ("+", "-"), ("*", "/", "%"))):
        if not levels:
            return self.primary()
        node = self.value(levels[1:])
        while sign := self.take(*levels[0]):
            if self.take("INTERVAL"):
                count = int(sign + self.tokens.pop())
                node = functions.plus_interval(node, count, self.tokens.pop())
            else:
                node = ops.arithmetic(sign, node, self.value(levels[1:]))
        return node

    def case(self):
        conditions, values = [], []
        while self.take("WHEN"):
            conditions.append(self.disjunction())
            assert self.take("THEN")
            values.append(self.disjunction())
        assert self.take("ELSE")
        values.append(self.disjunction())
        assert self.take("END")
        return functions.case(conditions, values)

    def cast(self, tries):
        _, node, _, name = self.take("("), self.disjunction(), self.take("AS"), ""
        while name.count("(") > name.count(")") or not self.take(")"):
            name += self.tokens.pop()
        return functions.cast(node, name, tries)

    def primary(self):
        if self.take("-"):
            return ops.signed(operator.neg, self.primary())
        if self.take("+"):
            return self.primary()
        if self.take("("):
            return self.items()[0]
        if self.take("CASE"):
            return self.case()
        if word := self.take("CAST", "TRY_CAST"):
            return self.cast(word == "TRY_CAST")
        token = self.tokens.pop()
        if token[0] == "'":
            return ops.literal(Type("string", zone=self.zone), unquoted(token))
        if token[:2].lower() == "x'":
            return ops.literal(Type("binary"), bytes.fromhex(token[2:-1]))
        if token[0] in ".0123456789":
            return number(token)
        if self.take("("):
            return FUNCTIONS[token.lower()](*self.items())
        if self.tokens[-1].startswith("'"):
            type_, value = parse_moment(unquoted(self.tokens.pop()))
            return ops.literal(Type(token.lower(), type_.scale, type_.zoned, zone=self.zone), value)
        if token.upper() in WORDS:
            return WORDS[token.upper()]
        name = unquoted(token) if token[0] == '"' else token
        return ops.Node(self.types[name], operator.itemgetter(name))


def compile_expression(text, types, sets=None, zone="UTC"):
    """A function of a row, which is a dict. `types` has a values.Type for each column's name.

    `sets` has the keys of each named set, and `zone` is that of --tz.
    """
    parser = Parser(text, types, sets, zone)
    node = parser.disjunction()
    assert parser.tokens == [""], f"the oracle stopped at {parser.tokens[-1]} in {text}"
    return node
