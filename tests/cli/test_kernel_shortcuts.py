"""The kernels' quick ways, for word arithmetic, LIKE and runs of keys, at sizes that reach them."""

import re
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from parquet_support import saved

ROWS = 5000


def rows_of(result):
    return pa.ipc.open_stream(result.stdout).read_all().to_pylist()


def stored(command, bitfilter, table, form):
    """In Parquet the numbers are plain or in dictionaries, and in .col they are packed."""
    path = saved(command, table, use_dictionary=form == "codes")
    if form == "col":
        bitfilter(path, "-o", path := command.folder / "in.col")
    return path


def number_table(seed):
    chance = np.random.default_rng(seed)

    def some(least, greatest, kind=np.int64):
        values = chance.choice(chance.integers(least, greatest, 300), ROWS)
        return pa.array(values.astype(kind), mask=chance.random(ROWS) < 0.1)

    return pa.table(
        {
            "few": np.arange(ROWS) * 7 % 5,
            "more": chance.integers(0, 700, ROWS),
            "runs": np.arange(ROWS) // 2 * 1_000_003,
            "huge": some(-(2**63), 2**63),
            "wide": some(-(2**40), 2**40),
            "tiny": some(-128, 128, np.int8),
            "same": np.full(ROWS, -3),
            "half": some(-999, 999, np.float32),
        }
    )


VALUES = {
    "huge": lambda row: row["huge"],
    "wide * (1 - tiny) + same * tiny": lambda row: (
        row["wide"] * (1 - row["tiny"]) - 3 * row["tiny"]
    ),
    "half * 0.5 - tiny": lambda row: row["half"] * 0.5 - row["tiny"],
}


def present(function, rows, text):
    names = set(re.findall("[a-z]+", text)) & set(rows[0])
    return [function(row) for row in rows if all(row[name] is not None for name in names)]


@pytest.mark.parametrize(
    ("key", "form"),
    [(None, "col"), ("few", "plain"), ("few", "col"), ("more", "codes"), ("runs", "col")],
)
def test_sums_and_extremes_of_words_are_exact(on_device, bitfilter, key, form, pytestconfig):
    table = number_table(pytestconfig.getoption("--random-seed"))
    measures = {"sum": sum, "min": min, "max": max}
    job = [f"--{m}={text} AS {m}{i}" for m in measures for i, text in enumerate(VALUES)]
    job += ["--count-by", key] if key else []
    path = stored(on_device, bitfilter, table, form)
    groups = defaultdict(list)
    for row in table.to_pylist():
        if row["more"] % 3:
            groups[row.get(key)].append(row)
    answers = rows_of(on_device(path, "-p", "more % 3 <> 0", *job, "--to", "arrow"))
    assert len(answers) == len(groups)
    for answer in answers:
        for i, (text, function) in enumerate(VALUES.items()):
            values = present(function, groups[answer.get(key)], text)
            for name, measure in measures.items():
                assert answer[f"{name}{i}"] == (measure(values) if values else None), (name, text)


def assert_truths(command, path, table, tests):
    rules = (f"--rule=r{i}={text}" for i, text in enumerate(tests))
    answers = rows_of(command(path, *rules, "--to", "arrow", status=None))
    for answer, (text, function) in zip(answers, tests.items(), strict=True):
        truths = Counter(present(function, table.to_pylist(), text))
        assert (answer["pass"], answer["fail"]) == (truths[True], truths[False]), text


@pytest.mark.parametrize("form", ["plain", "codes", "col"])
def test_comparisons_of_words_follow_nulls(on_device, bitfilter, form, pytestconfig):
    table = number_table(pytestconfig.getoption("--random-seed"))
    tests = {
        "huge < wide": lambda row: row["huge"] < row["wide"],
        "more - tiny >= few * more": lambda r: r["more"] - r["tiny"] >= r["few"] * r["more"],
        "half * tiny > 40": lambda row: row["half"] * row["tiny"] > 40,
        "tiny + same = few": lambda row: row["tiny"] - 3 == row["few"],
    }
    assert_truths(on_device, stored(on_device, bitfilter, table, form), table, tests)


def test_like_finds_its_literal_anywhere_but_across_rows(on_device, pytestconfig):
    chance = np.random.default_rng(pytestconfig.getoption("--random-seed"))
    pieces = ["", "nee", "dle", "needle", "NeeDLE", "é", "x", "-" * 37]
    texts = ["".join(chance.choice(pieces, chance.integers(0, 4))) for _ in range(ROWS)]
    # A tile without bytes, one without the literal, and matches at both ends of others.
    texts[1024:3072] = [""] * 1024 + ["noodle"] * 1024
    texts[0] = texts[1023] = texts[3072] = texts[-1] = "needle"
    texts[5:3000:11] = [None] * len(texts[5:3000:11])
    tests = {
        "t LIKE '%needle%'": lambda row: "needle" in row["t"],
        "t LIKE '%dle'": lambda row: row["t"].endswith("dle"),
        "t LIKE 'x%nee_le%'": lambda row: row["t"].startswith("x") and "needle" in row["t"],
        "t ILIKE '%NEEDLE%'": lambda row: "needle" in row["t"].lower(),
        "t LIKE '%énee%'": lambda row: "énee" in row["t"],
    }
    table = pa.table({"t": texts})
    assert_truths(on_device, saved(on_device, table, use_dictionary=False), table, tests)


@pytest.mark.parametrize("spill", ["", "always"])
def test_neighbours_share_a_group_only_if_all_their_keys_agree(on_device, spill):
    number = np.arange(1500)
    table = pa.table(
        {
            "a": pa.array(number // 40 * 10**12, mask=number // 9 % 5 == 0),
            "b": [["", "", None, "x"][n // 3 % 4] for n in number],
            "n": number,
        }
    )
    path = saved(on_device, table, use_dictionary=False)
    job = (path, "-p", "n % 7 <> 0", "--count-by", "a,b", "--to", "arrow")
    answers = rows_of(on_device(*job, env={"BITFILTER_SPILL": spill} if spill else {}))
    expected = Counter((row["a"], row["b"]) for row in table.to_pylist() if row["n"] % 7)
    assert {(row["a"], row["b"]): row["count"] for row in answers} == expected
