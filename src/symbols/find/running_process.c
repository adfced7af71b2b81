/* A recorded process may still run on this machine. Then /proc leads into its container, and to the files
 * that it has mapped even if they have no name any more. Its pid alone proves nothing, so it must also still
 * have the recorded mapping at the recorded address. */
#include "base/file.h"
#include "symbols/find/finder.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

struct address_range {
	uint64_t start, end;
};

static FILE *open_in_proc(int32_t pid, const char *name)
{
	AUTO_FREE char *path = format_text("/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

/* Anonymous memory has no name, or one of several. */
static bool has_name(const char *line, const struct file_query *query)
{
	if (query->role == FILE_JIT || !query->path)
		return true;
	AUTO_FREE char *name =
		format_text("/%.*s", (int)undeleted_length(base_name(query->path)), base_name(query->path));
	return strstr(line, name);
}

/* The mapping as it is now, which may have been split or merged since. Its end is 0 if there is none. */
static struct address_range find_mapping(const struct process_mapping *recorded,
					 const struct file_query *query)
{
	struct address_range found = {0};
	AUTO_FREE char *line = NULL;
	FILE *maps = open_in_proc(recorded->pid, "maps");
	for (size_t room = 0; maps && found.end <= recorded->start && getline(&line, &room, maps) > 0;) {
		char *rest;
		found.start = strtoull(line, &rest, 16);
		found.end = strtoull(rest + 1, NULL, 16);
	}
	if (maps)
		fclose(maps);
	bool is_there =
		found.start <= recorded->start && recorded->start < found.end && has_name(line, query);
	return is_there ? found : (struct address_range){0};
}

/* Its pid in its own namespace, which is the last of those listed. */
static long inner_pid(int32_t pid)
{
	long inner = pid;
	AUTO_FREE char *line = NULL;
	FILE *status = open_in_proc(pid, "status");
	for (size_t room = 0; status && getline(&line, &room, status) > 0;)
		if (starts_with(line, "NSpid:\t"))
			inner = strtol(strrchr(line, '\t'), NULL, 10);
	if (status)
		fclose(status);
	return inner;
}

static bool is_same_as_ours(int32_t pid, const char *name)
{
	AUTO_FREE char *theirs = format_text("/proc/%d/%s", pid, name),
		       *ours = format_text("/proc/self/%s", name);
	struct stat their_status, our_status;
	return stat(theirs, &their_status) || stat(ours, &our_status) ||
	       is_same_file(&their_status, &our_status);
}

/* False also if it has ended, or belongs to another user. */
static bool is_contained(int32_t pid)
{
	return !is_same_as_ours(pid, "ns/mnt") || !is_same_as_ours(pid, "root") ||
	       !is_same_as_ours(pid, "ns/pid");
}

static bool find_in_root(struct file_query *query, int32_t pid)
{
	AUTO_FREE char *root = format_text("/proc/%d/root", pid);
	if (query->role == FILE_JIT && ends_with(query->path, ".map")) {
		AUTO_FREE char *map = format_text("/tmp/perf-%ld.map", inner_pid(pid));
		return offer_below(query, root, map, true);
	}
	struct search_paths paths = {.roots = {(const char *[]){root}, 1}};
	struct finders inside = {&paths};
	return find_in_debug_dirs(&inside, query) || find_at_recorded_path(&inside, query);
}

bool find_in_process_root(struct finders *finders, struct file_query *query)
{
	int32_t searched = 0;
	if (!query->mappings || finders->paths->roots.count)
		return false;
	vector_each (mapping, query->mappings) {
		if (mapping->pid == searched || !is_contained(mapping->pid) ||
		    !find_mapping(mapping, query).end)
			continue;
		searched = mapping->pid;
		if (find_in_root(query, mapping->pid))
			return true;
	}
	return false;
}

/* Only root may open map_files, but anyone the executable of their own process. */
static bool offer_mapped(struct file_query *query, int32_t pid, struct address_range range)
{
	AUTO_FREE char *mapped =
		format_text("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, range.start, range.end);
	AUTO_FREE char *executable = format_text("/proc/%d/exe", pid);
	int descriptor = open_regular(mapped);
	if (descriptor >= 0)
		return offer(query, (struct offered_file){descriptor, mapped, true});
	char target[PATH_MAX] = "";
	return readlink(executable, target, sizeof target - 1) > 0 && has_name(target, query) &&
	       offer_path(query, executable, true);
}

bool find_in_process_mappings(struct finders *finders, struct file_query *query)
{
	if (query->role != FILE_PROGRAM || !query->mappings || finders->paths->roots.count)
		return false;
	vector_each (mapping, query->mappings) {
		struct address_range range = find_mapping(mapping, query);
		if (range.end && offer_mapped(query, mapping->pid, range))
			return true;
	}
	return false;
}
