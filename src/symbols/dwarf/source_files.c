/* Format: DWARF 5, section 6.2.4, "The Line Number Program Header". */
#include "symbols/dwarf/source_files.h"

#include <dwarf.h>

struct header {
	const struct line_sections *sections;
	struct cursor bytes;
	bool is_64_bit;
};

static uint64_t read_offset(struct header *header)
{
	return header->is_64_bit ? cursor_u64(&header->bytes) : cursor_u32(&header->bytes);
}

static const char *text_in(struct header *header, struct cursor texts)
{
	cursor_bytes(&texts, read_offset(header));
	const char *text = cursor_text(&texts);
	header->bytes.overrun |= texts.overrun;
	return text;
}

static void read_value(struct header *header, uint64_t form, const char **text, uint64_t *number)
{
	struct cursor *bytes = &header->bytes;
	switch (form) {
	case DW_FORM_string: *text = cursor_text(bytes); break;
	case DW_FORM_line_strp: *text = text_in(header, header->sections->line_texts); break;
	case DW_FORM_strp: *text = text_in(header, header->sections->texts); break;
	case DW_FORM_udata: *number = cursor_uleb128(bytes); break;
	case DW_FORM_data1: *number = cursor_u8(bytes); break;
	case DW_FORM_data2: *number = cursor_u16(bytes); break;
	case DW_FORM_data4: *number = cursor_u32(bytes); break;
	case DW_FORM_data8: *number = cursor_u64(bytes); break;
	case DW_FORM_data16: cursor_bytes(bytes, 16); break;
	default: bytes->overrun = true;
	}
}

static const char *folder_at(const struct source_files *folders, uint64_t index)
{
	return folders && index < folders->count ? folders->at[index].name : NULL;
}

/* Since DWARF 5 a list says which fields its entries have. */
static void read_described_list(struct header *header, const struct source_files *folders,
				struct source_files *list)
{
	struct cursor *bytes = &header->bytes;
	size_t field_count = cursor_u8(bytes);
	const struct cursor description = *bytes;
	for (size_t i = 0; i < 2 * field_count; i++)
		cursor_uleb128(bytes);
	for (uint64_t left = cursor_uleb128(bytes); left && field_count && !bytes->overrun; left--) {
		struct source_file entry = {0};
		struct cursor fields = description;
		for (size_t i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb128(&fields), number = 0;
			const char *text = NULL;
			const uint8_t *start = bytes->at;
			uint64_t form = cursor_uleb128(&fields);
			read_value(header, form, &text, &number);
			if (content == DW_LNCT_path)
				entry.name = text;
			else if (content == DW_LNCT_directory_index)
				entry.folder = folder_at(folders, number);
			else if (content == DW_LNCT_MD5 && form == DW_FORM_data16 && !bytes->overrun)
				entry.checksum = start;
		}
		vector_push(list, entry);
	}
}

static void read_plain_list(struct header *header, const struct source_files *folders,
			    struct source_files *list)
{
	vector_push(list, (struct source_file){0}); /* these are numbered from 1 */
	for (const char *name; *(name = cursor_text(&header->bytes));) {
		vector_push(list, (struct source_file){.name = name});
		if (folders) {
			vector_last(list).folder = folder_at(folders, cursor_uleb128(&header->bytes));
			cursor_uleb128(&header->bytes); /* its time */
			cursor_uleb128(&header->bytes); /* and size */
		}
	}
}

bool source_files_read(const struct line_sections *sections, uint64_t offset, struct source_files *files,
		       struct line_program *program)
{
	struct header header = {sections, sections->lines};
	struct cursor *bytes = &header.bytes;
	cursor_bytes(bytes, offset);
	uint32_t short_size = cursor_u32(bytes);
	header.is_64_bit = short_size == UINT32_MAX;
	*bytes = cursor_take(bytes, header.is_64_bit ? cursor_u64(bytes) : short_size, 1);
	unsigned version = cursor_u16(bytes);
	cursor_bytes(bytes, version >= 5 ? 2 : 0); /* the sizes of addresses */
	struct cursor rest_of_header = cursor_take(bytes, read_offset(&header), 1);
	program->opcodes = *bytes;
	*bytes = rest_of_header;
	program->instruction_size = cursor_u8(bytes);
	cursor_bytes(bytes,
		     version >= 4 ? 2 : 1); /* operations in a VLIW instruction, and the first is_stmt */
	program->line_base = (int8_t)cursor_u8(bytes);
	program->line_range = cursor_u8(bytes);
	program->opcode_base = cursor_u8(bytes);
	program->operand_counts = cursor_bytes(bytes, (uint8_t)(program->opcode_base - 1));

	struct source_files folders = {0};
	void (*read_list)(struct header *, const struct source_files *, struct source_files *) =
		version >= 5 ? read_described_list : read_plain_list;
	read_list(&header, NULL, &folders);
	read_list(&header, &folders, files);
	vector_free(&folders);
	return !bytes->overrun;
}
