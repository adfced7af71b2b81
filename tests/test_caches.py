"""Programs that are no longer on the disk: on a debuginfod server, or in the tarball of perf archive."""
import http.server
import os
import re
import socket
import tarfile
import threading
import time

import pytest

from support import require, require_built, run
from support.sampled import Recording

SOURCE = "volatile int n;\nstatic inline void inner(void) { n *= n; }\nint main(void) { inner(); return 0; }\n"


def make_app(folder):
    require("gcc")
    (folder / "app.c").write_text(SOURCE)
    run("sh", "-c", "gcc -O2 -g app.c -o app && gcc -O0 -g app.c -o other && strip app -o stripped && "
        "objcopy --only-keep-debug app app.debug && rm app.c", cwd=folder)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


@pytest.fixture
def app(perfreel, once):
    """The folder of a program that ran as /gone/app, beside two libraries that nobody has."""
    folder = once(make_app)
    recording = Recording()
    ids = {"/gone/app": build_id(folder / "app"), "/gone/liba.so": "aa" * 20, "/gone/libb.so": "bb" * 20}
    main = int(re.search(r"(\w+) T main", run("nm", folder / "app"))[1], 16)
    recording.features[2] = b""
    for index, (path, hexadecimal) in enumerate(ids.items(), 1):
        recording.features[2] += recording.record(
            0, recording.pack("i", -1) + bytes.fromhex(hexadecimal).ljust(24, b"\0") + path.encode().ljust(64, b"\0"))
        recording.map(path, index << 20, 0x2000)
        recording.add(index, (index << 20) + main)
    recording.write(perfreel.folder / "perf.data")
    return folder


class Server(http.server.ThreadingHTTPServer):
    """A debuginfod on loopback. It has `files` by the last part of their URL, for one build id."""

    def __init__(self, hexadecimal):
        super().__init__(("127.0.0.1", 0), Handler)
        self.prefix, self.files, self.requests, self.delay = f"/buildid/{hexadecimal}/", {}, [], 0


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        time.sleep(self.server.delay)
        contents = self.server.files.get(self.path.removeprefix(self.server.prefix).split("/")[0])
        self.send_response(200 if contents else 404)
        self.send_header("Content-Length", str(len(contents or b"")))
        self.send_header("Last-Modified", self.date_time_string(10**9))
        self.end_headers()
        self.wfile.write(contents or b"")

    def log_message(self, *_):
        pass


