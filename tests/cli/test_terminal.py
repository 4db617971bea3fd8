"""What changes when a standard stream is a terminal."""

import contextlib
import os
import pty
import re
import termios

import pytest

TABLE = "x,name\n" + "".join(f"{row},row {row}\n" for row in range(250))
COLOURFUL = {"TERM": "xterm", "NO_COLOR": None}


class Terminal:
    def __init__(self):
        self.screen, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (24, 60))
        self.received = b""

    def wait_for(self, words):
        while words not in self.received:
            self.received += os.read(self.screen, 4096)

    def finish(self):
        """All that was written, once the process has let go of the terminal."""
        os.close(self.device)
        with contextlib.suppress(OSError):
            while block := os.read(self.screen, 4096):
                self.received += block
        return self.received.decode()

    def visible_lines(self):
        """A carriage return lets later text overwrite earlier text."""
        lines = []
        for line in self.finish().split("\n"):
            shown = ""
            for layer in line.split("\r"):
                shown = layer + shown[len(layer) :]
            lines.append(shown.rstrip())
        return lines


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    os.close(opened.screen)


def test_no_input_on_a_terminal_prints_short_help(bitfilter, terminal):
    result = bitfilter(stdin=terminal.device, status=2)
    assert "Usage: bitfilter" in result.stderr and "--help" in result.stderr
    assert len(result.stderr.splitlines()) < 15


def test_a_terminal_gets_the_first_hundred_rows_and_the_total(bitfilter, terminal):
    bitfilter(stdin=TABLE, stdout=terminal.device, env={"NO_COLOR": "1"})
    lines = terminal.visible_lines()
    assert lines[0].split() == ["x", "name"]
    assert lines[-3:] == ["99  row 99", "first 100 of 250 rows", ""]


def test_the_table_fits_the_terminal(bitfilter, terminal):
    bitfilter(stdin=f"x,text\n1,{'long ' * 50}\n", stdout=terminal.device, env={"NO_COLOR": "1"})
    assert max(map(len, terminal.visible_lines())) == 60


@pytest.mark.parametrize("change", [{}, {"NO_COLOR": ""}, {"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_gives_way_to_no_color_and_a_dumb_terminal(bitfilter, terminal, change):
    bitfilter("-m", 1, stdin=TABLE, stdout=terminal.device, env=COLOURFUL | change)
    assert ("\x1b[" in terminal.finish()) == (not any(change.values()))


def test_a_pipe_gets_no_colour(bitfilter):
    assert "\x1b" not in bitfilter("--to", "table", stdin=TABLE, env=COLOURFUL).text


@pytest.mark.parametrize("to", ["col", "bitmap"])
def test_a_terminal_never_gets_binary(bitfilter, terminal, to):
    bitfilter.fails("--to", to, stdin=TABLE, stdout=terminal.device, says="terminal")
    assert terminal.finish() == ""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["-c"], "250"), (["-m", 1, "--to", "csv"], "x,name"), (["-s", "z"], "bitfilter: ")],
)
def test_a_slow_job_shows_progress_and_leaves_no_trace(bitfilter, terminal, arguments, expected):
    with bitfilter.start(*arguments, stdout=terminal.device, stderr=terminal.device) as process:
        terminal.wait_for(b"B/s")
        process.communicate(TABLE.encode())
    lines = terminal.visible_lines()
    assert lines[0].startswith(expected)
    assert "B/s" not in "".join(lines)


def test_the_bar_of_a_file_tells_the_share_and_the_time_left(bitfilter, terminal, tmp_path):
    (tmp_path / "in.csv").write_text("x\n" + "123456789\n" * 4_000_000)
    # Nobody empties the pipe, so the job stalls part of the way.
    with bitfilter.start("--progress", "-j", 1, "in.csv", stderr=terminal.device) as process:
        process.stdout.read(10_000_000)
        terminal.wait_for(b"[##")
        process.kill()
    assert re.search(r"\[#+ +\] +\d\d%  [\d.]+ M rows  [\d.]+ .?B/s  \d+:\d\d", terminal.finish())


def test_a_server_sends_the_rows_that_are_shown_and_counts_the_rest(server):
    (server.client.folder / "t.csv").write_text("x\n" + "1\n2\n" * 600_000)
    (server.client.folder / "l.csv").write_text("x,name\n1,one\n")
    screens = []
    for extra in (("--stats",), ("--stats", "--no-server")):
        terminal = Terminal()
        job = ("t.csv", "--lookup", "x=l.csv", "-p", "x < 2", *extra)
        stats = server.client(*job, stdout=terminal.device).stderr
        screens.append((terminal.finish(), "server:  used" in stats))
        os.close(terminal.screen)
    assert "600,000" in screens[0][0]
    assert screens == [(screens[1][0], True), (screens[1][0], False)]
