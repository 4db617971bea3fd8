"""Finds the examples in the manual.

A fenced block is an example, unless it is marked with another language or, being unmarked, has no
command of ours:

- `console`, or a first line that starts with `$ `: each command must print the lines under it.
- `pycon`: a Python session, checked by doctest.
- `sql`: each line must be accepted by --pred.
- `sh`, or unmarked: every command must succeed.

The examples under one heading share a folder. One that NEEDS matches is reported as skipped.
"""

import re
from dataclasses import dataclass
from itertools import groupby

NEEDS = {
    "the build tree or a compiler": r"(^|\$ )(make|nvcc|git) |(^| )(build|tests)/",
    "changes to the machine": r"\b(sudo|apt|apt-get|dpkg|pip|systemctl) ",
    "a cluster": r"#SBATCH|SLURM_|\b(sbatch|srun|ssh) |--sshlogin|--scheduler|dask.* worker",
    "a store or a web server": r"\b(s3|https?)://",
    "a GPU": r"--device[ =]gpu|BITFILTER_DEVICE=gpu",
}
HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]*)|^( *)```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    heading: str
    language: str
    text: str

    @property
    def need(self):
        """What it takes that a test cannot give, or None."""
        needs = (need for need, sign in NEEDS.items() if re.search(sign, self.text, re.MULTILINE))
        return next(needs, None)


def language_of(mark, text):
    if mark in ("", "sh", "bash") and text.startswith("$ "):
        return "console"
    if mark == "bash" or (not mark and re.search(r"\bbitfilter\b(?!:)|^make |build/", text)):
        return "sh"
    return mark


def blocks_of(page):
    heading = ""
    for found in HEADING_OR_BLOCK.finditer(page):
        title, indent, mark, text = found.groups()
        if title:
            heading = title
            continue
        text = re.sub(f"(?m)^{indent}", "", text)
        if (language := language_of(mark, text)) in ("sh", "console", "pycon", "sql"):
            yield Block(heading, language, text)


def sections_of(page):
    """Runs of blocks that have one heading and one need."""
    runs = groupby(blocks_of(page), lambda block: (block.heading, block.need))
    return [list(blocks) for _, blocks in runs]


def exchanges_of(session):
    """Each command of a console block, with what it prints."""
    return re.findall(r"^\$ ((?:.*[\\|]\n)*.*\n)((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
