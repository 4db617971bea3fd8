"""Every function and form, nested at random over random columns, must give DuckDB's values.

A template is SQL in which a letter in braces stands for an expression of that kind. None may fail,
or meet a rule in which the manual departs from DuckDB.
"""

import math
import random
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

duckdb = pytest.importorskip("duckdb")

UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "milliseconds"]
PARTS = ["year", "quarter", "month", "week", "day", "dayofweek", "hour", "minute", "second"]
INTEGERS = ["TINYINT", "UTINYINT", "SMALLINT", "INTEGER", "UINTEGER", "BIGINT", "UBIGINT"]
FORMAT = "%a %A %b %B %c|%d %-d %f %g %G %H %-H %I %j %-j %m %M %p %S %u %U %V %w %W %y %Y %z %% é"


def choices(kind):
    forms = [
        "CASE WHEN {b} THEN {} ELSE {} END",
        "CASE WHEN {b} THEN {} WHEN {b} THEN NULL WHEN {b} THEN {} END",
        "CASE {i} WHEN 1 THEN {} WHEN {i} THEN {} ELSE {} END",
        "nullif({}, {})",
        "least({}, {})",
        "greatest({}, {}, {})",
    ]
    return [form.replace("{}", f"{{{kind}}}") for form in forms]


# For each kind: its columns, and its templates.
KINDS = {
    "i": (
        ["small"],
        [
            *choices("i"),
            *[f"{part}({{{kind}}})" for part in PARTS for kind in "tzd"],
            *["minute({c})", "second({c})", "length({s})", "strpos({s}, {p})", "CAST({b} AS int)"],
        ],
    ),
    "w": (
        ["large", "small"],
        [
            *choices("w"),
            "round({i}, -1)",
            "CAST(floor({n}) AS bigint)",
            "CASE WHEN large BETWEEN -128 AND 127 THEN CAST(large AS tinyint) ELSE 0 END",
        ],
    ),
    "n": (
        ["price"],
        [
            *choices("n"),
            *["round({n})", "round({n}, 1)", "round({n}, -2)", "round({n}, 7)", "ceil({n})"],
            *["floor({n})", "CAST({n} AS decimal(12,1))", "CAST({i} AS numeric(12, 3))"],
        ],
    ),
    "f": (
        ["real"],
        [
            *choices("f"),
            *["round({f})", "round({f}, 2)", "round({f}, -1)", "floor({f})", "ceil({f})"],
            *["sqrt(abs({f}))", "sqrt(abs({i}))", "CAST({w} AS double)", "CAST({n} AS double)"],
            *[
                "epoch({d})",
                "epoch({c})",
                "epoch(date_trunc('second', {t}))",
                "epoch({d} - date_trunc('second', {t}))",
            ],
        ],
    ),
    "s": (
        ["text", "word"],
        [
            *choices("s"),
            *["substr({s}, {k})", "substr({s}, {k}, {k})", "substring({s}, 2, 3)"],
            *[f"{side}trim({{s}}{rest})" for side in ("", "l", "r") for rest in ("", ", {p}")],
            *["concat({s}, '-', {s})", "concat({i}, NULL, {b}, {d})", "concat({p})"],
            *["replace({s}, {p}, {p})", "split_part({s}, {p}, {k})", "sha256({s})"],
            *["lower({s})", "upper({s})"],
            "regexp_extract({s}, '[ab]+')",
            r"regexp_extract({s}, '(\S)(x)?(.)$', 3)",
            "regexp_extract({s}, '(É|B).', 1, 'i')",
            r"regexp_replace({s}, '^(.)(x)?([^,]*),.*$', '\3\2\\\1\0')",
            "regexp_replace({s}, 'a*', '-', 'g')",
            "regexp_replace({s}, 'a.', 'é', 'gis')",
            "regexp_replace({s}, '.', '', 'lg')",
            *[f"CAST({{{kind}}} AS varchar)" for kind in "wbtzdc"],
            *["CAST(price AS text)", "CAST(real AS string)", "CAST({t} - {t} AS varchar)"],
            *[f"strftime({{{kind}}}, '{FORMAT}')" for kind in "tzd"],
        ],
    ),
    "b": (
        ["flag"],
        [
            *choices("b"),
            *[f"{test}({{s}}, {{p}})" for test in ("starts_with", "ends_with", "contains")] * 2,
            *[f"({{{k}}} IS {no}DISTINCT FROM {{{k}}})" for k in "isfb" for no in ("", "NOT ")],
            *["({i} IS DISTINCT FROM 1)", "({i} > 0)", "({s} < 'b')", "CAST({n} AS boolean)"],
            *[f"(date_trunc('{unit}', {{t}}) <= '1970-01-01')" for unit in UNITS],
            *[f"(date_trunc('{unit}', {{z}}) > '2023-11-05')" for unit in UNITS],
            *["({t} - {t} > INTERVAL 36 HOUR)", "(CAST({i} AS bigint) = 2)"],
        ],
    ),
    "t": (
        ["wall"],
        [
            *choices("t"),
            *[f"date_trunc('{unit}', {{t}})" for unit in [*UNITS, "decade"]],
            *["date_trunc('month', {d})", "date_trunc('hour', {d})", "({d} + INTERVAL 1 MONTH)"],
            *["({t} + INTERVAL 90 MINUTE)", "({t} - INTERVAL '1 year 1 day 0.5 seconds')"],
            *["({t} + INTERVAL ({k}) MONTH)", "({k} * INTERVAL '2' DAYS + {t})"],
            *["CAST({d} AS timestamp)", "CAST({z} AS timestamp)"],
            "CAST(CAST({t} AS timestamp_s) AS timestamp)",
            "CAST(CAST({t} AS varchar) AS timestamp)",
        ],
    ),
    "z": (
        ["zoned"],
        [
            *choices("z"),
            *[f"date_trunc('{unit}', {{z}})" for unit in UNITS if unit != "hour"],
            "CASE WHEN hour(zoned) <> 1 THEN date_trunc('hour', zoned) END",  # 1:00 comes twice
            *["({z} + INTERVAL 24 HOUR)", "to_timestamp({n})", "to_timestamp({f})"],
            *["(date_trunc('day', {z}) - INTERVAL 1 DAY)", "CAST({d} AS timestamptz)"],
            "(date_trunc('day', {z}) + INTERVAL '1 month 1 day 3 hours')",
            "CAST(CAST({z} AS varchar) AS timestamptz)",
        ],
    ),
    "d": (["dated"], [*choices("d"), "CAST({t} AS date)", "CAST({z} AS date)"]),
    "c": (["clock"], [*choices("c"), "CAST({t} AS time)", "({c} - INTERVAL 13 HOUR)"]),
    # Arguments only: a place in a string, and a part of one.
    "k": (["small", "1", "2", "-1", "0", "-3", "11", "-20"], []),
    "p": (["word", "'a'", "''", "'é'", "', '", "'aa'", "'%'"], []),
    # Results only.
    "x": (
        [],
        [
            *[f"TRY_CAST({value} AS {to})" for to in INTEGERS for value in ("{w}", "{n}", "odd")],
            *[f"TRY_CAST(spelled AS {to})" for to in [*INTEGERS, "bool", "double"]],
            "TRY_CAST(nullif(spelled, '0x1F') AS decimal(5,1))",
            *[f"TRY_CAST(moment AS {to})" for to in ("date", "timestamp", "timestamp_ms")],
            *["TRY_CAST(odd AS decimal(9,2))", "TRY_CAST(odd AS real)", "CAST(odd AS varchar)"],
            *["least(odd, real)", "greatest(odd, real)", "nullif(odd, odd)", "round(odd, 1)"],
            *["odd IS DISTINCT FROM odd", "floor(odd)", "sha256(bytes)", "CAST(bytes AS varchar)"],
            "CAST(CAST(bytes AS varchar) AS blob)",
            "CASE WHEN spelled LIKE '1_' THEN TRY_CAST(spelled AS int) ELSE length(spelled) END",
            "CASE WHEN spelled = '12' THEN CAST(spelled AS int) END",
        ],
    ),
}

