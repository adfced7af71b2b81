/* perf's cache of programs by build id: a folder, or the tarball that `perf archive` makes of a part of it.
 */
#include "base/file.h"
#include "symbols/find/finder.h"
#include "symbols/find/perf_archive.h"

/* What perf calls the file, in the folder of its build id; NULL if it keeps none. */
static const char *kind_for(enum file_role role)
{
	switch (role) {
	case FILE_PROGRAM:
	case FILE_VMLINUX: return "elf";
	case FILE_DEBUG: return "debug";
	case FILE_VDSO:
	case FILE_ANY_VDSO: return "vdso";
	case FILE_KALLSYMS: return "kallsyms";
	default: return NULL;
	}
}

static bool find_in_archive(struct perf_archive *archive, struct file_query *query, const char *kind)
{
	bool takes_any = query->role == FILE_ANY_VDSO;
	perf_archive_read(archive);
	vector_each (member, &archive->members)
		if (strcmp(member->kind, kind) == 0 &&
		    (takes_any || build_id_matches(&member->build_id, &query->build_id)) &&
		    offer(query, (struct offered_file){copy_descriptor(member->descriptor), member->path,
						       takes_any}))
			return true;
	return false;
}

/* `root` is a symfs that the cache lies in, or "". */
static bool offer_cached(struct file_query *query, const char *root, const char *path, bool is_named)
{
	return *root ? offer_below(query, root, path, is_named) : offer_path(query, path, is_named);
}

static bool offer_each_vdso(struct file_query *query, const char *root, const char *cache, bool is_named)
{
	AUTO_FREE char *folder = format_text("%s/%s", cache, query->path);
	AUTO_FOLDER_NAMES struct folder_names ids = folder_names_list(root, folder, "[0-9a-f]*");
	vector_each (id, &ids) {
		AUTO_FREE char *path = format_text("%s/%s/vdso", folder, *id);
		if (offer_cached(query, root, path, is_named))
			return true;
	}
	return false;
}

/* A cache that the user named is taken to be the recorded machine's. */
static bool find_in_folder(struct file_query *query, const char *root, const char *cache, bool is_named)
{
	if (query->role == FILE_ANY_VDSO)
		return offer_each_vdso(query, root, cache, is_named);
	AUTO_FREE char *entry = path_by_build_id(cache, &query->build_id, "");
	AUTO_FREE char *path = format_text("%s/%s", entry, kind_for(query->role));
	/* In old versions of perf the entry is the program itself. */
	return offer_cached(query, root, path, false) ||
	       (query->role == FILE_PROGRAM && offer_cached(query, root, entry, false));
}

bool find_in_perf_cache(struct finders *finders, struct file_query *query)
{
	const struct search_paths *paths = finders->paths;
	const char *kind = kind_for(query->role), *home = getenv("HOME");
	if (!kind || !query->path || (!query->build_id.size && query->role != FILE_ANY_VDSO))
		return false;
	if (finders->archive)
		return find_in_archive(finders->archive, query, kind);
	if (paths->buildid_dir)
		return find_in_folder(query, "", paths->buildid_dir, true);
	vector_each (root, &paths->roots)
		if (find_in_folder(query, *root, "/.debug", true))
			return true;
	AUTO_FREE char *usual = format_text("%s/.debug", home ? home : "");
	return !paths->roots.count && find_in_folder(query, "", usual, false);
}
