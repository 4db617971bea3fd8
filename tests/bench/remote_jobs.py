"""The jobs of remote.py: their objects, their right answers, and the bytes that they need."""

import shlex
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import erasure
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from answers import compare
from dataset import Dataset
from job import Answer, printable
from process import Failure
from pyarrow.fs import FileSelector, copy_files
from remote_peers import LOOKED_UP, TPCH_6, Task

BUCKET = "bench"
Q6_COLUMNS = ("l_quantity", "l_extendedprice", "l_discount", "l_shipdate")
Q6_DAYS = (date(1994, 1, 1), date(1994, 12, 31))
FOOTER_END = 8  # its length, and PAR1


@dataclass
class RemoteJob:
    task: Task
    arguments: list[str]  # bitfilter's, after the URL
    needed_bytes: int
    check: Callable[[Answer], None]
    restore: Callable[[], None] = lambda: None


def needed_bytes(
    path: Path, columns: Iterable[str], key: str, admits: Callable[[Any, Any], bool]
) -> int:
    """The footer, and the columns' chunks in each row group whose bounds on `key` may match."""
    metadata = pq.read_metadata(path)
    place = metadata.schema.names.index
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (
        group.column(place(column)).total_compressed_size
        for group in groups
        if admits((bounds := group.column(place(key)).statistics).min, bounds.max)
        for column in columns
    )
    return int(metadata.serialized_size + FOOTER_END + sum(chunks))


def holds_any(users: list[int], low: int, high: int) -> bool:
    return any(low <= user <= high for user in users)


@dataclass
class Workshop:
    """Makes each job's files, and copies them to the store."""

    data: Dataset
    folder: Path  # the bucket's files
    store: Any  # pyarrow's S3FileSystem
    lakes: dict[str, list[Path]] = field(default_factory=dict)

    @property
    def file_rows(self) -> int:
        return self.data.rows // erasure.FILES

    def key_of(self, path: Path) -> str:
        return str(path.relative_to(self.folder.parent))

    def upload(self, paths: list[Path]) -> None:
        def put(path: Path) -> None:
            with self.store.open_output_stream(self.key_of(path)) as stream:
                stream.write(path.read_bytes())

        with ThreadPoolExecutor() as pool:
            list(pool.map(put, paths))

    def lake(self, layout: str) -> list[Path]:
        if layout not in self.lakes:
            write = partial(erasure.write_file, self.folder / layout, layout, self.file_rows)
            with ThreadPoolExecutor() as pool:
                list(pool.map(write, range(erasure.FILES)))
            paths = [erasure.file_of(self.folder / layout, n) for n in range(erasure.FILES)]
            self.upload(paths)
            self.lakes[layout] = paths
        return self.lakes[layout]

    def tpch_6(self) -> RemoteJob:
        path, key = self.data.table("lineitem", "parquet"), f"{BUCKET}/lineitem.parquet"
        (self.folder / "lineitem.parquet").symlink_to(path)
        copy_files(str(path), key, destination_filesystem=self.store)
        expected = printable(duckdb.execute(f"WITH t AS (FROM '{path}') {TPCH_6.sql}").fetchall())
        needed = needed_bytes(
            path,
            Q6_COLUMNS,
            "l_shipdate",
            lambda low, high: low <= Q6_DAYS[1] and high >= Q6_DAYS[0],
        )
        task = Task("tpch-6", f"s3://{key}", [])
        check = partial(compare, expected=expected)
        return RemoteJob(task, shlex.split(TPCH_6.arguments), needed, check)

    def lookup(self) -> RemoteJob:
        paths, user, columns = self.lake("ordered"), self.data.rows * 5 // 7, ",".join(LOOKED_UP)
        query = f"SELECT {columns} FROM '{paths[user // self.file_rows]}' WHERE usr = {user}"
        check = partial(compare, expected=printable(duckdb.execute(query).fetchall()))
        admits = partial(holds_any, [user])
        needed = sum(needed_bytes(path, LOOKED_UP, "usr", admits) for path in paths)
        task = Task("lookup", f"s3://{BUCKET}/ordered/", [user])
        return RemoteJob(task, [f"--pred=usr = {user}", f"--select={columns}"], needed, check)

    def erase(self, layout: str) -> RemoteJob:
        paths, keys = self.lake(layout), self.folder / f"{layout}.csv"
        users = erasure.write_keys(keys, layout, self.file_rows)
        changed = [paths[number] for number in erasure.CHANGED]
        admits = partial(holds_any, users)
        needed = sum(
            path.stat().st_size if path in changed else needed_bytes(path, ["usr"], "usr", admits)
            for path in paths
        )

        def untouched() -> dict[str, int]:
            listing = self.store.get_file_info(FileSelector(f"{BUCKET}/{layout}", recursive=True))
            others = {each.path: each.mtime_ns for each in listing if each.is_file}
            for path in changed:
                del others[self.key_of(path)]
            return others

        before = untouched()

        def check(_: Answer) -> None:
            if untouched() != before:
                raise Failure("it changed or added an object that held none of the keys")
            for path in changed:
                old = pq.ParquetFile(path).read()
                kept = old.filter(pc.invert(pc.is_in(old["usr"], pa.array(users))))
                new = pq.ParquetFile(self.key_of(path), filesystem=self.store).read()
                if not new.cast(old.schema).equals(kept):
                    raise Failure(f"{self.key_of(path)} does not hold just the rows to keep")

        task = Task("erase", f"s3://{BUCKET}/{layout}/", users)
        arguments = [f"--not-in=usr={keys}", "--in-place"]
        return RemoteJob(task, arguments, needed, check, partial(self.upload, changed))


JOBS: dict[str, Callable[[Workshop], RemoteJob]] = {
    "tpch-6": Workshop.tpch_6,
    "lookup": Workshop.lookup,
    **{f"erase-{layout}": partial(Workshop.erase, layout=layout) for layout in erasure.LAYOUTS},
}
