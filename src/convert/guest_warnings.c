#include "convert/guest_warnings.h"

const char *remedy_for_guest(bool is_kernel, bool needs_code)
{
	if (!is_kernel)
		return "it is a guest's; give a folder that has the guest's root under its hypervisor's pid with "
		       "--guestmount DIR, or the file with --binary FILE";
	return needs_code
		       ? "copy the guest's /proc/kallsyms and kcore with perf buildid-cache --kcore and give that "
			 "kallsyms with --guestkallsyms FILE, or give --guestvmlinux FILE or --guestmount DIR"
		       : "give a copy of the guest's /proc/kallsyms, made as root, with --guestkallsyms FILE, or "
			 "give --guestvmlinux FILE or --guestmount DIR";
}

static void warn_of_kernel(const struct recorded_system *system, struct warnings *warnings)
{
	const struct program *kernel = system->kernel;
	const char *vmlinux = system->guest.vmlinux;
	if (!kernel || !kernel->is_loaded || !vmlinux)
		return;
	if (!kernel->file.elf)
		warnings_add(
			warnings, "unusable_file",
			"--guestvmlinux %s was not used: it must be an uncompressed ELF file with symbols, of the "
			"build that the guest ran",
			vmlinux);
	else if (!system->anchor_address)
		warnings_add(
			warnings, "guest_kernel_not_placed",
			"nothing says where the guest's boot put %s, so its names are right only if the guest was "
			"booted with nokaslr; give the guest's /proc/kallsyms too, with --guestkallsyms FILE",
			vmlinux);
}

void warn_of_guests(const struct plan *plan, const struct stats *stats, struct warnings *warnings)
{
	bool needs_code = plan->settings.has_calls;
	if (stats->missing_guest_code && plan->options->is_quick) {
		warnings_add(warnings, "guest_not_decoded",
			     "a guest ran, and is shown only as [guest]; leave out --quick");
		return;
	}
	if (stats->missing_guest_code & GUEST_KERNEL_CODE)
		warnings_add(warnings, "guest_not_decoded",
			     "a guest's kernel ran, and is shown only as [guest]; %s",
			     remedy_for_guest(true, needs_code));
	if (stats->missing_guest_code & GUEST_USER_CODE)
		warnings_add(
			warnings, "guest_not_decoded",
			"a guest's user space ran, and is shown only as [guest]; record in the guest too and add that "
			"with perf inject --guest-data, or give --guest-code if the guest runs its hypervisor's code");
	if (plan->set->guests)
		vector_each (guest, &plan->set->guests->recordings)
			warn_of_kernel(&(*guest)->machine.system, warnings);
}
