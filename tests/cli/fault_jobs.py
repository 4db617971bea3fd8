"""Typical small jobs, and a folder in which to run one again and again with a fault."""

import gzip
import shlex
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
from conftest import HANG_SECONDS
from delta_support import DeltaLog

OLD = b"old"
BAD_ROWS_NOTE = "bitfilter: note: --bad-rows: "
ROWS = 3000
TABLE = pa.table(
    {
        "id": range(ROWS),
        "x": [None if row % 11 == 0 else row * 7 % 10 for row in range(ROWS)],
        "mode": [("AIR", "RAIL", "SHIP")[row % 3] for row in range(ROWS)],
        "price": [row / 4 for row in range(ROWS)],
        "text": [f"text {row * row}" for row in range(ROWS)],
    }
)
NESTED = TABLE.append_column("tags", pa.array([[row] * (row % 3) for row in range(ROWS)]))
CSV = "id,x,mode,price,text\n" + "".join(
    ",".join("" if value is None else str(value) for value in row.values()) + "\n"
    for row in TABLE.to_pylist()
)
# A bad line, and nested values.
LOG = "".join(f'{{"x":{row},"o":{{"l":[{row}],"s":"\\t"}}}}\n' for row in range(50)) + "{\n"
# Several blocks for several threads, and a last value that makes the job start again.
LONG_CSV = "x,text\n" + "".join(f"{row % 10},{'t' * 200}\n" for row in range(8000)) + "6.5,end\n"


def saved(write, table, **options):
    sink = pa.BufferOutputStream()
    write(table, sink, **options)
    return sink.getvalue().to_pybytes()


