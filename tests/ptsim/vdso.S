/* On AArch64 a signal handler returns into the vDSO. QEMU has these instructions at the start of a page that
 * belongs to no file, so the recording names this one in its place. */
	.balign 4096
	.global __kernel_rt_sigreturn
	.type __kernel_rt_sigreturn, @function
__kernel_rt_sigreturn:
	mov x8, 139
	svc 0
	.size __kernel_rt_sigreturn, . - __kernel_rt_sigreturn
