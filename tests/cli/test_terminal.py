"""What changes when a standard stream is a terminal."""

import contextlib
import fcntl
import gzip
import os
import pty
import re
import select
import termios
import tty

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


@pytest.mark.parametrize(
    ("name", "width", "shape"),
    [
        ("in.csv", 80, r"\[[# ]{20}\] +\d\d%  [\d.]+ [kM] rows  [\d.]+ .?B/s  \d+:\d\d left"),
        ("in.csv.gz", 56, r"\[[# ]{5,19}\] +\d\d%  [\d.]+ [kM] rows  [\d.]+ .?B/s  \d+:\d\d left"),
        ("in.csv", 32, r" \d\d%  [\d.]+ .?B/s  \d+:\d\d left"),
    ],
)
def test_the_bar_of_a_file_tells_the_share_and_the_time_left(
    bitfilter, terminal, tmp_path, name, width, shape
):
    termios.tcsetwinsize(terminal.device, (24, width))
    rows = b"123456789\n" * 100_000
    pack = gzip.compress if name.endswith(".gz") else bytes
    (tmp_path / name).write_bytes(pack(b"x\n") + pack(rows) * 40)
    # Nobody empties the pipe, so the job stalls part of the way.
    with bitfilter.start("--progress", "-j", 1, name, stderr=terminal.device) as process:
        process.stdout.read(10_000_000)
        while not (share := re.search(rb"([2-9]\d)%", terminal.received)):
            terminal.received += os.read(terminal.screen, 4096)
        process.kill()
    drawn = terminal.finish().split("\r")
    assert int(share[1]) < 60
    assert re.fullmatch(shape, drawn[-2].rstrip())
    assert max(map(len, drawn)) < width


def test_a_pipe_of_unknown_size_gets_the_amount_and_the_time_so_far(bitfilter, terminal):
    with bitfilter.start("--progress", "-c", stderr=terminal.device) as process:
        process.stdin.write(b"x\n" + b"123456789\n" * 2_000_000)
        terminal.wait_for(b" M rows")
        process.communicate()
    assert re.search(r"\r[\d.]+ MB  [\d.]+ M rows  [\d.]+ .?B/s  0:\d\d so far", terminal.finish())


def test_the_bar_is_erased_before_rows_reach_a_pipe(bitfilter, terminal):
    with bitfilter.start("--progress", stderr=terminal.device) as process:
        terminal.wait_for(b"so far")
        process.stdin.write(b"x\n" + b"123456789\n" * 200_000)
        process.stdin.flush()
        assert process.stdout.readline() == b"x\n"
        process.kill()
    assert re.search(r"so far\r +\r", terminal.finish())


def test_the_bar_keeps_off_a_terminal_while_a_pager_has_it(bitfilter, terminal):
    def take_terminal():
        fcntl.ioctl(terminal.device, termios.TIOCSCTTY, 0)

    usual = termios.tcgetattr(terminal.device)
    tty.setcbreak(terminal.device)
    session = {"start_new_session": True, "preexec_fn": take_terminal}
    with bitfilter.start("--progress", "-c", stderr=terminal.device, **session) as process:
        assert select.select([terminal.screen], [], [], 0.5)[0] == []
        termios.tcsetattr(terminal.device, termios.TCSANOW, usual)
        terminal.wait_for(b"B/s")
        assert process.communicate(TABLE.encode())[0] == b"250\n"


@pytest.mark.parametrize("width", [24, 41, 80, 200])
@pytest.mark.parametrize("before", [0, 3, 20])
def test_a_caret_stays_under_the_fault_in_any_window(bitfilter, terminal, width, before):
    termios.tcsetwinsize(terminal.device, (24, width))
    expression = "name != '漢字' AND " * before + "nmae = 'a'" + " AND x > 1" * 20
    bitfilter("-p", expression, stdin=TABLE, stderr=terminal.device, status=2)
    quoted, caret = re.sub("[漢字]", "##", terminal.finish()).splitlines()[1:]
    assert quoted[caret.index("^") :].startswith("nmae")
    assert min(width - 3, 70) <= len(quoted) < width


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
