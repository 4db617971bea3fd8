"""Sorting, duplicates and the measures that need all values, on the field jobs' tables."""

from typing import Any

from job import Job, Rows, by_name

TOP_COLUMNS = "l_orderkey,l_linenumber,l_extendedprice,l_comment"


def polars_top_rows(pl: Any, t: Any, _: Any) -> Any:
    keys = ["l_extendedprice", "l_orderkey", "l_linenumber"]
    return t.sort(keys, descending=[True, False, False]).head(10).select(TOP_COLUMNS.split(","))


def polars_distinct(pl: Any, t: Any, _: Any) -> Any:
    groups = t.filter(pl.col("phrase") != "").group_by("phrase")
    users = groups.agg(pl.len(), users=pl.col("user").n_unique())
    return users.sort("users", "phrase", descending=[True, False]).head(10)


def polars_medians(pl: Any, t: Any, _: Any) -> Any:
    groups = t.group_by("id4", "id5")
    return groups.agg(pl.len(), pl.median("v3"), sd=pl.std("v3")).sort("id4", "id5")


def polars_describe(pl: Any, t: Any, _: Any) -> Any:
    """The figures of --describe, in the places where SUMMARIZE has those that are compared."""

    def figures(name: str, kind: Any) -> Any:
        values = pl.col(name)
        return t.select(
            name=pl.lit(name),
            nulls=values.null_count(),
            least=values.min().cast(pl.String),
            greatest=values.max().cast(pl.String),
            distinct=values.n_unique(),
            mean=values.cast(pl.Float64).mean() if kind.is_numeric() else pl.lit(None, pl.Float64),
        )

    return pl.concat(figures(*column) for column in t.collect_schema().items())


def names_and_bounds(rows: Rows) -> Rows:
    """SUMMARIZE only estimates the distinct values."""
    return [(row[0], row[2], row[3]) for row in rows]


JOBS = by_name(
    Job(
        "top-rows",
        "lineitem",
        f"--sort 'l_extendedprice DESC, l_orderkey, l_linenumber' --top 10 -s {TOP_COLUMNS}",
        f"SELECT {TOP_COLUMNS} FROM t "
        "ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 10",
        polars_top_rows,
    ),
    Job(
        "sort",
        "orders",
        "--sort o_totalprice",
        "FROM t ORDER BY o_totalprice",
        lambda pl, t, k: t.sort("o_totalprice"),
        writes="parquet",
        ordered_by="o_totalprice",
    ),
    Job(
        "latest",
        "web",
        "--sort 'watch DESC' --unique user",
        "SELECT DISTINCT ON (user) * FROM t ORDER BY watch DESC",
        lambda pl, t, k: t.filter(pl.col("watch") == pl.max("watch").over("user")).sort(
            "watch", descending=True
        ),
        writes="parquet",
        ordered_by="watch",
    ),
    Job(
        "distinct",
        "web",
        "-p \"phrase <> ''\" --count-by phrase --count-distinct 'user AS users' "
        "--sort 'users DESC' --top 10",
        "SELECT phrase, count(*), count(DISTINCT user) AS users FROM t WHERE phrase <> '' "
        "GROUP BY 1 ORDER BY users DESC, phrase LIMIT 10",
        polars_distinct,
    ),
    Job(
        "medians",
        "groups",
        "--count-by id4,id5 --quantile 0.5=v3 --stddev v3",
        "SELECT id4, id5, count(*), quantile_cont(v3, 0.5), stddev(v3) FROM t "
        "GROUP BY 1, 2 ORDER BY 1, 2",
        polars_medians,
    ),
    Job(
        "describe",
        "lineitem",
        "--describe",
        "FROM (SUMMARIZE FROM t)",
        polars_describe,
        reshape=names_and_bounds,
        compared=(0, 5, 6),
    ),
)
