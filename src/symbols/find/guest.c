/* The files of a guest. This machine's own, at the same paths, are other files. */
#include "base/file.h"
#include "symbols/find/finder.h"

static const char *keep_if_there(struct names *names, char *path)
{
	const char *kept = access(path, F_OK) == 0 ? names_intern_text(names, path) : NULL;
	free(path);
	return kept;
}

/* As in perf, what is known to be this guest's goes before what was given for all. */
struct guest_files guest_files_find(const struct search_paths *paths, struct names *names, int32_t pid,
				    const char *recording)
{
	struct guest_files files = {.pid = pid, .vmlinux = paths->guest_vmlinux};
	if (paths->guest_mount)
		files.root = keep_if_there(names, format_text("%s/%d", paths->guest_mount, pid));
	if (strcmp(base_name(recording), "data") ==
	    0) /* in a folder, where perf inject may have put a kcore */
		files.kallsyms = keep_if_there(names, format_text("%.*skcore_dir__%d/kallsyms",
								  (int)(base_name(recording) - recording),
								  recording, pid));
	if (!files.kallsyms && files.root)
		files.kallsyms = keep_if_there(names, format_text("%s/proc/kallsyms", files.root));
	if (!files.kallsyms)
		files.kallsyms = paths->guest_kallsyms;
	return files;
}

static bool find_in_guest_root(struct file_query *query)
{
	const char *root = query->guest->root;
	struct search_paths paths = {.roots = {&root, 1, 1}};
	struct finders finders = {.paths = &paths};
	return root && (find_in_debug_dirs(&finders, query) || find_at_recorded_path(&finders, query) ||
			find_beside(&finders, query));
}

bool find_in_guest(struct finders *finders, struct file_query *query)
{
	const struct guest_files *guest = query->guest;
	if (query->role == FILE_KALLSYMS)
		return guest->kallsyms && offer_path(query, guest->kallsyms, true);
	if (query->role == FILE_VMLINUX)
		return (guest->vmlinux && offer_path(query, guest->vmlinux, true)) ||
		       find_in_guest_root(query);
	return find_given(finders, query) || find_in_guest_root(query) ||
	       (!guest->root && find_beside(finders, query));
}
