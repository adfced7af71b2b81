"""Real runs of perf record, for the tests of the readers."""
import subprocess

import pytest

import support

PROGRAM = """
#include <stdlib.h>
#include <time.h>
volatile long sum;
__attribute__((noinline)) void spin(void) { for (int i = 0; i < 1000000; i++) sum += i; }
int main(int count, char **arguments) { while (clock() < atol(arguments[count - 1]) * 1000) spin(); return 0; }
"""


def make_spinner(folder):
    """`spinner N` works for N ms of CPU time."""
    support.require("cc", "perf")
    support.run("cc", "-O0", "-fno-omit-frame-pointer", "-x", "c", "-o", folder / "spinner", "-", input=PROGRAM)


def record(folder, *options, command):
    """Returns what perf record wrote to standard output."""
    usual = ["-q", "-N", "-e", "cpu-clock:u", "-g", "-o", "perf.data"]
    done = subprocess.run(["perf", "record", *usual, *options, "--", *command],
                          cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        pytest.skip(f"perf cannot record with {options}: {done.stderr[:200]}")
    return done.stdout


def script(path, *options):
    return support.run("perf", "script", "-i", path, *options)
