"""The shapes of ClickBench's 43 queries, numbered as there, on the generated log.

Where a query leaves the order of ties open, the keys or `watch` settle it, so that answers compare.
Polars runs the same SQL as DuckDB.
"""

import re
from dataclasses import replace
from typing import Any

from job import Job, by_name

SEARCHES = "phrase <> ''"
GOOGLE = "url LIKE '%google%'"
JULY = "counter = 62 AND day >= DATE '2013-07-01' AND day <= DATE '2013-07-31' AND refresh = 0"
USERS = "count(DISTINCT user) AS u"
BY_USERS = "--count-distinct 'user AS u' --sort 'u DESC' --top 10"
HOST = r"'^https?://(?:www\.)?([^/]+)/.*$'"
SOURCE = "CASE WHEN engine = 0 AND adv = 0 THEN referer ELSE '' END"
# The log's commonest visitor.
USER = 5943547711629676128


def job_of(arguments: str, sql: str) -> Job:
    return Job("", "hits", arguments, sql, lambda pl, t, _: pl.SQLContext(t=t).execute(sql))


def query(where: str, arguments: str, select: str, rest: str = "") -> Job:
    sql = f"SELECT {select} FROM t {f'WHERE {where} ' * bool(where)}{rest}"
    return job_of(f'-p "{where}" ' * bool(where) + arguments, re.sub(r"\buser\b", '"user"', sql))


def largest(where: str, keys: str, arguments: str = "", measures: str = "", skip: int = 0) -> Job:
    """Ten groups, by their counts."""
    offset = f"--sort 'count DESC' --offset {skip} " * bool(skip)
    return query(
        where,
        f"--count-by {keys} {arguments} {offset}--top 10",
        f"{keys}, count(*) AS c{f', {measures}' * bool(measures)}",
        f"GROUP BY {keys} ORDER BY c DESC, {keys} LIMIT 10 OFFSET {skip}",
    )


def most_users(where: str, keys: str) -> Job:
    return query(
        where,
        f"--count-by {keys} {BY_USERS} -s {keys},u",
        f"{keys}, {USERS}",
        f"GROUP BY {keys} ORDER BY u DESC, {keys} LIMIT 10",
    )


def first_rows(where: str, order: str, columns: str = "") -> Job:
    arguments = f"--sort {order} --top 10" + f" -s {columns}" * bool(columns)
    return query(where, arguments, columns or "*", f"ORDER BY {order} LIMIT 10")


def adding(job: Job, **columns: str) -> Job:
    flags = "".join(f'--add "{name}={expression}" ' for name, expression in columns.items())
    added = ", ".join(f"{expression} AS {name}" for name, expression in columns.items())
    sql = job.sql.replace(" FROM t ", f" FROM (SELECT *, {added} FROM t) AS more ")
    return job_of(flags + job.arguments, sql)


def referring_hosts(least: int) -> Job:
    def in_polars(pl: Any, t: Any, _: Any) -> Any:
        referer = pl.col("referer")
        groups = t.filter(referer != "").group_by(k=referer.str.replace(HOST[1:-1], "$1"))
        summary = groups.agg(c=pl.len(), l=referer.str.len_chars().mean(), m=referer.min())
        return summary.filter(pl.col("c") > least).sort("l", "k", descending=[True, False]).head(25)

    job = longest("referer", "k", least, "--min referer", ", min(referer)")
    return replace(adding(job, k=rf"regexp_replace(referer, {HOST}, '\1')"), polars=in_polars)


def longest(text: str, key: str, least: int, arguments: str = "", measures: str = "") -> Job:
    return query(
        f"{text} <> ''",
        f"--count-by {key} --avg 'length({text}) AS l' {arguments} "
        f"--having 'count > {least}' --sort 'l DESC' --top 25",
        f"{key}, count(*) AS c, avg(length({text})) AS l{measures}",
        f"GROUP BY {key} HAVING count(*) > {least} ORDER BY l DESC, {key} LIMIT 25",
    )