SPELLED = ["12", " -7 ", "+3", "2.5", "-2.45", "1e2", ".5", "0x1F", "1_000", "300", "", "abc"]
SPELLED += ["true", "F", "yes", "1", "0", "9223372036854775808", "1 2", "é", "inf", "1e400"]
MOMENTS = ["2024-02-29", " 1969-12-31 23:59:59.9996 ", "2023-02-29", "2024-01-31T12:30:00", "x", ""]
ODD = [math.nan, math.inf, -math.inf, -0.0, 0.5, 1.5, 2.5, -2.5, 0.125, 1e300, 2.0**63, 127.5]
# 1970, New York's two changes of 2023, a leap day, and the ends of ISO years.
CENTRES = [0, 1_678_604_400, 1_699_164_000, 951_782_400, 1_609_459_200, -1_000_000_000]
ROWS, SEEDS_PER_CASE = 1100, 1 / 2000


def random_table(rng):
    def text(longest):
        return "".join(rng.choices("aaabB ,.%éÉ日😀\n\u00a0", k=rng.randint(0, longest)))

    def moment():
        seconds = rng.choice(CENTRES) + rng.randint(-1, 1) * rng.randrange(10 ** rng.randint(0, 9))
        return seconds * 10**6 + rng.choice([0, 500_000, rng.randrange(10**6)])

    extremes = [-(2**63), 2**63 - 1, 2**31, -129, 127, 255, 256]
    sources = {
        "small": (pa.int32(), lambda: rng.randint(-6, 6)),
        "large": (pa.int64(), lambda: rng.choice([*extremes, rng.randint(-300, 300)])),
        "price": (pa.decimal128(9, 3), lambda: Decimal(rng.randint(-4000, 4000) * 50) / 1000),
        "real": (pa.float64(), lambda: rng.choice([rng.randint(-99, 99) / 8, rng.gauss(0, 1e4)])),
        "odd": (pa.float64(), lambda: rng.choice(ODD)),
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "text": (pa.string(), lambda: text(rng.choice([4, 12, 40]))),
        "word": (pa.string(), lambda: text(1)),
        "spelled": (pa.string(), lambda: rng.choice(SPELLED)),
        "moment": (pa.string(), lambda: rng.choice(MOMENTS)),
        "bytes": (pa.binary(), lambda: bytes(rng.choices(b"\0a'\\\xff", k=rng.randint(0, 3)))),
        "wall": (pa.timestamp("us"), moment),
        "zoned": (pa.timestamp("us", "UTC"), moment),
        "dated": (pa.date32(), lambda: moment() // (86400 * 10**6)),
        "clock": (pa.time64("us"), lambda: moment() % (86400 * 10**6)),
    }
    columns = {"n": pa.array(range(ROWS))}
    for name, (type_, draw) in sources.items():
        nulls = rng.choice([0, 0.2, 0.2])
        columns[name] = pa.array(
            [None if rng.random() < nulls else draw() for _ in range(ROWS)], type_
        )
    return pa.table(columns)


def filled(rng, template, depth):
    def expression(match):
        columns, templates = KINDS[match[1]]
        if depth and templates and rng.random() < 0.5:
            return filled(rng, rng.choice(templates), depth - 1)
        return rng.choice(columns)

    return re.sub(r"\{(\w)\}", expression, template)


def pytest_generate_tests(metafunc):
    first = metafunc.config.getoption("--random-seed")
    count = 2 + int(metafunc.config.getoption("--random-cases") * SEEDS_PER_CASE)
    metafunc.parametrize("seed", range(first, first + count))


def test_each_function_gives_duckdbs_values(on_device, device, seed):
    rng, folder = random.Random(seed), on_device.folder
    table = random_table(rng).slice(0, 150 if device == "emu" else ROWS)
    zone = ["America/New_York", "UTC", "Asia/Kolkata"][seed % 3]
    pq.write_table(table, folder / "in.parquet", use_dictionary=seed % 2 == 0)
    templates = [template for _, templates in KINDS.values() for template in templates]
    texts = [filled(rng, template, rng.randint(0, 2)) for template in templates]
    added = [f"--add=v{i}={text}" for i, text in enumerate(texts)]
    on_device("in.parquet", "--tz", zone, *added, "-o", "out.arrow")

    database = duckdb.connect(config={"threads": 1})
    database.execute(f"SET TimeZone = '{zone}'")
    database.register("ours", pa.ipc.open_file(folder / "out.arrow").read_all())
    # Its rewrite of a comparison with date_trunc is wrong where the clocks change.
    database.execute("PRAGMA disable_optimizer")
    firsts = [f"min(if(v{i} IS DISTINCT FROM ({text}), n, NULL))" for i, text in enumerate(texts)]
    for i, n in enumerate(database.execute(f"SELECT {', '.join(firsts)} FROM ours").fetchone()):
        sql = f"SELECT v{i}::varchar, ({texts[i]})::varchar FROM ours WHERE n = {n}"
        assert n is None, f"{texts[i]} in row {n}: {database.execute(sql).fetchone()}"
