"""A job, as bitfilter's arguments and as each peer's query."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Rows = list[tuple[Any, ...]]
Answer = list[list[str | float]]

LIKE_INPUT = "like the input"


@dataclass(frozen=True)
class Job:
    name: str
    table: str  # this and `keys` are tables of dataset.py
    arguments: str  # as a shell would split them; {keys} is the path of `keys`
    sql: str  # on the table `t` and the keys `k`
    polars: Callable[[Any, Any, Any], Any]  # of the module, and lazy frames for `t` and `k`
    # Of two functions that read the named columns of `t` and `k`. It gives a frame, or rows.
    cudf: Callable[[Any, Any], Any] | None = None
    jq: str = ""  # a program for `jq -n`, which prints one number
    keys: str | None = None
    writes: str | None = None  # the format of the file that the rows go to, or LIKE_INPUT
    ordered_by: str = ""  # the column whose order in that file counts
    from_pipe: bool = False
    compared: tuple[int, ...] = ()  # the columns that bitfilter prints, if not all
    reshape: Callable[[Rows], Rows] = list  # a peer's rows, into the form that bitfilter prints

    @property
    def tables(self) -> list[str]:
        return [self.table, self.keys] if self.keys else [self.table]

    @property
    def reads_text(self) -> bool:
        return ".csv" in self.table or ".jsonl" in self.table


def printable(rows: Rows) -> Answer:
    """A peer's rows, as JSON can hold them and as they compare with bitfilter's text."""
    return [
        [cell if isinstance(cell, float) else "" if cell is None else str(cell) for cell in row]
        for row in rows
    ]


def by_name(*jobs: Job) -> dict[str, Job]:
    return {job.name: job for job in jobs}


def cudf_groups(frame: Any, keys: list[str], sums: list[str]) -> Any:
    """The keys, the count as `n`, and the sums. No column that is summed may hold a NULL."""
    groups = frame.groupby(keys, sort=False)
    if not sums:
        return groups.size().reset_index(name="n")
    summary = groups.agg({name: ["sum"] for name in sums} | {sums[0]: ["count", "sum"]})
    summary.columns = ["n", *sums]
    return summary.reset_index()


def top_job(name: str, table: str, by: str, summing: str = "", not_empty: str = "") -> Job:
    """The ten groups with most rows, with ties in the order of their keys."""
    keys, sums = by.split(","), summing.split(",") if summing else []

    def in_polars(pl: Any, t: Any, _: Any) -> Any:
        rows = t.filter(pl.col(not_empty) != "") if not_empty else t
        groups = rows.group_by(keys).agg(pl.len(), *map(pl.sum, sums))
        return groups.sort("len", *keys, descending=[True] + [False] * len(keys)).head(10)

    def in_cudf(t: Any, _: Any) -> Any:
        rows = t(*keys, *sums)
        groups = cudf_groups(rows[rows[not_empty] != ""] if not_empty else rows, keys, sums)
        return groups.sort_values(["n", *keys], ascending=[False] + [True] * len(keys)).head(10)

    arguments = f"--count-by {by} --top 10" + "".join(f" --sum {column}" for column in sums)
    query = f"SELECT {by}, count(*) AS n{''.join(f', sum({column})' for column in sums)} FROM t"
    if not_empty:
        arguments += f" -p \"{not_empty} <> ''\""
        query += f" WHERE {not_empty} <> ''"
    query += f" GROUP BY ALL ORDER BY n DESC, {by} LIMIT 10"
    return Job(name, table, arguments, query, in_polars, in_cudf)


def count_job(
    name: str,
    table: str,
    predicate: str,
    polars: Callable[[Any], Any],
    cudf: Callable[[Any], Any] | None = None,
) -> Job:
    """`polars` and `cudf` give the predicate, from the module and from the table's reader."""
    return Job(
        name,
        table,
        f'-p "{predicate}" -c',
        f"SELECT count(*) FROM t WHERE {predicate}",
        lambda pl, t, k: t.filter(polars(pl)).select(pl.len()),
        (lambda t, k: [(int(cudf(t).sum()),)]) if cudf else None,
    )


def member_job(name: str, table: str, column: str, keys: str) -> Job:
    return Job(
        name,
        table,
        f"--in {column}={{keys}} -c",
        f"SELECT count(*) FROM t SEMI JOIN k USING ({column})",
        lambda pl, t, k: t.join(k, on=column, how="semi").select(pl.len()),
        keys=keys,
    )


def anti_job(name: str, table: str, column: str, keys: str) -> Job:
    def in_cudf(t: Any, k: Any) -> Any:
        rows = t()
        return rows[~rows[column].isin(k(column)[column])]

    return Job(
        name,
        table,
        f"--not-in {column}={{keys}}",
        f"FROM t ANTI JOIN k USING ({column})",
        lambda pl, t, k: t.join(k, on=column, how="anti", maintain_order="left"),
        in_cudf,
        keys=keys,
        writes="parquet",
    )
