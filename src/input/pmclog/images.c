#include "input/pmclog/images.h"

#include "symbols/find/elf_search.h"

static void read_segments(struct pmclog_image *image, const struct elf_file *file, struct names *names)
{
	GElf_Phdr segment;
	image->lowest_address = UINT64_MAX;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_INTERP) {
			struct cursor bytes = elf_file_bytes(file, segment.p_offset, segment.p_filesz);
			image->interpreter = names_intern_text(names, cursor_text(&bytes));
		}
		if (segment.p_type == PT_LOAD)
			image->lowest_address = MIN(image->lowest_address, segment.p_vaddr);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			vector_push(&image->code,
				    (struct code_range){segment.p_vaddr, segment.p_filesz, segment.p_offset});
	}
}

/* On amd64 a module is an object file, whose sections the kernel lays out one after another.
 * Its symbols count from the start of the code. */
static void read_sections(struct pmclog_image *image, const struct elf_file *file)
{
	uint64_t address = 0;
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
		const GElf_Shdr *header = &section.header;
		if (!(header->sh_flags & SHF_ALLOC) || !header->sh_size || header->sh_type == SHT_NOTE)
			continue;
		uint64_t alignment = MAX(header->sh_addralign, 1);
		address = (address + alignment - 1) & -alignment;
		if (strcmp(section.name, ".text") == 0) {
			vector_push(&image->code, (struct code_range){address, header->sh_size, 0});
			return;
		}
		address += header->sh_size;
	}
}

static bool read_image(struct pmclog_image *image, struct recording_set *set, const char *folder,
		       const char *name)
{
	AUTO_FREE char *path = format_text("%s%s", folder, name);
	struct file_query query = {.role = FILE_PROGRAM, .path = path};
	struct elf_file file;
	bool is_found = find_program(&set->programs->finders, query, &file);
	if (is_found || !image->path)
		image->path = names_intern_text(&set->names, path);
	if (!is_found)
		return false;
	image->is_movable = file.header.e_type != ET_EXEC;
	image->entry = file.header.e_entry;
	if (file.header.e_type == ET_REL)
		read_sections(image, &file);
	else
		read_segments(image, &file, &set->names);
	elf_file_close(&file);
	return true;
}

const struct pmclog_image *pmclog_image(struct pmclog_images *images, const char *name, bool is_of_kernel)
{
	struct recording_set *set = images->set;
	struct map_entry *entry =
		map_put(&images->by_name, (uintptr_t)names_intern_text(&set->names, name), is_of_kernel);
	if (entry->pointer)
		return entry->pointer;
	struct pmclog_image *image = entry->pointer = NEW(struct pmclog_image);
	if (!is_of_kernel || name[0] == '/')
		read_image(image, set, "", name);
	else if (!read_image(image, set, "/boot/kernel/", name))
		read_image(image, set, "/boot/modules/", name);
	return image;
}

void pmclog_images_free(struct pmclog_images *images)
{
	map_each (entry, &images->by_name) {
		struct pmclog_image *image = entry->pointer;
		vector_free(&image->code);
		free(image);
	}
	map_free(&images->by_name);
}
