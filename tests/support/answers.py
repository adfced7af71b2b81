"""What the tests of filters, aggregates and gates share."""
import collections
import csv
import io
import json
import os

import pytest

from . import PERFETTO, TESTS, require, run
from .simulated import simulate

ODD_NAMES = [b"<script>", b"</metadata><script>alert(1)</script>]]>", b"long" + b"x" * 60000, b'semi;colon,"quote"',
             b"+cmd|calc", b"esc\x1b[2J\nline", b"bad\xff\xc0utf8", "größe".encode(), b"=1+1"]


def printable(name):
    text = name.decode(errors="backslashreplace")
    return "".join(f"\\x{ord(letter):02x}" if letter < " " else letter for letter in text)


def make_odd_names(folder):
    """A program in which the function of the Nth odd name is called N + 1 times, from calls()."""
    require("cc")
    indexes = range(len(ODD_NAMES))
    source = "volatile int sink;\n" + "".join(
        f"void odd_function_{i}(void) {{ for (int i = 0; i < 20000; i++) sink++; }}\n" for i in indexes)
    source += "void calls(void) {" + "".join(f"odd_function_{i}();" * (i + 1) for i in indexes) + "}\n"
    source = source.replace("odd_function_2(", "odd_function_2" + "x" * 60000 + "(") + "int main(void) { calls(); }"
    source = source.replace("odd_function_1(", "odd_function_1" + "x" * 60 + "(")
    source = source.replace("odd_function_3(", "odd_function_3" + "x" * 60 + "(")
    run("cc", "-xc", "-", "-o", folder / "odd", input=source)
    program = bytearray((folder / "odd").read_bytes())
    for i, name in enumerate(ODD_NAMES):
        at = program.index(f"odd_function_{i}".encode())
        program[at:at + len(name) + 1] = name + b"\0"
    (folder / "odd").write_bytes(program)
    simulate(folder, "odd", ["./odd"])


def rows_of(text):
    """The rows of a csv output by function and program, with numbers as such."""
    rows = [{
        key: int(value) if key not in ("weight", "function", "program", "event") else value
        for key, value in row.items() if key != "selection"} for row in csv.DictReader(io.StringIO(text))]
    return {(row["function"], row["program"]): row for row in rows}


def with_stacks(slices):
    """Each slice with the names of its callers and itself."""
    paths = collections.defaultdict(tuple)
    for piece in slices:
        paths[piece.tid] = paths[piece.tid][:piece.depth] + (piece.name,)
        yield piece, paths[piece.tid]


def as_calls(slices):
    """The slices, each ending when control returned to its caller: that is, with the last of its tail calls."""
    calls, later = [], {}
    for piece in reversed(slices):
        sibling = later.get((piece.tid, piece.depth))
        goes_on = sibling and sibling.args.get("tail_call") and sibling.start == piece.end
        calls.append(piece._replace(end=sibling.end) if goes_on else piece)
        later[piece.tid, piece.depth] = calls[-1]
    return calls[::-1]


def viewer(script, *arguments):
    """Runs a script of tests/viewers, and returns its lines of JSON."""
    require("node", "chromium")
    if not (PERFETTO / "node_modules/pprof-format").exists():
        pytest.skip("needs the viewers: run tests/viewers/setup --browser")
    return [json.loads(line) for line in run("node", TESTS / "viewers" / script, *arguments).splitlines()]


def read_to_end(terminal):
    text = b""
    try:
        while part := os.read(terminal, 65536):
            text += part
    except OSError:  # how a terminal says that the other side is closed
        pass
    os.close(terminal)
    return text.decode()
