/* A MemProf profile knows its programs only by build id. They are looked for in the folders of the given
 * files, in that of the profile, and in the usual ones of libraries. Each folder is listed once, when it is
 * needed. */
#include "base/file.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/finder.h"

struct library_index {
	struct names names;
	struct map is_listed;	/* by folder */
	struct map paths_by_id; /* of the recorded machine */
};

static const char *const usual_folders[] = {
	"/usr/lib/x86_64-linux-gnu/",
	"/lib/x86_64-linux-gnu/",
	"/usr/lib/aarch64-linux-gnu/",
	"/usr/lib64/",
	"/lib64/",
	"/usr/lib/",
	"/usr/local/lib/",
};

static uint64_t key_of(struct library_index *index, const struct build_id *id)
{
	return (uintptr_t)names_intern_text(&index->names, show_build_id(id).text);
}

/* A library has several names, of which the file's own says most. */
static bool is_link(const char *root, const char *path)
{
	AUTO_FREE char *whole = format_text("%s%s", root, path);
	struct stat status;
	return lstat(whole, &status) == 0 && S_ISLNK(status.st_mode);
}

static void add_file(struct library_index *index, const char *root, const char *path)
{
	struct elf_file file;
	if (elf_file_open(&file, *root ? open_below(root, path) : open_regular(path), path) &&
	    file.build_id.size && elf_file_has_code(&file)) {
		struct map_entry *entry = map_put(&index->paths_by_id, key_of(index, &file.build_id), 0);
		if (!entry->pointer)
			entry->pointer = (void *)names_intern_text(&index->names, path);
	}
	elf_file_close(&file);
}

/* Of the folder that `member` lies in, or names with a final slash. */
static void add_folder(struct library_index *index, const char *root, const char *member)
{
	AUTO_FREE char *folder = format_text("%.*s", (int)(base_name(member) - member), member);
	uintptr_t key = (uintptr_t)names_intern_text(&index->names, folder);
	if (map_put(&index->is_listed, key, (uintptr_t)names_intern_text(&index->names, root))->value++)
		return;
	AUTO_FOLDER_NAMES struct folder_names names = folder_names_list(root, *folder ? folder : ".", "*");
	vector_each (name, &names) {
		AUTO_FREE char *path = format_text("%s%s", folder, *name);
		if (!ends_with(path, ".a") && !ends_with(path, ".o") && !is_link(root, path))
			add_file(index, root, path);
	}
}

static bool find_in_folder_of(struct finders *finders, struct file_query *query, const char *member)
{
	struct library_index *index = finders->libraries;
	uint64_t key = key_of(index, &query->build_id);
	if (!map_get(&index->paths_by_id, key, 0)) {
		vector_each (root, &finders->paths->roots)
			add_folder(index, *root, member);
		if (!finders->paths->roots.count)
			add_folder(index, "", member);
	}
	const char *path = map_get_pointer(&index->paths_by_id, key, 0);
	return path && offer_recorded(finders, query, path, false);
}

bool find_in_library_folders(struct finders *finders, struct file_query *query)
{
	if (query->role != FILE_PROGRAM || query->path || !query->build_id.size)
		return false;
	if (!finders->libraries)
		finders->libraries = NEW(struct library_index);
	bool has_roots = finders->paths->roots.count;
	vector_each (binary, &finders->binaries)
		if (!has_roots && find_in_folder_of(finders, query, binary->path))
			return true;
	if (find_in_folder_of(finders, query, has_roots ? "/" : query->neighbour))
		return true;
	for (size_t i = 0; i < COUNT_OF(usual_folders); i++)
		if (find_in_folder_of(finders, query, usual_folders[i]))
			return true;
	return false;
}

void library_index_free(struct library_index *index)
{
	if (!index)
		return;
	names_free(&index->names);
	map_free(&index->is_listed);
	map_free(&index->paths_by_id);
	free(index);
}
