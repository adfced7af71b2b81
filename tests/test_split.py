"""--split keeps a state from one file of a set to the next. Given the files backwards it cannot, and reads all the
earlier ones for each, so the two orders check each other."""
import random

import pytest

from support import parse_folded
from support.perfdata import Recording

FORK, EXIT, SWITCH, SWITCH_OUT = 7, 4, 14, 1 << 13


def random_life(recording, seed, steps):
    """Processes that fork, exec, rename themselves, map files over one another, wait, and exit. Pids are used again."""
    choose, alive, waiting = random.Random(seed), [7], set()

    def task(kind, pid, parent, time):
        return recording.record(kind, recording.pack("iiiiQ", pid, parent, pid, parent, time) +
                                recording.trailer(pid, time))

    def program(pid, time):
        return b"".join(recording.mmap(f"/missing/program-{time}", 0x1000 * page, pid, time) for page in (1, 2, 3))

    yield program(7, 0)
    for time in range(1000, 1000 * (steps + 1), 1000):
        pid, other, action = choose.choice(alive), choose.randrange(8, 30), choose.randrange(40)
        if pid in waiting:
            if action < 4:
                waiting.remove(pid)
                yield recording.record(SWITCH, recording.trailer(pid, time), 0)
        elif action < 3 and other not in alive:
            alive.append(other)
            yield task(FORK, other, pid, time) + recording.record(SWITCH, recording.trailer(other, time + 1), 0)
        elif action < 6:
            yield recording.comm(f"name-{time}", pid, time, by_exec=action == 3) + program(pid, time) * (action == 3)
        elif action < 12:
            yield recording.mmap(f"/missing/file-{time}", 0x1000 * choose.randrange(1, 4), pid, time)
        elif action == 12 and pid != 7:
            alive.remove(pid)
            yield task(EXIT, pid, 7, time)
        elif action == 13 and pid != 7:
            waiting.add(pid)
            yield recording.record(SWITCH, recording.trailer(pid, time), SWITCH_OUT)
        else:
            yield recording.sample(time, [0x1010, 0x2020, 0x3030], pid)


def split_both_ways(perfreel, tmp_path, names, *options):
    results = []
    for order in names, names[::-1]:
        perfreel(*order, "--split", "--group-by=tid", "-o", "%i.folded", *options)
        results.append([parse_folded((tmp_path / f"{name}.folded").read_text()) for name in names])
    return results


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("weight", ["samples", "off-cpu"])
def test_the_state_stands_in_for_the_earlier_files(perfreel, tmp_path, seed, weight):
    recording, names = Recording(), []
    records = list(random_life(recording, seed, 3000))
    for number in range(12):
        part = b"".join(records[number * len(records) // 12:(number + 1) * len(records) // 12])
        names.append(f"perf.data.202401011000{number:02}00")
        (tmp_path / names[-1]).write_bytes(recording.file(recording.compressed(part, not number) if seed % 2 else part))
    forwards, backwards = split_both_ways(perfreel, tmp_path, names, f"--weight={weight}")
    assert forwards == backwards
    assert len(forwards[-1]) > 1
