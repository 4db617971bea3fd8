"""DuckDB's answers, where its rules are ours.

They are compared with the oracle's values, which the command's bytes must spell. Each question
gives whether it could be put.
"""

import functools
import re

import pyarrow as pa
from functions import CHOICES, FUNCTIONS
from groups import first_rows
from operations import INTEGER, TIMES
from oracle import TOKEN
from values import DAY, MOMENT, digits_of

from .columns import Column, decimal_array

SPELLINGS = {"&&": "AND", "||": "OR", "!": "NOT", "~": "SIMILAR TO", "!~": "NOT SIMILAR TO"}
AGGREGATES = {"sum": "sum(", "min": "min(", "max": "max(", "count-distinct": "count(DISTINCT "}
FLOATS = {"float32": "FLOAT", "float64": "DOUBLE"}
# test_functions.py asks about these, with types that it mixes as we do.
CHECKED_ELSEWHERE = {*CHOICES, *FUNCTIONS, "CASE", "CAST", "TRY_CAST", "DISTINCT", "INTERVAL"}


class Foreign(Exception):
    """DuckDB has another rule for this, or no such thing."""


def is_foreign(type_, value):
    """NaN, which it orders; times past its nanoseconds; and ones that it rounds up to 1970."""
    if value is None:
        return False
    if type_.kind in TIMES:
        return abs(value) > 100_000 * DAY or (value < 0 and value % 1000 != 0)
    return value != value


