"""JSON Lines as an input: what it reads as, what is refused, and what is written again."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LOG = (
    '{"at":"2024-03-14T10:00:00Z","level":"info","ms":1.50,"req":{"status":200,"path":"/a"}}\n'
    '{ "level" : "error", "at":"2024-03-14T11:00:00Z", "req":{"status":500}, "tags":["x","y"] }\n'
    '{"at":"2024-03-14T11:30:00Z","level":"error","ms":7,"req":null,"tags":[]}\n'
)
ISAS = ["scalar", None]  # and the best that the processor has


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.jsonl").write_text(LOG)
    return "log.jsonl"


def schema(bitfilter, *args, **options):
    lines = bitfilter("--schema", "--to=jsonl", *args, **options).lines
    return {row["column"]: row["type"] for row in map(json.loads, lines)}


def parsed(bitfilter, *args, **options):
    """The rows as the reader's types have them, which going through Arrow shows."""
    stream = bitfilter(*args, "--to=arrows", **options).stdout
    return pa.ipc.open_stream(stream).read_all().to_pylist()


# ---- Columns and types


def test_keys_are_columns_and_those_of_objects_have_dots(bitfilter, log):
    assert schema(bitfilter, log) == {
        "at": "timestamp(us,UTC)",
        "level": "string",
        "ms": "float64",
        "req": "struct<status: int64; path: string>",
        "tags": "list<string>",
        "req.status": "int64",
        "req.path": "string",
    }


def test_a_missing_key_is_null_in_conditions_and_counters(on_device, log):
    counts = on_device(log, "-p", "level = 'error'", "--count-by=req.status", "--sum=ms")
    assert counts.lines[1:] == ["500,1,", ",1,7.0"]


@pytest.mark.parametrize(
    ("values", "type_"),
    [
        ("1 -2 null", "int64"),
        ("1 2.5 1E3 12e34 NaN -Infinity", "float64"),
        ("1 18446744073709551615", "uint64"),
        ("12345678901234567.89", "decimal(38,2)"),
        ("true false", "bool"),
        ('"1" "2"', "string"),
        ('"true"', "string"),
        ('1 "2"', "string"),
        ('1 "" "NA"', "int64"),
        ('"" ""', "string"),
        ("1 true", "string"),
        (r'"2024-03-14" "2024\/3\/15"', "date"),
        ('"10:00"', "time(us)"),
        ("null", "null"),
        ("{}", "string"),
        ('{"a":1} 5', "string"),
        ("[] [1] [2.5,null]", "list<float64>"),
        ('[1] ["a"] [[2]]', "list<string>"),
        ('[{"a":1},{"b":[true]}]', "list<struct<a: int64; b: list<bool>>>"),
    ],
)
def test_a_column_takes_the_type_that_holds_its_values(bitfilter, values, type_):
    text = "".join(f'{{"x":{value}}}\n' for value in values.split())
    assert schema(bitfilter, stdin=text)["x"] == type_
    assert len(parsed(bitfilter, stdin=text)) == len(values.split())


def test_mixed_values_are_text_and_an_objects_keys_stay_usable(bitfilter):
    text = '{"x": {"a": 1, "s": " "}}\n{"x": 1.50}\n{"x": "a\\tb"}\n'
    assert parsed(bitfilter, "-s", "x,x.a", stdin=text) == [
        {"x": '{"a":1,"s":" "}', "x.a": 1},
        {"x": "1.50", "x.a": None},
        {"x": "a\tb", "x.a": None},
    ]


def test_a_string_is_a_number_only_by_type(bitfilter):
    text = '{"id":"12"}\n{"id":"5"}\n'
    bitfilter.fails("-p", "id > 7", stdin=text, says=["'12' as a string", "--type"])
    assert bitfilter("-p", "id > 7", "--type=id=int64", stdin=text).text == '{"id":"12"}\n'


def test_a_stray_string_among_numbers_has_no_order(bitfilter):
    text = '{"x":1}\n{"x":20}\n{"x":3}\n{"x":"n/a"}\n'
    bitfilter.fails("--max=x", stdin=text, says=["line 4", "--null"])
    assert bitfilter("--max=x", "--null=n/a", stdin=text).lines[1] == "4,20"


def test_the_last_of_a_repeated_key_counts(bitfilter):
    text = '{"a":{"x":1},"b":"s","a":{"y":2},"b":3}\n{"a":{"x":5}}\n'
    assert parsed(bitfilter, "-s", "a,a.x,b", stdin=text) == [
        {"a": {"y": 2, "x": None}, "a.x": None, "b": 3},
        {"a": {"y": None, "x": 5}, "a.x": 5, "b": None},
    ]


