"""The aligned table, on a terminal and in a pipe."""

import contextlib
import os
import pty
import re
import termios
import tty

import numpy as np
import pytest


@pytest.fixture
def on_terminal(bitfilter, tmp_path):
    """The lines that a terminal of some width gets for some CSV."""

    def run(text, *args, width=80, colour=False):
        (tmp_path / "in.csv").write_text(text)
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        termios.tcsetwinsize(theirs, (24, width))
        env = {"NO_COLOR": None if colour else "1", "TERM": "xterm", "COLUMNS": None}
        shown = b""
        with bitfilter.start(*args, "in.csv", stdout=theirs, env=env) as process:
            os.close(theirs)
            # Reading fails once the other end has closed.
            with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
                while block := terminal.read(65536):
                    shown += block
        assert process.returncode == 0
        return shown.decode().splitlines()

    return run


def test_columns_line_up_by_display_width(on_terminal):
    assert on_terminal('name,n,note\n漢字漢,5,x\ne\u0301,-1234,""\nNULL,,\n') == [
        "name        n  note",
        "──────  ─────  ────",
        "漢字漢      5  x",
        "e\u0301       -1234",
        '"NULL"   NULL  NULL',
        "3 rows",
    ]


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("😀", 2),
        ("\u2764\ufe0f", 2),  # a narrow heart, made an emoji
        ("\u2b50\ufe0f", 2),  # a star that is wide already
        ("1\ufe0f\u20e3", 2),
        ("🇯🇵", 2),
        ("\u1112\u1161\u11ab", 2),  # one syllable, as macOS spells it in file names
        ("हिन्दी", 5),
    ],
)
def test_a_column_is_as_wide_as_a_terminal_draws_its_text(on_terminal, text, width):
    assert on_terminal(f"a\n{text}\n")[1] == "─" * width


def test_with_colour_the_cell_after_one_of_doubtful_width_is_told_its_place(on_terminal):
    lines = on_terminal("a,number,c\n👍🏽,5,é\n", colour=True)
    assert lines[2] == "👍🏽\x1b[7G     5  é"


def test_cells_and_names_cannot_control_the_terminal(on_terminal):
    lines = on_terminal('a\x1bb,n\n"\x1b[2J\n\t\r\x7f\x9b\u202e",1\n')
    assert lines[0].split() == ["a\\x1bb", "n"]
    assert lines[2] == "\\x1b[2J\\n\\t\\r\\x7f\\u009b\\u202e  1"


def test_bytes_that_are_not_utf8_are_shown_as_escapes(bitfilter, tmp_path):
    np.save(tmp_path / "in.npy", np.array([b"a\x9b\xe2\x82"]))
    lines = bitfilter("--type", "s=string", "--to", "table", "in.npy").lines
    assert lines[2] == "a\\x9b\\xe2\\x82"


def test_a_terminal_gets_100_rows_and_the_total(on_terminal):
    lines = on_terminal("x\n" + "".join(f"{i}\n" for i in range(1234567)))
    assert lines[2:] == [f"{i:2}" for i in range(100)] + ["first 100 of 1,234,567 rows"]


def test_no_match_is_a_header_and_a_total(on_terminal):
    assert on_terminal("x\n1\n", "-p", "x > 1") == ["x", "─", "0 rows"]


@pytest.mark.parametrize("width", [14, 24, 25, 39, 40, 41, 60, 200])
def test_lines_fit_the_terminal_and_numbers_stay_whole(on_terminal, width):
    lines = on_terminal(f"a,b,c,d\n{'漢' * 30},{10**17},{'z' * 50},7\n", width=width)
    total = " ".join(lines[3:])
    assert max(len(line) + line.count("漢") for line in lines) <= width
    assert set(re.findall(r"\d+", lines[2])) <= {str(10**17), "7"}
    assert ("…" in lines[2]) == (width < 200)
    assert ("of 4 columns" in total) == (not lines[2].endswith("7"))


def test_group_counts_get_bars_in_proportion(on_terminal):
    lines = on_terminal("k\n" + "a\n" * 1000 + "b\n" * 500 + "c\n", "--count-by", "k")
    assert [line.split()[2] for line in lines[2:5]] == ["█" * 40, "█" * 20, "▏"]


def test_colour_adds_nothing_but_styles(on_terminal):
    text = "a,b\n1,\n2,x\n"
    coloured = on_terminal(text, colour=True)
    assert "\x1b[2mNULL\x1b[0m" in coloured[2]
    assert [re.sub("\x1b\\[\\d+m", "", line) for line in coloured] == on_terminal(text)


def test_a_pipe_gets_every_row_whole(bitfilter):
    texts = ["t"] * 200000 + ["w" * 300]
    text = "n,s\n" + "".join(f"{i},{s}\n" for i, s in enumerate(texts))
    lines = bitfilter("--to", "table", stdin=text).lines
    assert lines[2:] == [f"{i:6}  {s}" for i, s in enumerate(texts)]
