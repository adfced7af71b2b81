#include "symbols/elf/elf_file.h"

#include "base/file.h"

/* An overrun cursor if there is none. */
static struct cursor find_note(struct cursor notes, const char *owner, uint32_t wanted)
{
	while (cursor_left(&notes)) {
		uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes), type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, (name_size + 3) / 4 * 4);
		struct cursor contents = cursor_take(&notes, (size + 3) / 4, 4);
		if (!notes.overrun && type == wanted && name_size == strlen(owner) + 1 &&
		    memcmp(name, owner, name_size) == 0)
			return cursor_take(&contents, size, 1);
	}
	return cursor_take(&notes, 1, 1);
}

struct cursor elf_file_find_note(const struct elf_file *file, const char *owner, uint32_t type)
{
	struct cursor note = find_note(cursor_over(NULL, 0, false), owner, type);
	for (struct elf_section section = {0}; note.overrun && elf_file_next_section(file, &section);)
		if (section.header.sh_type == SHT_NOTE)
			note = find_note(elf_section_bytes(file, &section), owner, type);
	GElf_Phdr segment;
	for (int i = 0; note.overrun && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			note = find_note(elf_file_bytes(file, segment.p_offset, segment.p_filesz), owner,
					 type);
	return note;
}

static struct build_id build_id_of(struct cursor note)
{
	return build_id_from(note.at, cursor_left(&note));
}

struct build_id elf_build_id_in_notes(struct cursor notes)
{
	return build_id_of(find_note(notes, "GNU", NT_GNU_BUILD_ID));
}

static bool read_header(struct elf_file *file, const char *path)
{
	if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
		elf_file_close(file);
		return false;
	}
	file->path = copy_text(path);
	file->build_id = build_id_of(elf_file_find_note(file, "GNU", NT_GNU_BUILD_ID));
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

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t skipped = address - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && skipped < segment.p_filesz)
			return elf_file_bytes(file, segment.p_offset + skipped, segment.p_filesz - skipped);
	}
	return elf_file_bytes(file, 0, 0);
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
