"""Random expressions over random tables must give what the oracle does, in every row."""

import json
import math
import random
import re
from dataclasses import dataclass

import pytest
from operations import Overflow, TooLarge
from oracle import compile_expression
from random_expressions import Generator
from random_tables import TYPE_FLAGS, TYPES, csv_text, random_rows
from values import Type, round_to_float, value_text

# A table has a file of one length from each list, and each file has encodings of its own.
LENGTHS = [[1, 31, 32, 33, 65], [200, 1023, 1024, 1025, 1057], [2, 64, 130]]
CASES_PER_TABLE = 40
# For --min and --max, -0.0 is less than 0.0.
ORDERS = dict.fromkeys(("float32", "float64"), lambda value: (value, math.copysign(1, value)))


def pytest_generate_tests(metafunc):
    first = metafunc.config.getoption("--random-seed")
    count = -(-metafunc.config.getoption("--random-cases") // CASES_PER_TABLE)
    metafunc.parametrize("seed", range(first, first + count))


@dataclass
class Case:
    text: str
    type: Type
    values: list | None  # None if some row overflows


class Table:
    def __init__(self, command, purpose, seed):
        self.rng = random.Random(f"{purpose} {seed}")
        self.rows, self.csv, self.col = [], [*TYPE_FLAGS], []
        for number, lengths in enumerate(LENGTHS):
            rows = random_rows(self.rng, self.rng.choice(lengths))
            (command.folder / f"{number}.csv").write_text(csv_text(rows))
            command(*TYPE_FLAGS, f"{number}.csv", "-o", f"{number}.col")
            self.rows += rows
            self.csv.append(f"{number}.csv")
            self.col.append(f"{number}.col")

    def cases(self, make):
        """Those that overflow, and those that do not."""
        generator, cases = Generator(self.rng, self.rows), []
        while len(cases) < CASES_PER_TABLE:
            text = make(generator, self.rng.randint(0, 3))
            try:
                node = compile_expression(text, TYPES)
                cases.append(Case(text, node.type, [node.stored(row) for row in self.rows]))
            except Overflow:
                cases.append(Case(text, node.type, None))
            except TooLarge:
                continue
        return [c for c in cases if not c.values], [c for c in cases if c.values]

    def assert_equal(self, case, got, expected):
        for row, mine, theirs in zip(self.rows, got, expected, strict=True):
            if mine != theirs:
                inputs = {name: value for name, value in row.items() if name in case.text}
                pytest.fail(f"{case.text} gave {mine!r}, not {theirs!r}, for {inputs}")


def json_rows(result):
    lines = result.text.split("\n")[:-1]
    return [json.loads(line, parse_int=str, parse_float=str) for line in lines]


def as_text(type_, printed):
    """What value_text gives for the value that JSON Lines holds."""
    if isinstance(printed, bool):
        return value_text(type_, printed)
    if printed is None or not type_.kind.startswith("float"):
        return printed
    value = float(printed)
    is_ordinary = value != 0 and value - value == 0
    return str(round_to_float(value, type_.kind) if is_ordinary else value)


def test_computed_columns_equal_the_oracle(on_device, bitfilter, seed):
    table = Table(bitfilter, "values", seed)
    overflowing, cases = table.cases(Generator.value)
    flags = [f"--add=v{number}={case.text}" for number, case in enumerate(cases)]
    flags += ["--select", ",".join(f"v{number}" for number in range(len(cases))), "--to", "jsonl"]
    for inputs in table.col, table.csv:
        rows = json_rows(on_device(*flags, *inputs))
        for number, case in enumerate(cases):
            got = [as_text(case.type, row[f"v{number}"]) for row in rows]
            expected = [None if v is None else value_text(case.type, v) for v in case.values]
            table.assert_equal(case, got, expected)
    for case in overflowing[:1]:
        on_device.fails("--add", f"v={case.text}", *table.col, says="overflow")


def extreme(choose, case):
    values = [v for v in case.values if v is not None and v == v]
    key = ORDERS.get(case.type.kind)
    return value_text(case.type, choose(values, key=key)) if values else None


def test_extremes_and_exact_sums_equal_the_oracle(on_device, bitfilter, seed):
    """Counters run a value's program by themselves, without storing it."""
    table = Table(bitfilter, "measures", seed)
    overflowing, cases = table.cases(Generator.value)
    measures = {}
    for n, case in enumerate(cases):
        measures[f"min{n}"] = case, extreme(min, case)
        measures[f"max{n}"] = case, extreme(max, case)
        values = [v for v in case.values if v is not None]
        if case.type.kind == "exact" and sum(map(abs, values)) * 10**case.type.scale < 10**38:
            measures[f"sum{n}"] = case, value_text(case.type, sum(values)) if values else None
    flags = [f"--{name[:3]}={case.text} AS {name}" for name, (case, _) in measures.items()]
    [row] = json_rows(on_device(*flags, "--to", "jsonl", *table.col))
    for name, (case, expected) in measures.items():
        got = as_text(case.type, row[name])
        assert got == expected, f"{name} of {case.text}"
    for case in overflowing[:1]:
        on_device.fails("--max", case.text, *table.col, says="overflow")


def test_rules_equal_the_oracle(on_device, bitfilter, seed, tmp_path):
    """A rule and its negation tell true, false and NULL apart."""
    table = Table(bitfilter, "rules", seed)
    overflowing, cases = table.cases(Generator.condition)
    flags = [f"--rule=t{n}={case.text}" for n, case in enumerate(cases)]
    flags += [f"--rule=f{n}=NOT ({case.text})" for n, case in enumerate(cases)]
    for inputs in table.col, table.csv:
        on_device(*flags, "--failed", "failed.jsonl", *inputs)
        lines = (tmp_path / "failed.jsonl").read_text().split("\n")[:-1]
        failed = [set(re.findall(r"\w+", json.loads(line)["failed_rules"])) for line in lines]
        for n, case in enumerate(cases):
            got = [(f"t{n}" not in names, f"f{n}" not in names) for names in failed]
            table.assert_equal(case, got, [(v is True, v is False) for v in case.values])
    for case in overflowing[:1]:
        on_device.fails("--rule", f"r={case.text}", *table.col, says="overflow")


def test_statistics_change_no_selection(bitfilter, seed):
    """A lone predicate is what skips row groups, so here each has a command of its own."""
    table = Table(bitfilter, "predicates", seed)
    overflowing, cases = table.cases(Generator.condition)
    # Parquet has no timestamps in seconds, and no addresses.
    storable = ",".join(name for name in TYPES if name != "at_s")
    parquet = [name.replace(".col", ".parquet") for name in table.col]
    for source, target in zip(table.col, parquet, strict=True):
        bitfilter(source, "--select", storable, "-o", target)
    for case in cases:
        for inputs in [table.col, [*parquet, "--type=ip=ipv4"]][: 1 if "at_s" in case.text else 2]:
            bitmap = bitfilter("--pred", case.text, "--to", "bitmap", *inputs).stdout
            got = [bool(bitmap[row // 8] >> row % 8 & 1) for row in range(len(table.rows))]
            table.assert_equal(case, got, [value is True for value in case.values])
    for case in overflowing:
        bitfilter.fails("--pred", case.text, "--count", *table.col, says="overflow")