def make_jobs(shrink: int = 1) -> dict[str, Job]:
    """For a small table, `shrink` divides the offsets and the least counts."""
    least, skip = 100_000 // shrink, 1000 // shrink
    visits = ("--sum refresh --avg width", "sum(refresh), avg(width)")
    jobs = [
        query("", "-c", "count(*)"),
        query("adv <> 0", "-c", "count(*)"),
        query("", "--sum adv --avg width", "count(*), sum(adv), avg(width)"),
        query("", "--avg 'user AS a' -s a", "avg(user)"),
        query("", "--count-distinct 'user AS u' -s u", USERS),
        query("", "--count-distinct 'phrase AS p' -s p", "count(DISTINCT phrase)"),
        query("", "--min 'day AS a' --max 'day AS z' -s a,z", "min(day) AS a, max(day) AS z"),
        query(
            "adv <> 0",
            "--count-by adv --sort 'count DESC'",
            "adv, count(*) AS c",
            "GROUP BY adv ORDER BY c DESC, adv",
        ),
        most_users("", "region"),
        largest(
            "",
            "region",
            "--sum adv --avg width --count-distinct user",
            f"sum(adv), avg(width), {USERS}",
        ),
        # 10
        most_users("model <> ''", "model"),
        most_users("model <> ''", "phone,model"),
        largest(SEARCHES, "phrase"),
        most_users(SEARCHES, "phrase"),
        largest(SEARCHES, "engine,phrase"),
        largest("", "user"),
        largest("", "user,phrase"),
        query(
            "",
            "--count-by user,phrase --sort user,phrase --top 10",
            "user, phrase, count(*)",
            "GROUP BY user, phrase ORDER BY user, phrase LIMIT 10",
        ),
        adding(largest("", "user,m,phrase"), m="minute(time)"),
        query(f"user = {USER}", "-s user", "user"),
        # 20
        query(GOOGLE, "-c", "count(*)"),
        largest(f"{GOOGLE} AND {SEARCHES}", "phrase", "--min url", "min(url)"),
        largest(
            f"title LIKE '%Google%' AND url NOT LIKE '%.google.%' AND {SEARCHES}",
            "phrase",
            "--min url --min title --count-distinct user",
            f"min(url), min(title), {USERS}",
        ),
        first_rows(GOOGLE, "time,watch"),
        first_rows(SEARCHES, "time,watch", "phrase"),
        first_rows(SEARCHES, "phrase", "phrase"),
        first_rows(SEARCHES, "time,phrase", "phrase"),
        longest("url", "counter", least),
        referring_hosts(least),
        query(
            "",
            " ".join(f"--sum width+{k}" for k in range(90)),
            "count(*), " + ", ".join(f"sum(width + {k}) AS s{k}" for k in range(90)),
        ),
        # 30
        largest(SEARCHES, "engine,ip", *visits),
        largest(SEARCHES, "watch,ip", *visits),
        largest("", "watch,ip", *visits),
        largest("", "url"),
        adding(largest("", "one,url"), one="1"),
        adding(largest("", "ip,a,b,d"), a="ip - 1", b="ip - 2", d="ip - 3"),
        largest(f"{JULY} AND uncounted = 0 AND url <> ''", "url"),
        largest(f"{JULY} AND uncounted = 0 AND title <> ''", "title"),
        largest(f"{JULY} AND link <> 0 AND download = 0", "url", skip=skip),
        adding(largest(JULY, "source,engine,adv,src,url", skip=skip), src=SOURCE),
        # 40
        largest(
            f"{JULY} AND source IN (-1, 6) AND referer_hash = 0", "url_hash,day", skip=skip // 10
        ),
        largest(
            f"{JULY} AND uncounted = 0 AND url_hash = 0",
            "window_width,window_height",
            skip=10 * skip,
        ),
        adding(
            query(
                "counter = 62 AND day >= DATE '2013-07-14' AND day <= DATE '2013-07-15' "
                "AND refresh = 0 AND uncounted = 0",
                f"--count-by m --sort m --offset {skip} --top 10",
                "m, count(*)",
                f"GROUP BY m ORDER BY m LIMIT 10 OFFSET {skip}",
            ),
            m="date_trunc('minute', time)",
        ),
    ]
    return by_name(*(replace(job, name=f"q{number}") for number, job in enumerate(jobs)))


JOBS = make_jobs()