def test_escapes_in_keys_and_strings(bitfilter):
    text = r'{"é":"\ud83d\ude00\"\\\/\u0000"}' + "\n" + r'{"\u00e9":"\ud800x"}'
    assert parsed(bitfilter, stdin=text) == [{"é": '😀"\\/\0'}, {"é": "\ufffdx"}]


# ---- Against Python's parser

KEYS = ["a", "id", "é", 'q"', "a key that is longer than one comparison of the scanner covers"]
LETTERS = 'abc xyz"\\/\n\t{}[],:é😀'


def random_shape(rng, depth=0):
    kind = rng.choice(["int", "float", "text", "bool", *["list", "object"] * (depth < 3)])
    if kind == "object" or depth == 0:
        return {key: random_shape(rng, depth + 1) for key in rng.sample(KEYS, rng.randint(1, 5))}
    return [random_shape(rng, depth + 1)] if kind == "list" else kind


def random_value(rng, shape, nulls=0.1):
    if rng.random() < nulls:
        return None
    if isinstance(shape, dict):
        keys = rng.sample(list(shape), len(shape)) if rng.random() < 0.2 else shape
        return {key: random_value(rng, shape[key]) for key in keys if rng.random() < 0.9}
    if isinstance(shape, list):
        return [random_value(rng, shape[0]) for _ in range(rng.randrange(4))]
    return {
        "int": lambda: rng.randint(-(10 ** rng.randrange(19)), 10 ** rng.randrange(19)),
        "float": lambda: rng.random() * 10.0 ** rng.randint(-30, 30),
        "text": lambda: "s" + "".join(rng.choices(LETTERS, k=rng.choice([0, 5, 70]))),
        "bool": lambda: rng.random() < 0.5,
    }[shape]()


def random_text(rng, value):
    separators = rng.choice([(",", ":"), (",", ":"), (", ", ": "), (" ,\t", " :  ")])
    return json.dumps(value, separators=separators, ensure_ascii=rng.random() < 0.5)


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(6))
def test_random_objects_read_as_python_reads_them(bitfilter, seed):
    rng = random.Random(seed)
    shape = random_shape(rng)
    rows = [random_value(rng, shape, nulls=0) for _ in range(300)]
    text = "".join(random_text(rng, row) + rng.choice(["\n", "\r\n", " \n\n"]) for row in rows)
    got = parsed(bitfilter, stdin=text, env={"BITFILTER_ISA": ISAS[seed % 2]})
    assert without_nulls(got) == without_nulls(rows)


def is_object(line):
    try:
        return isinstance(json.loads(line.decode()), dict)
    except ValueError:
        return False


@pytest.mark.parametrize("isa", ISAS)
def test_damaged_lines_are_those_that_python_refuses(bitfilter, tmp_path, isa):
    rng = random.Random(str(isa))
    shape, lines = random_shape(rng) | {"n": ["float"], "o": {"b": "bool", "i": "int"}}, []
    for _ in range(3000):
        line = bytearray(random_text(rng, random_value(rng, shape, nulls=0)).encode())
        at = rng.randrange(len(line))
        line[at : at + rng.randrange(2)] = rng.choices(
            b'{}[]",:\\ 0-+.eu\1\xff', k=rng.randrange(2)
        )
        lines.append(bytes(line))
    lines = [line for line in lines if b"\\u0000" not in line]
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(lines))
    kept = bitfilter("in.jsonl", "--bad-rows=bad.parquet", env={"BITFILTER_ISA": isa}).stdout
    assert kept.splitlines() == list(filter(is_object, lines))
    bad = [number for number, line in enumerate(lines, 1) if not is_object(line)]
    assert pq.read_table(tmp_path / "bad.parquet")["line"].to_pylist() == bad
    assert 500 < len(bad) < 2500


# ---- Damage


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('{"a":1,"b":"x', "ends before its object does"),
        ('{"a":1,"b":tru}', "expected a value, at 'tru}'"),
        ('{"a":1,"b":[1,]}', "expected a value"),
        ('{"a":1,"b":01}', "starts with 0"),
        ('{"a":1,"b":"\\x"}', "unknown escape"),
        ('{"a":1,}', "double quotes"),
        ('{"a":1}{"a":2}', "text follows"),
        ("[1]", "expected '{'"),
    ],
)
def test_damage_in_an_unused_key_is_an_error_with_its_line(bitfilter, line, says):
    text = f'{{"a":1,"b":2}}\r\n\n{line}\n{{"a":1}}\n'
    bitfilter.fails("-c", "-p", "a = 1", stdin=text, says=["line 3 ", says, "--bad-rows"])


