"""--rule, --rules, --max-fail, --passed and --failed."""

import operator
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command_on
from groups import COLUMNS, comparable, is_nan, write_mixed_table

PEOPLE = "id,age,email\n1,34,a@example.org\n2,-1,b@example.org\n3,,c\n4,51,\n5,20,e@example.org\n"
RULES = ["--rule", "age=age >= 0", "--rule", "has-email=email LIKE '%@%'"]
SUMMARY = ["rule,pass,fail,null", "age,3,1,1", "has-email,3,1,1"]
SIGNS = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}


@pytest.fixture(scope="module")
def mixed(pytestconfig, tmp_path_factory):
    return write_mixed_table(command_on("cpu", pytestconfig, tmp_path_factory.mktemp("mixed")))


def literal(value):
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    return f"'{value}'" if isinstance(value, str) or hasattr(value, "isoformat") else str(value)


def comparison(rng, columns, name):
    """Its text, and its truth in each row: True, False or None."""
    bound = None
    while bound is None or is_nan(bound) or "\0" in literal(bound):
        bound = rng.choice(columns[name])
    sign = rng.choice(list(SIGNS))
    truths = [None if value is None else SIGNS[sign](value, bound) for value in columns[name]]
    return f"{name} {sign} {literal(bound)}", truths


def either(left, right):
    truths = [
        a or b or (None if None in (a, b) else False)
        for a, b in zip(left[1], right[1], strict=True)
    ]
    return f"{left[0]} OR {right[0]}", truths


def write_rules(command, rules):
    lines = [f"r{number} = {text}\n" for number, (text, _) in enumerate(rules)]
    (command.folder / "rules.txt").write_text("".join(lines))
    return ["--rules", "rules.txt"]


def summary_of(rules, rows):
    counts = [Counter([truths[row] for row in rows]) for _, truths in rules]
    return [SUMMARY[0], *(f"r{n},{c[True]},{c[False]},{c[None]}" for n, c in enumerate(counts))]


def failures_of(rules, row):
    return ";".join(f"r{number}" for number, (_, truths) in enumerate(rules) if not truths[row])


def test_many_rules_on_each_type_and_encoding(on_device, mixed):
    (paths, columns), rng = mixed, random.Random(4)
    rules = [comparison(rng, columns, name) for name in COLUMNS for _ in range(8)]
    flags = write_rules(on_device, rules)
    assert on_device(*flags, *paths).lines == summary_of(rules, columns["n"])


@pytest.mark.parametrize("threads", [1, 4])
def test_passed_failed_and_rest_split_the_rows(on_device, mixed, tmp_path, threads):
    (paths, columns), rng = mixed, random.Random(5)
    leaves = [comparison(rng, columns, name) for name in ("i16", "name", "f64", "price", "day")]
    rules = [either(leaf, comparison(rng, columns, "lot")) for leaf in leaves]
    flags = ["-p", "lot < 20 OR n < 1100", "-v", "-m", 5000, "-j", threads, "-n", "-s", "name,f64"]
    flags += ["--passed", "passed.parquet", "--failed", "failed.parquet", "--rest", "rest.parquet"]
    rows = [n for n in columns["n"] if columns["lot"][n] >= 20 and n >= 1100][:5000]
    result = on_device(*write_rules(on_device, rules), *flags, *paths)
    assert result.lines == summary_of(rules, rows)

    failed = [row for row in rows if failures_of(rules, row)]
    passed, rest = sorted({*rows} - {*failed}), sorted({*columns["n"]} - {*rows})
    for name, expected in ("passed", passed), ("rest", rest), ("failed", failed):
        written = pq.read_table(tmp_path / f"{name}.parquet").to_pydict()
        got = zip(written["row"], written["name"], written["f64"], strict=True)
        wanted = [(row, columns["name"][row], columns["f64"][row]) for row in expected]
        assert wanted and comparable(got) == comparable(wanted)
    assert written["failed_rules"] == [failures_of(rules, row) for row in failed]


