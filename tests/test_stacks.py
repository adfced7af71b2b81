"""Stacks through exceptions, jumps, signals and fibers: more shapes, both compilers, and real interpreters."""
import os

import pytest

from support import PERFREEL, require, run
from support.simulated import PTSIM, assert_scores_with_overflows, score, simulate

PROGRAMS = PTSIM / "programs"


def score_recording(perfreel, recording):
    folded = perfreel(recording, "--weight=instructions", "--no-demangle", "--group-by=none", "-ofolded:-")
    return score(recording, folded.stdout)


def score_of(perfreel, *command):
    return score_recording(perfreel, simulate(perfreel.folder, "run", command))


def check_builds(perfreel, source, *builds):
    for compiler, *flags in map(str.split, builds):
        require(compiler)
        run(compiler, *flags, "-o", perfreel.folder / "program", PROGRAMS / source)
        assert score_of(perfreel, perfreel.folder / "program") >= 99.8


def check_script(perfreel, interpreter, script):
    require(interpreter)
    assert score_of(perfreel, interpreter, PROGRAMS / script) >= 99.8


def test_exceptions(perfreel):
    check_builds(perfreel, "unwinding.cc", "g++ -O2 -pthread", "g++ -O2 -pthread -static -s", "g++ -O0 -pthread",
                 "clang++-19 -O2 -pthread -s", "clang++-19 -O2 -pthread -mretpoline")


def test_jumps_and_signals(perfreel):
    check_builds(perfreel, "jumps.c", "gcc -O2", "gcc -O2 -static -s", "gcc -O2 -D_FORTIFY_SOURCE=2", "clang-19 -O2 -s")


def check_with_overflows(perfreel, least, *command):
    def score_at(period):
        run(PTSIM / "ptsim", "replay", "-o", recording, "--overflow-every", period, recording.with_suffix(".run"))
        return score_recording(perfreel, recording)

    recording = simulate(perfreel.folder, "run", command)
    assert_scores_with_overflows(least, score_at)


@pytest.mark.parametrize("compiler, source", [("g++", "unwinding.cc"), ("gcc", "jumps.c"), ("gcc", "fibers.c")])
def test_programs_with_frequent_overflows(perfreel, tmp_path, compiler, source):
    run(compiler, "-O2", "-pthread", "-o", tmp_path / "program", PROGRAMS / source)
    check_with_overflows(perfreel, 97, tmp_path / "program")


def test_an_interpreter_keeps_its_depth_through_overflows(perfreel):
    require("lua5.4")
    check_with_overflows(perfreel, 90, "lua5.4", PROGRAMS / "errors.lua")


def test_luajit_whose_catching_frame_only_the_unwinders_steps_tell(perfreel):
    require("luajit")
    assert score_of(perfreel, "luajit", "-joff", PROGRAMS / "errors.lua") >= 99.8


def test_ruby_whose_frames_catch_and_throw_again(perfreel):
    require("ruby")
    assert score_of(perfreel, "ruby", "--disable-gems", PROGRAMS / "errors.rb") >= 99.8


def test_fibers(perfreel):
    check_builds(perfreel, "coroutines.c", "gcc -O2", "gcc -O2 -static -s", "clang-19 -O2 -s")


def test_rust_panics(perfreel):
    check_builds(perfreel, "panics.rs", "rustc -O", "rustc -O -Cstrip=symbols")


def test_ocaml_exceptions(perfreel, tmp_path):
    require("ocamlopt")
    (tmp_path / "raises.ml").write_bytes((PROGRAMS / "raises.ml").read_bytes())
    for flags in [[], ["-g"]]:
        run("ocamlopt", *flags, "-o", "program", "raises.ml", cwd=tmp_path)
        assert score_of(perfreel, tmp_path / "program") >= 99.8


def test_lua(perfreel):
    check_script(perfreel, "lua5.4", "errors.lua")


def test_perl(perfreel):
    check_script(perfreel, "perl", "errors.pl")


def test_shells(perfreel):
    check_script(perfreel, "dash", "errors.sh")
    check_script(perfreel, "bash", "errors.sh")


def test_depth_and_memory_stay_bounded(perfreel, tmp_path):
    """Throws are slow to simulate, so there are as many of them only if THROWS says so."""
    require("time")
    run("g++", "-O2", "-o", tmp_path / "storm", PROGRAMS / "storm.cc")
    peaks = []
    for scale in [10, 1]:
        counts = [int(os.environ.get("THROWS", 2000)) // scale, 100_000 // scale]
        recording = simulate(tmp_path, "storm", [tmp_path / "storm", *counts])
        stacks = perfreel.folded(recording, "--weight=calls", "--group-by=none")
        assert max(stack.count(";") for stack in stacks) < 24
        assert [
            sum(calls for stack, calls in stacks.items() if stack.endswith(end))
            for end in ["main;thrower", "main;jumper"]
        ] + [stacks["once"]] == [*counts, counts[1]]
        run("time", "-f%M", "-o", tmp_path / "peak", PERFREEL, "-j1", recording, "-operfetto:/dev/null",
            env=os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"})
        peaks.append(int((tmp_path / "peak").read_text()))
    assert peaks[1] < 1.2 * peaks[0] + 2000