def test_bad_rows_take_damage_and_misfits_which_leave_no_trace(bitfilter, tmp_path):
    text = b'{"a":1,"b":1}\n{"a":"x","b":"s","c":1}\r\n{"d":1,"b":"\xc3\n{"a":"3"}\n'
    rows = parsed(bitfilter, "--type=a=int8", "--bad-rows=bad.parquet", stdin=text)
    assert rows == [{"a": 1, "b": 1}, {"a": 3, "b": None}]
    assert pq.read_table(tmp_path / "bad.parquet").drop_columns("file").to_pydict() == {
        "line": [2, 3],
        "cause": ['\'"x"\' in column "a" is not a valid int8', "it is not valid UTF-8"],
        "text": ['{"a":"x","b":"s","c":1}', '{"d":1,"b":"?'],
    }


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"a":' + "[" * 64 + "]" * 64 + "}", "64 levels"),
        ('{"a":' * 10**6, "64 levels"),
        ('{"' + "k" * 1025 + '":1}', "1024 bytes"),
        ("".join(f'{{"k{n}":1}}\n' for n in range(16385)), "16384 different keys"),
        ('{"\\u0000":1}', "no column's name"),
    ],
    ids=["deep", "endless", "long key", "many keys", "NUL"],
)
def test_limits(bitfilter, text, says):
    bitfilter.fails("-c", stdin=text, says=says)


def test_the_deepest_nesting_converts(bitfilter):
    text = '{"a":' + "[" * 63 + "1" + "]" * 63 + "}\n"
    assert bitfilter("--to=jsonl", stdin=bitfilter("--to=parquet", stdin=text).stdout).text == text


def test_a_line_has_a_limit(bitfilter, tmp_path):
    with (tmp_path / "in.jsonl").open("w") as file:
        file.write('{"a":1}\n{"a":"')
        file.truncate(130 << 20)
    bitfilter.fails("in.jsonl", "-c", says=["line 2", "128 MiB"])


def test_an_object_whose_keys_are_data_can_stay_text(bitfilter):
    text = "".join(f'{{"n":{n},"seen":{{"u{n}":1}}}}\n' for n in range(17000))
    bitfilter.fails("-c", stdin=text, says="--type seen=string")
    rows = parsed(bitfilter, "--type=seen=string", "-p", "n = 7", stdin=text)
    assert rows == [{"n": 7, "seen": '{"u7":1}'}]


def test_such_a_file_can_change_in_place(bitfilter, tmp_path):
    lines = [f'{{"n":{n},"seen":{{"u{n}":1}}}}\n' for n in range(17000)]
    (tmp_path / "a.jsonl").write_text("".join(lines))
    (tmp_path / "b.jsonl").write_text('{"n":0}\n{"n":1}\n')
    job = ["a.jsonl", "b.jsonl", "--type=seen=string", "--in-place"]
    bitfilter(*job, "-p", "n > 0")
    assert (tmp_path / "a.jsonl").read_text() == "".join(lines[1:])
    bitfilter(*job, "--drop=seen")
    assert (tmp_path / "a.jsonl").read_text() == "".join(f'{{"n":{n}}}\n' for n in range(1, 17000))
    assert (tmp_path / "b.jsonl").read_text() == '{"n":1}\n'


def test_flags_of_delimited_text_are_refused(bitfilter, log):
    bitfilter.fails(log, "--skip=1", says="--skip describes delimited text")


# ---- Other forms of the same rows

ROWS = list(map(json.loads, LOG.splitlines()))
FORMS = {
    "CRLF": LOG.replace("\n", "\r\n").encode(),
    "CR": LOG.replace("\n", "\r").encode(),
    "no last end": LOG.strip().encode(),
    "marks": "".join("\ufeff" + line for line in LOG.splitlines(keepends=True)).encode(),
    "gzip": gzip.compress(LOG.encode()),
    "zstd": pa.compress(LOG.encode(), "zstd", asbytes=True),
    "array": json.dumps(ROWS).encode(),
    "indented array": json.dumps(ROWS, indent=8).replace("\n", "\r\n").encode(),
    "indented objects": "\n".join(json.dumps(row, indent=8) for row in ROWS).encode(),
    "arrays": f"[]\n{json.dumps(ROWS[:1])}\n{json.dumps(ROWS[1:])}\n".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_are_known_by_their_first_bytes(bitfilter, log, form):
    assert parsed(bitfilter, stdin=FORMS[form]) == parsed(bitfilter, log)
    assert list(map(json.loads, bitfilter(stdin=FORMS[form]).lines)) == ROWS


def test_another_encoding_must_be_named(bitfilter):
    bitfilter.fails(stdin=LOG.encode("utf-16"), says="--encoding utf-16")
    assert bitfilter("--encoding=utf-16", stdin=LOG.encode("utf-16")).text == LOG
    bitfilter.fails(stdin='{"a":1}\n{"a":"é"}'.encode("latin1"), says=["line 2", "--encoding"])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('[{"a":1},\n{"a":2}', "ends before its array"),
        ('[{"a":1},\n{"a":', "ends too early"),
        ('[{"a":1},\n2]', "line 2 is not part of JSON objects: expected an object"),
        ('[{"a":1}\n{"a":2}]', "expected ',' or ']'"),
        ('[{"a":1},]', "expected an object"),
        ('{\n"a":"x\n}', "line 2"),
        ('{"a":1,\n"b":2}', "jq -c"),
    ],
)
def test_damaged_arrays_are_errors(bitfilter, text, says):
    bitfilter.fails("-c", stdin=text, says=says)


