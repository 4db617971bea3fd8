"""--sample and --seed."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from groups import sampled_rows

ROWS = 20_000
ALL = np.arange(ROWS)


@pytest.fixture
def table(tmp_path):
    table = pa.table({"n": ALL, "k": ALL % 7})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=3001)
    return "in.parquet"


def numbers(command, *arguments, **options):
    return list(map(int, command(*arguments, "-sn", "--to=csv", **options).lines[1:]))


@pytest.mark.parametrize("size", [1, 100, ROWS // 2, ROWS - 1, ROWS, 2**64 - 1])
def test_it_has_the_rows_with_the_least_tickets_in_input_order(on_device, table, size):
    assert numbers(on_device, table, "--sample", size, "--seed=5") == sampled_rows(ALL, size, 5)


def test_it_comes_between_the_selection_and_unique(on_device, table):
    flags = (table, "-vp", "n < 4000 OR k = 2", "-m", 9000, "--sample=20", "--seed=0")
    expected = sampled_rows(ALL[(ALL >= 4000) & (ALL % 7 != 2)][:9000], 20, 0)
    assert numbers(on_device, *flags) == expected
    firsts = sorted({n % 7: n for n in reversed(expected)}.values())
    assert numbers(on_device, *flags, "--unique=k") == firsts


def test_a_seed_gives_one_sample_however_the_job_runs(bitfilter, table):
    flags, expected = ("-pk>0", "--sample=500", "--seed=9"), sampled_rows(ALL[ALL % 7 > 0], 500, 9)
    for form in "csv", "arrow", "col":
        piped = bitfilter(table, "--to", form).stdout
        assert numbers(bitfilter, *flags, "-j3", stdin=piped) == expected
    assert numbers(bitfilter, table, *flags, env={"BITFILTER_SPILL": "always"}) == expected
    shards = [numbers(bitfilter, table, *flags, f"--shard={k}/3") for k in (1, 2, 3)]
    assert [n for shard in shards for n in shard] == expected


def test_files_that_are_skipped_still_count_in_the_numbers(bitfilter, tmp_path):
    for day in range(2):
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(pa.table({"n": ALL[:100] + 100 * day}), tmp_path / f"day={day}/a.parquet")
    expected = sampled_rows(ALL[100:200], 9, 1)
    assert numbers(bitfilter, ".", "-pday=1", "--sample=9", "--seed=1") == expected


def test_a_sample_far_from_its_expected_threshold_is_found(bitfilter, table):
    """The first band of tickets misses when few, or many, rows have low ones."""
    lows = {
        seed: sampled_rows(ALL, 100, seed, tickets=True)[-1] / 2**64 * ROWS for seed in range(400)
    }
    for seed in min(lows, key=lows.get), max(lows, key=lows.get):
        assert abs(lows[seed] - 100) > 25
        assert numbers(bitfilter, table, "--sample=100", "--seed", seed) == sampled_rows(
            ALL, 100, seed
        )


def test_every_row_and_pair_of_neighbours_is_as_likely():
    """Of the tickets, which the tests above tie to the command."""
    drawn = np.zeros((4000, 50))
    for seed, row in enumerate(drawn):
        row[sampled_rows(ALL[:50], 10, seed)] = 1
    assert np.abs(drawn.mean(0) - 10 / 50).max() < 0.025
    assert np.abs((drawn[:, 1:] * drawn[:, :-1]).mean(0) - 10 / 50 * 9 / 49).max() < 0.012


def test_without_a_seed_each_run_differs_and_can_be_repeated(bitfilter, table):
    first = bitfilter(table, "-pk>0", "--sample=50", "--explain")
    assert bitfilter(table, "-pk>0", "--sample=50").text != first.text
    seed = re.search(r"--seed (\d+)", first.stderr)[1]
    assert bitfilter(table, "-pk>0", "--sample=50", "--seed", seed).text == first.text


def test_the_rest_gets_the_others_in_place(bitfilter, table):
    bitfilter(table, "--sample=30", "--seed=2", "--in-place", "--rest=rest.col")
    assert numbers(bitfilter, table) == sampled_rows(ALL, 30, 2)
    assert sorted(numbers(bitfilter, table, "rest.col")) == ALL.tolist()


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--sample 0", "1 or more"),
        ("--sample 5%", "whole number"),
        ("--seed 1", "--seed needs --sample"),
        ("--sample 1 --seed -1", "whole number"),
        ("--sample 1 --shard 1/2", "give them one --seed"),
    ],
)
def test_errors_name_their_cause(bitfilter, table, flags, says):
    bitfilter.fails(table, *flags.split(), says=says)
