"""Tables of which a job builds only some rows, and conditions that a table tests as it is read."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 1_000_000  # the least that is built in part
PART_ROWS = 50_000
REPEATED = 700_000  # the next row has this one's key too


def write(path, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=PART_ROWS, use_dictionary=False)
    return path


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A table's `v` is its key's third. All of `sorted` ask for a key, and few have `x` = 0."""
    folder, rng = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    rows = np.arange(ROWS)
    shuffled = rng.permutation(rows)
    write(folder / "sorted", k=3 * rows, v=rows, x=shuffled % 500)
    write(folder / "shuffled", k=3 * shuffled, v=shuffled)
    write(folder / "repeat", k=3 * np.where(rows == REPEATED + 1, REPEATED, rows), v=rows)
    return folder


@pytest.fixture
def alone(bitfilter):
    """A server builds its tables whole."""
    return lambda *flags, **options: bitfilter("--no-server", "--explain", *flags, **options)


def keys_in(result):
    return int(re.search(r"among (\d+) keys", result.stderr)[1])


@pytest.mark.parametrize("threads", [1, 3])
def test_few_selected_rows_build_only_their_keys(alone, tables, threads):
    flags = [f"--lookup=k={tables}/shuffled", "--take=v AS w", "-p", "x = 0", "--sum=abs(v - w)"]
    result = alone(*flags, f"-j{threads}", tables / "sorted", "--to=csv")
    assert result.stdout.split()[-1] == b"2000,0"
    assert keys_in(result) == 2000
    assert "only those that 2000 rows ask for" in result.stderr


def test_a_small_input_needs_little_memory_for_a_large_table(alone, tables, tmp_path):
    (tmp_path / "t.csv").write_text("k\n30\n31\n2999997\n")
    flags = [f"--lookup=k={tables}/shuffled", "t.csv", "-j1", "--stats"]
    results = [alone(*flags, env={"BITFILTER_SKIPPING": skips}) for skips in ("on", "off")]
    assert {result.stdout for result in results} == {b"k,v\n30,10\n31,\n2999997,999999\n"}
    assert list(map(keys_in, results)) == [2, ROWS]
    few, whole = (float(re.search(r"memory: +([\d.]+) MB", each.stderr)[1]) for each in results)
    assert few < whole / 4


def test_a_condition_on_the_key_skips_groups_of_the_table(alone, tables):
    flags = [f"--lookup=k={tables}/repeat", "--take=v AS w", "-p", "k < 900000", "--sum=v - w"]
    result = alone(*flags, tables / "sorted", "--to=csv")
    assert result.stdout.split()[-1] == b"300000,0"
    assert "from 6 of its 20 groups" in result.stderr
    assert "first pass" not in result.stderr


def test_a_pass_is_given_up_if_many_more_rows_ask_than_its_sample_shows(alone, tables):
    flags = [f"--lookup=k={tables}/shuffled", "--take=v AS w", "--sum=v - w", "--to=csv"]
    result = alone(*flags, "-p", f"v % {PART_ROWS} > 10000", tables / "sorted")
    assert result.stdout.split()[-1] == b"799980,0"
    assert "given up" in result.stderr
    assert keys_in(result) == ROWS


def test_a_repeat_is_an_error_if_it_is_asked_for_or_nothing_is_skipped(alone, tables, tmp_path):
    (tmp_path / "other.csv").write_text("k\n30\n")
    (tmp_path / "it.csv").write_text(f"k\n30\n{3 * REPEATED}\n")
    lookup = f"--lookup=k={tables}/repeat"
    assert alone(lookup, "other.csv").stdout == b"k,v\n30,10\n"
    for name, skips in ("it.csv", "on"), ("other.csv", "off"):
        result = alone(lookup, name, env={"BITFILTER_SKIPPING": skips}, status=2)
        assert f"is repeated, in rows {REPEATED + 1} and {REPEATED + 2}" in result.stderr


def test_each_shard_asks_for_its_own_keys(alone, tables):
    flags = [f"--in=k={tables}/shuffled", "-p", "x = 0", "-s", "v", "--to=csv", tables / "sorted"]
    env = {"BITFILTER_NARROWING": "always"}
    results = [alone(*flags, f"--shard={number}/2", env=env) for number in (1, 2)]
    assert sum(len(result.stdout.split()) - 1 for result in results) == 2000
    assert sum(map(keys_in, results)) == 2000


@pytest.mark.parametrize("flags", [["-v"], ["-o", "out.csv", "--rest=-"]])
def test_the_rows_of_a_file_that_its_path_rules_out_ask_if_they_are_written(alone, tmp_path, flags):
    write(tmp_path / "k", k=[1, 2], v=[5, 6])
    for day in 1, 2:
        (tmp_path / f"t/day={day}").mkdir(parents=True)
        write(tmp_path / f"t/day={day}/0.parquet", k=[day])
    flags = [*flags, "--lookup=k=k", "-p", "day = 1", "-s", "k,v", "--to=csv", "t"]
    result = alone(*flags, env={"BITFILTER_NARROWING": "always"})
    assert result.stdout == b"k,v\n2,6\n"
    assert "only those that 2 rows ask for" in result.stderr


