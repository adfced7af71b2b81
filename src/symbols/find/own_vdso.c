/* The vDSO of the kernel that runs here, which is right only for a recording of the same kernel. */
#include "base/file.h"
#include "symbols/find/finder.h"

#include <elf.h>
#include <sys/auxv.h>

bool find_own_vdso(struct finders *finders UNUSED, struct file_query *query)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (query->role != FILE_VDSO || !header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	bool is_same_kernel = is_running_release(query->release) && strcmp(query->path, "[vdso]") == 0;
	if (!query->build_id.size && !is_same_kernel)
		return false;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return offer(query, (struct offered_file){open_bytes(header, size), "[vdso]", !query->build_id.size});
}
