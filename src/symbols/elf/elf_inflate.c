#include "symbols/elf/elf_inflate.h"

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>

enum { BEST_RATIO = 1032 }; /* that deflate can reach */

/* The result is from malloc(), or NULL. */
static void *inflate_exactly(struct cursor packed, uint64_t size)
{
	if (!size || size > UINT32_MAX || cursor_left(&packed) > UINT32_MAX ||
	    size / BEST_RATIO > cursor_left(&packed))
		return NULL;
	AUTO_FREE struct inflate_state *state = NEW(struct inflate_state);
	uint8_t *bytes = malloc(size);
	isal_inflate_init(state);
	state->crc_flag = ISAL_ZLIB;
	state->next_in = (uint8_t *)packed.at;
	state->avail_in = (uint32_t)cursor_left(&packed);
	state->next_out = bytes;
	state->avail_out = (uint32_t)size;
	if (bytes && isal_inflate(state) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH &&
	    !state->avail_out)
		return bytes;
	free(bytes);
	return NULL;
}

void elf_section_inflate(struct elf_file *file, struct elf_section *section)
{
	GElf_Chdr header;
	if (section->header.sh_type != SHT_PROGBITS || !gelf_getchdr(section->handle, &header) ||
	    header.ch_type != ELFCOMPRESS_ZLIB)
		return;
	struct cursor packed = elf_section_bytes(file, section);
	cursor_bytes(&packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	Elf_Data *data = elf_getdata(section->handle, NULL);
	void *bytes = data ? inflate_exactly(packed, header.ch_size) : NULL;
	if (!bytes)
		return;
	vector_push(&file->owned, bytes);
	data->d_buf = bytes;
	data->d_size = header.ch_size;
	data->d_type = ELF_T_BYTE;
	section->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section->handle, &section->header);
}

#else

void elf_section_inflate(struct elf_file *file UNUSED, struct elf_section *section UNUSED)
{
}

#endif
