"""From text to text, kept fields keep their text, and the output keeps the input's form."""

import pytest

EUROPEAN = 'n;price;note\r\n1;1.234,50;a,b\r\n2;0,10;"c;d"\r\n'


@pytest.mark.parametrize(
    "text",
    [
        'n,price,note\n1,1.50,"quoted"\n2,1e3,5" disk\n3,NA,\n',
        EUROPEAN,
        "n|s\r1|a\r2|b\r",
        "n\ts\n1\ta,b\n",
        '"","n","n"\n"a",1,2\n',
    ],
)
def test_a_filter_that_keeps_every_row_changes_no_byte(bitfilter, text):
    assert bitfilter("-p", "n > 0", stdin=text).text == text


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("n,s\r\n1,a\n2,b\r3,c", [], "n,s\r\n1,a\r\n2,b\r\n3,c\r\n"),
        ("\ufeffTitle\nn,s\n1,a\n\n2,b\n", [], "n,s\n1,a\n2,b\n"),
        ("1;a\n2;b\n", ["--no-header", "-p", "c1 = 2"], "2;b\n"),
        ("1;a\n", ["--no-header", "--to", "csv"], "c1,c2\n1,a\n"),
        ('n, s\n1, a\n2, "b, c"\n', [], 'n,s\n1,a\n2,"b, c"\n'),
        (EUROPEAN, ["-s", "note,price", "-p", "n = 2"], 'note;price\r\n"c;d";0,10\r\n'),
        (EUROPEAN, ["-n", "-s", "price", "-p", "n = 2"], "row;price\r\n1;0,10\r\n"),
        (EUROPEAN, ["--add", "h=n/2", "-s", "n,h", "-m", 1], "n;h\r\n1;0,5\r\n"),
        (EUROPEAN, ["--to", "csv"], 'n,price,note\n1,1234.50,"a,b"\n2,0.10,"c;d"\n'),
        (EUROPEAN, ["--to", "tsv"], 'n\tprice\tnote\n1\t1234.50\ta,b\n2\t0.10\t"c;d"\n'),
        ("n,s\n1,-\n-,b\n", ["--null", "-"], "n,s\n1,-\n-,b\n"),
        ("n,s\n1,-\n-,b\n", ["--null", "-", "--to", "csv"], "n,s\n1,\n,b\n"),
        ("n,s\n1,a;b\n", ["-s", "s"], 's\n"a;b"\n'),
        ("n,s\n-1.50,=A1\n", ["--spreadsheet"], '\ufeffn,s\n-1.50,"\'=A1"\n'),
    ],
)
def test_the_output_has_one_form(bitfilter, text, flags, expected):
    assert bitfilter(*flags, stdin=text).text == expected


def test_the_other_extension_asks_for_its_standard_form(bitfilter, tmp_path):
    (tmp_path / "in.tsv").write_bytes(b"n\ts\r\n1.50\ta,b\r\n")
    bitfilter("in.tsv", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b'n,s\n1.50,"a,b"\n'


def test_no_row_is_written_so_that_it_would_be_skipped(bitfilter):
    text = "s,n,id\n,,1\n ,,2\na,1,3\n"
    written = bitfilter("-s", "s,n", stdin=text).text
    assert written == 's,n\n,""\n" ",\na,1\n'
    assert bitfilter("-c", "-p", "n IS NULL", stdin=written).text == "2\n"
    assert bitfilter("--keep-empty-rows", stdin="a,b\n,\n1,2\n").text == 'a,b\n"",\n1,2\n'


def test_later_inputs_take_the_first_one_s_spelling(bitfilter, tmp_path):
    (tmp_path / "a.csv").write_text("x;day;s\n1,50;14/03/2024;a\n")
    (tmp_path / "b.csv").write_text("s,x,day\nb;c,2.50,03/15/2024\n")
    both = bitfilter("a.csv", "b.csv").text
    assert both == 'x;day;s\n1,50;14/03/2024;a\n2,50;2024-03-15;"b;c"\n'
    both = bitfilter("b.csv", "a.csv").text
    assert both == "s,x,day\nb;c,2.50,03/15/2024\na,1.50,2024-03-14\n"


def test_a_late_decimal_comma_is_converted_too(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text("n;x\n" + "1234567;7\n" * 120_000 + "1;1,50\n")
    assert bitfilter("in.csv", "-p", "n = 1", "--to", "csv").text == "n,x\n1,1.50\n"


def test_a_late_formula_among_numbers_is_guarded(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text("n,x\n" + "1234567,7\n" * 120_000 + "1,=A1\n")
    assert bitfilter("in.csv", "-p", "n = 1", "--spreadsheet").lines[1] == '1,"\'=A1"'
