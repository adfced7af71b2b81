/* Formats: the Linux Standard Base, "Exception Frames", and the Itanium C++ ABI's exception tables. */
#include "symbols/dwarf/eh_frame.h"

#include <dwarf.h>

struct eh_reader {
	struct located_bytes whole;
	struct cursor cursor;
};

/* What the descriptions of several functions have in common. */
struct common_entry {
	const uint8_t *at;
	uint8_t address_encoding, table_encoding;
	bool has_augmentation_data;
};

static uint64_t read_number(struct eh_reader *reader, uint8_t encoding)
{
	struct cursor *cursor = &reader->cursor;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr: return reader->whole.is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
	case DW_EH_PE_uleb128: return cursor_uleb128(cursor);
	case DW_EH_PE_udata2: return cursor_u16(cursor);
	case DW_EH_PE_udata4: return cursor_u32(cursor);
	case DW_EH_PE_sleb128: return (uint64_t)cursor_sleb128(cursor);
	case DW_EH_PE_sdata2: return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_sdata4: return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8: return cursor_u64(cursor);
	default: cursor_bytes(cursor, UINT64_MAX); return 0;
	}
}

static uint64_t read_address(struct eh_reader *reader, uint8_t encoding)
{
	if (encoding == DW_EH_PE_omit)
		return 0;
	uint64_t place = reader->whole.address + (uint64_t)(reader->cursor.at - reader->whole.bytes.at);
	uint64_t address = read_number(reader, encoding);
	if (address && (encoding & 0x70) == DW_EH_PE_pcrel)
		address += place;
	return reader->whole.is_64_bit ? address : (uint32_t)address;
}

static struct cursor take_entry(struct cursor *entries)
{
	uint64_t size = cursor_u32(entries);
	return cursor_take(entries, size == UINT32_MAX ? cursor_u64(entries) : size, 1);
}

static bool read_common_entry(struct located_bytes section, const uint8_t *at, struct common_entry *common)
{
	struct cursor entries = section.bytes;
	entries.at = at;
	struct eh_reader reader = {section, take_entry(&entries)};
	struct cursor *cursor = &reader.cursor;
	bool is_common = cursor_u32(cursor) == 0;
	uint8_t version = cursor_u8(cursor);
	const char *augmentation = cursor_text(cursor);
	cursor_uleb128(cursor); /* code alignment */
	cursor_sleb128(cursor); /* data alignment */
	if (version == 1)	/* the return address register */
		cursor_u8(cursor);
	else
		cursor_uleb128(cursor);

	*common = (struct common_entry){NULL, DW_EH_PE_absptr, DW_EH_PE_omit, augmentation[0] == 'z'};
	for (const char *letter = augmentation; common->has_augmentation_data && *letter; letter++) {
		switch (*letter) {
		case 'z': cursor_uleb128(cursor); break;
		case 'R': common->address_encoding = cursor_u8(cursor); break;
		case 'L': common->table_encoding = cursor_u8(cursor); break;
		case 'P': read_address(&reader, cursor_u8(cursor)); break;
		default: break;
		}
	}
	if (is_common && !cursor->overrun)
		common->at = at;
	return common->at;
}

void eh_frame_read(struct located_bytes section, struct frame_descriptions *descriptions)
{
	struct common_entry common = {0};
	for (struct cursor entries = section.bytes; cursor_left(&entries);) {
		struct eh_reader reader = {section, take_entry(&entries)};
		const uint8_t *here = reader.cursor.at;
		uint32_t distance = cursor_u32(&reader.cursor);
		if (distance == 0 || distance > here - section.bytes.at)
			continue;
		if (common.at != here - distance && !read_common_entry(section, here - distance, &common))
			continue;

		struct frame_description description = {
			.start = read_address(&reader, common.address_encoding)};
		description.end = description.start + read_number(&reader, common.address_encoding);
		if (common.has_augmentation_data && cursor_uleb128(&reader.cursor))
			description.call_site_table = read_address(&reader, common.table_encoding);
		if (!reader.cursor.overrun && description.start && description.start < description.end)
			vector_push(descriptions, description);
	}
}

void eh_call_sites_read(struct located_bytes table, uint64_t function_start, struct call_sites *sites)
{
	struct eh_reader reader = {table, table.bytes};
	uint8_t base_encoding = cursor_u8(&reader.cursor);
	uint64_t pad_base =
		base_encoding == DW_EH_PE_omit ? function_start : read_address(&reader, base_encoding);
	if (cursor_u8(&reader.cursor) != DW_EH_PE_omit)
		cursor_uleb128(&reader.cursor); /* where the types are */
	uint8_t encoding = cursor_u8(&reader.cursor);
	uint64_t size = cursor_uleb128(&reader.cursor);

	reader.cursor = cursor_take(&reader.cursor, size, 1);
	while (cursor_left(&reader.cursor)) {
		uint64_t start = function_start + read_number(&reader, encoding);
		uint64_t length = read_number(&reader, encoding), pad = read_number(&reader, encoding);
		cursor_uleb128(&reader.cursor); /* the action */
		if (pad && !reader.cursor.overrun)
			vector_push(sites, (struct call_site){start, start + length, pad_base + pad});
	}
}