def test_a_device_indexes_keys_that_are_in_no_order(on_device, device, tmp_path):
    rows = np.random.default_rng(0).permutation(5000)
    forms = {"dense": rows - 70, "sparse": rows << 40, "text": rows.astype(str)}
    for name, keys in forms.items():
        write(tmp_path / name, **{name: keys, f"{name}_row": np.arange(5000)})
    write(tmp_path / "t", **forms, n=np.arange(5000))
    flags = [f"--lookup={name}={name}" for name in forms]
    flags += ["-p", "n = dense_row AND n = sparse_row AND n = text_row", "--count", "t"]
    result = on_device(*flags, "--explain", "--no-server")
    assert result.stdout == b"5000\n"
    assert result.stderr.count("indexed on the GPU") == 3 * (device != "cpu")
    write(tmp_path / "dense", dense=np.append(rows, rows[7]), dense_row=np.arange(5001))
    assert "is repeated, in rows 8 and 5001" in on_device(*flags, status=2).stderr


# ---- Conditions on a table's own columns


@pytest.fixture
def small(tmp_path):
    (tmp_path / "k.csv").write_text("k,name,n\n5,toy,1\n1,tool,2\n3,,3\n7,car,4\n")
    (tmp_path / "t.csv").write_text("k\n1\n2\n3\n5\n7\n")


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(
    ("flags", "rows", "says"),
    [
        ("-p|name LIKE 'to%'|-s|k,n", "1,2 5,1", "2 pass; only those are indexed"),
        ("-p|name LIKE 'to%' AND n > 1|-s|k", "1", "1 pass; only those are indexed"),
        ("-v|-p|name LIKE 'to%'|-s|k", "2 3 7", "2 pass; only those are indexed"),
        ("-v|-p|name LIKE 'to%'|-s|k,n", "2, 3,3 7,4", "2 pass\n"),
        ("-p|name IS NULL|-s|k,n", "2, 3,3", "3 fail\n"),
        ("-p|name IS NULL|-s|k", "2 3", "3 fail; only those are indexed"),
        ("-p|name = 'car'|-s|k,n|-o|out.csv|--rest=-", "1,2 2, 3,3 5,1", "1 pass\n"),
    ],
)
def test_rows_leave_the_index_only_where_nothing_shows_them(alone, flags, rows, says):
    result = alone("--lookup=k=k.csv", *flags.split("|"), "t.csv")
    assert result.stdout.decode().split()[1:] == rows.split()
    assert f"tests its 4 rows as it reads them, and {says}" in result.stderr


@pytest.mark.usefixtures("small")
def test_a_row_that_fails_still_ends_the_one_before_it_as_of(alone):
    assert alone("--asof=k=k.csv", "-p", "n < 3", "-s", "k", "t.csv").stdout == b"k\n1\n2\n5\n"


@pytest.mark.usefixtures("small")
def test_a_row_that_fails_is_still_a_repeat(bitfilter, tmp_path):
    (tmp_path / "k.csv").write_text("k,n\n5,1\n1,2\n5,3\n")
    bitfilter.fails("--lookup=k=k.csv", "-p", "n < 3", "t.csv", says="repeated, in rows 1 and 3")


@pytest.mark.usefixtures("small")
def test_a_row_that_nothing_looks_up_cannot_overflow(bitfilter, tmp_path):
    (tmp_path / "k.csv").write_text("k,n\n1,1\n9,1000\n")
    result = bitfilter("--lookup=k=k.csv", "-p", "CAST(n AS int8) > 0", "t.csv")
    assert result.stdout == b"k,n\n1,1\n"


@pytest.mark.usefixtures("small")
def test_an_earlier_condition_sees_the_columns_of_a_row_that_fails(bitfilter):
    predicate = "k != 2 AND CAST(coalesce(n, 1000) AS int8) < k AND name = 'toy'"
    assert bitfilter("--lookup=k=k.csv", "-p", predicate, "-s", "k", "t.csv").stdout == b"k\n5\n"


def test_a_file_whose_path_finds_a_failing_row_is_not_selected(bitfilter, tmp_path):
    (tmp_path / "k.csv").write_text("day,n\n1,1\n2,5\n3,5\n")
    for day in 1, 2, 4:
        (tmp_path / f"t/day={day}").mkdir(parents=True)
        write(tmp_path / f"t/day={day}/0.parquet", x=[day])
    flags = ["--lookup=day=k.csv", "-s", "x,n", "--to=csv", "t"]
    assert bitfilter(*flags, "-p", "n > 1").stdout == b"x,n\n2,5\n"
    assert bitfilter(*flags, "-p", "n IS NULL OR n > 1").stdout == b"x,n\n2,5\n4,\n"