def test_a_thousand_rules_take_one_pass(on_device, tmp_path):
    rng = random.Random(6)
    columns = {"x": rng.choices([None, *range(-500, 500)], k=1100)}
    rules = [comparison(rng, columns, "x") for _ in range(1000)]
    piped = "n,x\n" + "".join(f"{n},{'' if x is None else x}\n" for n, x in enumerate(columns["x"]))
    result = on_device(*write_rules(on_device, rules), "--failed", "failed.parquet", stdin=piped)
    assert result.lines == summary_of(rules, range(1100))
    written = pq.read_table(tmp_path / "failed.parquet")["failed_rules"].to_pylist()
    assert written == [failures_of(rules, row) for row in range(1100)]


def test_rules_see_sets_lookups_and_added_columns(on_device, tmp_path):
    (tmp_path / "known.csv").write_text("id,team\n1,red\n2,Blue\n4,red\n")
    flags = ["--set", "known=known.csv:id", "--lookup", "id=known.csv", "--add", "months=age * 12"]
    flags += ["--rule", "a=id IN known", "--rule", "b=team ~ '^[a-z]'", "--rule", "c=months < 500"]
    result = on_device(*flags, "--failed", "failed.csv", "-s", "id,team", stdin=PEOPLE)
    assert result.lines[1:] == ["a,3,2,0", "b,2,1,2", "c,3,1,1"]
    assert (tmp_path / "failed.csv").read_text().splitlines() == [
        "id,team,failed_rules",
        "2,Blue,b",
        "3,,a;b;c",
        "4,red,c",
        "5,,a;b",
    ]


def test_rules_that_statistics_settle(on_device, tmp_path):
    pq.write_table(pa.table({"x": range(3000)}), tmp_path / "in.parquet", row_group_size=1000)
    flags = ["--rule", "all=x >= 0", "--rule", "early=x < 2000", "--rule", "sure=TRUE"]
    flags += ["-p", "x >= 1000", "--passed", "passed.bitmap", "--failed", "failed.csv"]
    result = on_device(*flags, "in.parquet")
    assert result.lines[1:] == ["all,2000,0,0", "early,1000,1000,0", "sure,2000,0,0"]
    bits = np.unpackbits(np.fromfile(tmp_path / "passed.bitmap", np.uint8), bitorder="little")
    assert np.flatnonzero(bits).tolist() == list(range(1000, 2000))
    lines = (tmp_path / "failed.csv").read_text().splitlines()
    assert lines[1:] == [f"{x},early" for x in range(2000, 3000)]


def test_an_overflow_names_its_rule(on_device):
    flags, text = ["--rule", "fine=x > 0", "--rule", "square=x * x > 0"], f"x\n3\n{10**30}\n"
    on_device.fails(*flags, stdin=text, says=["rule square", "overflow"])
    assert on_device(*flags, "-p", "x < 9", stdin=text).lines[2] == "square,1,0,0"


@pytest.mark.parametrize(("allowed", "status"), [(0, 1), (1, 1), (2, 0)])
def test_max_fail_counts_nulls_rule_by_rule_and_writes_every_output(
    bitfilter, tmp_path, allowed, status
):
    flags = [
        "--max-fail",
        allowed,
        "-o",
        "summary.csv",
        "--passed",
        "ok.csv",
        "--failed",
        "bad.csv",
    ]
    bitfilter(*RULES, *flags, stdin=PEOPLE, status=status)
    assert (tmp_path / "summary.csv").read_text().splitlines() == SUMMARY
    header, *rows = PEOPLE.splitlines()
    assert (tmp_path / "ok.csv").read_text().splitlines() == [header, rows[0], rows[4]]
    assert (tmp_path / "bad.csv").read_text().splitlines() == [
        f"{header},failed_rules",
        f"{rows[1]},age",
        f"{rows[2]},age;has-email",
        f"{rows[3]},has-email",
    ]


