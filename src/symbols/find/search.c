#include "symbols/find/search.h"

#include "base/file.h"
#include "base/text.h"

int locate_recorded_path(const struct search_paths *search, const char *path, char **opened)
{
	if (!search->symfs) {
		*opened = copy_text(path);
		return open_regular(path);
	}
	*opened = format_text("%s/%s", search->symfs, path + (path[0] == '/'));
	return open_below(search->symfs, path);
}

int locate_recorded_file(const struct search_paths *search, const char *path, char **opened)
{
	vector_each (binary, &search->binaries) {
		if (strcmp(base_name(*binary), base_name(path)) == 0) {
			*opened = copy_text(*binary);
			return open_regular(*binary);
		}
	}
	int descriptor = locate_recorded_path(search, path, opened);
	if (descriptor >= 0 || !search->symfs)
		return descriptor;
	free(*opened);
	return locate_recorded_path(search, base_name(path), opened);
}

char *path_by_build_id(const char *folder, const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = show_build_id(id);
	return format_text("%s/.build-id/%.2s/%s%s", folder, hex.text, hex.text + 2, suffix);
}

int locate_in_cache(const struct search_paths *search, const struct build_id *id, const char *member,
		    char **opened)
{
	const char *home = search->symfs ? "" : getenv("HOME");
	AUTO_FREE char *usual = format_text("%s/.debug", home ? home : "");
	AUTO_FREE char *suffix = format_text("%s%s", *member ? "/" : "", member);
	AUTO_FREE char *path =
		path_by_build_id(search->buildid_dir ? search->buildid_dir : usual, id, suffix);
	if (!search->buildid_dir)
		return locate_recorded_path(search, path, opened);
	*opened = copy_text(path);
	return open_regular(path);
}

bool open_given(struct elf_file *file, const char *path)
{
	return elf_file_open(file, open_regular(path), path);
}

bool open_recorded(struct elf_file *file, const struct search_paths *search, const char *path)
{
	AUTO_FREE char *opened = NULL;
	int descriptor = locate_recorded_path(search, path, &opened);
	return elf_file_open(file, descriptor, opened);
}

bool open_cached(struct elf_file *file, const struct search_paths *search, const struct build_id *id,
		 const char *member)
{
	if (!id->size)
		return false;
	AUTO_FREE char *opened = NULL;
	int descriptor = locate_in_cache(search, id, member, &opened);
	return elf_file_open(file, descriptor, opened);
}
