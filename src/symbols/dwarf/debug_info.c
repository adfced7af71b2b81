#include "symbols/dwarf/debug_info.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/elf_inflate.h"
#include "symbols/find/elf_search.h"
#include "symbols/program.h"

#include <dwarf.h>
#include <sys/stat.h>

void debug_info_note_loss(struct debug_info *info, const char *path, const char *reason)
{
	if (!info->loss.path)
		info->loss = (struct rejection){copy_text(path), copy_text(reason)};
}

/* libdw would inflate every section that it knows as soon as it opens a file, and follow a dwz link to
 * wherever it points. So the sections that are not needed are marked as empty, in memory only. */
static Dwarf *begin_dwarf(struct debug_info *info, struct elf_file *file)
{
	static const char *const unused[] = {"debug_loc",	"debug_loclists", "debug_macro",
					     "debug_macinfo",	"debug_aranges",  "debug_pubnames",
					     "gnu_debugaltlink"};
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
		for (size_t i = 0; i < COUNT_OF(unused); i++) {
			if (ends_with(section.name, unused[i])) {
				section.header.sh_type = SHT_NOBITS;
				gelf_update_shdr(section.handle, &section.header);
			}
		}
		if (starts_with(section.name, ".debug_") && !elf_section_inflate(file, &section))
			debug_info_note_loss(
				info, file->path,
				"has a section that is damaged, or compressed with neither zlib nor zstd");
	}
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!dwarf)
		debug_info_note_loss(info, file->path, "has DWARF that libdw cannot read");
	return dwarf;
}

static void open_shared_part(struct program *program, const struct elf_file *source)
{
	struct debug_info *info = &program->debug_info;
	struct elf_section section;
	if (!elf_file_find_section(source, ".gnu_debugaltlink", &section))
		return;
	struct cursor link = elf_section_bytes(source, &section);
	const char *path = cursor_text(&link);
	struct build_id id = build_id_from(link.at, cursor_left(&link));
	struct file_query query = {
		.build_id = id, .link = path, .neighbour = source->path, .mappings = &program->mappings};
	if (find_shared_debug_file(&program->programs->finders, query, &info->shared_file))
		info->shared_dwarf = begin_dwarf(info, &info->shared_file);
	if (info->shared_dwarf)
		dwarf_setalt(info->dwarf, info->shared_dwarf);
	else
		debug_info_note_loss(info, path, "was not found");
}

Dwarf *debug_info_open(struct program *program)
{
	struct debug_info *info = &program->debug_info;
	if (info->is_opened)
		return info->dwarf;
	info->is_opened = true;
	struct elf_file *source =
		elf_file_has_dwarf(&program->debug_file) ? &program->debug_file : &program->file;
	if (!source->elf || source->descriptor < 0)
		return NULL;

	/* libdw gets a handle of its own, from whose descriptor it learns where .dwo files may lie. */
	AUTO_CLOSE int descriptor = source->descriptor;
	AUTO_FREE char *link = format_text("/proc/self/fd/%d", descriptor);
	source->descriptor = -1;
	info->real_path = realpath(link, NULL);
	info->file = (struct elf_file){.elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL),
				       .path = copy_text(source->path),
				       .descriptor = -1,
				       .header = source->header};
	info->dwarf = begin_dwarf(info, &info->file);
	elf_cntl(info->file.elf, ELF_C_FDREAD);
	if (info->dwarf)
		open_shared_part(program, source);
	return info->dwarf;
}

void debug_info_close(struct debug_info *info)
{
	map_each (entry, &info->files_by_unit) {
		vector_free((struct source_files *)entry->pointer);
		free(entry->pointer);
	}
	map_free(&info->files_by_unit);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared_dwarf);
	elf_file_close(&info->file);
	elf_file_close(&info->shared_file);
	free(info->real_path);
	rejection_free(&info->loss);
}

const char *debug_info_text(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &found));
}

static char *path_from(const char *folder, const char *path)
{
	return path[0] == '/' ? copy_text(path) : format_text("%s/%s", folder, path);
}

