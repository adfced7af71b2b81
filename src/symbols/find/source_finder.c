/* Finds source files: where --source-map leads, under --symfs, and where they were compiled. */
#include "base/text.h"
#include "symbols/find/finder.h"

/* The rest of `path` if it lies in the first `length` bytes of `folder`, or else NULL. */
static const char *path_within(const char *path, const char *folder, size_t length)
{
	while (length && folder[length - 1] == '/')
		length--;
	return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length : NULL;
}

/* A build with -ffile-prefix-map often has relative paths, which the folder "." stands for. */
static bool offer_mapped(struct file_query *query, const char *mapping)
{
	size_t length = strcspn(mapping, "=");
	AUTO_FREE char *dotted = query->path[0] == '/' || starts_with(query->path, "./")
					 ? NULL
					 : format_text("./%s", query->path);
	const char *rest = path_within(query->path, mapping, length);
	if (!rest && dotted)
		rest = path_within(dotted, mapping, length);
	AUTO_FREE char *path = rest ? format_text("%s%s", mapping + length + 1, rest) : NULL;
	return path && offer_path(query, path, true);
}

/* With a symfs the programs are another machine's, while their sources are often on this one. But their debug
 * info must not get to show just any of its files. */
static bool looks_like_source(const char *path)
{
	static const char *const suffixes[] = {".c",   ".h",   ".cc",	 ".cpp", ".cxx", ".C",	 ".hh",
					       ".hpp", ".hxx", ".tcc",	 ".inc", ".inl", ".ipp", ".S",
					       ".s",   ".rs",  ".go",	 ".zig", ".d",	 ".f",	 ".f90",
					       ".F90", ".m",   ".swift", ".ml",	 ".adb", ".y",	 ".l"};
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (ends_with(path, suffixes[i]))
			return true;
	const char *in_library = strstr(path, "/include/c++/"); /* whose headers have no suffix */
	return in_library && !strstr(in_library, "..");
}

bool find_source_file(struct finders *finders, struct file_query *query)
{
	if (query->role != FILE_SOURCE)
		return false;
	vector_each (mapping, &finders->paths->source_maps)
		if (offer_mapped(query, *mapping))
			return true;
	return offer_recorded(finders, query, query->path, true) ||
	       (finders->paths->roots.count && looks_like_source(query->path) &&
		offer_path(query, query->path, true));
}
