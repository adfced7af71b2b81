#include "symbols/find/locate.h"

#include "base/text.h"

#include <sys/auxv.h>

static bool keep_by_id(struct elf_file *file, const struct build_id *id)
{
	return keep_if(file, build_id_matches(id, &file->build_id) && elf_file_has_code(file));
}

/* A file of the right name is the program, unless the recording knows better. */
static bool keep_by_name(struct elf_file *file, struct wanted_file *wanted)
{
	bool differs = wanted->build_id->size && !build_id_matches(wanted->build_id, &file->build_id);
	if (differs && !wanted->mismatch)
		wanted->mismatch = copy_text(file->path);
	return keep_if(file, !differs && elf_file_has_code(file));
}

size_t recorded_name_length(const char *path)
{
	static const char mark[] = " (deleted)";
	return strlen(base_name(path)) - (ends_with(path, mark) ? strlen(mark) : 0);
}

static bool find_among_binaries(const struct search_paths *search, struct wanted_file *wanted,
				struct elf_file *file)
{
	vector_each (binary, &search->binaries)
		if (open_given(file, *binary) && keep_by_id(file, wanted->build_id))
			return true;
	AUTO_FREE char *name =
		format_text("%.*s", (int)recorded_name_length(wanted->path), base_name(wanted->path));
	vector_each (binary, &search->binaries)
		if (strcmp(base_name(*binary), name) == 0 && open_given(file, *binary) &&
		    keep_by_name(file, wanted))
			return true;
	return false;
}

bool locate_program(const struct search_paths *search, struct wanted_file *wanted, struct elf_file *file)
{
	const struct build_id *id = wanted->build_id;
	return find_among_binaries(search, wanted, file) ||
	       (open_recorded(file, search, wanted->path) && keep_by_name(file, wanted)) ||
	       (open_cached(file, search, id, "elf") && keep_by_id(file, id)) ||
	       (open_cached(file, search, id, "") && keep_by_id(file, id)) ||
	       (search->symfs && open_recorded(file, search, base_name(wanted->path)) &&
		keep_by_name(file, wanted));
}

static bool open_own_vdso(struct elf_file *file)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return elf_file_open_memory(file, memcpy(allocate_zeroed(size, 1), header, size), size, "[vdso]");
}

bool locate_vdso(const struct search_paths *search, const struct build_id *id, bool is_this_kernel,
		 struct elf_file *file)
{
	struct wanted_file wanted = {.path = "[vdso]", .build_id = id};
	bool given = find_among_binaries(search, &wanted, file);
	free(wanted.mismatch);
	return given || (open_cached(file, search, id, "vdso") && keep_by_id(file, id)) ||
	       (open_own_vdso(file) && ((!id->size && is_this_kernel) || keep_by_id(file, id)));
}

bool locate_vmlinux(const struct search_paths *search, const struct build_id *id, const char *release,
		    struct elf_file *file)
{
	static const char *const places[][2] = {
		{"/boot/vmlinux-", ""},
		{"/usr/lib/debug/boot/vmlinux-", ""},
		{"/usr/lib/debug/lib/modules/", "/vmlinux"},
		{"/lib/modules/", "/build/vmlinux"},
	};
	vector_each (binary, &search->binaries)
		if (open_given(file, *binary) && keep_same_build(file, id))
			return true;
	for (size_t i = 0; release && i < COUNT_OF(places); i++) {
		AUTO_FREE char *path = format_text("%s%s%s", places[i][0], release, places[i][1]);
		if (open_recorded(file, search, path) && keep_same_build(file, id))
			return true;
	}
	return open_cached(file, search, id, "elf") && keep_same_build(file, id);
}
