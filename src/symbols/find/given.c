/* The files that the user named, which are matched by build id, or else by name. */
#include "base/file.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/finder.h"

#include <errno.h>

void given_file_open(struct given_file *given, const char *path)
{
	given->path = path;
	given->descriptor = path ? open_regular(path) : -1;
	given->failure = errno;
	struct elf_file file;
	struct elf_section section;
	if (!elf_file_open(&file, copy_descriptor(given->descriptor), path))
		return;
	given->build_id = file.build_id;
	given->is_executable =
		(file.header.e_type == ET_EXEC || elf_file_find_section(&file, ".interp", &section)) &&
		!strstr(base_name(path), ".so");
	elf_file_close(&file);
}

static bool offer_given(struct file_query *query, struct given_file *given, bool is_named)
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

static bool has_wanted_name(const struct given_file *given, const struct file_query *query)
{
	const char *wanted = query->link ? query->link : query->path, *name = base_name(given->path);
	if (!wanted || (query->role == FILE_DEBUG && !query->link))
		return false;
	wanted = base_name(wanted);
	return strlen(name) == undeleted_length(wanted) && starts_with(wanted, name);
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
