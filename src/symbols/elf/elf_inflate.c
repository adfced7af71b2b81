#include "symbols/elf/elf_inflate.h"

#include <zlib.h>
#include <zstd.h>

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

enum { COMPRESSED_BY_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which older headers lack */
enum { BEST_RATIO = 1032 };	 /* that deflate can reach; debug info stays far below it in zstd too */

static bool unpack_zlib(struct cursor packed, uint8_t *bytes, size_t size)
{
#ifdef HAVE_ISAL /* which is three times as fast */
	if (size <= UINT32_MAX && cursor_left(&packed) <= UINT32_MAX) {
		AUTO_FREE struct inflate_state *state = NEW(struct inflate_state);
		isal_inflate_init(state);
		state->crc_flag = ISAL_ZLIB;
		state->next_in = (uint8_t *)packed.at;
		state->avail_in = (uint32_t)cursor_left(&packed);
		state->next_out = bytes;
		state->avail_out = (uint32_t)size;
		return isal_inflate(state) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH &&
		       !state->avail_out;
	}
#endif
	uLongf unpacked = size;
	return uncompress(bytes, &unpacked, packed.at, cursor_left(&packed)) == Z_OK && unpacked == size;
}

/* The result is from malloc(), or NULL. */
static void *unpack(struct cursor packed, const GElf_Chdr *header)
{
	size_t size = header->ch_size;
	uint8_t *bytes = size / BEST_RATIO <= cursor_left(&packed) ? malloc(size + 1) : NULL;
	if (bytes && header->ch_type == ELFCOMPRESS_ZLIB && unpack_zlib(packed, bytes, size))
		return bytes;
	if (bytes && header->ch_type == COMPRESSED_BY_ZSTD &&
	    ZSTD_decompress(bytes, size, packed.at, cursor_left(&packed)) == size)
		return bytes;
	free(bytes);
	return NULL;
}

bool elf_section_inflate(struct elf_file *file, struct elf_section *section)
{
	GElf_Chdr header;
	if (section->header.sh_type == SHT_NOBITS || !(section->header.sh_flags & SHF_COMPRESSED))
		return true;
	struct cursor packed = elf_section_bytes(file, section);
	cursor_bytes(&packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	/* libdw reads a section through one or the other of these, depending on its version. */
	Elf_Data *views[] = {elf_rawdata(section->handle, NULL), elf_getdata(section->handle, NULL)};
	void *bytes = views[0] && views[1] && gelf_getchdr(section->handle, &header) ? unpack(packed, &header)
										     : NULL;
	if (!bytes)
		return false;
	vector_push(&file->owned, bytes);
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		views[i]->d_buf = bytes;
		views[i]->d_size = header.ch_size;
		views[i]->d_type = ELF_T_BYTE;
	}
	section->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	return gelf_update_shdr(section->handle, &section->header);
}
