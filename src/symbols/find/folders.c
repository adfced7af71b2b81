/* The finders that work out a path: from the recorded one, or by the conventions for debug files.
 */
#include "base/text.h"
#include "symbols/find/finder.h"

/* PREFIX, the folder of `path`, INFIX and NAME; to be freed. */
static char *path_beside(const char *prefix, const char *path, const char *infix, const char *name)
{
	return format_text("%s%.*s%s%s", prefix, (int)(base_name(path) - path), path, infix, name);
}

static bool find_in_debug_dir(struct file_query *query, const char *folder)
{
	AUTO_FREE char *by_id = path_by_build_id(folder, &query->build_id, ".debug");
	const char *link = query->link;
	if (query->build_id.size && offer_path(query, by_id, true))
		return true;
	if (!link)
		return false;
	if (query->role == FILE_SHARED_DEBUG)
		return offer_below(
			query, folder,
			link + (starts_with(link, SYSTEM_DEBUG_DIR) ? strlen(SYSTEM_DEBUG_DIR) : 0), true);
	AUTO_FREE char *flat = format_text("%s/%s", folder, link);
	AUTO_FREE char *nested = path_beside("", query->path, "", link);
	return offer_path(query, flat, true) || offer_below(query, folder, nested, true);
}

bool find_in_debug_dirs(struct finders *finders, struct file_query *query)
{
	if (query->role != FILE_DEBUG && query->role != FILE_SHARED_DEBUG)
		return false;
	vector_each (folder, &finders->paths->debug_dirs)
		if (find_in_debug_dir(query, *folder))
			return true;
	AUTO_FREE char *by_id = path_by_build_id(SYSTEM_DEBUG_DIR, &query->build_id, ".debug");
	return query->build_id.size && offer_recorded(finders, query, by_id, true);
}

static bool find_linked_debug_file(struct finders *finders, struct file_query *query)
{
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_DEBUG_DIR, ""}};
	for (size_t i = 0; query->link && i < COUNT_OF(places); i++) {
		AUTO_FREE char *path = path_beside(places[i][0], query->path, places[i][1], query->link);
		if (offer_recorded(finders, query, path, true))
			return true;
	}
	return false;
}

static bool find_installed_vmlinux(struct finders *finders, struct file_query *query)
{
	static const char *const places[][2] = {
		{"/boot/vmlinux-", ""},
		{SYSTEM_DEBUG_DIR "/boot/vmlinux-", ""},
		{SYSTEM_DEBUG_DIR "/lib/modules/", "/vmlinux"},
		{"/lib/modules/", "/build/vmlinux"},
	};
	for (size_t i = 0; query->release && i < COUNT_OF(places); i++) {
		AUTO_FREE char *path = format_text("%s%s%s", places[i][0], query->release, places[i][1]);
		if (offer_recorded(finders, query, path, false))
			return true;
	}
	return false;
}

/* A deleted file may have been put back, and a module may be compressed in another way than the recorded one.
 */
static bool find_by_path(struct finders *finders, struct file_query *query)
{
	static const char *const module_suffixes[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz"};
	AUTO_FREE char *path = format_text("%.*s", (int)undeleted_length(query->path), query->path);
	if (offer_recorded(finders, query, path, true))
		return true;
	for (size_t i = 0; i < COUNT_OF(module_suffixes); i++) {
		for (size_t j = 0; ends_with(path, module_suffixes[i]) && j < COUNT_OF(module_suffixes);
		     j++) {
			AUTO_FREE char *other =
				format_text("%.*s%s", (int)(strlen(path) - strlen(module_suffixes[i])), path,
					    module_suffixes[j]);
			if (i != j && offer_recorded(finders, query, other, true))
				return true;
		}
	}
	return false;
}

bool find_at_recorded_path(struct finders *finders, struct file_query *query)
{
	switch (query->role) {
	case FILE_PROGRAM:
	case FILE_JIT: return query->path && find_by_path(finders, query);
	case FILE_DEBUG: return find_linked_debug_file(finders, query);
	case FILE_SHARED_DEBUG:
		return query->link[0] == '/' && offer_recorded(finders, query, query->link, true);
	case FILE_VMLINUX: return find_installed_vmlinux(finders, query);
	default: return false;
	}
}

static bool offer_beside(struct finders *finders, struct file_query *query, const char *infix)
{
	const char *root = root_of(finders->paths, query->neighbour);
	AUTO_FREE char *path = path_beside("", query->neighbour, infix, query->link);
	return root ? offer_below(query, root, path + strlen(root), true) : offer_path(query, path, true);
}

/* A program that was moved or given may have taken its debug file along. */
bool find_beside(struct finders *finders, struct file_query *query)
{
	if (!query->neighbour || !query->link || query->link[0] == '/')
		return false;
	return offer_beside(finders, query, "") ||
	       (query->role == FILE_DEBUG && offer_beside(finders, query, ".debug/"));
}

/* A symfs is often just a folder that the programs were copied into. */
bool find_in_top_of_root(struct finders *finders, struct file_query *query)
{
	if ((query->role != FILE_PROGRAM && query->role != FILE_JIT) || !query->path ||
	    !finders->paths->roots.count)
		return false;
	AUTO_FREE char *name = recorded_file_name(query->path);
	return offer_recorded(finders, query, name, true);
}
