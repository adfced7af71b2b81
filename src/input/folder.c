#include "input/folder.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>

enum { TIMESTAMP_DIGITS = 16 };

static const char digits[] = "0123456789";

static int by_version(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

struct folder_listing folder_list(const char *folder, const char *prefix)
{
	struct folder_listing listing = {0};
	DIR *entries = opendir(*folder ? folder : ".");
	if (!entries)
		return (struct folder_listing){.failure = errno};
	const char *slash = !*folder || ends_with(folder, "/") ? "" : "/";
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (entry->d_name[0] != '.' && starts_with(entry->d_name, prefix) &&
		    !ends_with(entry->d_name, ".old"))
			vector_push(&listing.paths, format_text("%s%s%s", folder, slash, entry->d_name));
	closedir(entries);
	vector_sort(&listing.paths, by_version);
	return listing;
}

void folder_listing_free(struct folder_listing *listing)
{
	vector_each (path, &listing->paths)
		free(*path);
	vector_free(&listing->paths);
}

char *folder_of(const char *path)
{
	return format_text("%.*s", (int)(base_name(path) - path), path);
}

bool path_has_type(const char *path, mode_t type)
{
	struct stat status;
	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

/* The file's name before it was compressed, to be freed. */
static char *plain_name(const char *path)
{
	char *name = copy_text(base_name(path));
	while (ends_with(name, ".gz") || ends_with(name, ".zst"))
		*strrchr(name, '.') = '\0';
	return name;
}

bool name_is_header_file(const char *path)
{
	AUTO_FREE char *name = plain_name(path);
	return strcmp(name, "data") == 0;
}

long name_thread_number(const char *path)
{
	AUTO_FREE char *name = plain_name(path);
	if (!starts_with(name, "data."))
		return -1;
	const char *number = name + strlen("data.");
	size_t length = strspn(number, digits);
	return length && length < TIMESTAMP_DIGITS && !number[length] ? strtol(number, NULL, 10) : -1;
}

uint64_t name_timestamp(const char *path)
{
	for (const char *dot = base_name(path); (dot = strchr(dot, '.')); dot++)
		if (strspn(dot + 1, digits) == TIMESTAMP_DIGITS)
			return strtoull(dot + 1, NULL, 10);
	return 0;
}

bool name_suggests_recording(const char *path)
{
	static const char *const suffixes[] = {".data", ".perf", ".pmc", ".memprofraw"};
	AUTO_FREE char *name = plain_name(path);
	const char *suffix = strrchr(name, '.');
	if (!suffix)
		return false;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (strcmp(suffix, suffixes[i]) == 0)
			return true;
	bool is_numbered = suffix[1] && !suffix[1 + strspn(suffix + 1, digits)];
	return is_numbered &&
	       (name_timestamp(suffix) || strstr(name, ".data.") || starts_with(name, "memprof.profraw."));
}