def test_passed_rows_can_go_down_a_pipe(bitfilter):
    result = bitfilter(*RULES, "-o", "summary.csv", "--passed", "-", "-s", "id", stdin=PEOPLE)
    assert result.lines == ["id", "1", "5"]


@pytest.mark.parametrize("text", ["id,age,email\n", "id,age,email\n9,1,@\n"])
def test_no_rows_pass_every_rule(bitfilter, tmp_path, text):
    flags = ["-p", "id < 9", "--max-fail", 0, "--failed", "bad.csv"]
    assert bitfilter(*RULES, *flags, stdin=text).lines[1:] == ["age,0,0,0", "has-email,0,0,0"]
    assert (tmp_path / "bad.csv").read_text() == "id,age,email,failed_rules\n"


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_rules_file_as_people_save_it(bitfilter, tmp_path, start, end):
    lines = ["# Checks", "", "  age = age >= 0 ", "\t# more", "has-email=email LIKE '%@%'"]
    (tmp_path / "rules.txt").write_bytes((start + end.join(lines)).encode())
    assert bitfilter("--rules", "rules.txt", stdin=PEOPLE).lines == SUMMARY


def test_rules_keep_the_order_in_which_they_are_given(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text(PEOPLE)
    flags = ["--rule", "z=id > 1", "--rules", "-", "--rule", "a=email != '#'", "in.csv"]
    assert bitfilter(*flags, stdin="m=id = 1\n").lines[1:] == ["z,4,1,0", "m,1,4,0", "a,4,0,1"]


def test_a_late_change_of_type_checks_no_row_twice(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text("x\n0\n" + "2\n" * 1_200_000 + "0.5\n")
    result = bitfilter("--rule", "r=x > 1", "--failed", "bad.csv", "in.csv")
    assert result.lines[1] == "r,1200000,2,0"
    assert (tmp_path / "bad.csv").read_text() == "x,failed_rules\n0,r\n0.5,r\n"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"a=id > 0\n\nb=aeg > 0\n", ["rules.txt:3", "rule b", "age"]),
        (b"a=id > 0\r\n\r\nb=id >\r\n", ["rules.txt:3", "^"]),
        (b"a=id + 1\n", ["rules.txt:1", "rule a"]),
        (b"id > 0\n", ["rules.txt:1", "NAME=EXPR"]),
        (b"a=id > 0\nb=id > 1\na=id > 2\n", ["rules.txt:3", "already a rule 'a'", "rules.txt:1"]),
        pytest.param(
            b"".join(b"r%d=TRUE\n" % n for n in range(10_001)), "at most 10000 rules", id="many"
        ),
        (b"# nothing\n", "has no rules"),
        ("a=id > 0\n".encode("utf-16"), ["rules.txt", "UTF-8"]),
    ],
)
def test_a_bad_rule_is_named_with_its_line(bitfilter, tmp_path, content, says):
    (tmp_path / "rules.txt").write_bytes(content)
    bitfilter.fails("--rules", "rules.txt", "--passed", "ok.csv", stdin=PEOPLE, says=says)
    assert not (tmp_path / "ok.csv").exists()


def test_failed_rows_can_be_checked_again_without_their_old_list(bitfilter):
    text, flags = "x,failed_rules\n0,old\n", ["--rule", "r=x > 0", "-o", "s.csv", "--failed", "-"]
    bitfilter.fails(*flags, stdin=text, says=["failed_rules", "--select"])
    assert bitfilter(*flags, "-s", "x", stdin=text).lines == ["x,failed_rules", "0,r"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [("40%", 0), ("39.999999999999999%", 1), ("100%", 0), ("0%", 1), ("49% -m2", 1), ("0% -m0", 0)],
)
def test_max_fail_may_be_a_share_of_the_selected_rows(bitfilter, flags, status):
    bitfilter(*RULES, "--max-fail", *flags.split(), stdin=PEOPLE, status=status)
