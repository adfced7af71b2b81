#include "symbols/elf/packed_elf.h"

#include "base/unpack.h"
#include "base/xz.h"

static bool open_xz(struct elf_file *file, struct cursor packed, const char *path)
{
	struct buffer bytes = {0};
	if (xz_unpack(packed, &bytes))
		return elf_file_open_memory(file, bytes.at, bytes.count, path);
	buffer_free(&bytes);
	return false;
}

static bool open_gzip_or_zstd(struct elf_file *file, struct file packed, const char *path)
{
	struct warnings damage = {0};
	bool is_open = file_unpack(&packed, NULL, &damage, &(struct error){0}) && !damage.list.count &&
		       elf_file_open(file, copy_descriptor(packed.descriptor), path);
	warnings_free(&damage);
	file_close(&packed);
	return is_open;
}

bool packed_elf_open(struct elf_file *file, int descriptor, const char *path)
{
	if (descriptor < 0 || !strstr(base_name(path), ".ko."))
		return elf_file_open(file, descriptor, path);
	*file = (struct elf_file){0};
	AUTO_BUFFER struct buffer bytes = {0};
	read_whole(copy_descriptor(descriptor), &bytes);
	struct cursor packed = cursor_over(bytes.at, bytes.count, false);
	if (!is_xz(packed))
		return open_gzip_or_zstd(file, (struct file){descriptor, bytes.count, copy_text(path)}, path);
	close(descriptor);
	return open_xz(file, packed, path);
}

bool mini_debug_open(const struct elf_file *program, struct elf_file *unpacked)
{
	struct elf_section section;
	return elf_file_find_section(program, ".gnu_debugdata", &section) &&
	       open_xz(unpacked, elf_section_bytes(program, &section), program->path);
}
