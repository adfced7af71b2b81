/* Debian ships no header for QEMU's plugin interface: these are its version 1 calls. */
#ifndef QEMU_H
#define QEMU_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t plugin_id;
struct tb;
struct insn;
enum { NO_REGS, INLINE_ADD = 0 };
size_t qemu_plugin_tb_n_insns(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t);
const void *qemu_plugin_insn_data(const struct insn *);
size_t qemu_plugin_insn_size(const struct insn *);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_insn_exec_inline(struct insn *, int, void *, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(plugin_id,
					  void (*)(plugin_id, unsigned, int64_t, uint64_t, uint64_t, uint64_t,
						   uint64_t, uint64_t, uint64_t, uint64_t, uint64_t));
void qemu_plugin_register_vcpu_syscall_ret_cb(plugin_id, void (*)(plugin_id, unsigned, int64_t, int64_t));
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(plugin_id, void *), void *);

#define UNUSED __attribute__((unused))

/* The interface cannot read registers, and its memory callbacks crash QEMU 7.2 once a thread starts. But
 * generated code calls a callback with the guest's register file in the host's %rbp, which the callback's
 * prologue saves. */
#define GUEST_REGISTERS (*(const uint64_t **)__builtin_frame_address(0))
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, AARCH64_SP = 8 + 31 /* after AArch32's registers */ };

#endif
