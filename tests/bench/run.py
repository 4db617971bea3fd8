"""Times bitfilter beside DuckDB, Polars and cuDF. `make bench` runs this.

Lists have commas, and may be `none`. An interrupted run still reports what it has timed.
"""

import argparse
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib.util import find_spec
from io import TextIOWrapper
from pathlib import Path
from typing import cast

import report
from chart import draw_chart
from dataset import SOURCES, Dataset, remove
from extras import EXTRAS, SMALL_FILE
from job import Job
from peers import CUDF, DUCKDB, JQ, PEERS, POLARS
from process import Failure, run
from results import DEVICES, SERVER, Cell, Results, peers_source
from server import avoid_servers
from suites import SUITES
from targets import print_targets
from timing import Timer, command_of

MANY_CORES = 8


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite", choices=SUITES, default="field")
    add("--build", default="build", help="programs' folders, oldest first; the last writes .col")
    add("--scratch", type=Path, help="for the data; default: bench/ in the last build")
    add("--scale", type=float, help=f"of every table; default: 1 with {MANY_CORES} cores or more")
    add("--scaling", action="store_true", help="also time a tenth of the scale")
    add("--spilling", action="store_true", help="also time the CPU in a tenth of its memory")
    add("--jobs", help="; ".join(f"{name}: {', '.join(s.jobs)}" for name, s in SUITES.items()))
    add("--devices", help=", ".join(DEVICES))
    add("--sources", help=f"timed on every device: {', '.join(SOURCES)}")
    add("--also", help="sources timed on the first device alone; default: col, if no --sources")
    add("--peers", help=f"{', '.join(PEERS)}; default: the first two, jq, and cudf for field")
    add("--extras", help=f"for the uniform suite: {', '.join(EXTRAS)}")
    add("--repeats", type=int, help="default: the best of 2 for field, else the median of 3")
    add("--discard", action="store_true", help="delete each source's copies after use, for space")
    add("--commands", action="store_true", help="make the tables and print the command lines")
    add("--stats", action="store_true", help="print bitfilter's --stats for each time")
    add("--json", type=Path, help="a file to write every time to")
    add("--chart", type=Path, help="an SVG file to draw the last build's times in")
    return parser


def usable_devices(build: str) -> list[str]:
    try:
        run([Path(build, "bitfilter").resolve(), "--device=gpu", "-c", "-p", "x>5", SMALL_FILE])
    except Failure as failure:
        print(f"timing the CPU alone: {failure}")
        return ["auto", SERVER]
    return list(DEVICES)


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()
    suite = SUITES[options.suite]

    def choose(option: str, names: Collection[str], default: Collection[str]) -> None:
        text = getattr(options, option)
        chosen = list(default) if text is None else [] if text == "none" else text.split(",")
        if not set(chosen) <= set(names):
            parser.error(f"--{option} takes some of {','.join(names)}, or none")
        setattr(options, option, chosen)

    options.builds = options.build.split(",")
    if missing := [build for build in options.builds if not Path(build, "bitfilter").exists()]:
        parser.error(f"there is no bitfilter in {missing[0]}")
    is_whole = options.jobs is None and not options.scaling
    adds_col = options.suite == "field" and not options.sources and not options.scaling
    choose("jobs", suite.jobs, suite.scaling_jobs if options.scaling else suite.jobs)
    choose("sources", SOURCES, [suite.source])
    choose("also", SOURCES, ["col"] * adds_col)
    usual_peers = [DUCKDB, POLARS, *[CUDF] * (options.suite == "field")]
    installed = [peer for peer in usual_peers if find_spec(peer)]
    choose("peers", PEERS, installed + [JQ] * bool(installed and shutil.which(JQ)))
    extras = EXTRAS if options.suite == "uniform" else {}
    choose("extras", extras, extras if is_whole else [])
    is_plain = options.devices or options.scaling or options.commands
    choose("devices", DEVICES, ["auto"] if is_plain else usable_devices(options.builds[-1]))
    if not options.sources or not options.devices:
        parser.error("give at least one source and one device")
    is_large = len(os.sched_getaffinity(0)) >= MANY_CORES
    options.rows = round(suite.rows * (options.scale or (1 if is_large else suite.small_scale)))
    options.repeats = max(options.repeats or suite.repeats, 1)
    options.scratch = (options.scratch or Path(options.builds[-1], "bench")).resolve()
    return options


