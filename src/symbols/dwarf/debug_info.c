#include "symbols/dwarf/debug_info.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/elf_inflate.h"
#include "symbols/find/locate_debug.h"
#include "symbols/program.h"

#include <dwarf.h>
#include <sys/stat.h>

static bool has_dwarf(const struct elf_file *file)
{
	struct elf_section section;
	return file->header.e_type != ET_REL && /* whose DWARF would have to be relocated */
	       (elf_file_find_section(file, ".debug_info", &section) ||
		elf_file_find_section(file, ".zdebug_info", &section) ||
		elf_file_find_section(file, ".debug_frame", &section));
}

/* libdw inflates every section that it knows as soon as it opens a file, and follows a dwz link to
 * wherever it points. Only the headers in memory are changed. */
static Dwarf *begin_dwarf(struct elf_file *file)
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
		if (starts_with(section.name, ".debug_"))
			elf_section_inflate(file, &section);
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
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
	if (locate_shared_debug_file(program->programs->search, source, path, &id, &info->shared_file))
		info->shared_dwarf = begin_dwarf(&info->shared_file);
	if (info->shared_dwarf)
		dwarf_setalt(info->dwarf, info->shared_dwarf);
	else
		info->missing_part = copy_text(path);
}

Dwarf *debug_info_open(struct program *program)
{
	struct debug_info *info = &program->debug_info;
	if (info->is_opened)
		return info->dwarf;
	info->is_opened = true;
	const struct elf_file *source =
		has_dwarf(&program->debug_file) ? &program->debug_file : &program->file;
	if (!has_dwarf(source))
		return NULL;

	/* libdw gets a handle of its own, from whose descriptor it learns where .dwo files may lie. */
	AUTO_CLOSE int descriptor = open_regular(source->path);
	info->file = (struct elf_file){.elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL),
				       .path = copy_text(source->path)};
	if (gelf_getehdr(info->file.elf, &info->file.header) &&
	    info->file.header.e_shoff == source->header.e_shoff)
		info->dwarf = begin_dwarf(&info->file);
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
	free(info->missing_part);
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

static bool is_harmless(const char *path, const char *symfs)
{
	struct stat status;
	return (!symfs || lies_below(symfs, path)) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* libdw opens a .dwo file itself: the one beside the program, or else the one where it was compiled. */
static bool may_open_split_unit(const struct program *program, const char *name, const char *compiled_in)
{
	const char *path = program->debug_info.file.path, *symfs = program->programs->search->symfs;
	AUTO_FREE char *folder = format_text("%.*s.", (int)(base_name(path) - path), path);
	AUTO_FREE char *build_folder = path_from(folder, compiled_in ? compiled_in : ".");
	AUTO_FREE char *beside = path_from(folder, name);
	AUTO_FREE char *built = path_from(build_folder, name);
	AUTO_FREE char *package = format_text("%s.dwp", path);
	const char *first = access(beside, F_OK) == 0 ? beside : access(built, F_OK) == 0 ? built : package;
	return is_harmless(first, symfs);
}

Dwarf_Die debug_info_whole_unit(struct program *program, Dwarf_Die unit)
{
	const char *name = debug_info_text(&unit, DW_AT_dwo_name);
	if (!name && !(name = debug_info_text(&unit, DW_AT_GNU_dwo_name)))
		return unit;
	Dwarf_Die split = {0};
	if (may_open_split_unit(program, name, debug_info_text(&unit, DW_AT_comp_dir)))
		dwarf_cu_info(unit.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	if (!split.addr && !program->debug_info.missing_part)
		program->debug_info.missing_part = copy_text(name);
	return split.addr ? split : unit;
}

/* As libdw left it, which is inflated. */
static struct cursor section_contents(const struct elf_file *file, const char *name)
{
	struct elf_section section;
	const Elf_Data *data =
		elf_file_find_section(file, name, &section) ? elf_getdata(section.handle, NULL) : NULL;
	return cursor_over(data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0,
			   elf_file_bytes(file, 0, 0).swapped);
}

static bool read_own_files(const struct debug_info *info, Dwarf_Die *unit, struct source_files *files)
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
	return source_files_read(&sections, offset, files);
}

/* libdw has the rare cases, and split units, whose tables hold nothing but the names. */
static const struct source_files *files_of(struct debug_info *info, Dwarf_Die *unit)
{
	struct map_entry *entry = map_put(&info->files_by_unit, (uintptr_t)unit->cu, 0);
	if (entry->pointer)
		return entry->pointer;
	struct source_files *files = entry->pointer = NEW(struct source_files);
	if (read_own_files(info, unit, files))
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

char *debug_info_source_path(struct debug_info *info, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	const struct source_files *files = files_of(info, &unit);
	if (index >= files->count || !files->at[index].name)
		return NULL;
	const struct source_file *file = &files->at[index];
	const char *compiled_in = debug_info_text(&unit, DW_AT_comp_dir);
	AUTO_FREE char *path = file->folder ? path_from(file->folder, file->name) : copy_text(file->name);
	return compiled_in && compiled_in[0] == '/' ? path_from(compiled_in, path) : copy_text(path);
}
