"""NumPy's .npy, and raw arrays."""

import io
import json
import struct

import numpy as np
import pytest

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]


def saved(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, np.asanyarray(array), version)
    return out.getvalue()


def with_header(text, values=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + values


def loaded(result):
    return np.load(io.BytesIO(result.stdout))


def random_array(dtype, rows):
    return np.frombuffer(np.random.default_rng(1).bytes(rows * np.dtype(dtype).itemsize), dtype)


@pytest.fixture(params=["file", "pipe"])
def feed(request, tmp_path):
    """Gives the `stdin` that delivers some bytes from a file or through a pipe."""
    files = []

    def deliver(data):
        if request.param == "pipe":
            return data
        path = tmp_path / f"{len(files)}.bin"
        path.write_bytes(data)
        files.append(path.open("rb"))
        return files[-1]

    yield deliver
    for file in files:
        file.close()


@pytest.mark.parametrize("dtype", [*NUMBERS, "M8[s]", "M8[ms]", "M8[us]", "M8[ns]"])
def test_values_of_either_byte_order_come_back_as_numpy_saves_them(bitfilter, dtype):
    array = random_array(dtype, 3001)
    for stored in (array, array.byteswap().view(array.dtype.newbyteorder(">"))):
        assert bitfilter("--to", "npy", stdin=saved(stored)).stdout == saved(array)


@pytest.mark.parametrize("rows", [0, 1, 2**18, 2**19 + 1])
def test_a_filter_over_many_parts_agrees_with_numpy(bitfilter, feed, rows):
    array = random_array("i8", rows)
    expected = saved(array[array > 0])
    args = ["-p", "x > 0", "--to", "npy"]
    assert bitfilter(*args, stdin=feed(saved(array))).stdout == expected
    args += ["--from", "raw", "--type", "x=int64"]
    if rows:
        assert bitfilter(*args, stdin=feed(array.tobytes())).stdout == expected


def test_every_float16_is_exact(bitfilter):
    halves = np.arange(65536, dtype="u2").view("f2")
    floats = loaded(bitfilter("--to", "npy", stdin=saved(halves.astype(">f2"))))
    np.testing.assert_array_equal(floats, halves.astype("f4"), strict=True)
    assert (np.signbit(floats) == np.signbit(halves)).all()


def test_any_byte_but_zero_is_true(bitfilter):
    data = saved(np.array([0, 1, 2, 255], "u1").view("?"))
    assert bitfilter("-p", "x = true", "-c", stdin=data).text == "3\n"
    assert bitfilter("--to", "npy", stdin=data).stdout == saved([False, True, True, True])


@pytest.mark.parametrize(
    ("unit", "read_as"), [*((unit, "D") for unit in "YMWD"), *((unit, "s") for unit in "hms")]
)
def test_datetimes_keep_their_instant_and_nat_is_null(bitfilter, unit, read_as):
    array = np.array([-1000, -13, -1, "NaT", 0, 14], f"M8[{unit}]")
    assert bitfilter("--to", "npy", stdin=saved(array)).stdout == saved(
        array.astype(f"M8[{read_as}]")
    )
    assert bitfilter("-p", "x IS NULL", "-c", stdin=saved(array)).text == "1\n"


@pytest.mark.parametrize("dtype", ["<U5", ">U5"])
def test_unicode_strings_lose_only_their_padding(bitfilter, feed, dtype):
    texts = ["", "a", "a\0b", "Ā", "🙂🙂🙂🙂🙂", "é漢"]
    result = bitfilter("-p", "x != 'a'", "--to", "jsonl", stdin=feed(saved(np.array(texts, dtype))))
    assert [json.loads(line)["x"] for line in result.lines] == [t for t in texts if t != "a"]


def test_a_declared_type_names_the_column(bitfilter):
    data = saved(np.array([b"ab", b"c"]))
    assert bitfilter(stdin=data).lines == ["x", "6162", "63"]
    assert bitfilter("--type", "s=string", stdin=data).lines == ["s", "ab", "c"]
    data = saved(np.array([0x01020304], "u4"))
    assert bitfilter("--type", "ip=ipv4", stdin=data).lines == ["ip", "1.2.3.4"]
    assert bitfilter("--type", "n=int64", stdin=data).lines == ["n", "16909060"]
    bitfilter.fails("--type", "n=int8", stdin=data, says="uint32")


@pytest.mark.parametrize(
    "data",
    [
        *(saved([7], (major, 0)) for major in (1, 2, 3)),
        saved(7),
        with_header('{"shape":(1L,),"fortran_order":True,"descr":"|u1"}', b"\7"),
    ],
    ids=["version 1", "version 2", "version 3", "no dimensions", "another writer"],
)
def test_every_form_of_header_is_read(bitfilter, feed, data):
    assert bitfilter(stdin=feed(data)).lines == ["x", "7"]


REFUSED = {
    "2 dimensions": saved(np.zeros((2, 3))),
    "structured": saved(np.zeros(2, "i4,f4")),
    "'|O'": saved(np.array([None])),
    "'<c16'": saved([1j]),
    "'<m8[s]'": saved(np.zeros(1, "m8[s]")),
    "'<M8[ps]'": saved(np.zeros(1, "M8[ps]")),
    "'|S0'": with_header("{'descr':'|S0','shape':(1000000000000,)}"),
    "row 1 is not a valid date": saved(np.array([0, 2**31], "M8[D]")),
    "row 0 is not a valid date": saved(np.array([2**40], "M8[M]")),
    "not a valid timestamp": saved(np.array([2**62], "M8[h]")),
    "not a valid string": saved(np.array([0xD800], "u4").view("U1")),
    "version 4.0": saved([1]).replace(b"Y\x01", b"Y\x04"),
    "claims to have": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "damaged": with_header("{'descr':'<i8','shape':(-1,)}"),
    "a dtype and a shape": with_header("{'descr':'<i8'}"),
    "holds 1 of": with_header(f"{{'descr':'<i8','shape':({2**61 + 1},)}}", bytes(8)),
    "more follows": saved([1]) + saved([2]),
    "more follows the array's 0": saved([]) + b"x",
}


@pytest.mark.parametrize("says", REFUSED)
def test_an_unusable_array_is_an_error_that_says_why(bitfilter, feed, says):
    bitfilter.fails(stdin=feed(REFUSED[says]), says=["standard input", says])


def test_truncation_is_noticed_anywhere(bitfilter, feed):
    whole = saved(np.arange(3))
    for size in [6, 7, 9, 10, 11, 12, 64, 127, 128, 129, 136, len(whole) - 1]:
        bitfilter.fails("-c", stdin=feed(whole[:size]), says="truncated")


@pytest.mark.parametrize(
    ("text", "args", "says"),
    [
        ("a,b\n1,2\n", [], "--select"),
        ("a,b\n1,2\n,3\n", ["-s", "a"], "IS NOT NULL"),
        ("a,b\n1.5,2\n,3\n", ["-s", "a"], "IS NOT NULL"),
        ("a\nword\n", [], "string"),
        ("a\n1.5\n", ["--type", "a=decimal(3,1)"], "--add"),
        ("a\n1677-09-21T00:12:43.145224192\n", ["--type", "a=timestamp(ns)"], "NaT"),
    ],
)
def test_what_npy_cannot_hold_is_an_error(bitfilter, tmp_path, text, args, says):
    bitfilter.fails(*args, "-o", "out.npy", stdin=text, says=says)
    assert not list(tmp_path.iterdir())


def test_a_long_output_waits_in_a_nameless_file(bitfilter, tmp_path):
    data = saved(random_array("u8", 6 * 2**20))
    args = ["--to", "npy", "--memory", "32M", "-j", 1]
    assert bitfilter(*args, stdin=data, env={"TMPDIR": str(tmp_path)}).stdout == data
    assert not list(tmp_path.iterdir())
    bitfilter.fails(*args, stdin=data, env={"TMPDIR": str(tmp_path / "absent")}, says="TMPDIR")


@pytest.mark.parametrize(
    ("kind", "data", "texts"),
    [
        ("bool", b"\0\7", ["false", "true"]),
        ("float32", struct.pack("<f", 0.1), ["0.1"]),
        ("date", struct.pack("<i", 1), ["1970-01-02"]),
        ("decimal(3,2)", struct.pack("<q", -999), ["-9.99"]),
        ("decimal(20,0)", (2**64).to_bytes(16, "little"), [str(2**64)]),
        ("uint8", b"\x1f\x8b\x08\x00", ["31", "139", "8", "0"]),  # gzip's magic, by chance
    ],
)
def test_raw_values_are_of_the_declared_type(bitfilter, feed, kind, data, texts):
    assert bitfilter("--from", "raw", "--type", f"v={kind}", stdin=feed(data)).lines == [
        "v",
        *texts,
    ]


@pytest.mark.parametrize(
    ("types", "size", "says"),
    [
        ([], 8, "exactly one --type"),
        (["a=int8", "b=int8"], 8, "exactly one --type"),
        (["a=string"], 8, "fixed width"),
        (["a=int32"], 9, "9 bytes"),
        (["a=int32"], 2**21 + 1, "2097153 bytes"),
        (["a=decimal(3,0)"], 8, "not a valid decimal"),
    ],
)
def test_a_raw_array_must_suit_its_type(bitfilter, feed, types, size, says):
    args = [f"--type={declared}" for declared in types]
    bitfilter.fails("--from", "raw", *args, stdin=feed(b"\1" * size), says=says)
