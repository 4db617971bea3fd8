"""The kinds of random case. Each function completes a job that holds `count` cases."""

from key_tables import DECIMALS, INTEGERS
from random_expressions import Generator

from .searches import add_asof, add_bucket, add_lookup, keep_members, name_a_set
from .summaries import write_description, write_summary


def write_every_row(job):
    job.expect(None, job.project(stored=0, numbered=False)(job.choose_rows(at_random=False)))


def values(job, count):
    for _ in range(count):
        job.add(job.draw(Generator.value))
    write_every_row(job)


def measures(job, count):
    """Counters run a value's program by themselves, without storing it."""
    keys = job.rng.sample(["flag", "i8", "word"], job.rng.choice([0, 0, 1]))
    expressions = [job.draw(Generator.value) for _ in range(count)]
    # Sums that differ by a constant share an accumulator.
    name = job.rng.choice(INTEGERS + DECIMALS)
    forms = job.rng.sample(
        ["{}", "{} + 7", "{} - 2000000000", "3 + {} - 1", "5 - {}", "{} + 0.5"], 3
    )
    shifted = [job.evaluate(form.format(name)) for form in forms if job.rng.random() < 0.5]
    expressions += [each for each in shifted if each.result]
    write_summary(job, job.choose_rows(at_random=False), keys, expressions)


def check_rules(job, chosen, count, numbered):
    rules = {f"r{number}": job.draw(Generator.condition) for number in range(count)}
    for rule in rules.values():
        job.use(rule)
    lines = job.project(stored=1, numbered=numbered)
    job.check_rules(chosen, rules, lines)
    return lines


def rules(job, count):
    check_rules(job, job.choose_rows(at_random=False), count, numbered=False)


def sets(job, count):
    for _ in range(count):
        job.add(job.evaluate(name_a_set(job)))
    write_every_row(job)


def membership(job, count):
    """With few keys, their bounds often meet those of a row group."""
    keep_members(job, few_keys=True)
    job.write_bitmap(job.choose_rows(at_random=False))


def lookups(job, count):
    for _ in range(count):
        job.rng.choice([add_lookup, add_lookup, add_asof, add_asof, add_bucket])(job)
    write_every_row(job)


def random_selection(job):
    """Lookups that may feed each other, added columns, and conditions on all of these."""
    rng = job.rng
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        stored, twin = rng.choice([add_lookup, add_asof])(job)
        job.twins[stored] = twin
    if rng.random() < 0.15:
        add_bucket(job)
    if rng.random() < 0.3:
        job.add(job.draw(Generator.value))
    if rng.random() < 0.3:
        keep_members(job)
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        condition = job.draw(Generator.condition, suits=any)
        if rng.random() < 0.25:
            joiner = rng.choice(["AND", "OR"])
            condition = job.evaluate(f"({condition.text}) {joiner} {name_a_set(job)}")
        job.where(condition)
    return job.choose_rows(at_random=True)


def counter_job(job, count):
    rng, chosen = job.rng, random_selection(job)
    stored = rng.sample(list(job.table.columns), rng.choice([0, 1, 1, 1, 2, 3]))
    keys = stored + [name for name in job.added if rng.random() < 0.4]
    expressions = [job.evaluate(name) for name in job.added if name not in keys]
    expressions += [job.draw(Generator.value) for _ in range(rng.choice([0, 1, 2]))]
    write_summary(job, chosen, keys, expressions, keys and rng.choice([0, 0, 0, 1, 5, 40]))
    if rng.random() < 0.1:
        job.expect("--rest", job.project(stored=1, numbered=True)(~chosen))


def describe_job(job, count):
    job.add(job.draw(Generator.value))
    job.where(job.draw(Generator.condition, suits=any))
    write_description(job, job.choose_rows(at_random=True))


def row_job(job, count):
    rng, chosen = job.rng, random_selection(job)
    if not job.added and not job.questions:
        job.add(job.draw(Generator.value))
    numbered = rng.random() < 0.5
    if rng.random() < 0.25:
        lines = check_rules(job, chosen, rng.choice([1, 3]), numbered)
    elif not job.added and rng.random() < 0.3:
        job.write_bitmap(chosen)
        lines = None
    else:
        lines = job.project(rng.choice([1, 2, 4]), numbered)
        job.expect(None, lines(chosen))
    if lines and rng.random() < 0.4:
        job.expect("--rest", lines(~chosen))


def overflow(job, text, make):
    """One row that overflows fails the job."""
    flags = ["--add=v=", "--max="] + ["--pred=", "--rule=r="] * 2 * (make == Generator.condition)
    job.flags += [job.rng.choice(flags) + text, "--to=jsonl"]


def partition(jobs):
    """Three jobs for one condition, which write the rows where it is true, false and NULL."""
    condition = jobs[0].draw(Generator.condition)
    jobs[0].use(condition)
    forms = {"{}": True, "NOT ({})": False, "({}) IS NULL": None}
    for job, (form, state) in zip(jobs, forms.items(), strict=True):
        truths = [value is state for value in condition.result.values]
        job.keep("--pred=" + form.format(condition.text), truths)
        job.write_bitmap(job.choose_rows(at_random=False))
