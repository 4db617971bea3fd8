"""Tables that were formatted for people give their values, or say what is in the way."""

import pytest
from test_csv_types import PAST_THE_PREFIX, column, late, values_of_x

FORMATTED = {
    "thousands": (",", ['"1,234.5"', '"-1,000,000"', "12"], [1234.5, -1000000, 12]),
    "apostrophes": (",", ["1'234", "1\u2019000"], [1234, 1000]),
    "spaces": (";", ["1\xa0234,5", "1 000", "2\u202f000,25"], [1234.5, 1000, 2000.25]),
    "currency": (",", ["$1.5", "-$2", "$-3", "£ 4"], [1.5, -2, -3, 4]),
    "currency behind": (";", ["1.234,50 €", "-2,00\xa0€"], [1234.5, -2]),
    "minus sign": (",", ["\u22122.25", "1e3"], [-2.25, 1000]),
    "trailing minus": (",", ["5-", "6"], [-5, 6]),
    "brackets": (",", ["(5)", '"($1,200.50)"', "$ (7)"], [-5, -1200.5, -7]),
}


@pytest.mark.parametrize(("delimiter", "texts", "values"), FORMATTED.values(), ids=FORMATTED)
def test_formatted_numbers_name_the_flag_that_reads_them(bitfilter, delimiter, texts, values):
    text = column(*texts, delimiter=delimiter)
    bitfilter.fails("-p", "x > 0", stdin=text, says=["line 2 holds", "--formatted-numbers"])
    assert "--formatted-numbers" in bitfilter("--max", "x", stdin=text).stderr
    assert values_of_x(bitfilter, "--formatted-numbers", stdin=text) == values
    assert bitfilter("--formatted-numbers", stdin=text).text == text
    plain = bitfilter("--formatted-numbers", "--to", "csv", stdin=text).text
    assert values_of_x(bitfilter, stdin=plain) == values


@pytest.mark.parametrize(
    "text", ["1,23", "1,2345", "1234,567", "0,123", "1 2", "(5", "5)", "(-5)", "-5-", "$", "5-6"]
)
def test_what_is_no_formatted_number_stays_text(bitfilter, text):
    assert values_of_x(bitfilter, "--formatted-numbers", stdin=column(f'"{text}"')) == [text]


def test_a_comma_before_three_digits_names_both_its_readings(bitfilter):
    text = column('"1,200"')
    bitfilter.fails("-p", "x > 0", stdin=text, says=["--decimal-comma", "--formatted-numbers"])
    assert values_of_x(bitfilter, "--decimal-comma", "--formatted-numbers", stdin=text) == [1.2]


@pytest.mark.parametrize(
    ("values", "line"),
    [
        (["kg", 1, 2], 2),
        ([1, "#DIV/0!", 2], 3),
        ([1, 2, "\uff13"], 4),
        (["14/03/2024", "15/03/2024", "n/a"], 4),
    ],
)
def test_a_column_that_one_value_made_text_gets_a_note_when_used(bitfilter, values, line):
    text = column(*values)
    note = bitfilter("--max", "x", stdin=text).stderr
    assert note.count("\n") == 1
    for words in f"line {line} holds '{values[line - 2]}'", "--null", "--type x=string":
        assert words in note
    for flags in [], ["--max", "x", "--type", "x=string"], ["--max=x", "--null", values[line - 2]]:
        assert bitfilter(*flags, stdin=text).stderr == ""


@pytest.mark.parametrize("values", [["a", "b", 3], [10115, 20095, "01067"]])
def test_words_and_codes_get_no_note(bitfilter, values):
    assert bitfilter("--max", "x", stdin=column(*values)).stderr == ""


def test_a_late_word_among_numbers_gets_the_note_too(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text(late(7, "n/a"))
    note = bitfilter("in.csv", "-o", "out.col").stderr
    assert f"line {PAST_THE_PREFIX + 2} holds 'n/a'" in note


@pytest.mark.parametrize(("rows", "last"), [(2, "Total,,9"), (200_000, ",GRAND TOTAL:,9\n,,")])
def test_a_last_row_of_totals_is_kept_with_a_note(bitfilter, rows, last):
    text = "a,b,x\n" + "p,q,1\n" * rows + last + "\n"
    result = bitfilter("--sum", "x", "--no-output-header", stdin=text)
    assert result.text.endswith(f"{rows + 9}\n")
    assert (result.stderr.count("\n"), f"line {rows + 2} " in result.stderr) == (1, True)
    assert bitfilter("-c", "--type", result.stderr.split()[-1], stdin=text).stderr == ""


@pytest.mark.parametrize("text", ["k,x\nTotal,1\nMen,2\nTotal,3\n", "k,x\nTotal,1\nMen,2\n"])
def test_a_category_called_total_gets_no_note(bitfilter, text):
    assert bitfilter("-c", stdin=text).stderr == ""


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,a\n2,b\n", "1"),
        ("1,a\n", "1"),
        ("a;1,5\nb;2\n", "1,5"),
        ("ann,1990\nbob,1985\n", "1990"),
        ("a,2024-03-14\nb,\n", "2024-03-14"),
        ("true\nfalse\n", "true"),
    ],
)
def test_a_header_that_could_be_a_row_gets_a_note(bitfilter, text, value):
    rows = text.count("\n")
    result = bitfilter("-c", stdin=text)
    assert (int(result.text), result.stderr.count("\n")) == (rows - 1, 1)
    assert all(words in result.stderr for words in (f"'{value}'", "--no-header", "--skip 0"))
    for flag, count in ("--no-header", rows), ("--skip=0", rows - 1):
        settled = bitfilter("-c", flag, stdin=text)
        assert (int(settled.text), settled.stderr) == (count, "")


@pytest.mark.parametrize("text", ["land,2020,2021\nPeru,5,6\n", "q1,2nd\n1,2\n"])
def test_names_with_digits_get_no_note(bitfilter, text):
    assert bitfilter("-c", stdin=text).stderr == ""