def parquet(table, **options):
    return saved(pq.write_table, table, row_group_size=ROWS // 2, **options)


def delta_files():
    """A checkpoint with sidecars, and then a commit that deletes rows."""
    with tempfile.TemporaryDirectory() as folder:
        log = DeltaLog(Path(folder, "delta"), NESTED.schema, mapping="name")
        log.commit(add := log.add("a.parquet", NESTED[:99]), log.add("b.parquet", NESTED[99:150]))
        log.checkpoint("v2 json sidecars")
        log.commit(*log.delete(add, [7, 8]))
        files = (path for path in log.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}


DELTA = delta_files()
FRAME = TABLE.select(["x", "mode"]).to_pandas().set_index(pd.RangeIndex(ROWS, name="key"))
FRAME["mode"] = pd.Categorical(FRAME["mode"], ["SHIP", "AIR", "RAIL"], ordered=True)
CODECS = {"id": "zstd", "x": "gzip", "mode": "lz4", "price": "brotli", "text": "snappy"}
FILES = {
    **DELTA,
    "in.csv": CSV.encode(),
    "long.csv": LONG_CSV.encode(),
    "ragged.csv": LONG_CSV.replace("\n3,", "\n3;").encode(),
    "log.jsonl": LOG.encode(),
    "in.csv.gz": gzip.compress(CSV.encode()),
    "in.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "in.parquet": parquet(NESTED),
    "frame.parquet": parquet(pa.Table.from_pandas(FRAME), bloom_filter_options={"x": {"ndv": 9}}),
    "codecs.parquet": parquet(TABLE, compression=CODECS),
    # One row group that is large enough to keep its pages, of which the first has codes.
    "paged.parquet": saved(
        pq.write_table,
        pa.concat_tables([TABLE.select(["id", "x", "text"])] * 12),
        use_dictionary=["text"],
        dictionary_pagesize_limit=1000,
    ),
    "in.arrow": saved(pyarrow.feather.write_feather, TABLE, chunksize=ROWS // 2),
    "tags.arrow": saved(pyarrow.feather.write_feather, pa.table({"id": [1], "tags": [[0.5]]})),
    "tree/k=3/c.csv": CSV[: CSV.index("\n50,") + 1].encode(),
    "keys.csv": "".join(f"{key}\n" for key in range(0, ROWS, 7)).encode(),
    "modes.csv": b"mode,speed\nAIR,fast\nSHIP,slow\n",
    "mask.bitmap": b"\x55" * (ROWS // 8),
    "tree/k=1/a.parquet": parquet(TABLE[:100]),
    "tree/k=2/a.parquet": parquet(TABLE[100:200]),
    "tree/k=2/b.parquet": parquet(TABLE[200:300]),
}


@dataclass
class Job:
    line: str
    files: str  # those of FILES, and old outputs
    stdin: str | None = None
    has_nameless_files: bool = True
    has_attributes: bool = True
    spills: bool = False
    narrows: bool = False


JOBS = {
    "convert": Job("in.csv -o out.col", "in.csv out.col"),
    "rewrite": Job("in.parquet -p x>4 -o in.parquet --rest rest.parquet", "in.parquet"),
    "erase": Job("paged.parquet -p id!=7 -o paged.parquet", "paged.parquet"),
    "metadata": Job(
        "frame.parquet -p key>9 -s x,mode -o out.parquet --rest rest.arrow",
        "frame.parquet out.parquet",
    ),
    "rewrite as rest": Job(
        "in.csv -p x>4 -o out.csv.gz --rest in.csv", "in.csv out.csv.gz", has_nameless_files=False
    ),
    "groups": Job(
        "in.csv.gz --in id=keys.csv --count-by mode,x --sum price --max text -o out.csv",
        "in.csv.gz keys.csv out.csv",
    ),
    "spilled groups": Job(
        "in.csv -p id<500 --count-by text --sum price --min mode -o out.csv",
        "in.csv out.csv",
        spills=True,
    ),
    "measures": Job(
        "in.parquet --count-by mode --quantile 0.5=price --stddev price --count-distinct x "
        "--having count>9 --sort count%7 -o out.csv",
        "in.parquet out.csv",
    ),
    "spilled measures": Job(
        "in.csv -p id<200 --count-by mode --quantile 0.5=price --stddev price --count-distinct x "
        "-o out.csv",
        "in.csv out.csv",
        spills=True,
    ),
    "describe": Job(
        "in.parquet -p id<99 --describe -s column,max -o out.csv", "in.parquet out.csv", spills=True
    ),
    "nested": Job(
        "in.parquet tags.arrow -s tags -p id<60*len(tags) -o out.parquet --rest rest.jsonl",
        "in.parquet tags.arrow out.parquet",
    ),
    "lookup": Job("in.arrow --lookup mode=modes.csv -o out.jsonl", "in.arrow modes.csv out.jsonl"),
    "partial_lookup": Job(
        "in.arrow --lookup id=in.parquet --take 'x AS y,id AS t' -p id<99 -p y>4 -s t -o out.csv",
        "in.arrow in.parquet out.csv",
        narrows=True,
    ),
    "partitions": Job(
        "in.csv -p x>4 --partition-by mode -o parts --rest in.csv",
        "in.csv",
    ),
    "rules": Job(
        """in.csv.zst --rule big=x>4 --rule "word=text ~ '[0-4]$'" -o out.csv """
        "--passed passed.arrow --failed failed.csv.zst",
        "in.csv.zst out.csv passed.arrow",
    ),
    "top rows": Job("in.parquet --sort x,text --top 9 -o out.parquet", "in.parquet out.parquet"),
    "sort": Job("in.csv --sort mode,x%3 -o in.csv", "in.csv", spills=True),
    "start again": Job("long.csv -p x>5 -o out.csv --rest rest.col", "long.csv out.csv"),
    "bad rows": Job(
        "ragged.csv -p x>5 -o out.csv --bad-rows bad.csv", "ragged.csv out.csv bad.csv"
    ),
    "json lines": Job(
        "log.jsonl -p x>5 --add y=x*2 -o out.jsonl --rest rest.arrow --bad-rows bad.csv",
        "log.jsonl out.jsonl rest.arrow bad.csv",
    ),
    "pipe": Job(
        "--mask mask.bitmap --compress brotli:1 -o out.parquet",
        "mask.bitmap out.parquet",
        stdin="codecs.parquet",
    ),
    "duplicates": Job(
        "- tree/k=1 --sample 120 --seed 1 --unique id --rule u=unique(x) -o out.csv",
        "tree/k=1/a.parquet out.csv",
        stdin="tree/k=3/c.csv",
        spills=True,
    ),
    "delta": Job("delta -p id<60 -o out.jsonl", " ".join([*DELTA, "out.jsonl"])),
    "folder": Job(
        "tree --bucket x=3,6 --count-by k,x_bucket --top 3 -o out.csv",
        "tree/k=1/a.parquet tree/k=2/a.parquet tree/k=2/b.parquet out.csv",
    ),
}


def contents(folder):
    """Every file's bytes, and None for every folder, by its path within `folder`."""
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes()
        for path in folder.rglob("*")
    }


@dataclass
class Outcome:
    status: int
    faults: list  # the functions that FAULT picked
    messages: list
    files: dict


class Trial:
    """Runs a job on the build of `command` that has faults: see tests/faults/trigger.h."""

    def __init__(self, command, job, sample):
        self.command = replace(command, program=f"{command.program}-faults")
        self.folder, self.job, self.sample = command.folder, job, sample
        self.inputs = {name: FILES.get(name, OLD) for name in job.files.split()}
        self.left = None
        self.restore()
        self.before = self.left
        clean = self.run("nothing 0 once")
        assert (clean.status, clean.messages) == (0, [])
        self.after = clean.files

    def restore(self):
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, content in self.inputs.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        self.left = contents(self.folder)

    def run(self, fault, when_stopped=None, again=False):
        """`again` starts from what the last run left."""
        if self.left != self.before and not again:
            self.restore()
        env = {
            "FAULT": fault,
            "FAULT_NO_TMPFILE": None if self.job.has_nameless_files else "1",
            "FAULT_NO_XATTR": None if self.job.has_attributes else "1",
            "TMPDIR": str(self.folder),
            "BITFILTER_SPILL": "always" if self.job.spills else None,
            "BITFILTER_NARROWING": "always" if self.job.narrows else None,
        }
        arguments = ("-j3", *shlex.split(self.job.line))
        with self.command.start(*arguments, env=env) as process:
            try:
                if when_stopped:
                    when_stopped(process)
                piped = FILES.get(self.job.stdin)
                lines = process.communicate(piped, timeout=HANG_SECONDS)[1].decode().splitlines()
            finally:
                process.kill()
        self.left = contents(self.folder)
        faults = [line.removeprefix("fault: ") for line in lines if line.startswith("fault: ")]
        messages = [line for line in lines if not line.startswith(("fault: ", BAD_ROWS_NOTE))]
        return Outcome(process.returncode, faults, messages, self.left)

    def each(self, kinds, action, when_stopped=None):
        """The outcome of a fault at each call of those kinds, or at a sample that has the last."""
        calls = len(self.run(f"{kinds} 0 once").faults)
        step = -(-calls // self.sample) if self.sample and calls else 1
        for call in range(calls, 0, -step):
            fault = f"{kinds} {call} {action}"
            outcome = self.run(fault, when_stopped)
            # Threads share the work differently each time, so the last calls may not come.
            if outcome.faults:
                yield f"FAULT='{fault}' in {outcome.faults[0]}", outcome
