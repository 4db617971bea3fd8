"""Prints what the random tests that passed have compared."""

from collections import Counter

HEADINGS = ["cases", "oracle", "DuckDB"]


def pytest_terminal_summary(terminalreporter):
    counts, tables = Counter(), 0
    for report in terminalreporter.getreports("passed"):
        for name, entries in report.user_properties:
            if name == "random counts":
                tables += 1
                counts.update({(kind, what): count for kind, what, count in entries})
    if not tables:
        return
    kinds = sorted({kind for kind, what in counts if what == "cases"})
    rows = [[kind, *(counts[kind, heading] for heading in HEADINGS)] for kind in kinds]
    totals = [sum(column) for column in list(zip(*rows, strict=True))[1:]]
    terminalreporter.section(f"cases and comparisons on {tables} random tables")
    for label, *cells in [["", *HEADINGS], *rows, ["in all", *totals]]:
        terminalreporter.line(f"{label:12}" + "".join(f"{cell:>9}" for cell in cells))
    for (kind, fact), count in sorted(counts.items()):
        if kind == "commands":
            terminalreporter.line(f"{count:>21} commands {fact}")
