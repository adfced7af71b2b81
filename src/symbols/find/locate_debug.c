#include "symbols/find/locate_debug.h"

#include "base/file.h"
#include "base/text.h"

#include <zlib.h>

static const char system_debug_dir[] = "/usr/lib/debug";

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
		if ((open_given(file, by_id) && keep_same_build(file, id)) ||
		    (elf_file_open(file, open_below(*folder, below), by_name) && keep_same_build(file, id)))
			return true;
	}
	bool is_in_symfs = search->symfs && starts_with(debug_file->path, search->symfs);
	AUTO_FREE char *by_id = path_by_build_id(system_debug_dir, id, ".debug");
	AUTO_FREE char *beside =
		path_beside("", debug_file->path + (is_in_symfs ? strlen(search->symfs) : 0), "", path);
	return (open_recorded(file, search, path[0] == '/' ? path : beside) && keep_same_build(file, id)) ||
	       (open_recorded(file, search, by_id) && keep_same_build(file, id));
}