def dataset(options: argparse.Namespace, rows: int) -> Dataset:
    return Dataset(Path(options.builds[-1]).resolve(), options.scratch, options.suite, rows)


def make_tables(data: Dataset, jobs: list[Job], source: str, results: Results) -> list[Job]:
    """Gives the jobs whose tables are there."""
    for table in dict.fromkeys(table for job in jobs for table in job.tables):
        with results.attempt(f"making {table} for {source}"):
            data.table(table, peers_source(source))
            data.table(table, source)
    os.sync()  # or the disk would still be busy while jobs are timed
    return [job for job in jobs if all(data.path(table, source).exists() for table in job.tables)]


def time_peers(options: argparse.Namespace, timer: Timer, jobs: list[Job], source: str) -> None:
    peers = options.peers if timer.data.rows == options.rows else []
    if DUCKDB in peers:
        timer.time_peer(DUCKDB, jobs, source)
    timer.find_answers(jobs, source)
    for peer in peers:
        if peer != DUCKDB and (peer != CUDF or source not in options.also):
            with timer.results.attempt(f"{peer} from {source}"):
                timer.time_peer(peer, jobs, source)


def time_jobs(options: argparse.Namespace, data: Dataset, results: Results) -> None:
    timer = Timer(data, results, options.repeats, options.stats)
    sources = list(dict.fromkeys(options.sources + options.also))
    read_by_peers = set()
    for source in sources:
        jobs = [job for job in results.jobs if source == sources[0] or not job.reads_text]
        jobs = make_tables(data, jobs, source, results)
        devices = options.devices if source in options.sources else options.devices[:1]
        if options.commands:
            for job in jobs:
                command = command_of(data, job, source, data.bitfilter)
                print(f"# {job.name}\n{shlex.join(map(str, command))}")
            continue
        if peers_source(source) not in read_by_peers:
            read_by_peers.add(peers_source(source))
            time_peers(options, timer, jobs, peers_source(source))
        cold = [(build, d) for d in devices if d != SERVER for build in options.builds]
        for job in jobs:
            timer.time_cells(job, [Cell(job.name, data.rows, source, d, b) for b, d in cold])
            if options.spilling and data.rows == options.rows:
                timer.time_spilling(job, Cell(job.name, data.rows, source, "cpu", cold[-1][0]))
        for build in options.builds if SERVER in devices else []:
            with results.attempt(f"the server of {build}"):
                timer.time_server(jobs, source, build)
        if options.discard and source != "parquet":
            for path in data.folder.glob(f"*{SOURCES[source]}"):
                remove(path)


def print_report(options: argparse.Namespace, results: Results) -> None:
    builds = [build for build in options.builds if report.columns_of(results, build)]
    for build in builds:
        print(
            f"\n{options.suite}, {options.rows:,} rows, {len(os.sched_getaffinity(0))} cores: "
            f"seconds, the {results.statistic.__name__} of {options.repeats}; means are geometric"
        )
        report.print_build(results, build)
    report.print_scaling(results)
    for build in builds[1:]:
        report.print_change(results, builds[0], build)
    if builds and options.peers and not options.scaling:
        print_targets(results, builds[-1], options.suite)


def main() -> int:
    cast(TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)
    avoid_servers()
    options = parse_options()
    suite = SUITES[options.suite]
    results = Results([suite.jobs[name] for name in options.jobs], options.rows, suite.statistic)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_finished = False
    with suppress(KeyboardInterrupt):
        for rows in [options.rows // 10] * options.scaling + [options.rows]:
            time_jobs(options, dataset(options, rows), results)
        for name in options.extras:
            with results.attempt(name):
                EXTRAS[name](dataset(options, options.rows), options.devices)
        is_finished = True
    if not is_finished:
        results.failures["the run"] = "it was interrupted"
    print_report(options, results)
    report.print_failures(results)
    if options.json:
        options.json.write_text(results.as_json())
    if options.chart:
        options.chart.write_text(draw_chart(results, options.builds[-1], options.devices[0]))
    return int(bool(results.failures))


if __name__ == "__main__":
    sys.exit(main())