@pytest.mark.parametrize("text", ['// exported\n{"level":"info"}\n', '["info"]'])
def test_a_file_named_json_is_never_taken_for_delimited_text(bitfilter, tmp_path, log, text):
    (tmp_path / "keys.json").write_text(text)
    bitfilter.fails(log, "--not-in=level=keys.json", says="line 1 is not a JSON object")


def test_an_empty_file_has_no_rows_but_is_no_key_file(bitfilter, tmp_path, log):
    (tmp_path / "empty.jsonl").touch()
    assert bitfilter("empty.jsonl", log, "--not-in=level=-", stdin="x\n").text == LOG
    assert bitfilter("empty.jsonl", "-c", status=None).text == "0\n"
    bitfilter.fails(log, "--in=level=empty.jsonl", says="it is empty")


# ---- Writing


def test_a_kept_line_keeps_its_bytes(on_device, tmp_path, log):
    lines = LOG.splitlines(keepends=True)
    assert on_device(log, "-p", "req.status = 500", "--rest=rest.jsonl").text == lines[1]
    assert (tmp_path / "rest.jsonl").read_text() == lines[0] + lines[2]
    assert on_device(log, "--sort=at DESC").text == "".join(reversed(lines))


def test_kept_values_keep_their_text_beside_other_columns(bitfilter, log):
    assert bitfilter(log, "-s", "ms,req.status", "-m2").lines == [
        '{"ms":1.50,"req.status":200}',
        '{"ms":null,"req.status":500}',
    ]
    assert bitfilter(log, "--add=h=hour(at)", "-p", "ms IS NULL").text == (
        '{"at":"2024-03-14T11:00:00Z","level":"error","req":{"status":500},"tags":["x","y"],'
        '"h":11}\n'
    )


def test_partitions_lose_their_key_and_get_it_back(bitfilter, log):
    bitfilter(log, "--partition-by=level", "--to=jsonl", "-o", "parts")
    assert list(map(json.loads, bitfilter("parts", "--sort=at").lines)) == ROWS


def test_in_place_keeps_the_other_lines_and_the_codec(bitfilter, tmp_path):
    lines = LOG.replace("\n", "\r\n").encode().splitlines(keepends=True)
    (tmp_path / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + b"".join(lines))
    (tmp_path / "b.log.gz").write_bytes(gzip.compress(lines[1] + lines[0]))
    bitfilter("a.jsonl", "b.log.gz", "-p", "level = 'error'", "--in-place")
    assert (tmp_path / "a.jsonl").read_bytes() == b"\xef\xbb\xbf" + b"".join(lines[1:])
    assert gzip.decompress((tmp_path / "b.log.gz").read_bytes()) == lines[1]


def test_in_place_leaves_an_array_and_its_neighbours_alone(bitfilter, tmp_path, log):
    (tmp_path / "z.json").write_bytes(FORMS["array"])
    bitfilter.fails(log, "z.json", "-p", "ms > 2", "--in-place", says="on each line")
    assert (tmp_path / log).read_text() == LOG


# ---- Several inputs


def test_keys_and_lookup_tables(on_device, tmp_path, log):
    (tmp_path / "codes.jsonl").write_text('{"code":"500","means":"fault"}\n')
    (tmp_path / "levels.json").write_text('[{"level":"info"}]')
    flags = ["--not-in=level=levels.json", "--lookup=req.status=codes.jsonl:code", "-s", "means"]
    assert on_device(log, *flags).lines == ['{"means":"fault"}', '{"means":null}']


def test_files_with_other_keys_and_types_are_one_table(bitfilter, tmp_path):
    texts = ['{"a":1,"o":{"x":1},"l":[],"m":[1]}\n', '{"o":{"y":"s","x":2.5},"l":[2],"m":3}\n']
    (tmp_path / "in").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / "in" / f"{number}.jsonl").write_text(text)
    assert bitfilter("in").text == "".join(texts)
    assert parsed(bitfilter, "in") == [
        {"a": 1, "o": {"x": 1.0, "y": None}, "l": [], "m": "[1]"},
        {"a": None, "o": {"x": 2.5, "y": "s"}, "l": [2], "m": "3"},
    ]
