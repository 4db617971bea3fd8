"""--having, --sort, --offset, --top and --select of a summary."""

import random
import shlex
from collections import defaultdict

import pytest

SALES = "city,qty,price\nOslo,2,1.5\nLima,1,\n,5,2.25\nOslo,4,0.5\nLima,,\nOslo,2,4\nRome,9,1\n"
GROUPS = "--count-by city --sum qty --avg 'price AS mean' --count-distinct 'qty AS kinds'"
RULES = "--rule 'big=qty > 1' --rule 'priced=price > 0' --rule 'any=true'"
CASES = [
    (f"{GROUPS} --having 'count > 1' -s city", "city Lima Oslo"),
    (
        f"{GROUPS} --having 'SUM(qty) > 4' --having 'count(*) = 1' -s city,count",
        "city,count Rome,1 ,1",
    ),
    (f"{GROUPS} --having \"city != 'sum(qty)'\" --sort mean -s city", "city Rome Oslo Lima"),
    (f"{GROUPS} --sort 'mean DESC' -s mean,city", "mean,city 2.25, 2.0,Oslo 1.0,Rome ,Lima"),
    (f"{GROUPS} --sort 'count, city DESC' --offset 1 --top 2 -s kinds", "kinds 1 1"),
    (f"{GROUPS} --sort '\"sum(qty)\" / count DESC' --offset 2 -s count", "count 3 2"),
    (f"{GROUPS} --having 'count < 3' --top 2 -s city", "city Lima Rome"),
    (f"{GROUPS} --sort 'kinds DESC' --top 2 -s city", "city Oslo Lima"),
    (f"{GROUPS} --having 'mean > 9' -s city", "city"),
    (f"{GROUPS} --sort city --offset 9 -s city", "city"),
    ("--sum 'qty AS q' --having 'q > 22' -s q", "q 23"),
    ("--sum 'qty AS q' --having 'q > 23'", "count,q"),
    (f"{RULES} --having 'pass < 7' --sort 'fail' -s rule,fail", "rule,fail priced,0 big,1"),
    ("--describe --having 'nulls > 0' --sort 'nulls DESC' --top 2 -s column", "column price city"),
]


@pytest.mark.parametrize("line, expected", CASES)
def test_the_summary_is_shaped_last_and_once(bitfilter, line, expected):
    flags = shlex.split(line)
    assert bitfilter(*flags, stdin=SALES).lines == expected.split()
    header, *rows = SALES.splitlines(keepends=True)
    for k in (1, 2):
        (bitfilter.folder / f"{k}.csv").write_text(header + "".join(rows[k - 1 :: 2]))
    for k in (1, 2):
        bitfilter(*flags, "1.csv", "2.csv", "--shard", f"{k}/2", "-o", f"{k}.col")
    assert bitfilter(*flags, "--merge", "1.col", "2.col", "--to=csv").lines == expected.split()


@pytest.mark.parametrize("env", [{}, {"BITFILTER_SPILL": "always"}], ids=["in memory", "spilled"])
def test_the_leading_groups_by_a_count_are_those_of_a_full_sort(on_device, env):
    rng, users = random.Random(1), defaultdict(list)
    for _ in range(9000):
        users[f"phrase {rng.randrange(3000)}"].append(rng.choice(["", "", 1, 2, 3]))
    text = "k,user\n" + "".join(f"{k},{u}\n" for k, each in users.items() for u in each)
    rows = [(k, len(each), len(set(each) - {""})) for k, each in sorted(users.items())]
    for name, column, skipped, top in [("u", 2, 3, 9), ("count", 1, 0, 5), ("u", 2, 2700, 99)]:
        order = [f"--sort={name} DESC, k", f"--offset={skipped}", f"--top={top}"]
        result = on_device(
            "--count-by=k", "--count-distinct=user AS u", *order, stdin=text, env=env
        )
        expected = sorted(rows, key=lambda row, column=column: -row[column])[skipped:][:top]
        assert result.lines[1:] == [",".join(map(str, row)) for row in expected]


def test_select_stays_with_the_rows_where_some_are_written(bitfilter):
    result = bitfilter("-c", "-p", "qty < 9", "--rest", "rest.csv", "-s", "price", stdin=SALES)
    assert result.lines == ["5"]
    assert (bitfilter.folder / "rest.csv").read_text().split() == ["price", '""', "1"]


@pytest.mark.parametrize(
    "line, says",
    [
        ("--having 'qty > 1'", "--having needs a summary"),
        ("--count-by city --having 'qty > 1'", ["--having, in the summary", "qty"]),
        ("--count-by city --having count", "--having"),
        ("--count-by city --sort price", ["--sort, in the summary", "price"]),
        ("--count-by city --sort '2 DESC'", "2 is the same in every row"),
        ("--count-by city --sort \"'count'\"", "the same in every row"),
        ("--count-by city -s price", ["--select, in the summary", "price"]),
        ("--count-by city -s city,CITY", "named twice"),
        ("--describe --sum qty", "--describe cannot be used with --sum"),
    ],
)
def test_a_mistake_names_the_flag(bitfilter, line, says):
    bitfilter.fails(*shlex.split(line), stdin=SALES, says=says)


@pytest.mark.parametrize("flag", ["--sort=x", "--having=x > '5'"])
def test_numbers_with_a_stray_word_are_not_ordered_as_text(bitfilter, flag):
    text = "x\n10\nfoo\n9\n"
    bitfilter.fails("--count-by=x", flag, stdin=text, says="--type x=string")
    assert bitfilter("--count-by=x", flag, "--type=x=string", stdin=text).lines[-1] == "foo,1"
