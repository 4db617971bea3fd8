"""The jobs of general.py, each as bitfilter's arguments, DuckDB's SQL and a Polars plan."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Job:
    name: str
    table: str  # these two are tables of general_data.py
    keys: str | None
    arguments: str  # as a shell would split them; {keys} is the key file
    query: str  # on `t` and `k`
    plan: Callable[[Any, Any, Any], Any]  # of the Polars module, the table and the keys
    # If the rows are written to Parquet: the counters that identify them, in any order.
    digest: str | None = None
    from_pipe: bool = False


def top_job(name: str, table: str, *columns: str) -> Job:
    keys = ",".join(columns)
    return Job(
        name,
        table,
        None,
        f"--count-by {keys} --top 10",
        f"SELECT {keys}, count(*) AS n FROM t GROUP BY ALL ORDER BY n DESC, {keys} LIMIT 10",
        lambda pl, t, k: (
            t.group_by(columns)
            .len()
            .sort("len", *columns, descending=[True] + [False] * len(columns))
            .head(10)
        ),
    )


def filtered_modes_job(name: str, table: str, from_pipe: bool = False) -> Job:
    return Job(
        name,
        table,
        None,
        "-p 'x < 300' --count-by mode --sum amount --max id",
        "SELECT mode, count(*), sum(amount), max(id) FROM t WHERE x < 300 GROUP BY 1 ORDER BY 1",
        lambda pl, t, k: (
            t.filter(pl.col("x") < 300)
            .group_by("mode")
            .agg(pl.len(), pl.sum("amount"), pl.max("id"))
            .sort("mode")
        ),
        from_pipe=from_pipe,
    )


JOBS = {
    job.name: job
    for job in (
        top_job("skewed", "sales", "hot"),
        Job(
            "nulls",
            "sales",
            None,
            "-p 'stock > 500000 OR stock IS NULL' --count-by shelf --sum stock",
            "SELECT shelf, count(*), sum(stock) FROM t WHERE stock > 500000 OR stock IS NULL "
            "GROUP BY 1 ORDER BY 1 NULLS LAST",
            lambda pl, t, k: (
                t.filter((pl.col("stock") > 500000) | pl.col("stock").is_null())
                .group_by("shelf")
                .agg(pl.len(), pl.col("stock").cast(pl.Int64).sum())
                .sort("shelf", nulls_last=True)
            ),
        ),
        Job(
            "doubles",
            "sales",
            None,
            "-p 'lat * lat + lon * lon < 2500' --sum 'abs(lat)' --max lon",
            "SELECT count(*), sum(abs(lat)), max(lon) FROM t WHERE lat * lat + lon * lon < 2500",
            lambda pl, t, k: t.filter(pl.col("lat") ** 2 + pl.col("lon") ** 2 < 2500).select(
                pl.len(), pl.col("lat").abs().sum(), pl.max("lon")
            ),
        ),
        Job(
            "point",
            "events",
            None,
            "-p 'id BETWEEN 30000 AND 30002'",
            "FROM t WHERE id BETWEEN 30000 AND 30002",
            lambda pl, t, k: t.filter(pl.col("id").is_between(30000, 30002)),
        ),
        Job(
            "like",
            "visits",
            None,
            "-p \"url LIKE '%checkout/7%'\" -c",
            "SELECT count(*) FROM t WHERE url LIKE '%checkout/7%'",
            lambda pl, t, k: t.filter(
                pl.col("url").str.contains("checkout/7", literal=True)
            ).select(pl.len()),
        ),
        Job(
            "in-text",
            "visits",
            "listed",
            "--in email={keys} -c",
            "SELECT count(*) FROM t SEMI JOIN k USING (email)",
            lambda pl, t, k: t.join(k, on="email", how="semi").select(pl.len()),
        ),
        top_job("by-text", "visits", "email"),
        top_job("by-two", "sales", "shop", "day"),
        Job(
            "by-year",
            "events",
            None,
            "--add 'y=year(day)' --count-by y",
            "SELECT year(day), count(*) FROM t GROUP BY 1 ORDER BY 1",
            lambda pl, t, k: t.group_by(y=pl.col("day").dt.year()).len().sort("y"),
        ),
        filtered_modes_job("zstd", "zstd"),
        Job(
            "anti",
            "events",
            "erased",
            "--not-in usr={keys}",
            "FROM t ANTI JOIN k USING (usr)",
            lambda pl, t, k: t.join(k, on="usr", how="anti", maintain_order="left"),
            digest="--count-by mode --sum 'id * x' --sum usr --sum amount --max day",
        ),
        filtered_modes_job("files", "small"),
        Job(
            "wide",
            "wide",
            None,
            "-p 'c7 < 100 AND c400 > 500'",
            "FROM t WHERE c7 < 100 AND c400 > 500",
            lambda pl, t, k: t.filter(pl.col("c7") < 100, pl.col("c400") > 500),
            digest=" ".join(f"--sum 'c{k} * c{k + 1}'" for k in range(0, 500, 2)),
        ),
        filtered_modes_job("pipe", "text", from_pipe=True),
    )
}
