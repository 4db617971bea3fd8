"""More than 2^32 rows: one file with a bit for each row, named many times."""

import re

import numpy as np
import pytest
from groups import sampled_rows

FILE_ROWS = (1 << 24) + 8  # whole bytes of a bitmap, but not whole words
COPIES = 257
ROWS = FILE_ROWS * COPIES
# A 1 in every row group, so that statistics settle none and the backend sees every row.
ONES = np.arange(FILE_ROWS - 1, 0, -50_021)[::-1]
ZEROS = ROWS - len(ONES) * COPIES
assert ZEROS > 1 << 32


@pytest.fixture
def column():
    values = np.zeros(FILE_ROWS, np.uint8)
    values[ONES] = 1
    return values


@pytest.fixture
def inputs(device, bitfilter, column):
    if device == "emu":
        pytest.skip("the emulator would take an hour")
    bitfilter("--from=raw", "--type=x=uint8", "-o", "t.col", stdin=column.tobytes())
    return ["t.col"] * COPIES


def test_they_are_counted(on_device, inputs):
    result = on_device("--pred", "x=0", "--count", "--stats", *inputs)
    assert result.text == f"{ZEROS}\n"
    assert f"rows:    {ROWS} in all, {ZEROS} selected" in result.stderr
    assert re.search(r"groups: .* 0 skipped", result.stderr)


def test_one_group_can_have_them(on_device, inputs):
    assert on_device("--count-by", "x", *inputs).lines[1:] == [f"0,{ZEROS}", f"1,{ROWS - ZEROS}"]


def test_they_are_numbered(on_device, inputs):
    numbers = np.add.outer(np.arange(COPIES) * FILE_ROWS, ONES).ravel()
    result = on_device("--pred", "x=1", "--row-number", *inputs)
    assert result.lines[1:] == [f"{number},1" for number in numbers.tolist()]


def test_a_bitmap_has_a_bit_for_each(on_device, inputs, column):
    expected = np.packbits(column, bitorder="little").tobytes()
    with on_device.start("--pred", "x=1", "--to", "bitmap", *inputs) as process:
        pieces = iter(lambda: process.stdout.read(len(expected)), b"")
        same = [piece == expected for piece in pieces]
        assert (process.wait(), same) == (0, [True] * COPIES), process.stderr.read()


def test_they_are_sampled(on_device, inputs):
    numbers = np.add.outer(np.arange(COPIES) * FILE_ROWS, ONES).ravel()
    flags = ["--pred=x=1", "--sample=50000", "--seed=1", "--row-number"]
    expected = sampled_rows(numbers, 50000, 1)
    assert expected[-1] > 1 << 32
    assert on_device(*flags, *inputs).lines[1:] == [f"{number},1" for number in expected]
