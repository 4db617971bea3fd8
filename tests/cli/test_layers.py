"""The rules of docs/architecture.md that a compiler does not check."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# From the lowest. Folders of one layer may not include each other.
LAYERS = [
    ["host/base"],
    ["host/codec", "host/table"],
    ["host/io"],
    ["host/spill", "host/zone"],
    ["host/expr", "host/format"],
    ["host/backend"],
    ["host/cpu", "device", "host/query"],
    ["host/dataset"],
    ["host/lookup", "host/output", "host/sort"],
    ["host/plan"],
    ["host/scan"],
    ["host/operator"],
    ["host/engine"],
    ["host/serve"],
    ["cmd"],
]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for top in ("cmd", "device", "host")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh", ".def")
}


def folder_of(path):
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] == "host" else parts[0]


def includes():
    """Each file with each of the project's headers that it includes."""
    return [
        (path, header)
        for path, text in SOURCES.items()
        for header in re.findall(r'^#include "((?:cmd|device|host)/[^"]+)"', text, re.MULTILINE)
    ]


def files_with(pattern, outside):
    return [
        path
        for path, text in SOURCES.items()
        if folder_of(path) not in outside and re.search(pattern, text)
    ]


def test_every_folder_has_a_layer():
    assert set(map(folder_of, SOURCES)) == set(HEIGHTS)


def test_a_folder_includes_only_those_below_it():
    upward = [
        (path, header)
        for path, header in includes()
        if folder_of(header) != folder_of(path)
        and HEIGHTS[folder_of(header)] >= HEIGHTS[folder_of(path)]
    ]
    assert not upward


def test_only_the_formats_know_each_other():
    formats = "|".join(path.name for path in (ROOT / "host/format").iterdir() if path.is_dir())
    shared = "metadata|text"
    inside = rf'#include "host/format/(?!(?:{shared})/)(?:{formats})/'
    # The server holds its columns packed as .col does.
    assert files_with(inside, outside=["host/format"]) == ["host/serve/column_reading.c"]
    assert not files_with(r'format_named\("', outside=["host/format", "cmd"])


def test_only_the_command_reads_the_environment():
    assert not files_with(r"\b(secure_)?getenv\(", outside=["cmd"])


def test_a_type_name_has_one_meaning():
    places = defaultdict(set)
    for path, text in SOURCES.items():
        for name in re.findall(r"^(?:typedef )?(?:struct|union|enum) (\w+) \{", text, re.MULTILINE):
            if path.endswith((".c", ".h")):
                places[name].add(path)
    assert len(places) > 100
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}
