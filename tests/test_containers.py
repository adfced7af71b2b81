"""Code that is not in a file at the recorded path: in containers, in a memfd, deleted, or on anonymous pages."""
import contextlib
import re
import shutil
import subprocess

import pytest

from support import require, run
from support.sampled import PID, Recording

JIT = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
__attribute__((noinline)) void native(void) { for (volatile long i = 0; i < 30000000; i++); }
int main(void) {
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), name[40];
    memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* counts its argument down */
    sprintf(name, "/tmp/perf-%d.map", getpid());
    FILE *map = getpid() == 1 ? fopen(name, "w") : NULL;
    if (map) fprintf(map, "%lx 6 generated\n", (long)code), fclose(map);
    do puts("ready"), fflush(stdout); while (getchar() != EOF && (native(), ((void (*)(long))code)(100000000), 1));
}
"""


def jit_recording(perfreel, *starts):
    """A process for each start, with generated code there and ten samples in it."""
    recording = Recording()
    for pid, start in enumerate(starts, PID):
        recording.records += [recording.comm(f"p{pid}", pid), recording.mmap("//anon", start, pid)]
        recording.records += [recording.sample(1 + i, [start + 16 * i], pid) for i in range(10)]
    recording.write(perfreel.folder / "perf.data")


def write_map(perfreel, path, start, name, size=0x100):
    (perfreel.folder / path).parent.mkdir(parents=True, exist_ok=True)
    (perfreel.folder / path).write_text(f"{start:x} {size:x} {name}\n")


def test_each_container_gets_the_map_that_covers_its_addresses(perfreel):
    jit_recording(perfreel, 0x10000, 0x20000)
    write_map(perfreel, "a/tmp/perf-1.map", 0x20000, "in_a")
    write_map(perfreel, "b/tmp/perf-1.map", 0x10000, "in_b")
    write_map(perfreel, "a/tmp/perf-100.map", 0x30000, "of_another_pid_100")
    for flags in ["--symfs=a", "--symfs=b"], ["--binary=a/tmp/perf-1.map", "--binary=b/tmp/perf-1.map"]:
        assert set(perfreel.folded(*flags)) == {"p100;in_b", "p101;in_a"}
        assert not {"unusable_file", "missing_binary"} & set(perfreel.warning_codes(*flags))


def test_of_two_maps_that_fit_neither_is_used(perfreel):
    jit_recording(perfreel, 0x10000)
    write_map(perfreel, "perf-1.map", 0x10000, "one")
    write_map(perfreel, "perf-2.map", 0x10000, "two")
    flags = "--binary=perf-1.map", "--binary=perf-2.map"
    assert perfreel.summary(*flags)["unresolved_percent"] == 100
    assert "both cover its addresses; give the right one with --binary, under the name perf-100.map" in perfreel(
        *flags).stderr
    write_map(perfreel, "perf-2.map", 0x10000, "one")
    assert list(perfreel.folded(*flags)) == ["p100;one"]
    write_map(perfreel, "perf-2.map", 0x10000, "two", 0x30)
    assert list(perfreel.folded(*flags)) == ["p100;one"]


def test_a_map_that_fits_two_processes_is_used_for_neither(perfreel):
    jit_recording(perfreel, 0x10000, 0x10000)
    write_map(perfreel, "perf-1.map", 0x10000, "one")
    assert perfreel.summary("--binary=perf-1.map")["unresolved_percent"] == 100
    write_map(perfreel, "perf-101.map", 0x10000, "own")
    assert [stack for stack in perfreel.folded("--binary=perf-101.map") if "own" in stack] == ["p101;own"]


def make_jit(folder):
    require("gcc")
    run("gcc", "-O1", "-xc", "-", "-o", folder / "jit", input=JIT)


@contextlib.contextmanager
def recorded_alive(perfreel, command):
    """Records a command that keeps running until the block ends."""
    require("perf")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        if not process.stdout.readline():
            pytest.skip("cannot start the program in this way")
        children = run("cat", f"/proc/{process.pid}/task/{process.pid}/children").split()
        work = f"echo >&{process.stdin.fileno()}; read done <&{process.stdout.fileno()}"
        recorded = subprocess.run(["perf", "record", "-qN", "-B", "-e", "cpu-clock:u", "-p",
                                   children[0] if children else str(process.pid), "--", "bash", "-c", work],
                                  cwd=perfreel.folder, pass_fds=[process.stdin.fileno(), process.stdout.fileno()])
        if recorded.returncode:
            pytest.skip("perf cannot attach")
        yield


def leaves(perfreel, *flags):
    return {stack.split(";")[-1] for stack in perfreel.folded(*flags)}


def test_a_running_process_is_named_from_its_own_root(perfreel, once):
    require("unshare")
    inside = "mount -t tmpfs none /tmp && cat <&3 >/tmp/contained && chmod +x /tmp/contained && exec /tmp/contained"
    with recorded_alive(perfreel, ["sh", "-c", f"exec unshare -rpfm sh -c '{inside}' 3<{once(make_jit) / 'jit'}"]):
        assert {"native", "generated"} <= leaves(perfreel)
        assert "native" not in leaves(perfreel, "--symfs=.")
    assert not {"native", "generated"} & leaves(perfreel)


def test_a_deleted_program_is_read_from_its_process_or_from_a_copy(perfreel, once):
    program = shutil.copy(once(make_jit) / "jit", perfreel.folder)
    with recorded_alive(perfreel, ["sh", "-c", f"exec 3<{program}; rm {program}; exec /proc/self/fd/3"]):
        assert "native" in leaves(perfreel)
    assert "native" not in leaves(perfreel)
    assert "native" in leaves(perfreel, "--symfs", once(make_jit))


class Program:
    """A library whose function `hot` fills two pages with instructions of five bytes."""
    BASE = 0x7f0000000000

    def __init__(self, perfreel):
        require("gcc")
        self.perfreel, self.path = perfreel, str(perfreel.folder / "app")
        run("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", self.path,
            input=".type hot, @function\nhot: .rept 1600; mov $0, %eax; .endr; ret\n.size hot, .-hot\n")
        self.hot = self.BASE + int(re.search(r"(\w+) t hot", run("nm", self.path))[1], 16)
        self.recording = Recording()

    def leaves(self, step, *flags):
        for i in range(8):
            self.recording.add(10 + i, self.hot + step * i)
        self.recording.write(self.perfreel.folder / "perf.data")
        return leaves(self.perfreel, *flags)


def test_a_memfd_is_a_program_only_if_one_is_known(perfreel):
    program = Program(perfreel)
    program.recording.map("/memfd:app (deleted)", program.hot, 0x2000, 0x1000)
    assert program.leaves(5, "--binary=app") == {"hot"}
    assert "1005:1" in perfreel("--profile-for=app", "-oautofdo:-", "--autofdo-addresses=offset").stdout
    write_map(perfreel, "perf-100.map", program.hot, "generated")
    assert leaves(perfreel, "--binary=perf-100.map") == {"generated"}


@pytest.mark.parametrize("mapped_from", [0, 0x1000], ids=["moved while recorded", "moved before"])
def test_code_on_anonymous_pages_is_still_its_programs(perfreel, mapped_from):
    program = Program(perfreel)
    program.recording.map(program.path, program.hot + mapped_from, 0x2000 - mapped_from, 0x1000 + mapped_from)
    program.recording.map("//anon", program.hot, 0x1000)
    assert program.leaves(5) == {"hot"}
    assert "missing_binary" not in perfreel.warning_codes()
    assert "1005:1" in perfreel("--profile-for=app", "-oautofdo:-", "--autofdo-addresses=offset").stdout


@pytest.mark.parametrize("step, has_map", [(3, False), (5, True)], ids=["does not fit", "has a map"])
def test_a_jit_in_the_place_of_an_unloaded_library_stays_one(perfreel, step, has_map):
    program = Program(perfreel)
    program.recording.map("/bin/host", 0x400000, 0x1000)
    program.recording.map(program.path, program.hot, 0x2000, 0x1000)
    program.recording.map("//anon", program.hot, 0x1000)
    write_map(perfreel, "perf-100.map", program.hot, "generated")
    assert "hot" not in program.leaves(step, *["--binary=perf-100.map"] * has_map)
