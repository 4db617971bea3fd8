"""Which device does the work, and what happens when it is missing or too small."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

MIB = 1 << 20


@pytest.fixture
def emulated(on_device, device):
    """Only the emulator's GPU can be made small, or taken away."""
    if device != "emu":
        pytest.skip("it needs the emulator")
    return on_device


def gpu_of(mebibytes):
    return {"BITFILTER_EMULATOR_MEMORY": str(mebibytes * MIB)}


def save(command, name, values):
    np.save(command.folder / name, values)
    return name


@pytest.mark.parametrize(
    "job",
    [
        "-p x>5 -c",
        "-p x>5",
        "--add y=x*x -s y",
        "--in x=keys.npy -c",
        "--bucket x=3,6 -s x_bucket",
        "--count-by x",
        "--sum x",
        "--rule big=x>5",
    ],
)
def test_kernels_do_the_work_on_a_gpu_and_only_there(on_device, device, job):
    save(on_device, "keys.npy", np.array([2, 7]))
    stats = on_device(*job.split(), "--stats", save(on_device, "x.npy", np.arange(10))).stderr
    launches = re.search(r"(\d+) launches", stats)
    assert (launches is not None and int(launches[1]) > 0) == (device != "cpu")


def test_a_table_of_many_parts_gives_the_same_bytes_as_on_the_cpu(on_device, bitfilter, device):
    rows = 6_000_000 if device == "gpu" else 100_000
    random = np.random.default_rng(1)
    table = pa.table(
        {
            "id": random.integers(0, 1 << 62, rows // 8).repeat(8),
            "x": pa.array(random.integers(0, 1000, rows), mask=random.random(rows) < 0.1),
            "mode": pa.array(["AIR", "RAIL", "SHIP"]).take(random.integers(0, 3, rows)),
        }
    )
    pyarrow.csv.write_csv(table, bitfilter.folder / "t.csv")
    bitfilter("t.csv", "-o", "t.col")
    bitfilter("t.col", "-p", "x < 30", "-s", "id", "-o", "keys.col")
    for job in (
        "-p x<100 -n --to col",
        "-p x<100 --not-in id=keys.col --to bitmap",
        "-p x<200 --count-by id,mode --sum x --max mode",
    ):
        arguments = (*job.split(), "-j4", "t.col")
        assert on_device(*arguments).stdout == bitfilter(*arguments).stdout, job


def test_the_weather_gives_the_rows_that_pyarrow_does(on_device, bitfilter, corpus):
    path = corpus / "real" / "nycflights13_weather.csv"
    bitfilter(path, "-o", "weather.col")
    rows = pyarrow.csv.read_csv(path).to_pylist()
    for predicate, holds in {
        "temp > 80.5": lambda row: row["temp"] is not None and row["temp"] > 80.5,
        "origin = 'JFK' AND wind_gust IS NULL": lambda row: (
            row["origin"] == "JFK" and row["wind_gust"] is None
        ),
        "month(time_hour) <> month": lambda row: row["time_hour"].month != row["month"],
    }.items():
        arguments = ("-p", predicate, "weather.col", "--to", "arrow")
        written = on_device(*arguments).stdout
        assert written == bitfilter(*arguments).stdout
        assert pa.ipc.open_stream(written).read_all().to_pylist() == list(filter(holds, rows))


@pytest.mark.unserved
def test_an_input_may_be_larger_than_the_gpu(emulated):
    name = save(emulated, "x.npy", np.arange(3 * MIB))
    assert emulated("-j1", "-p", "x >= 10", "-c", name, env=gpu_of(20)).lines == [str(3 * MIB - 10)]


@pytest.mark.unserved
def test_gpu_says_what_did_not_fit(emulated):
    save(emulated, "keys.npy", np.arange(MIB))
    name = save(emulated, "x.npy", np.arange(70_000) << 32)
    says = ("cannot hold the keys", "MiB more were needed", "--device cpu")
    env = {**gpu_of(14), "BITFILTER_SKIPPING": "off"}  # so that the whole set is built
    emulated.fails("--in", "x=keys.npy", "-c", "-j1", name, env=env, says=says)


@pytest.mark.unserved
def test_groups_may_be_larger_than_the_gpu(emulated, bitfilter):
    keys = np.random.default_rng(3).integers(0, 40_000, 60_000)
    table = pa.table(
        {"k": keys << 32, "text": [f"{key * row:090}" for row, key in enumerate(keys)]}
    )
    pq.write_table(table, emulated.folder / "t.parquet", row_group_size=15_000)
    job = ("--count-by", "k", "--sum", "k", "--max", "text", "-j1", "t.parquet")
    result = emulated(*job, "--stats", env=gpu_of(30))
    assert result.stdout == bitfilter(*job).stdout
    assert int(re.search(r"drained: (\d+) partial groups", result.stderr)[1]) > len(set(keys))


@pytest.mark.parametrize(
    ("env", "reason"),
    [(gpu_of(1), "did not fit the GPU"), ({"BITFILTER_EMULATOR_ABSENT": "1"}, "no usable GPU")],
)
@pytest.mark.unserved
def test_auto_finishes_on_the_cpu(emulated, env, reason):
    # Enough rows, for one thread, that the estimate favours the GPU.
    rows = 60_000_000
    with open(emulated.folder / "zeros", "wb") as file:
        file.truncate(rows)
    job = "--from raw --type x=int8 --bucket x=0,5 --count-by x_bucket -j1 --device auto zeros"
    result = emulated(*job.split(), "--explain", env=env)
    assert result.lines == ["x_bucket,count", f"1,{rows}"]
    assert reason in result.stderr


def reason_of_auto(bitfilter, *job):
    result = bitfilter(*job, "-j1", "--device=auto", "--explain", env={"CUDA_VISIBLE_DEVICES": ""})
    return re.search(r"device: .*because (.*)", result.stderr)[1]


@pytest.mark.unserved
def test_auto_goes_by_the_groups_and_the_rows_kept_in_a_sample(bitfilter):
    many = np.random.default_rng(2).integers(0, 1 << 20, 20_000_000, dtype=np.int32)
    save(bitfilter, "many.npy", many)
    save(bitfilter, "few.npy", many % 7)

    def why(*job):
        return reason_of_auto(bitfilter, *job, "--count-by", "x", "--top", "1")

    assert why("many.npy") == "there is no usable GPU"
    assert "100% kept, 0 keys, about 7 groups" in why("few.npy")
    assert "(1% kept" in why("many.npy", "-p", "x < 10000")
    save(bitfilter, "runs.npy", np.arange(len(many), dtype=np.int32) // 4)
    assert why("runs.npy") == "there is no usable GPU"


@pytest.mark.unserved
def test_auto_sees_many_groups_in_a_dictionary_that_filled_up(bitfilter):
    keys = np.random.default_rng(3).integers(0, 1 << 40, 1 << 20)
    keys[: len(keys) // 2] = 7  # all that a sample would see
    pq.write_table(pa.table({"x": keys}), bitfilter.folder / "in.parquet")
    job = ["in.parquet"] * 16 + ["--count-by", "x", "--top", "1"]
    assert reason_of_auto(bitfilter, *job) == "there is no usable GPU"
    assert "(0% kept" in reason_of_auto(bitfilter, *job, "-p", "x % 1000 = 8")


@pytest.mark.unserved
@pytest.mark.parametrize("copies", [16, 40])
def test_auto_does_not_wake_a_gpu_for_the_start_of_a_sorted_table(bitfilter, copies):
    rising = np.arange(40_000_000 // copies) * 0x10001
    table = pa.table({"rising": rising, "shuffled": np.random.default_rng(4).permutation(rising)})
    options = {"row_group_size": len(rising) // 40, "use_dictionary": False}
    pq.write_table(table, bitfilter.folder / "in.parquet", **options)
    job = ["in.parquet"] * copies + ["--sum", "rising", "--sum", "shuffled", "-p"]
    eighth = rising[len(rising) // 8]
    assert "statistics leave too few" in reason_of_auto(bitfilter, *job, f"rising < {eighth}")
    assert "the CPU would take" in reason_of_auto(bitfilter, *job, f"shuffled < {eighth}")


@pytest.mark.unserved
def test_auto_leaves_a_small_memory_limit_to_the_cpu(bitfilter):
    job = (save(bitfilter, "x.npy", np.arange(9)), "-c", "--device=auto", "--explain")
    assert "CUDA would take too much" in bitfilter(*job, "--memory=500M").stderr


def test_a_gpu_that_is_not_there_is_named(on_device, device):
    if device == "cpu":
        pytest.skip("it needs a GPU")
    on_device.fails("--device", "gpu:99", "-c", stdin="x\n1\n", says="cannot use GPU 99")


@pytest.mark.parametrize(
    "job", ["-p x>1 --add u=upper(s) -o out.csv", "--in s=t.csv --count-by s --min s -o out.csv"]
)
@pytest.mark.unserved
def test_a_failure_of_any_cuda_call_is_an_error_or_harmless(emulated, job):
    (emulated.folder / "t.csv").write_text("x,s\n1,a\n2,b\n3,b\n")
    output = emulated.folder / "out.csv"
    emulated(*job.split(), "t.csv")
    expected, statuses = output.read_text(), []
    # Only calls that release something may fail unnoticed, and never this many in a row.
    while statuses[-12:] != [0] * 12:
        output.write_text("old")
        failing = {"BITFILTER_EMULATOR_FAILING_CALL": str(len(statuses) + 1)}
        result = emulated(*job.split(), "t.csv", env=failing, status=None)
        statuses.append(result.status)
        assert (result.status, output.read_text()) in ((0, expected), (2, "old")), failing
        assert result.status == 0 or "GPU" in result.stderr
    assert statuses.count(2) > 20


ALWAYS = {"BITFILTER_SHARING": "always"}


@pytest.fixture
def four_groups(on_device):
    number = np.arange(4000)
    table = pa.table(
        {
            "n": pa.array(number, mask=number % 11 == 0),
            "k": pa.array(number // 700, mask=number % 13 == 0).cast(pa.string()),
            "f": np.where(number % 17 == 0, np.nan, number / 4),
        }
    )
    pq.write_table(table, on_device.folder / "in.parquet", row_group_size=1000)
    return "in.parquet"


@pytest.mark.parametrize(
    "job",
    [
        "-p n%97=1 -n",
        "-p n>5 --sum n --avg n --min k --max f",
        "--count-by k --sum n --min f --max n --top 3",
        "--rule a=n>7 --rule b=k<>'2'",
    ],
)
@pytest.mark.unserved
def test_a_job_that_both_devices_share_gives_the_cpus_bytes(
    on_device, bitfilter, device, four_groups, job
):
    if device == "cpu":
        pytest.skip("it needs a GPU")
    result = on_device(four_groups, *job.split(), "--device=auto", "-j1", "--stats", env=ALWAYS)
    assert result.stdout == bitfilter(four_groups, *job.split()).stdout
    assert re.search(r"shared: +[1-9]\d+ rows on the GPU, [1-9]\d+ on the CPU", result.stderr)


@pytest.mark.unserved
def test_a_shared_sum_overflows_only_if_the_whole_does(emulated):
    huge = 9 * 10**37
    table = pa.table({"x": pa.array([huge, huge, -huge, 1 - huge], pa.decimal128(38, 0))})
    pq.write_table(table, emulated.folder / "in.parquet", row_group_size=2)
    result = emulated("in.parquet", "--sum=x", "--device=auto", "-j1", env=ALWAYS)
    assert result.lines[1] == "4,1"


@pytest.mark.unserved
def test_auto_gives_the_answer_whichever_cuda_call_fails(emulated):
    table = pa.table({"x": range(300), "s": ["a", "b", "c"] * 100})
    pq.write_table(table, emulated.folder / "in.parquet", row_group_size=100)
    job = ("in.parquet", "-p", "x % 2 = 0", "--count-by", "s", "--device=auto", "-j1", "--stats")
    was_shared = []
    while was_shared[-12:] != [True] * 12:
        failing = {"BITFILTER_EMULATOR_FAILING_CALL": str(len(was_shared) + 1)}
        result = emulated(*job, env={**ALWAYS, **failing})
        assert result.lines == ["s,count", "a,50", "b,50", "c,50"], failing
        was_shared.append("shared:" in result.stderr)
    assert was_shared.count(False) > 40
