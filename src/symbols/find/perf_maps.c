/* The perf maps that a process may have written under another pid: all that the user gave, or put in a symfs.
 */
#include "base/file.h"
#include "symbols/find/finder.h"

#include <fnmatch.h>

static const char map_glob[] = "perf-[0-9]*.map";

static bool offer_each_map(struct file_query *query, const char *root, const char *folder)
{
	AUTO_FOLDER_NAMES struct folder_names maps = folder_names_list(root, folder, map_glob);
	vector_each (name, &maps) {
		AUTO_FREE char *path = format_text("%s/%s", folder, *name);
		if (offer_below(query, root, path, false))
			return true;
	}
	return false;
}

bool find_any_perf_map(struct finders *finders, struct file_query *query)
{
	if (query->role != FILE_ANY_PERF_MAP)
		return false;
	vector_each (binary, &finders->binaries)
		if (fnmatch(map_glob, base_name(binary->path), 0) == 0 && offer_given(query, binary, false))
			return true;
	vector_each (root, &finders->paths->roots)
		if (offer_each_map(query, *root, "/tmp") || offer_each_map(query, *root, ""))
			return true;
	return false;
}
