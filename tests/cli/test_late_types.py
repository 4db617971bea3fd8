"""A command means the same whether the value that decides a column's type comes first or last."""

import pytest

# With its padding, this many rows are more than the prefix that types are taken from.
EARLY_ROWS = 6000
PADDING = "." * 200


def rows(early, late):
    return "x,padding\n" + f"{early},{PADDING}\n" * EARLY_ROWS + f"{late},last\n"


@pytest.mark.parametrize(
    ("early", "late", "predicate"),
    [
        ("", "7", "x + 1 > 5"),
        ("", "7", "x IS NOT NULL"),
        ("", "true", "x"),
        ("", "2025-06-01", "year(coalesce(x, '2024-01-01')) = 2025"),
        ("", "2025-06-01", "coalesce(x, '2024-01-01') > DATE '2025-01-01'"),
        ("1", "1.5", "x = 1.5"),
        ("1", "1e30", "x > 1e20"),
        ("1", "1.5", "x * 1e40 > 1.2e40"),
        ("1", "1.5", "coalesce(x, 1e40) > 1"),
        ("12", "A12", "x = 'A12'"),
        ("12", "012", "x IN ('012', '013')"),
        ("12", "A12", "x LIKE 'A%'"),
        ("12", "A12", "x ~ '^A'"),
        ("12", "A12", "lower(x) = 'a12'"),
        ("12", "A12", "length(x) = 3"),
        ("12", "last", "x = padding"),
        ("true", "maybe", "x = 'maybe'"),
        ("2024-01-01", "unknown", "x = 'unknown'"),
    ],
)
def test_a_late_value_is_found(bitfilter, tmp_path, early, late, predicate):
    (tmp_path / "in.csv").write_text(rows(early, late))
    assert bitfilter("-p", predicate, "in.csv").lines == ["x,padding", f"{late},last"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--add", "y=x", "-p", "y = 'A12'"],
        ["--in", "x=keys.csv"],
        ["--in", "x=keys.col"],
        ["--set", "wanted=keys.csv", "-p", "x IN wanted"],
        ["--bucket", "x=A,B", "-p", "x_bucket = 1"],
        ["-p", "x = 'A12'", "short.csv"],
    ],
    ids=" ".join,
)
def test_so_it_is_through_other_columns_keys_and_inputs(bitfilter, tmp_path, arguments):
    (tmp_path / "in.csv").write_text(rows("12", "A12"))
    (tmp_path / "short.csv").write_text("x\n5\n")
    (tmp_path / "keys.csv").write_text("x\nA12\n")
    bitfilter("keys.csv", "-o", "keys.col")
    assert bitfilter(*arguments, "in.csv", "-c").text == "1\n"


def test_a_pipe_cannot_start_again_so_the_error_names_the_flag(bitfilter):
    flags = ["-p", "x = 'A12'", "-c"]
    bitfilter.fails(*flags, stdin=rows("12", "A12"), says=["first rows", "--type"])
    assert bitfilter(*flags, "--type", "x=string", stdin=rows("12", "A12")).text == "1\n"


def test_an_error_that_all_rows_confirm_does_not_blame_the_first(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text(rows("12", "13"))
    result = bitfilter.fails("-p", "x = '12'", "in.csv", says="without quotes")
    assert "first rows" not in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [["-p", "x"], ["-p", "x = NULL"], ["-p", "year(x) = 1"], ["-p", "x = 'a'", "--type=x=int8"]],
    ids=" ".join,
)
def test_an_error_that_no_row_could_mend_reads_no_further(bitfilter, tmp_path, arguments):
    """The last row has a field too many, which a pass over all rows would report instead."""
    (tmp_path / "in.csv").write_text(rows("12", "1,2"))
    bitfilter.fails(*arguments, "in.csv", says="^")
