"""Stacks through exceptions, jumps, signals and fibers: more shapes, both compilers, and real interpreters."""
import os

from support import PERFREEL, Case, require, run
from support.simulated import PTSIM, score, simulate

PROGRAMS = PTSIM / "programs"


class Stacks(Case):
    def score_of(self, *command, replay=(), options=()):
        recording = simulate(self.folder, "run", command, *replay)
        folded = self.perfreel(recording, "--weight=instructions", "--no-demangle", "--group-by=none", "-ofolded:-")
        return score(recording, folded.stdout, *options)

    def check_builds(self, source, *builds):
        for compiler, *flags in map(str.split, builds):
            with self.subTest(compiler=compiler, flags=flags):
                require(compiler)
                run(compiler, *flags, "-o", self.folder / "program", PROGRAMS / source)
                self.assertGreaterEqual(self.score_of(self.folder / "program"), 99.8)

    def check_script(self, interpreter, script):
        require(interpreter)
        self.assertGreaterEqual(self.score_of(interpreter, PROGRAMS / script), 99.8)

    def test_exceptions(self):
        self.check_builds("unwinding.cc", "g++ -O2 -pthread", "g++ -O2 -pthread -static -s", "g++ -O0 -pthread",
                          "clang++-19 -O2 -pthread -s", "clang++-19 -O2 -pthread -mretpoline")

    def test_jumps_and_signals(self):
        self.check_builds("jumps.c", "gcc -O2", "gcc -O2 -static -s", "gcc -O2 -D_FORTIFY_SOURCE=2", "clang-19 -O2 -s")

    def test_outer_frames_come_back_after_many_gaps(self):
        """Much is unknown with a gap every 20,000 instructions, but one that loses the stack must not lose it for good."""
        for compiler, source, least in [("g++", "unwinding.cc", 80), ("gcc", "jumps.c", 70)]:
            run(compiler, "-O2", "-pthread", "-o", self.folder / "program", PROGRAMS / source)
            self.assertGreaterEqual(self.score_of(self.folder / "program", replay=["--overflow-every", 20000]), least, source)

    def test_fibers(self):
        self.check_builds("coroutines.c", "gcc -O2", "gcc -O2 -static -s", "clang-19 -O2 -s")

    def test_rust_panics(self):
        self.check_builds("panics.rs", "rustc -O", "rustc -O -Cstrip=symbols")

    def test_ocaml_exceptions(self):
        require("ocamlopt")
        (self.folder / "raises.ml").write_bytes((PROGRAMS / "raises.ml").read_bytes())
        for flags in [[], ["-g"]]:
            run("ocamlopt", *flags, "-o", "program", "raises.ml", cwd=self.folder)
            self.assertGreaterEqual(self.score_of(self.folder / "program"), 99.8)

    def test_lua(self):
        self.check_script("lua5.4", "errors.lua")

    def test_perl(self):
        self.check_script("perl", "errors.pl")

    def test_shells(self):
        self.check_script("dash", "errors.sh")
        self.check_script("bash", "errors.sh")

    def test_depth_and_memory_stay_bounded(self):
        """Throws are slow to simulate, so there are as many of them only if THROWS says so."""
        require("time")
        run("g++", "-O2", "-o", self.folder / "storm", PROGRAMS / "storm.cc")
        peaks = []
        for scale in [10, 1]:
            counts = [int(os.environ.get("THROWS", 2000)) // scale, 100_000 // scale]
            recording = simulate(self.folder, "storm", [self.folder / "storm", *counts])
            stacks = self.folded(recording, "--weight=calls", "--group-by=none")
            self.assertLess(max(stack.count(";") for stack in stacks), 24)
            self.assertEqual([sum(calls for stack, calls in stacks.items() if stack.endswith(end))
                              for end in ["main;thrower", "main;jumper"]] + [stacks["once"]], [*counts, counts[1]])
            run("time", "-f%M", "-o", self.folder / "peak", PERFREEL, "-j1", recording, "-operfetto:/dev/null",
                env=os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"})
            peaks.append(int((self.folder / "peak").read_text()))
        self.assertLess(peaks[1], 1.2 * peaks[0] + 2000)
