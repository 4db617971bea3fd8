"""What people type on their first day gets a message with the fix."""

import pytest

TABLE = "day,x\n45365,1\n45366,2\n"


@pytest.fixture(autouse=True)
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["x>1"], "needs -p"),
        (["gs://bucket/a.parquet"], "only s3://, http:// and https://"),
        (["logs/*.csv"], "only the shell expands"),
        (["--in", "x=1,2"], "COL IN (...)"),
        (["--in", "x=~/keys"], "$HOME"),
        (["--count-by", "abs(x)"], "--add 'NAME=abs(x)'"),
        (["-s", "x+1"], "--add 'NAME=x+1'"),
        (["--rule", "a=x > 1 # why"], "a line of its own"),
        (["-p", "x > 1; day > 2"], "with AND"),
        (["--sum", "x,day"], "repeat the flag"),
        (["-p", "day > '2024-03-14'"], "DATE '1899-12-30' + COL"),
        (["-p", "day > DATE '2024-03-14'"], "DATE '1899-12-30' + COL"),
    ],
)
def test_the_message_has_the_fix(bitfilter, arguments, fix):
    bitfilter.fails("in.csv", *arguments, says=fix)


def test_a_spreadsheets_day_numbers_become_dates(bitfilter):
    result = bitfilter("in.csv", "--add", "d=DATE '1899-12-30' + day", "-s", "d")
    assert result.lines == ["d", "2024-03-14", "2024-03-15"]


def test_output_is_not_appended_to_its_own_input(bitfilter, tmp_path):
    with (tmp_path / "in.csv").open("ab") as same:
        bitfilter.fails("in.csv", stdout=same, says=["also an input", "-o FILE"])
    assert (tmp_path / "in.csv").read_text() == TABLE


def test_a_delimiter_after_every_line_adds_no_column_and_stays_in_a_copy(bitfilter):
    text = "a,b,\n1,2,\n"
    assert bitfilter("--to", "jsonl", stdin=text).text == '{"a":1,"b":2}\n'
    copy = bitfilter(stdin=text)
    assert (copy.text, copy.stderr) == (text, "")
