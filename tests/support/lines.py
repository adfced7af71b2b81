"""Builds of small programs with their traces, and readers for what is written by source line."""
import collections
import json
import re
import shutil

from . import TESTS, require, run
from .simulated import simulate


def make_traced(folder, name, compiler, *flags):
    """Leaves a copy of tests/programs/NAME, the program `prog` and its trace prog.data."""
    require(compiler)
    shutil.copy(TESTS / "programs" / name, folder)
    run(compiler, *flags, name, "-o", "prog", cwd=folder)
    simulate(folder, "prog", [folder / "prog"])


def line_of(source, text):
    number, = (number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line)
    return number


def annotated_counts(profile, source):
    """Ir by line number, as callgrind_annotate shows it."""
    require("callgrind_annotate")
    text = run("callgrind_annotate", "--show=Ir", "--show-percs=no", "--context=100000", "--auto=no", profile,
               source.name, cwd=source.parent)
    rows = re.search(r"(?s)-- User-annotated source:.*?\nIr *\n\n(.*?)\n\n(-{20}|\Z| *[\d,]+ +<)", text + "\n\n")[1]
    counts = [row.split()[0] for row in rows.splitlines() if not re.match(r" *[\d,]+ +=> ", row)]
    return {number: int(count.replace(",", "")) for number, count in enumerate(counts, 1) if count != "."}


def parse_lcov(text):
    """By file: the counts of its lines, functions and branches."""
    files = {}
    for record in text.split("end_of_record\n")[:-1]:
        files[re.search(r"(?m)^SF:(.*)", record)[1]] = {
            "lines": {int(line): int(count) for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record)},
            "functions": {name: int(count) for count, name in re.findall(r"(?m)^FNDA:(\d+),(.*)", record)},
            "branches": [(int(line), count) for line, count in re.findall(r"(?m)^BRDA:(\d+),\d+,\d+,(.*)", record)]}
    return files


def gcov_lines(folder, source):
    """The counts of the lines of one source, once a build with --coverage has run in the folder."""
    counts = collections.Counter()
    for text in run("gcov", "--json-format", "--stdout", *folder.glob("*.gcda"), cwd=folder).splitlines():
        for file in json.loads(text)["files"]:
            for line in file["lines"] if (folder / file["file"]).resolve() == source.resolve() else []:
                counts[line["line_number"]] += line["count"]
    return counts


def table_rows(text):
    """The first column of the lines output, by file:line."""
    rows = re.findall(r"(?m)^ *([\d,]+) .*? (\S+:\d+) ", text)
    return {place: int(weight.replace(",", "")) for weight, place in rows}
