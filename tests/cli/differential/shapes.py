"""Random jobs that replace, drop and rename columns."""

from random_expressions import Generator

from .cases import random_selection
from .columns import Column, json_lines, json_members
from .tables import NOT_IN_PARQUET
from .upkeep import copy_inputs


def replace_a_column(job, spared=()):
    """One that nothing has named, since conditions would see its new values. Gives its name."""
    named = " ".join([*job.flags, *spared])
    name = job.rng.choice([n for n in job.table.columns if n not in named])
    # A constant would take the column's type.
    expression = job.draw(Generator.value, suits=lambda values: len(set(map(repr, values))) > 1)
    job.flags.append(f"--replace={name}={expression.text}")
    job.columns[name] = job.use(expression)
    return name


def drop_and_rename(job, names, spared):
    """Gives the columns that are left of `names`, by their new names."""
    dropped = job.rng.sample([name for name in names if name not in spared], 2)
    kept = [name for name in names if name not in dropped]
    old = job.rng.sample(kept, 2)
    new = dict(zip(old, job.rng.sample([*old, *dropped, "fresh"], 2), strict=True))
    job.flags.append(f"--drop={','.join(dropped)}")
    job.flags += [f"--rename={name}={new[name]}" for name in old]
    return {new.get(name, name): job.columns[name] for name in kept}


def shape_job(job, count):
    chosen = random_selection(job)
    spared = [*job.added, replace_a_column(job)]
    names = spared + job.rng.sample([n for n in job.table.columns if n not in spared], 3)
    job.rng.shuffle(names)
    job.flags.append(f"--select={','.join(names)}")
    members = json_members(drop_and_rename(job, names, spared))
    job.expect(None, json_lines(members[pick] for pick in job.table.picks[chosen]))


def check_changes_in_place(job, runner):
    """Twice, on copies of the table's files. Only .col keeps every type that an expression has."""
    table, run = job.table, runner.command
    masked, dropped, renamed = job.rng.sample([n for n in table.columns if n != NOT_IN_PARQUET], 3)
    condition = job.draw(Generator.condition, suits=any)
    pairs = zip(condition.result.values, job.columns[masked].values, strict=True)
    job.flags += [f"--add=hit={condition.text}", f"--drop={dropped}", f"--rename={renamed}=fresh"]
    shown = {"fresh": job.columns[renamed]}
    shown[masked] = Column(job.columns[masked].type, [None if hit else v for hit, v in pairs])
    way = runner.ways(job, in_place=True)[0]
    if way.format == "col":
        name = replace_a_column(job, spared=[masked, "ip"])
        shown[name] = job.columns[name]
    job.flags.append(f"--replace={masked}=CASE WHEN hit THEN NULL ELSE {masked} END")

    types, files = copy_inputs(job, way)
    for _ in range(2):
        run(*job.flags, *types, f"--threads={way.threads}", *files, "--in-place")
    types = [flag.replace(f"--type={renamed}=", "--type=fresh=") for flag in types]
    types = [flag for flag in types if flag.partition("=")[2].partition("=")[0] in shown]
    zone = [flag for flag in job.flags if flag.startswith("--tz")]
    got = run(*types, *zone, f"--select={','.join(shown)}", "--to=jsonl", *files).stdout
    members = json_members(shown)
    assert got == json_lines(members[pick] for pick in table.picks), job.flags
    runner.counts["in place", "oracle"] += 1
