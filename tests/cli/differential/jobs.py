"""A command line under construction, beside what the oracle says that it must write."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from operations import Overflow, TooLarge, Unknown
from oracle import compile_expression
from random_expressions import Generator

from .columns import Column, json_lines, json_members

STDOUT = "-"
# Not a function's name, and not in quotes, where the generator puts no column's name.
NAME = re.compile(r"\b[a-z]\w*\b(?!\()")


@dataclass
class Expression:
    text: str
    inputs: dict  # the columns that it names
    result: Column | None  # None if some row overflows


class Job:
    """Its columns and `selected` go by the rows of the table's pool."""

    def __init__(self, table, rng, name):
        self.table, self.rng, self.name = table, rng, name
        self.columns = dict(table.columns)
        self.added = []  # all are written or counted, since what nothing uses is not computed
        self.twins = {}  # for a stored column, a looked-up one with the same kind of values
        self.sets = {}
        self.nulls_equal = None  # its first search decides
        self.selected = np.ones(len(table.pool), bool)
        self.flags = [f"--tz={table.zone}"] * (table.zone != "UTC")
        self.expected = {}  # the bytes of each output; none if the job must overflow
        self.questions = []  # for DuckDB: a function of peer.py, and its arguments

    def new_name(self, stem):
        return f"{stem}{len(self.flags)}"

    def write_file(self, suffix, write):
        """A new file beside the table, which `write` fills."""
        path = self.table.folder / f"{self.name}-{len(self.flags)}.{suffix}"
        write(path)
        return path.name

    # ---- Expressions

    def evaluate(self, text):
        inputs = {name: self.columns[name] for name in NAME.findall(text) if name in self.columns}
        types = {name: column.type for name, column in inputs.items()}
        node = compile_expression(text, types, self.sets, self.table.zone)
        rows = zip(*(column.values for column in inputs.values()), strict=True)
        try:
            values = [node.stored(dict(zip(inputs, row, strict=True))) for row in rows]
        except Overflow:
            return Expression(text, inputs, None)
        return Expression(text, inputs, Column(node.type, values))

    def draw(self, make, suits=lambda values: True):
        """A random expression that overflows in no row. `make` is a method of Generator."""
        generator = Generator(self.rng, self.table.pool, list(self.twins), self.table.zone)
        while True:
            text = make(generator, self.rng.randint(0, 3))
            text = NAME.sub(lambda name: self.twins.get(name[0], name[0]), text)
            try:
                expression = self.evaluate(text)
            except (TooLarge, Unknown):
                continue
            if expression.result and suits(expression.result.values):
                return expression
            if not (expression.result or self.twins):
                self.table.overflowing.append((text, make))

    def use(self, expression):
        self.questions.append(("expression", expression))
        return expression.result

    def add_column(self, name, column):
        self.columns[name] = column
        self.added.append(name)

    def add(self, expression):
        name = self.new_name("v")
        self.flags.append(f"--add={name}={expression.text}")
        self.add_column(name, self.use(expression))
        return name

    # ---- Selection

    def keep(self, flag, truths):
        self.flags.append(flag)
        self.selected &= [truth is True for truth in truths]

    def where(self, expression):
        self.keep(f"--pred={expression.text}", self.use(expression).values)

    def choose_rows(self, at_random):
        """The selection, by the table's rows. `at_random`, it may take --mask, -v and -m."""
        rng, chosen = self.rng, self.selected[self.table.picks]
        if at_random and rng.random() < 0.15:
            mask = np.random.default_rng(rng.getrandbits(64)).random(len(chosen)) < rng.random()
            path = self.write_file("bitmap", lambda path: path.write_bytes(packed(mask)))
            self.flags.append(f"--mask={path}")
            chosen &= mask
        if at_random and rng.random() < (0.25 if chosen.any() else 0.8) and not chosen.all():
            self.flags.append("--invert")
            chosen = ~chosen
        if at_random and rng.random() < 0.25:
            count = int(chosen.sum())
            limit = max(rng.choice([1, 32, 1024, count - 1, count, rng.randint(0, count)]), 1)
            self.flags.append(f"--max-count={limit}")
            chosen &= chosen.cumsum() <= limit
        return chosen

    # ---- Outputs

    def expect(self, flag, content, suffix="jsonl"):
        """`flag` names a file, or is None for standard output."""
        name = f"{flag[2:]}.{suffix}" if flag else STDOUT
        self.flags.append(f"{flag}={name}" if flag else f"--to={suffix}")
        self.expected[name] = content

    def project(self, stored, numbered):
        """Chooses the columns of rows. Gives a function from a selection to those rows' bytes."""
        names = self.added + self.rng.sample(list(self.table.columns), stored)
        self.flags += [f"--select={','.join(names)}"] + ["--row-number"] * numbered
        members = json_members({name: self.columns[name] for name in names})

        def lines(chosen, last_members=None):
            texts = members
            if last_members:
                texts = [f"{a},{b}" for a, b in zip(members, last_members, strict=True)]
            picks = self.table.picks[chosen].tolist()
            if numbered:
                rows = zip(np.flatnonzero(chosen).tolist(), picks, strict=True)
                return "".join([f'{{"row":{n},{texts[pick]}}}\n' for n, pick in rows]).encode()
            return b"".join(map([json_lines([text]) for text in texts].__getitem__, picks))

        return lines

    def only_counts(self):
        return len(self.expected) == 1 and any(flag.startswith("--count") for flag in self.flags)

    def write_bitmap(self, chosen):
        self.expect(None, packed(chosen), "bitmap")

    def check_rules(self, chosen, rules, lines):
        """`rules` has expressions by their names, and `lines` comes from project."""
        weights = self.weights(chosen)
        failures, summary = [[] for _ in self.table.pool], []
        for name, rule in rules.items():
            self.flags.append(f"--rule={name}={rule.text}")
            counts = defaultdict(int)
            for truth, weight, names in zip(rule.result.values, weights, failures, strict=True):
                counts[truth] += weight
                names += [name] * (not truth)
            tally = f'"pass":{counts[True]},"fail":{counts[False]},"null":{counts[None]}'
            summary.append(f'"rule":"{name}",{tally}')
        self.expect(None, json_lines(summary))
        fails = np.array(list(map(bool, failures)))[self.table.picks]
        last_members = [f'"failed_rules":"{";".join(names)}"' for names in failures]
        self.expect("--passed", lines(chosen & ~fails))
        self.expect("--failed", lines(chosen & fails, last_members))

    def weights(self, chosen):
        """How often each row of the pool is selected."""
        return np.bincount(self.table.picks[chosen], minlength=len(self.table.pool)).tolist()


def packed(bits):
    return np.packbits(bits, bitorder="little").tobytes()
