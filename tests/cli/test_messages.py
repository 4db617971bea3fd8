"""What goes to standard error."""

import re

TABLE = "x,name\n1,a\n7,b\n9,c\n"


def test_a_caret_points_at_the_fault(bitfilter):
    message = bitfilter.fails("-p", "x > 1 AND nmae = 'a'", stdin=TABLE, says="'name'")
    _, expression, caret = message.stderr.splitlines()
    assert expression[caret.index("^") :].startswith("nmae")


def test_control_characters_cannot_reach_the_terminal(bitfilter):
    message = bitfilter.fails("é\x1b[2J\n\x9b\udcff.csv", says=r"é\x1b[2J\n\u009b\xff.csv")
    assert message.stderr.count("\n") == 1


def test_a_note_leaves_the_result_and_the_status_alone(bitfilter):
    result = bitfilter("-c", stdin="Monthly report\n" + TABLE)
    assert result.text == "3\n"
    assert re.fullmatch(r"bitfilter: note: .*--skip.*\n", result.stderr)


def test_explain_names_the_device(on_device):
    result = on_device("-p", "x>5", "--explain", stdin=TABLE)
    assert result.text == "x,name\n7,b\n9,c\n"
    assert re.search(rf"^device: +{on_device.device}", result.stderr, re.MULTILINE | re.IGNORECASE)


def test_stats_count_rows_and_bytes(bitfilter):
    result = bitfilter("-p", "x>5", "-c", "--stats", stdin=TABLE)
    assert result.text == "2\n"
    assert "3 in all, 2 selected" in result.stderr
    assert f" {len(TABLE)} read" in result.stderr
    assert re.search(r"^time: .* scan [\d.]+ m?s", result.stderr, re.MULTILINE)


def test_stats_show_the_groups_that_statistics_skip(bitfilter):
    bitfilter("-o", "in.col", stdin=TABLE)
    assert "groups:  1 in all, 1 skipped" in bitfilter("-p", "x>99", "--stats", "in.col").stderr


def test_the_later_of_progress_and_no_progress_wins(bitfilter):
    assert bitfilter("-c", "--progress", "--no-progress", stdin=TABLE).stderr == ""
    with bitfilter.start("-c", "--no-progress", "--progress") as process:
        assert process.stderr.read(3) == b"0 B"
        assert process.communicate(TABLE.encode())[0] == b"3\n"
