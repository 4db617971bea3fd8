"""Seeded, well-typed expressions over the tables of random_tables.py."""

import math
from decimal import Decimal
from fractions import Fraction

from random_tables import TYPES, UNICODE
from values import DAY, HOUR, SECOND, Type, decimal_text, moment_text, value_text
from zones import to_instant, to_wall


def columns_of(*kinds):
    return [name for name, type_ in TYPES.items() if type_.kind in kinds]


WHOLE = [name for name in columns_of("exact", "ipv4") if not TYPES[name].scale]
NUMBERS = columns_of("exact", "float32", "float64") + ["f32", "f64"]
RELATIONS = ["=", "==", "!=", "<>", "<", "<=", ">", ">="]
DATE_PARTS = ["year", "month", "day", "hour", "quarter", "week", "dayofweek", "minute", "second"]
UNITS = ["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE"]
CAST_TYPES = [
    "int8",
    "int32",
    "int64",
    "uint16",
    "uint64",
    "decimal(9,2)",
    "decimal(38,20)",
    "float64",
]
SMALL_NUMBERS = ["0", "1", "2", "3", "7", "-1", "-5", "10", "100", "0.5", "1.25", "0.10", "1e3"]
EXTREME_NUMBERS = ["1e400", "-1e400", "1e-400", "inf", "-inf", "0xFF", "(1/3)", "-0.0", "1e38"]
EXTREME_NUMBERS += [str(sign * 2**bits) for bits in (31, 53, 63, 64, 127) for sign in (1, -1)]
REGEXES = ["a", "^a", "b$", "^$", "a.b", "[Aé]", "^.{2}$", "(a|B)+z", "日|😀", "\\\\", "^[^a]*$"]
REGEXES += [r"^\S+$", r"^\D\D?$", r"\W", r"\W\W$", r"^\w*$", r"\S\s\S", r"[^\W]é", r"^[\S]{3}"]
REGEXES += ["^[^é]+$", "[à-ⱥ].", "é+.?😀", "^(σ|Ⱥ)", "[^ -~]{2}", r"a\b", "(?i)É"]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Generator:
    """Each method gives an expression's text. Literals lie at and around the rows' values."""

    def __init__(self, rng, rows, favourites=(), zone="UTC"):
        self.rng, self.rows, self.favourites, self.zone = rng, rows, favourites, zone

    def one_of(self, *choices):
        """Each choice is text, or a function that makes some."""
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def typed_column(self, names):
        favoured = [name for name in self.favourites if name in names]
        return self.rng.choice(favoured if favoured and self.rng.random() < 0.6 else names)

    def column(self, names):
        return "empty" if self.rng.random() < 0.01 else self.typed_column(names)

    def sample(self, name, otherwise):
        value = self.rng.choice(self.rows)[name]
        return otherwise if value is None or value != value else value

    # ---- Literals near a column's values

    def number_near(self, name):
        value = self.sample(name, 0)
        if value in (math.inf, -math.inf) or self.rng.random() < 0.15:
            return self.one_of(*SMALL_NUMBERS, *EXTREME_NUMBERS)
        if isinstance(value, float):
            return self.one_of(repr(value), f"{value:.7g}", f"{Decimal(value):f}")
        scale = TYPES[name].scale + self.rng.choice([0, 0, 0, 1, 25])
        return decimal_text(value + Fraction(self.rng.choice([0, 0, 1, -1]), 10**scale), scale)

    def moment_near(self, name):
        value = self.sample(name, 0) + self.rng.choice([0, 0, 0, 0, 1, -1, SECOND, -DAY])
        if TYPES[name].kind == "time":
            return self.one_of("", "TIME ") + quoted(moment_text(Type("time"), value))
        zoned = TYPES[name].zoned
        wall = to_wall(value, self.zone) if zoned else value
        instant = value if zoned else to_instant(value, self.zone)
        return self.one_of(
            self.one_of("", "DATE ") + quoted(moment_text(Type("date"), wall)),
            self.one_of("", "TIMESTAMP ") + quoted(moment_text(Type("timestamp"), wall)),
            quoted(moment_text(Type("timestamp"), instant - 3 * HOUR // 2) + "-01:30"),
        )

    def text_near(self, name):
        value = self.sample(name, b"" if name == "blob" else "")
        value = value[: self.rng.choice([None, None, None, 1, 2])]
        return f"X'{value.hex()}'" if name == "blob" else quoted(value)

    def literal_near(self, name):
        kind = TYPES[name].kind
        if kind == "ipv4" and self.rng.random() < 0.7:
            return quoted(value_text(TYPES[name], self.sample(name, 0)))
        if kind in ("date", "time", "timestamp"):
            return self.moment_near(name)
        if kind == "bool":
            return self.one_of("TRUE", "false", "0", "1")
        return self.text_near(name) if kind in ("string", "binary") else self.number_near(name)

    def pattern_near(self, name):
        escape = self.one_of("", "", "\\", "a")
        pieces = [
            self.one_of("%", "_", "", self.rng.choice(UNICODE.replace(escape, "")), c.swapcase())
            if self.rng.random() < 0.25
            else c
            for c in self.sample(name, "")[: self.rng.choice([1, 2, 3, 12])]
        ]
        pieces = [escape + p if p == escape or self.rng.random() < 0.1 and p else p for p in pieces]
        pattern = self.one_of("", "", "%") + "".join(pieces) + self.one_of("", "%", "%%")
        return quoted(pattern) + (f" ESCAPE {quoted(escape)}" if escape else "")

    # ---- Values, which are never constant

    def grouped(self, text):
        return self.one_of(text, f"({text})")

    def whole(self, depth):
        if depth <= 0:
            return self.column(WHOLE)
        return self.one_of(
            lambda: self.column(WHOLE),
            lambda: f"({self.whole(depth - 1)} {self.one_of(*'+-*%&')} {self.whole(depth - 1)})",
            lambda: (
                f"({self.whole(depth - 1)} {self.one_of(*'%&')} {self.one_of('7', '-2', '0xF0')})"
            ),
            lambda: f"{self.one_of(*DATE_PARTS)}({self.instant(depth - 1)})",
            lambda: f"hour({self.clock(depth - 1)})",
            lambda: f"length({self.one_of(self.string(depth - 1), 'blob')})",
            lambda: f"strpos({self.string(depth - 1)}, {self.part()})",
            lambda: f"({self.date(depth - 1)} - {self.date(depth - 1)})",
        )

    def number(self, depth):
        if depth <= 0:
            return self.column(NUMBERS)

        def inner():
            return self.number(depth - self.rng.randint(1, 2))

        def either():
            return self.one_of(inner, lambda: self.one_of(*SMALL_NUMBERS))

        return self.one_of(
            lambda: self.whole(depth),
            lambda: self.grouped(f"{inner()} {self.one_of(*'+-*/%')} {either()}"),
            lambda: self.grouped(f"{either()} {self.one_of(*'+-*/%')} {inner()}"),
            lambda: self.one_of(f"-{inner()}", f"abs({inner()})"),
            lambda: self.coalesce(inner, either),
            lambda: self.one_of(
                f"{self.one_of('round', 'floor', 'ceil', 'sqrt')}({inner()})",
                f"round({inner()}, {self.one_of('-20', '-1', '1', '4')})",
                f"{self.one_of('TRY_', 'TRY_', '')}CAST({inner()} AS {self.one_of(*CAST_TYPES)})",
                f"epoch({self.instant(0)})",
            ),
        )

    def coalesce(self, first, other):
        """Or another choice."""
        values = [first(), *(other() for _ in range(self.rng.randint(1, 2)))]
        form = self.one_of(*["coalesce"] * 3, "CASE", "CASE", "least", "greatest", "nullif")
        if form != "CASE":
            return f"{form}({', '.join(values[: 2 if form == 'nullif' else 3])})"
        branches = [f"WHEN {self.column_test()} THEN {value}" for value in values[:-1]]
        return f"CASE {' '.join(branches)} ELSE {values[-1]} END"

    def part(self):
        return self.one_of("word", "'a'", "'b'", "'é'", "''", "'%'", self.text_near("word"))

    def column_or_coalesce(self, depth, names, inner):
        if depth <= 0 or self.rng.random() < 0.4:
            return self.typed_column(names)

        def other():
            return self.one_of(lambda: inner(depth - 1), self.literal_near(self.rng.choice(names)))

        return self.coalesce(lambda: self.rng.choice(names), other)

    def date(self, depth):
        if depth <= 0:
            return "day"
        return self.one_of(
            lambda: f"date({self.instant(depth - 1)})",
            lambda: (
                f"({self.date(depth - 1)} {self.one_of(*'+-')} {self.one_of('90', self.whole(0))})"
            ),
        )

    def instant(self, depth):
        if depth > 0 and self.rng.random() < 0.3:
            return self.date(depth)
        if depth > 0 and self.rng.random() < 0.3:
            inner, unit = self.instant(depth - 1), self.one_of("HOUR", "DAY", "MONTH")
            return self.one_of(
                f"date_trunc('{self.one_of(*UNITS)}', {inner})",
                f"({inner} {self.one_of(*'+-')} INTERVAL {self.one_of('1', '25')} {unit})",
            )
        return self.column_or_coalesce(depth, columns_of("date", "timestamp"), self.instant)

    def clock(self, depth):
        return self.column_or_coalesce(depth, columns_of("time"), self.clock)

    def string(self, depth):
        if depth > 0 and self.rng.random() < 0.4:
            return f"{self.one_of('lower', 'UPPER')}({self.string(depth - 1)})"
        if depth > 0 and self.rng.random() < 0.4:
            inner, place = self.string(depth - 1), self.one_of("1", "2", "-1", "-12", "10", "i8")
            return self.one_of(
                f"substr({inner}, {place}{self.one_of('', ', 3', ', -2', ', u8')})",
                f"concat({inner}, {self.part()})",
                f"trim({inner}, {self.part()})",
                f"replace({inner}, {self.part()}, {self.part()})",
                f"split_part({inner}, {self.part()}, {place})",
                f"sha256({inner})",
            )
        return self.column_or_coalesce(depth, columns_of("string"), self.string)

    def value(self, depth):
        kinds = [self.number] * 5 + [self.instant, self.clock, self.string, self.condition]
        return self.rng.choice(kinds)(depth)

    # ---- Conditions

    def tested(self, subject, other):
        """`subject` against what `other` makes."""
        maybe_not = self.one_of("", "", "NOT ")
        count = self.rng.choice([1, 2, 5, 40])
        return self.one_of(
            lambda: f"{subject} {self.one_of(*RELATIONS)} {other()}",
            lambda: f"{subject} {self.one_of(*RELATIONS)} {other()}",
            lambda: f"{other()} {self.one_of(*RELATIONS)} {subject}",
            lambda: f"{subject} {maybe_not}BETWEEN {other()} AND {other()}",
            lambda: f"{subject} >= {other()} AND {subject} < {other()}",
            lambda: f"{subject} {maybe_not}IN ({', '.join(other() for _ in range(count))})",
        )

    def column_test(self):
        name = self.column([name for name in TYPES if name != "empty"] + ["f32", "f64"] * 2)
        return self.tested(name, lambda: self.literal_near(name))

    def computed_test(self, depth):
        make, names = self.rng.choice(
            [(self.number, NUMBERS)] * 4
            + [(self.instant, columns_of("date", "timestamp")), (self.clock, columns_of("time"))]
            + [(self.string, columns_of("string", "binary"))]
        )
        subject = make(depth)
        near = next((name for name in names if name in subject), names[0])
        return self.one_of(
            lambda: self.tested(subject, lambda: self.literal_near(near)),
            lambda: self.tested(subject, lambda: self.one_of(*names, self.literal_near(near))),
            lambda: f"{subject} {self.one_of(*RELATIONS)} {make(depth - 1)}",
            lambda: f"({subject} IS {self.one_of('', 'NOT ')}DISTINCT FROM {make(0)})",
        )

    def pattern_test(self, depth):
        subject = self.string(depth)
        pattern = self.pattern_near("phrase" if "phrase" in subject else "word")
        return self.one_of(
            f"{subject} {self.one_of('LIKE', 'like', 'NOT LIKE', 'ILIKE', 'NOT ILIKE')} {pattern}",
            f"{subject} {self.one_of('LIKE', 'ILIKE')} {pattern}",
            f"{self.one_of('starts_with', 'ends_with', 'contains')}({subject}, {self.part()})",
            f"{subject} {self.one_of('~', '!~')} {quoted(self.one_of(*REGEXES))}",
        )

    def simple_condition(self, depth):
        return self.one_of(
            *[self.column_test] * 4,
            *[lambda: self.computed_test(depth)] * 4,
            *[lambda: self.pattern_test(depth - 1)] * 2,
            lambda: f"({self.value(depth - 1)}) IS {self.one_of('', 'NOT ')}NULL",
            lambda: self.one_of("flag", f"isnan({self.number(depth - 1)})"),
        )

    def condition(self, depth):
        if depth <= 0 or self.rng.random() < 0.4:
            return self.simple_condition(depth)

        def inner():
            return self.condition(depth - 1)

        def joined():
            joiner = self.one_of(" AND ", " OR ", " && ", " || ")
            return joiner.join(self.grouped(inner()) for _ in range(self.rng.randint(2, 3)))

        return self.one_of(
            *[joined] * 4,
            lambda: self.one_of("NOT ", "!") + self.grouped(inner()),
            lambda: f"({inner()}) IS {self.one_of('TRUE', 'NOT TRUE', 'FALSE')}",
            lambda: f"({inner()}) {self.one_of(*RELATIONS)} ({inner()})",
            lambda: self.coalesce(inner, lambda: self.one_of(inner, "TRUE", "NULL")),
        )
