"""Recordings of real programs, made by tests/ptsim."""
import functools

import pytest

from . import TESTS, require, require_built, require_x86, run

PTSIM = TESTS / "ptsim"


@functools.cache
def qemu_takes_plugins():
    return "-plugin" in run("qemu-x86_64", "-h")


def require_simulator():
    require_x86()
    require_built("HAVE_LIBIPT")
    require("qemu-x86_64", "c++")
    if not qemu_takes_plugins():
        pytest.skip("needs a qemu-x86_64 that takes plugins, as in Debian 12; a static one does not")


def make_workloads(folder):
    require_simulator()
    run(PTSIM / "make-workloads", folder, "small")


def simulate(folder, name, command, *replay_options):
    """Runs a command under the simulator, and returns the path of its recording."""
    require_simulator()
    run(PTSIM / "ptsim", "run", folder / f"{name}.run", *command, cwd=folder)
    run(PTSIM / "ptsim", "replay", "-o", folder / f"{name}.data", *replay_options, folder / f"{name}.run")
    return folder / f"{name}.data"


def score(recording, folded_text, *options):
    """The percentage of the recording's instructions that the text has under their true stack."""
    return float(run(PTSIM / "score-stacks", recording, "-", *options, input=folded_text))


def assert_scores_with_overflows(least, score_at):
    """score_at(period) scores a replay with an overflow every `period` instructions. Where the gaps fall differs
    from run to run, and one in the wrong place can cost the whole score. So three of up to 24 periods must do."""
    scores = []
    for period in range(17000, 23000, 250):
        scores.append(score_at(period))
        if sum(score >= least for score in scores) == 3:
            return
    pytest.fail(f"fewer than three of {scores} reach {least}")