def ask_only(monkeypatch, perfreel, port):
    require_built("HAVE_DEBUGINFOD")
    for name in [name for name in os.environ if name.startswith("DEBUGINFOD_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(perfreel.folder / "cache"))


@pytest.fixture
def server(perfreel, app, monkeypatch):
    with Server(build_id(app / "app")) as started:
        started.files = {"executable": (app / "stripped").read_bytes(), "debuginfo": (app / "app.debug").read_bytes(),
                         "source": SOURCE.encode()}
        ask_only(monkeypatch, perfreel, started.server_port)
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.shutdown()


def test_debuginfod_gives_names_inlined_frames_and_lines(perfreel, server):
    main, inner = perfreel.slices("--debuginfod")[:2]
    assert [(each.name, each.args["line"]) for each in (main, inner)] == [("main", 3), ("inner", 2)]
    assert re.search(r"app.c:2 +inner +static inline void inner", perfreel("--debuginfod", "-olines:-").stdout)
    asked = len(server.requests)
    assert "app;main;inner" in perfreel.folded("--debuginfod")
    assert len(server.requests) == asked, "the cache is not used"


def test_debuginfod_gives_sources(perfreel, app, server):
    done = perfreel("--debuginfod", "-olines:-", "-oa.callgrind")
    assert re.search(r" app.c:2 +inner +static inline void inner", done.stdout)
    assert "app.c" not in done.stderr
    copy = re.search(r"(?m)^f[li]=\S+ (.*app.c)$", (perfreel.folder / "a.callgrind").read_text())[1]
    assert open(copy).read() == SOURCE

    (perfreel.folder / "app.c").write_text("edited\nsince\n")
    os.utime(perfreel.folder / "app.c", (2**32, 2**32))
    assert perfreel("--debuginfod", "-olines:-", f"--source-map={app}=.").stdout == done.stdout


def test_nothing_is_asked_without_the_flag(perfreel, app, server):
    warnings = perfreel("--binary", app / "stripped").stderr
    assert re.search(r"has no symbols.*--debuginfod", warnings)
    assert server.requests == []


def test_a_server_that_sends_another_build_is_not_believed(perfreel, app, server):
    server.files = {"executable": (app / "other").read_bytes()}
    summary = perfreel.summary("--debuginfod")
    assert summary["unresolved_percent"] == 100
    assert [each["code"] for each in summary["warnings"]].count("debuginfod_failed") == 1


def test_a_server_that_is_down_costs_one_warning(perfreel, app, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        ask_only(monkeypatch, perfreel, not_listening.getsockname()[1])
        assert perfreel.warning_codes("--debuginfod").count("debuginfod_failed") == 1


def test_a_slow_server_is_asked_for_one_file(perfreel, server, monkeypatch):
    server.delay = 60
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    monkeypatch.setenv("DEBUGINFOD_RETRY_LIMIT", "0")
    assert perfreel.warning_codes("--debuginfod").count("debuginfod_failed") == 1
    assert len(set(server.requests)) == 1


def write_archive(perfreel, members):
    require_built("HAVE_LIBARCHIVE")
    with tarfile.open(perfreel.folder / "perf.data.tar.bz2", "w:bz2") as archive:
        for name, path in members.items():
            archive.add(path, name)
    return "--buildid-dir=perf.data.tar.bz2"


def test_an_archive_has_programs_and_debug_files(perfreel, app):
    entry = f"gone/app/{build_id(app / 'app')}"
    flag = write_archive(perfreel, {f"{entry}/elf": app / "stripped", f"{entry}/debug": app / "app.debug"})
    assert "app;main;inner" in perfreel.folded(flag)
    archive = perfreel.folder / "perf.data.tar.bz2"
    archive.write_bytes(archive.read_bytes()[:-300])
    assert "perf.data.tar.bz2 could not be read" in perfreel(flag).stderr


def cache_vdso(perfreel, cache, function, salt=""):
    """Puts a vDSO in a cache, and returns its path below that."""
    require("gcc")
    built = perfreel.folder / "vdso.so"
    run("gcc", "-shared", "-nostdlib", "-Wl,--build-id", "-xassembler", "-", "-o", built,
        input=f'.globl {function}\n{function}: .skip 64, 0x90\n.section .note.Linux, "a", @note\n'
              f'.long 6, 2f - 1f, 0x100\n.asciz "Linux"\n.balign 4\n1: .asciz "{salt}"\n2: .balign 4\n')
    path = perfreel.folder / cache / "[vdso]" / build_id(built) / "vdso"
    path.parent.mkdir(parents=True)
    return built.rename(path)


def test_the_vdso_of_another_kernel_without_a_build_id(perfreel):
    recording = Recording()
    recording.features[4] = recording.string("9.9.0-other")
    recording.map("[vdso]", 0x7fff00000000, 0x2000)
    recording.add(1, 0x7fff00001004)
    recording.write(perfreel.folder / "perf.data")

    cache_vdso(perfreel, ".debug", "of_this_machine")
    assert perfreel.summary()["unresolved_percent"] == 100
    first = cache_vdso(perfreel, "copied", "first")
    assert list(perfreel.folded("--buildid-dir=copied")) == ["app;first"]
    assert list(perfreel.folded(write_archive(perfreel, {f"[vdso]/{first.parent.name}/vdso": first}))) == ["app;first"]
    cache_vdso(perfreel, "copied", "second")
    assert "uncertain_file" in perfreel.warning_codes("--buildid-dir=copied")
    cache_vdso(perfreel, "copied", "of_that_release", "9.9.0-other")
    assert list(perfreel.folded("--buildid-dir=copied")) == ["app;of_that_release"]