static bool is_harmless(const char *path, const struct search_paths *paths)
{
	bool is_allowed = !paths->roots.count;
	vector_each (root, &paths->roots)
		is_allowed |= lies_below(*root, path);
	struct stat status;
	return is_allowed && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* libdw opens a split unit itself: in the .dwp package beside the program, or else in the .dwo file there or
 * where it was compiled. So the rules of find/search.h are checked here, for the path that it will take. */
static bool may_open_split_unit(const struct program *program, const char *name, const char *compiled_in)
{
	const struct debug_info *info = &program->debug_info;
	const char *path = info->real_path ? info->real_path : info->file.path;
	AUTO_FREE char *folder = format_text("%.*s.", (int)(base_name(path) - path), path);
	AUTO_FREE char *build_folder = path_from(folder, compiled_in ? compiled_in : ".");
	AUTO_FREE char *beside = path_from(folder, name);
	AUTO_FREE char *built = path_from(build_folder, name);
	AUTO_FREE char *package = format_text("%s.dwp", path);
	const struct search_paths *paths = program->programs->finders.paths;
	bool has_package = access(package, F_OK) == 0;
	const char *first = access(beside, F_OK) == 0 ? beside : access(built, F_OK) == 0 ? built : package;
	return is_harmless(first, paths) && (!has_package || is_harmless(package, paths));
}

Dwarf_Die debug_info_whole_unit(struct program *program, Dwarf_Die unit)
{
	const char *name = debug_info_text(&unit, DW_AT_dwo_name);
	if (!name && !(name = debug_info_text(&unit, DW_AT_GNU_dwo_name)))
		return unit;
	Dwarf_Die split = {0};
	if (may_open_split_unit(program, name, debug_info_text(&unit, DW_AT_comp_dir)))
		dwarf_cu_info(unit.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	if (!split.addr)
		debug_info_note_loss(
			&program->debug_info, name,
			"was not found, or libdw cannot read it (a .dwp package needs elfutils 0.191)");
	return split.addr ? split : unit;
}

/* As libdw left it, which is inflated. */
static struct cursor section_contents(const struct elf_file *file, const char *name)
{
	struct elf_section section;
	AUTO_FREE char *old_name = format_text(".z%s", name + 1); /* of GNU's first kind of compression */
	bool is_found = elf_file_find_section(file, name, &section) ||
			elf_file_find_section(file, old_name, &section);
	const Elf_Data *data = is_found ? elf_getdata(section.handle, NULL) : NULL;
	return cursor_over(data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0,
			   elf_file_bytes(file, 0, 0).swapped);
}

bool debug_info_line_header(const struct debug_info *info, Dwarf_Die *unit, struct source_files *files,
			    struct line_program *program)
{
	const Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	const struct elf_file *file = dwarf == info->dwarf ? &info->file : &info->shared_file;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if ((dwarf != info->dwarf && dwarf != info->shared_dwarf) ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return false;
	struct line_sections sections = {section_contents(file, ".debug_line"),
					 section_contents(file, ".debug_line_str"),
					 section_contents(file, ".debug_str")};
	return source_files_read(&sections, offset, files, program);
}

/* libdw is asked only for the tables that source_files.c does not read, and for those of split units, which
 * hold nothing but file names and so are cheap. */
static const struct source_files *files_of(struct debug_info *info, Dwarf_Die *unit)
{
	struct map_entry *entry = map_put(&info->files_by_unit, (uintptr_t)unit->cu, 0);
	if (entry->pointer)
		return entry->pointer;
	struct source_files *files = entry->pointer = NEW(struct source_files);
	if (debug_info_line_header(info, unit, files, &(struct line_program){0}))
		return files;
	Dwarf_Files *listed;
	size_t count;
	files->count = 0;
	if (dwarf_getsrcfiles(unit, &listed, &count) == 0) {
		for (size_t i = 0; i < count; i++) {
			const char *name = dwarf_filesrc(listed, i, NULL, NULL);
			vector_push(files, (struct source_file){
						   .name = name && strcmp(name, "???") != 0 ? name : NULL});
		}
	}
	return files;
}

char *debug_info_file_path(Dwarf_Die *unit, const struct source_file *file)
{
	const char *compiled_in = debug_info_text(unit, DW_AT_comp_dir);
	AUTO_FREE char *path = file->folder ? path_from(file->folder, file->name) : copy_text(file->name);
	bool has_it_already = compiled_in && file->folder && strcmp(file->folder, compiled_in) == 0;
	return compiled_in && *compiled_in && strcmp(compiled_in, ".") != 0 && !has_it_already
		       ? path_from(compiled_in, path)
		       : copy_text(path);
}

char *debug_info_source_path(struct debug_info *info, Dwarf_Die *entry, unsigned which)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	if (dwarf_formudata(dwarf_attr_integrate(entry, which, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	const struct source_files *files = files_of(info, &unit);
	return index < files->count && files->at[index].name ? debug_info_file_path(&unit, &files->at[index])
							     : NULL;
}
