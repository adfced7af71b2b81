#include "symbols/elf/elf_file.h"

#include "base/file.h"

struct build_id elf_build_id_in_notes(struct cursor notes)
{
	while (cursor_left(&notes)) {
		uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes), type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, (name_size + 3) / 4 * 4);
		const uint8_t *contents = cursor_bytes(&notes, (size + 3) / 4 * 4);
		if (name && contents && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    memcmp(name, "GNU", 4) == 0)
			return build_id_from(contents, size);
	}
	return (struct build_id){0};
}

static struct build_id read_build_id(const struct elf_file *file)
{
	struct build_id id = {0};
	for (struct elf_section section = {0}; !id.size && elf_file_next_section(file, &section);)
		if (section.header.sh_type == SHT_NOTE)
			id = elf_build_id_in_notes(elf_section_bytes(file, &section));
	GElf_Phdr segment;
	for (int i = 0; !id.size && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			id = elf_build_id_in_notes(elf_file_bytes(file, segment.p_offset, segment.p_filesz));
	return id;
}

static bool read_header(struct elf_file *file, const char *path)
{
	if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
		elf_file_close(file);
		return false;
	}
	file->path = copy_text(path);
	file->build_id = read_build_id(file);
	return true;
}

bool elf_file_open(struct elf_file *file, int descriptor, const char *path)
{
	*file = (struct elf_file){0};
	if (descriptor < 0)
		return false;
	*file = (struct elf_file){.elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL), .descriptor = -1};
	if (file->elf)
		elf_cntl(file->elf, ELF_C_FDREAD);
	bool is_elf = read_header(file, path);
	/* A recording can name more programs than a process may have descriptors, but few have DWARF. */
	if (is_elf && elf_file_has_dwarf(file)) {
		file->descriptor = descriptor;
		make_room_for_descriptors(descriptor);
	} else {
		close(descriptor);
	}
	return is_elf;
}

bool elf_file_open_memory(struct elf_file *file, void *bytes, size_t size, const char *path)
{
	*file = (struct elf_file){.elf = elf_memory(bytes, size), .descriptor = -1};
	vector_push(&file->owned, bytes);
	return read_header(file, path);
}

void elf_file_close(struct elf_file *file)
{
	if (file->elf)
		close_indirect(&file->descriptor);
	elf_end(file->elf);
	free(file->path);
	vector_each (bytes, &file->owned)
		free(*bytes);
	vector_free(&file->owned);
	*file = (struct elf_file){0};
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return false;
	section->handle = elf_nextscn(file->elf, section->handle);
	if (!section->handle || !gelf_getshdr(section->handle, &section->header))
		return false;
	const char *name = elf_strptr(file->elf, names, section->header.sh_name);
	section->name = name ? name : "";
	return true;
}

bool elf_file_find_section(const struct elf_file *file, const char *name, struct elf_section *section)
{
	for (*section = (struct elf_section){0}; elf_file_next_section(file, section);)
		if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
			return true;
	return false;
}

struct cursor elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	size_t file_size = 0;
	const char *bytes = elf_rawfile(file->elf, &file_size);
	bool is_big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	struct cursor whole = cursor_over(bytes, file_size, is_big_endian != IS_HOST_BIG_ENDIAN);
	cursor_bytes(&whole, offset);
	return cursor_take(&whole, size, 1);
}

struct cursor elf_section_bytes(const struct elf_file *file, const struct elf_section *section)
{
	return elf_file_bytes(file, section->header.sh_offset, section->header.sh_size);
}

bool elf_file_has_code(const struct elf_file *file)
{
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
		if (section.header.sh_flags & SHF_EXECINSTR && section.header.sh_size)
			return section.header.sh_type != SHT_NOBITS;
	return true;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	struct elf_section section;
	return file->header.e_type != ET_REL && /* whose DWARF would have to be relocated */
	       (elf_file_find_section(file, ".debug_info", &section) ||
		elf_file_find_section(file, ".zdebug_info", &section) ||
		elf_file_find_section(file, ".debug_frame", &section));
}
