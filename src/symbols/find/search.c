#include "symbols/find/search.h"

#include "base/file.h"
#include "symbols/find/debuginfod.h"
#include "symbols/find/finder.h"
#include "symbols/find/perf_archive.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

/* What the user gave comes first, and what is slow last. */
static finder *const all_finders[] = {
	find_given,
	/* Before the recorded path, where this machine may have a namesake. */
	find_in_process_root,
	find_in_debug_dirs,
	find_at_recorded_path,
	find_beside,
	find_in_perf_cache,
	find_in_top_of_root,
	find_in_process_mappings,
	find_any_perf_map,
	find_own_vdso,
	find_in_library_folders,
	find_source_file,
	find_on_debuginfod,
};

/* A file of the host's can stand in for a guest's only if its build id says that it is the same. */
static bool find_for_guest(struct finders *finders, struct file_query *query)
{
	if (find_in_guest(finders, query))
		return true;
	struct file_query of_host = *query;
	of_host.guest = NULL;
	of_host.mappings = NULL;
	of_host.rejection = NULL;
	return query->build_id.size && query->role != FILE_KALLSYMS && find_file(finders, &of_host);
}

bool find_file(struct finders *finders, struct file_query *query)
{
	if (query->guest)
		return find_for_guest(finders, query);
	for (size_t i = 0; i < COUNT_OF(all_finders); i++)
		if (all_finders[i](finders, query))
			return true;
	return false;
}

void finders_init(struct finders *finders, const struct search_paths *paths)
{
	*finders = (struct finders){.paths = paths};
	vector_extend_to(&finders->binaries, paths->binaries.count);
	for (size_t i = 0; i < paths->binaries.count; i++)
		given_file_open(&finders->binaries.at[i], paths->binaries.at[i]);
	given_file_open(&finders->vmlinux, paths->vmlinux);
	given_file_open(&finders->kallsyms, paths->kallsyms);
	struct stat status;
	if (paths->buildid_dir && stat(paths->buildid_dir, &status) == 0 && !S_ISDIR(status.st_mode))
		finders->archive = perf_archive_new(paths->buildid_dir);
	if (paths->asks_debuginfod)
		finders->debuginfod = debuginfod_new();
}

void finders_deinit(struct finders *finders)
{
	vector_each (binary, &finders->binaries)
		close_indirect(&binary->descriptor);
	vector_free(&finders->binaries);
	close_indirect(&finders->vmlinux.descriptor);
	close_indirect(&finders->kallsyms.descriptor);
	library_index_free(finders->libraries);
	perf_archive_free(finders->archive);
	debuginfod_free(finders->debuginfod);
}

void rejection_free(struct rejection *rejection)
{
	free(rejection->path);
	free(rejection->reason);
	*rejection = (struct rejection){0};
}

bool file_query_reject(struct file_query *query, const struct offered_file *candidate,
		       enum rejection_kind kind, const char *format, ...)
{
	struct rejection *rejection = query->rejection;
	if (!candidate->is_named || !rejection || rejection->path)
		return false;
	*rejection = (struct rejection){.path = copy_text(candidate->path), .kind = kind};
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&rejection->reason, format, arguments);
	va_end(arguments);
	if (length < 0)
		out_of_memory();
	return false;
}

bool offer(struct file_query *query, struct offered_file candidate)
{
	if (candidate.descriptor >= 0)
		return query->accept(query, &candidate);
	if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)
		return false;
	return file_query_reject(query, &candidate, REJECTED_AS_UNREADABLE, "cannot be opened: %s",
				 strerror(errno));
}

bool offer_path(struct file_query *query, const char *path, bool is_named)
{
	return offer(query, (struct offered_file){open_regular(path), path, is_named});
}

bool offer_below(struct file_query *query, const char *folder, const char *path, bool is_named)
{
	AUTO_FREE char *shown = format_text("%s/%s", folder, path + (path[0] == '/'));
	return offer(query, (struct offered_file){open_below(folder, path), shown, is_named});
}

bool offer_recorded(const struct finders *finders, struct file_query *query, const char *path, bool is_named)
{
	vector_each (root, &finders->paths->roots)
		if (offer_below(query, *root, path, is_named))
			return true;
	return !finders->paths->roots.count && offer_path(query, path, is_named);
}

char *path_by_build_id(const char *folder, const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = show_build_id(id);
	return format_text("%s/.build-id/%.2s/%s%s", folder, hex.text, hex.text + 2, suffix);
}

const char *root_of(const struct search_paths *paths, const char *path)
{
	vector_each (root, &paths->roots)
		if (starts_with(path, *root) && path[strlen(*root)] == '/')
			return *root;
	return NULL;
}

size_t undeleted_length(const char *path)
{
	static const char mark[] = " (deleted)";
	return strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
}

char *recorded_file_name(const char *path)
{
	static const char memfd[] = "/memfd:";
	bool is_memfd = starts_with(path, memfd) && undeleted_length(path) > strlen(memfd);
	const char *name = base_name(is_memfd ? path + strlen(memfd) : path);
	return format_text("%.*s", (int)undeleted_length(name), name);
}

bool is_running_release(const char *release)
{
	struct utsname running;
	return release && uname(&running) == 0 && strcmp(running.release, release) == 0;
}
