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
        (["s3://bucket/a.parquet"], "only local files"),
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


@pytest.mark.parametrize("first", ["a,b\nu,v\n", "name,b\r\n" + "name,v\r\n" * 200_000], ids=len)
def test_the_header_of_a_joined_file_gets_a_note(bitfilter, first):
    header, lines = first.split()[0], first.count("\n")
    joined = f"{first}{header}\nw,x\n"
    result = bitfilter("-c", stdin=joined)
    assert result.text == f"{lines + 1}\n"
    assert f"line {lines + 1} repeats the header" in result.stderr
    assert bitfilter("-c", "--type", f"{header.split(',')[0]}=string", stdin=joined).stderr == ""


def test_a_late_repeated_header_is_not_lost_among_numbers(bitfilter, tmp_path):
    (tmp_path / "joined.csv").write_text("a,b\n" + "1,2\n" * 300_000 + "a,b\n")
    bitfilter.fails("joined.csv", "--sum", "b", says="line 300002 holds 'b'")
    assert "line 300002 repeats the header" in bitfilter("joined.csv", "--count-by", "b").stderr


def test_a_delimiter_after_every_line_gets_a_note_where_it_adds_a_column(bitfilter):
    text = "a,b,\n1,2,\n"
    assert 'empty column "c3"' in bitfilter("--to", "jsonl", stdin=text).stderr
    assert bitfilter("--to", "jsonl", "-s", "a,b", stdin=text).stderr == ""
    copy = bitfilter(stdin=text)
    assert (copy.text, copy.stderr) == (text, "")
