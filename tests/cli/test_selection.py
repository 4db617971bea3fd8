"""--pred, -v, -m, -c, -q, -s, -n, --rest and --mask, on each device."""

import numpy as np
import pytest

# Several parts and a last tile that is not full. Every seventh x is NULL.
ROWS = 70_001
X = [None if row % 7 == 3 else row * 7919 % 1000 for row in range(ROWS)]
MATCHING = [row for row, x in enumerate(X) if x is not None and x < 20]
OTHERS = sorted(set(range(ROWS)) - set(MATCHING))
CSV_LINES = [f"{row},{'' if x is None else x}" for row, x in enumerate(X)]


@pytest.fixture(params=["csv", "col"])
def inputs(request, bitfilter):
    """The table in two files, the first of which ends in the middle of a bitmap's byte."""
    halves = {f"a.{request.param}": CSV_LINES[:1001], f"b.{request.param}": CSV_LINES[1001:]}
    for name, lines in halves.items():
        bitfilter("-o", name, stdin="\n".join(["id,x", *lines, ""]))
    return list(halves)


def lines_of(rows):
    return ["id,x", *(CSV_LINES[row] for row in rows)]


def bitmap_of(rows):
    bits = np.zeros(ROWS, dtype=bool)
    bits[rows] = True
    return np.packbits(bits, bitorder="little").tobytes()


def test_the_rest_is_every_other_row_in_order(on_device, inputs, tmp_path):
    assert on_device("-p", "x<20", "--rest", "rest.csv", *inputs).lines == lines_of(MATCHING)
    assert (tmp_path / "rest.csv").read_text().splitlines() == lines_of(OTHERS)


def test_invert_takes_the_unknown_rows_of_the_joined_predicates(on_device, inputs):
    assert on_device("-v", "-p", "x<20", "-p", "id>=0", *inputs).lines == lines_of(OTHERS)


def test_max_count_cuts_the_selection_but_not_the_rest_or_a_bitmap(on_device, inputs, tmp_path):
    first = MATCHING[:500]
    result = on_device("-p", "x<20", "-m", 500, "--to", "bitmap", "--rest", "rest.csv", *inputs)
    assert result.stdout == bitmap_of(first)
    rest = sorted(OTHERS + MATCHING[500:])
    assert (tmp_path / "rest.csv").read_text().splitlines() == lines_of(rest)


def test_max_count_follows_invert_and_precedes_count(on_device, inputs):
    assert on_device("-vp", "x<20", "-m", 3, *inputs).lines == lines_of(OTHERS[:3])
    assert on_device("-cp", "x<20", "-m", 900, *inputs).text == "900\n"


def test_row_numbers_count_all_inputs(on_device, inputs):
    result = on_device("-n", "-s", "x,id", "-p", "x<20", *inputs)
    assert result.lines == ["row,x,id", *(f"{row},{X[row]},{row}" for row in MATCHING)]


def test_masks_join_the_predicate_and_are_inverted_with_it(on_device, inputs, tmp_path):
    (tmp_path / "even.bitmap").write_bytes(bitmap_of(range(0, ROWS, 2)))
    (tmp_path / "late.bitmap").write_bytes(bitmap_of(range(999, ROWS)))
    query = ["-p", "x<20", "--mask", "even.bitmap", "--mask", "late.bitmap", *inputs]
    expected = [row for row in MATCHING if row % 2 == 0 and row >= 999]
    assert on_device(*query).lines == lines_of(expected)
    assert on_device("-vc", *query).text == f"{ROWS - len(expected)}\n"


def test_quiet_answers_by_its_status_alone(on_device, inputs):
    assert on_device("-qp", f"id={ROWS - 1}", *inputs).stdout == b""
    assert on_device("-qp", "x<20 AND x%100>50", *inputs, status=1).stdout == b""


def test_no_match_is_a_success_with_an_empty_table(on_device, inputs):
    assert on_device("-p", "x<0", *inputs).text == "id,x\n"


def test_max_count_of_zero_selects_nothing(bitfilter):
    assert bitfilter("-m", 0, stdin="x\n1\n").text == "x\n"
    bitfilter("-q", "-m", 0, stdin="x\n1\n", status=1)


def test_a_count_is_bare_unless_an_output_is_named(bitfilter, tmp_path):
    assert bitfilter("-c", stdin="x\n1\n2\n").text == "2\n"
    assert bitfilter("-c", "--to", "csv", stdin="x\n1\n2\n").text == "count\n2\n"
    bitfilter("-c", "-o", "count.csv", stdin="x\n1\n2\n")
    assert (tmp_path / "count.csv").read_text() == "count\n2\n"


def test_select_beside_a_count_applies_to_the_rest(bitfilter, tmp_path):
    counted = bitfilter("-cp", "x>1", "-s", "y", "--rest", "rest.csv", stdin="x,y\n1,a\n2,b\n")
    assert counted.text == "1\n"
    assert (tmp_path / "rest.csv").read_text() == "y\na\n"


@pytest.mark.parametrize("mask", [b"", b"\x01\x00", b"\x09"])
def test_a_mask_of_another_table_is_an_error(bitfilter, tmp_path, mask):
    (tmp_path / "m.bitmap").write_bytes(mask)
    bitfilter.fails("--mask", "m.bitmap", "-o", "out.csv", stdin="x\n1\n2\n3\n", says="m.bitmap")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("flags", [["-q"], ["-m", "1"]])
def test_the_first_match_ends_the_job_while_the_pipe_stays_open(bitfilter, flags):
    with bitfilter.start("-p", "x>5", *flags) as process:
        process.stdin.write(b"x\n1\n2\n7\n")
        process.stdin.flush()
        assert process.wait(timeout=30) == 0