@functools.lru_cache(64)
def stored(column):
    """The column for DuckDB, and the rows with a foreign value, which are NULL in it."""
    type_ = column.type
    foreign = {row for row, value in enumerate(column.values) if is_foreign(type_, value)}
    values = [None if row in foreign else value for row, value in enumerate(column.values)]
    if type_.kind == "exact":
        most = max([abs(digits_of(value, type_.scale)) for value in values if value], default=0)
        if most >= 10**38:
            raise Foreign
        if type_.scale or most >= 2**63:
            precision = max(len(str(most)), type_.scale + 1)
            return decimal_array(values, pa.decimal128(min(precision, 38), type_.scale)), foreign
        values = [None if value is None else int(value) for value in values]
        return pa.array(values, pa.int32() if most < 2**31 else pa.int64()), foreign
    if type_.kind == "date":
        return pa.array([value and value // DAY for value in values], pa.date32()), foreign
    names = {"timestamp": "timestamp[ns]", "time": "time64[ns]", "ipv4": "uint32"}
    return pa.array(values, pa.type_for_alias(names.get(type_.kind, type_.kind))), foreign


def fetched(sql, type_):
    """So that Python gets the oracle's form of the value."""
    return f"epoch_ns({sql})" if type_.kind in TIMES else sql


def number_literal(token, kinds):
    """It reads an exponent or over 38 digits as a double, and rounds a decimal twice to a float."""
    if token.startswith("0x"):
        token = str(int(token, 16))
    for kind in kinds & FLOATS.keys():
        return f"'{token}'::{FLOATS[kind]}"
    if "e" in token or len(token) > 38:
        raise Foreign
    return token


def string_literal(token, kinds):
    """It would cut a time to its column's unit."""
    if token[0] in "xX":
        return f"from_hex({token[1:]})"
    moment = MOMENT.fullmatch(token[1:-1]) if re.search(r"\d", token) else None
    if not moment:
        if "binary" in kinds:
            raise Foreign  # a string beside binary has escapes
        return token
    if moment[7]:
        raise Foreign
    return f"{token}::{'TIMESTAMP_NS' if moment[1] else 'TIME_NS'}"


def check_arithmetic(text, tokens, kinds):
    """It compares unlike numbers as floats, and computes with floats of other widths."""
    numbers = kinds & {"exact", "ipv4", *FLOATS}
    computes = {"+", "*", "%", "&", "coalesce", "length", "year", "month", "day", "hour"} & set(
        tokens
    )
    computes = computes or re.search(r"[\w)] - ", text)
    if {"/", "inf"} & set(tokens) or (numbers & FLOATS.keys() and (computes or len(numbers) > 1)):
        raise Foreign


def translated(expression):
    kinds = {column.type.kind for column in expression.inputs.values()}
    tokens, words = TOKEN.findall(expression.text), []
    check_arithmetic(expression.text, tokens, kinds)
    if CHECKED_ELSEWHERE & set(tokens):
        raise Foreign
    if any(c.type.zoned and c.type.zone != "UTC" for c in expression.inputs.values()):
        raise Foreign  # its zones need an extension
    if "ILIKE" in tokens and "ESCAPE 'a'" in expression.text:
        raise Foreign  # it lowers the pattern first, so that `A` escapes too
    if "coalesce" in tokens and re.search(r"huge|fine", expression.text):
        raise Foreign  # it drops a fraction to stay within 38 digits
    for before, token in zip(["", *tokens], tokens, strict=False):
        if before in ("~", "!~"):
            words.append("'(?s:.*)(?:" + token[1:-1].replace("$", r"\n?$") + ")(?s:.*)'")
        elif token[-1] == "'":
            words.append(string_literal(token, kinds))
        elif token[0].isdigit():
            words.append(number_literal(token, kinds))
        elif token not in ("DATE", "TIME", "TIMESTAMP"):
            words.append(SPELLINGS.get(token, token))
    return " ".join(words)


def matched(count, equal, last=None):
    signs = [equal] * (count - 1) + [last or equal]
    return " AND ".join(f"t.c{i} {sign} k.c{i}" for i, sign in enumerate(signs))


def numbered(columns):
    return {f"c{i}": column for i, column in enumerate(columns)}


class Peer:
    def __init__(self, duckdb):
        self.database = duckdb.connect(config={"threads": 1})
        self.database.execute("SET error_on_division_by_zero = false")
        # Its types are narrower, and it mixes fewer of them.
        self.refusals = duckdb.DataError, duckdb.BinderException, duckdb.ParserException

    def agrees(self, question, *arguments):
        try:
            getattr(self, question)(*arguments)
        except (Foreign, *self.refusals):
            return False
        return True

    def load(self, name, columns):
        """A table with the row's number in `n`. Gives the rows that hold a foreign value."""
        arrays, foreign = zip(*map(stored, columns.values()), strict=True)
        numbers = pa.array(range(len(arrays[0])), pa.int32())
        self.database.register(name, pa.table([numbers, *arrays], ["n", *columns]))
        return set().union(*foreign)

    def compare(self, sql, expected, left_out=()):
        """`sql` gives a row's number, and then its value in each expected column."""
        got = {row[0]: row[1:] for row in self.database.execute(sql).fetchall()}
        assert len(got) == len(expected[0]), f"DuckDB has {len(got)} rows for {sql}"
        rows = [(n, row) for n, row in enumerate(zip(*expected, strict=True)) if n not in left_out]
        if not rows:
            raise Foreign
        for n, row in rows:
            assert got[n] == row, f"DuckDB has {got[n]} in row {n}, and the oracle {row}: {sql}"

    def expression(self, expression):
        sql, result = translated(expression), expression.result
        foreign = self.load("t", expression.inputs) | stored(result)[1]
        self.compare(
            f"SELECT n, {fetched(f'({sql})', result.type)} FROM t", [result.values], foreign
        )

    def search(self, sql, needles, keys, expected):
        if self.load("k", numbered(keys)):
            raise Foreign
        self.compare(sql, [expected], self.load("t", numbered(needles)))

    def membership(self, needles, keys, equal, found):
        sql = f"SELECT t.n, EXISTS (FROM k WHERE {matched(len(keys), equal)}) FROM t"
        self.search(sql, needles, keys, found)

    def lookup(self, needles, keys, equal, found):
        sql = f"SELECT t.n, k.n FROM t LEFT JOIN k ON {matched(len(keys), equal)}"
        self.search(sql, needles, keys, found)

    def asof(self, needles, keys, equal, found):
        sql = f"SELECT t.n, k.n FROM t ASOF LEFT JOIN k ON {matched(len(keys), equal, '>=')}"
        self.search(sql, needles, keys, found)

    def summary(self, keys, measures, weights, top, expected):
        """The measures that it rounds otherwise are compared, loosely, in test_measures.py."""
        asked = [i for i, (kind, _) in enumerate(measures) if kind in AGGREGATES]
        expected = expected[: len(keys) + 1] + [expected[len(keys) + 1 + i] for i in asked]
        measures = [measures[i] for i in asked]
        columns = numbered(keys + [column for _, column in measures])
        if any(weights[row] for row in self.load("t", columns | {"w": Column(INTEGER, weights)})):
            raise Foreign
        names = list(columns)
        groups, terms = names[: len(keys)], ["count(*)"]
        for (kind, column), name in zip(measures, names[len(keys) :], strict=True):
            terms.append(f"{AGGREGATES[kind]}{name}{'::INT' * (column.type.kind == 'bool')})")
        items = [fetched(t, c.type) for t, c in zip(groups + terms, expected, strict=True)]
        order = ", ".join(["count(*) DESC"] * bool(top) + groups)
        place = f"row_number() OVER ({order and 'ORDER BY ' + order}) - 1"
        self.compare(
            f"SELECT {place} AS place, {', '.join(items)} "
            f"FROM (SELECT *, unnest(range(w)) FROM t) GROUP BY ({', '.join(groups)}) "
            + (f"QUALIFY place < {top}" if top else ""),
            [column.values for column in expected],
        )

    def order(self, keys, expected):
        """`expected` is the pool's rows in order. Those with a foreign value are left out."""
        foreign = self.load("t", numbered([column for column, _ in keys]))
        terms = [f"c{i}{' DESC' * descends} NULLS LAST" for i, (_, descends) in enumerate(keys)]
        got = self.database.execute(f"SELECT n FROM t ORDER BY {', '.join(terms)}, n").fetchall()
        assert [n for (n,) in got if n not in foreign] == [n for n in expected if n not in foreign]

    def firsts(self, key, order):
        """The first row of each key in the pool, among those without a foreign value."""
        columns = numbered(key + [column for column, _ in order])
        foreign, names = self.load("t", columns), list(columns)
        terms = [f"{names[len(key) + i]}{' DESC' * d} NULLS LAST" for i, (_, d) in enumerate(order)]
        rows = [row for row in range(len(key[0].values)) if row not in foreign]
        got = self.database.execute(
            f"SELECT DISTINCT ON ({', '.join(names[: len(key)])}) n FROM t "
            f"WHERE n IN (SELECT unnest(?::INT[])) ORDER BY {', '.join([*terms, 'n'])}",
            [rows],
        ).fetchall()
        values = {name: column.values for name, column in columns.items()}
        directions = [(name, d) for name, (_, d) in zip(names[len(key) :], order, strict=True)]
        assert sorted(n for (n,) in got) == first_rows(values, names[: len(key)], rows, directions)
