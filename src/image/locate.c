#include "image/locate.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zlib.h>

static const char system_debug_dir[] = "/usr/lib/debug";

/* For kernels before 5.6. Unlike openat2() it cannot follow an absolute link back into the root. */
static int open_below_by_name(const char *root, const char *path)
{
	AUTO_FREE char *joined = format_text("%s/%s", root, path);
	AUTO_FREE char *real_root = realpath(root, NULL);
	AUTO_FREE char *real = realpath(joined, NULL);
	if (!real_root || !real || !starts_with(real, real_root))
		return -1;
	return real[strlen(real_root)] == '/' || !real_root[1] ? open_regular(real) : -1;
}

static int open_below(const char *root, const char *path)
{
	AUTO_CLOSE int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	AUTO_CLOSE int place = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
	if (place < 0)
		return errno == ENOSYS || errno == EPERM ? open_below_by_name(root, path) : -1;
	struct stat status;
	if (fstat(place, &status) || !S_ISREG(status.st_mode))
		return -1;
	how.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

int locate_recorded_path(const struct search_paths *search, const char *path, char **opened)
{
	if (!search->symfs) {
		*opened = copy_text(path);
		return open_regular(path);
	}
	*opened = format_text("%s/%s", search->symfs, path + (path[0] == '/'));
	return open_below(search->symfs, path);
}

int locate_recorded_file(const struct search_paths *search, const char *path, char **opened)
{
	vector_each (binary, &search->binaries) {
		if (strcmp(base_name(*binary), base_name(path)) == 0) {
			*opened = copy_text(*binary);
			return open_regular(*binary);
		}
	}
	int descriptor = locate_recorded_path(search, path, opened);
	if (descriptor >= 0 || !search->symfs)
		return descriptor;
	free(*opened);
	return locate_recorded_path(search, base_name(path), opened);
}

bool read_whole(int descriptor, struct buffer *contents)
{
	enum { STEP = 1 << 16, LARGEST = 1 << 30 };
	contents->count = 0;
	if (descriptor < 0)
		return false;
	for (ssize_t size;
	     contents->count < LARGEST && (size = read(descriptor, buffer_room(contents, STEP), STEP)) > 0;)
		contents->count += (size_t)size;
	close(descriptor);
	return true;
}

static char *path_by_build_id(const char *folder, const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = show_build_id(id);
	return format_text("%s/.build-id/%.2s/%s%s", folder, hex.text, hex.text + 2, suffix);
}

int locate_in_cache(const struct search_paths *search, const struct build_id *id, const char *member,
		    char **opened)
{
	const char *home = search->symfs ? "" : getenv("HOME");
	AUTO_FREE char *usual = format_text("%s/.debug", home ? home : "");
	AUTO_FREE char *suffix = format_text("%s%s", *member ? "/" : "", member);
	AUTO_FREE char *path =
		path_by_build_id(search->buildid_dir ? search->buildid_dir : usual, id, suffix);
	if (!search->buildid_dir)
		return locate_recorded_path(search, path, opened);
	*opened = copy_text(path);
	return open_regular(path);
}

static bool open_given(struct elf_file *file, const char *path)
{
	return elf_file_open(file, open_regular(path), path);
}

static bool open_recorded(struct elf_file *file, const struct search_paths *search, const char *path)
{
	AUTO_FREE char *opened = NULL;
	int descriptor = locate_recorded_path(search, path, &opened);
	return elf_file_open(file, descriptor, opened);
}

static bool open_cached(struct elf_file *file, const struct search_paths *search, const struct build_id *id,
			const char *member)
{
	if (!id->size)
		return false;
	AUTO_FREE char *opened = NULL;
	int descriptor = locate_in_cache(search, id, member, &opened);
	return elf_file_open(file, descriptor, opened);
}

static bool keep_if(struct elf_file *file, bool condition)
{
	if (!condition)
		elf_file_close(file);
	return condition;
}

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

static bool find_among_binaries(const struct search_paths *search, struct wanted_file *wanted,
				struct elf_file *file)
{
	vector_each (binary, &search->binaries)
		if (open_given(file, *binary) && keep_by_id(file, wanted->build_id))
			return true;
	vector_each (binary, &search->binaries)
		if (strcmp(base_name(*binary), base_name(wanted->path)) == 0 && open_given(file, *binary) &&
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

static bool keep_debug_file(struct elf_file *file, const struct elf_file *program)
{
	struct elf_section symbols;
	return keep_if(file, build_id_matches(&program->build_id, &file->build_id) &&
				     strcmp(file->path, program->path) != 0 &&
				     elf_file_find_section(file, ".symtab", &symbols));
}

static bool find_debug_file_by_id(const struct search_paths *search, const struct elf_file *program,
				  struct elf_file *file)
{
	vector_each (binary, &search->binaries)
		if (open_given(file, *binary) && keep_debug_file(file, program))
			return true;
	vector_each (folder, &search->debug_dirs) {
		AUTO_FREE char *path = path_by_build_id(*folder, &program->build_id, ".debug");
		if (open_given(file, path) && keep_debug_file(file, program))
			return true;
	}
	AUTO_FREE char *path = path_by_build_id(system_debug_dir, &program->build_id, ".debug");
	return (open_recorded(file, search, path) && keep_debug_file(file, program)) ||
	       (open_cached(file, search, &program->build_id, "debug") && keep_debug_file(file, program));
}

static bool keep_linked(struct elf_file *file, const struct elf_file *program, uint32_t checksum)
{
	if (program->build_id.size)
		return keep_debug_file(file, program);
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);
	return keep_if(file, crc32_z(0, (const Bytef *)bytes, size) == checksum);
}

static char *path_beside(const char *prefix, const char *path, const char *infix, const char *name)
{
	return format_text("%s%.*s%s%s", prefix, (int)(base_name(path) - path), path, infix, name);
}

static bool find_debug_file_by_link(const struct search_paths *search, const char *path,
				    const struct elf_file *program, struct elf_file *file)
{
	struct elf_section section;
	if (!elf_file_find_section(program, ".gnu_debuglink", &section))
		return false;
	struct cursor link = elf_section_bytes(program, &section);
	const char *name = base_name(cursor_text(&link));
	cursor_bytes(&link, 3 - strlen(name) % 4);
	uint32_t checksum = cursor_u32(&link);

	bool is_in_symfs = search->symfs && starts_with(program->path, search->symfs);
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {system_debug_dir, ""}};
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_FREE char *recorded = path_beside(places[i][0], path, places[i][1], name);
		AUTO_FREE char *local = path_beside("", program->path, places[i][1], name);
		if ((open_recorded(file, search, recorded) && keep_linked(file, program, checksum)) ||
		    (!is_in_symfs && open_given(file, local) && keep_linked(file, program, checksum)))
			return true;
	}
	vector_each (folder, &search->debug_dirs) {
		AUTO_FREE char *flat = format_text("%s/%s", *folder, name);
		AUTO_FREE char *nested = path_beside("", path, "", name);
		if ((open_given(file, flat) && keep_linked(file, program, checksum)) ||
		    (elf_file_open(file, open_below(*folder, nested), flat) &&
		     keep_linked(file, program, checksum)))
			return true;
	}
	return false;
}

