"""Random jobs that replace, drop and rename columns."""

from random_expressions import Generator

from .cases import random_selection
from .columns import json_lines, json_members


def replace_a_column(job):
    """One that nothing has named, since conditions would see its new values. Gives its name."""
    name = job.rng.choice([n for n in job.table.columns if n not in " ".join(job.flags)])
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
