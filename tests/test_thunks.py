"""Calls and returns that are no function's own, and so must not show."""
from support import run
from support.pt import KERNEL, encode

RETPOLINE = """
_start: call f
.back:  syscall
f:      call __x86_indirect_thunk_rax
.called: jmp __x86_indirect_thunk_rax
g:      jmp __x86_return_thunk
h:      jmp __x86_return_thunk
__x86_indirect_thunk_rax: call .replace
.trap:  pause; lfence; jmp .trap
.replace: mov %rax, (%rsp)
        jmp __x86_return_thunk
__x86_return_thunk: ret
"""


def test_a_retpoline_that_ends_in_a_return_thunk(perfreel, scenario):
    scenario.record(RETPOLINE, "sync:100,_start tip:g tnt:T tip:h tnt:T pgd")
    assert scenario.tree() == "_start(f(g) h [syscall])"
    assert [piece.name for piece in perfreel.slices() if piece.args.get("tail_call")] == ["h"]
    scenario.assert_perf_agrees()


def test_calls_that_fill_the_return_predictor_are_none_in_text_either(scenario, tmp_path):
    scenario.record("_start: call f; syscall\nf: call .one; int3\n.one: call .two; int3\n.two: add $16, %rsp; ret",
                    "sync:100,_start tip:0x401005 pgd")
    fields = "hw:comm,tid,time,flags,ip,addr,sym,dso"
    (tmp_path / "text").write_text(scenario.perf_script("--itrace=b", "--ns", "-F", fields))
    assert scenario.tree() == scenario.tree("text") == "_start(f [syscall])"


def test_a_call_whose_return_address_is_taken_off_the_stack(scenario):
    scenario.record("_start: call .helper; syscall\n.helper: pop %rbp; call g; push %rbp; ret\ng: ret",
                    "sync:100,_start tnt:TT pgd")
    assert scenario.tree() == "_start(g [syscall])"
    scenario.assert_perf_agrees()


def test_a_kernel_function_that_is_entered_by_its_padding(scenario, tmp_path):
    """With retbleed=stuff, Linux counts each call there."""
    user = scenario.program("_start: syscall\n.back: syscall")
    kernel = scenario.program("_text: nop\n_stext: nop\nentry: call __pfx_f; sysretq\nbefore: ret\n"
                              "__pfx_f: nop\nf: ret\n_etext: nop", "vmlinux", address=KERNEL)
    (tmp_path / "kallsyms").write_text(run("nm", "-n", kernel.path))
    recording = scenario.begin(user, kernel=True)
    recording.map_kernel(kernel)
    recording.trace(encode("sync:100,_start tip:entry tnt:T tip:.back fup:.back pgd", user, kernel))
    scenario.save(recording)
    assert scenario.tree(f"--vmlinux={kernel.path}", "--kallsyms=kallsyms") == "_start(entry(f) [interrupt])"
