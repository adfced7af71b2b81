/* The files that the user named, which are matched by build id, or else by name. */
#include "base/file.h"
#include "symbols/elf/packed_elf.h"
#include "symbols/find/finder.h"

#include <errno.h>

void given_file_open(struct given_file *given, const char *path)
{
	given->path = path;
	given->descriptor = path ? open_regular(path) : -1;
	given->failure = errno;
	struct elf_file file;
	struct elf_section section;
	if (!packed_elf_open(&file, copy_descriptor(given->descriptor), path))
		return;
	given->build_id = file.build_id;
	given->is_executable =
		(file.header.e_type == ET_EXEC || elf_file_find_section(&file, ".interp", &section)) &&
		!strstr(base_name(path), ".so");
	elf_file_close(&file);
}

bool offer_given(struct file_query *query, struct given_file *given, bool is_named)
{
	if (!given->path)
		return false;
	int descriptor = copy_descriptor(given->descriptor);
	if (given->descriptor < 0)
		errno = given->failure;
	if (!offer(query, (struct offered_file){descriptor, given->path, is_named}))
		return false;
	given->is_used = true;
	return true;
}

/* A module is the same, compressed or not. */
static size_t stem_length(const char *name)
{
	const char *suffix = strstr(name, ".ko.");
	return suffix ? (size_t)(suffix - name) + strlen(".ko") : strlen(name);
}

static bool has_wanted_name(const struct given_file *given, const struct file_query *query)
{
	const char *path = query->link ? query->link : query->path, *name = base_name(given->path);
	if (!path || (query->role == FILE_DEBUG && !query->link) || query->role == FILE_ANY_VDSO)
		return false;
	AUTO_FREE char *wanted = recorded_file_name(path);
	return stem_length(name) == stem_length(wanted) && strncmp(name, wanted, stem_length(name)) == 0;
}

/* FreeBSD's kernel is mapped like any program. */
static bool wants_kernel(const struct file_query *query)
{
	return query->role == FILE_VMLINUX ||
	       (query->role == FILE_PROGRAM && query->path && starts_with(query->path, "/boot/") &&
		strcmp(base_name(query->path), "kernel") == 0);
}

bool find_given(struct finders *finders, struct file_query *query)
{
	if (query->role == FILE_SOURCE)
		return false;
	if (query->role == FILE_KALLSYMS)
		return offer_given(query, &finders->kallsyms, true);
	if (wants_kernel(query) && offer_given(query, &finders->vmlinux, true))
		return true;
	vector_each (binary, &finders->binaries)
		if (build_id_matches(&query->build_id, &binary->build_id) &&
		    offer_given(query, binary, false))
			return true;
	vector_each (binary, &finders->binaries)
		if (has_wanted_name(binary, query) && offer_given(query, binary, true))
			return true;
	return false;
}
