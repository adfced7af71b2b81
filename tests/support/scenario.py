"""A test as a scenario: code, packets and the expected result in one place, with perf as a second opinion."""
import os
import re

import pytest

from . import assert_same, require, run
from .pt import Program, Recording, encode

PID = 100
CALLS = """
_start: call f
.back:  call *%rax
.last:  syscall
f:      jz .skip
        call g
.skip:  ret
g:      ret
"""


class Scenario:
    def __init__(self, perfreel):
        self.perfreel, self.folder = perfreel, perfreel.folder

    def program(self, source, name="program", **options):
        return Program(self.folder / name, source, **options)

    def begin(self, program, **options):
        """A recording in which the program has just been started, as process PID on CPU 0."""
        recording = Recording(**options)
        recording.switch(10, 0, PID)
        recording.exec(20, PID, program)
        return recording

    def save(self, recording):
        return recording.write(self.folder / "perf.data")

    def record(self, source, packets, **options):
        """Writes the recording of one program that runs on one CPU, and returns the program."""
        program = self.program(source)
        recording = self.begin(program, **options)
        recording.trace(encode(packets, program))
        self.save(recording)
        return program

    def tree(self, *arguments, tid=PID):
        """A thread's slices as in "main(f(g) h)". One that is inferred ends in a question mark."""
        text, depth = "", -1
        for piece in self.perfreel.slices(*arguments):
            if piece.tid == tid:
                text += "(" if piece.depth > depth >= 0 else ")" * (depth - piece.depth) + " " * (depth >= 0)
                text += piece.name + "?" * piece.args.get("inferred", False)
                depth = piece.depth
        return text + ")" * depth

    def marks(self, *arguments):
        return [(event["name"], event["args"]) for event in self.perfreel.chrome(*arguments)["traceEvents"]
                if event["ph"] in "iC"]

    def gaps(self, *arguments):
        return {cause: count for cause, count in self.perfreel.summary(*arguments)["gaps"].items() if count}

    def listed(self, *arguments):
        """The thread and the address of each instruction."""
        lines = [line.split() for line in self.perfreel(*arguments, "-olisting:-").stdout.splitlines()]
        return [(int(ids.split("/")[1]), int(address, 16)) for ids, _, address, *_ in lines if address != "-"]

    def perf(self, command, *arguments):
        """$PERF can name another version to read the recording."""
        require("perf")
        program = "perf" if command == "inject" else os.environ.get("PERF", "perf")
        environment = {"HOME": str(self.folder), "PATH": "/usr/bin:/bin:/usr/local/bin"}
        injects_guests = command == "inject" and "--jit" not in arguments
        if injects_guests and "version 7.2" in run(program, "version", env=environment):
            pytest.skip("this perf's inject crashes on guests")
        return run(program, command, "-i", self.folder / "perf.data", *arguments, cwd=self.folder, env=environment)

    def perf_script(self, *arguments):
        return self.perf("script", *arguments)

    def assert_perf_agrees(self, *arguments, but_for=None):
        """That each thread ran the same instructions, `but_for` one address. The arguments are for both programs."""
        lines = self.perf_script("--itrace=i1i", "-F", "tid,event,ip", *arguments).splitlines()
        theirs = [(int(tid), int(address, 16)) for tid, event, address in map(str.split, lines)
                  if "instructions" in event]
        assert theirs
        assert_same(*(sorted((entry for entry in listed if entry[1] != but_for), key=lambda entry: entry[0])
                      for listed in (self.listed(*arguments), theirs)))

    def perf_events(self, kinds, pattern):
        """What `pattern` finds in the events that perf makes of those kinds."""
        return re.findall(pattern, self.perf_script(f"--itrace={kinds}", "-F", "event,synth,flags,ip"))