bool locate_debug_file(const struct search_paths *search, const char *path, const struct elf_file *program,
		       struct elf_file *file)
{
	return (program->build_id.size && find_debug_file_by_id(search, program, file)) ||
	       find_debug_file_by_link(search, path, program, file);
}

static bool keep_part(struct elf_file *file, const struct build_id *id)
{
	return keep_if(file, build_id_matches(id, &file->build_id));
}

bool locate_shared_debug_file(const struct search_paths *search, const struct elf_file *debug_file,
			      const char *path, const struct build_id *id, struct elf_file *file)
{
	if (!id->size)
		return false;
	vector_each (folder, &search->debug_dirs) {
		AUTO_FREE char *by_id = path_by_build_id(*folder, id, ".debug");
		const char *below =
			starts_with(path, system_debug_dir) ? path + strlen(system_debug_dir) : path;
		AUTO_FREE char *by_name = format_text("%s/%s", *folder, below);
		if ((open_given(file, by_id) && keep_part(file, id)) ||
		    (elf_file_open(file, open_below(*folder, below), by_name) && keep_part(file, id)))
			return true;
	}
	bool is_in_symfs = search->symfs && starts_with(debug_file->path, search->symfs);
	AUTO_FREE char *by_id = path_by_build_id(system_debug_dir, id, ".debug");
	AUTO_FREE char *beside =
		path_beside("", debug_file->path + (is_in_symfs ? strlen(search->symfs) : 0), "", path);
	return (open_recorded(file, search, path[0] == '/' ? path : beside) && keep_part(file, id)) ||
	       (open_recorded(file, search, by_id) && keep_part(file, id));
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
		if (open_given(file, *binary) && keep_part(file, id))
			return true;
	for (size_t i = 0; release && i < COUNT_OF(places); i++) {
		AUTO_FREE char *path = format_text("%s%s%s", places[i][0], release, places[i][1]);
		if (open_recorded(file, search, path) && keep_part(file, id))
			return true;
	}
	return open_cached(file, search, id, "elf") && keep_part(file, id);
}
