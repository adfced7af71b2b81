/* Finds the files of the recorded machine on this one. A query says what is wanted, and search.c puts it to
 * one list of finders. They offer open descriptors, so what was checked is what is read.
 *
 * A path from a recording is not trusted: only regular files are opened, and with a symfs none outside it but
 * source files. */
#pragma once

#include "base/names.h"
#include "symbols/build_id.h"

/* What the user gave. Any of it may be absent. */
struct search_paths {
	VECTOR(const char *) roots;	 /* --symfs: folders that stand for the recorded machine's "/" */
	VECTOR(const char *) debug_dirs; /* besides /usr/lib/debug */
	VECTOR(const char *) binaries;
	VECTOR(const char *) source_maps; /* each is OLD=NEW */
	/* perf's cache or a tarball of it; by default ~/.debug, or .debug in a root */
	const char *buildid_dir;
	const char *vmlinux, *kallsyms;
	bool asks_debuginfod;

	const char *guest_kallsyms, *guest_vmlinux;
	const char *guest_mount; /* has a guest's "/" in a folder named by the pid of its hypervisor */
	bool guest_code;	 /* a guest runs its hypervisor's code, at the same addresses */
};

/* Where the files of one guest are. Any path may be NULL. */
struct guest_files {
	int32_t pid; /* of its hypervisor */
	const char *root, *kallsyms, *vmlinux;
};

/* The paths are kept in `names`. `recording` is the path of the host's. */
struct guest_files guest_files_find(const struct search_paths *, struct names *names, int32_t pid,
				    const char *recording);

/* A file of --binary, --vmlinux or --kallsyms. */
struct given_file {
	const char *path;
	int descriptor, failure; /* -1 and an errno, if it cannot be opened */
	struct build_id build_id;
	bool is_executable; /* and no library */
	_Atomic bool is_used;
};

/* The state of the finders. Searches are safe for threads, except those for a program without a path. */
struct finders {
	const struct search_paths *paths;
	VECTOR(struct given_file) binaries;
	struct given_file vmlinux, kallsyms;
	struct library_index *libraries;
	struct perf_archive *archive;  /* NULL unless buildid_dir is a tarball */
	struct debuginfod *debuginfod; /* NULL unless it was asked for */
};

void finders_init(struct finders *, const struct search_paths *);
void finders_deinit(struct finders *);

enum file_role {
	FILE_PROGRAM,	   /* an executable, a library or a kernel module */
	FILE_DEBUG,	   /* the debug info that was split off a program */
	FILE_SHARED_DEBUG, /* what dwz factored out of several debug files */
	FILE_VDSO,
	FILE_ANY_VDSO, /* each in perf's cache, where no build id was recorded */
	FILE_VMLINUX,
	FILE_KALLSYMS,
	FILE_JIT,	   /* a perf map or a jitdump */
	FILE_ANY_PERF_MAP, /* each that the user has at hand, whatever pid it is named by */
	FILE_SOURCE,
};

struct offered_file {
	int descriptor;	  /* which whoever is offered it closes or keeps */
	const char *path; /* on this machine, for messages */
	bool is_named;	  /* it has the wanted path or name, so the user must hear why it is not used */
};

enum rejection_kind {
	REJECTED_AS_UNREADABLE,
	REJECTED_AS_MISMATCH,  /* it is another build */
	REJECTED_AS_UNCERTAIN, /* it may be the right one, but so may another; the reason has the remedy */
};

/* The first file that had the right name and could not be used. All zeros is none. */
struct rejection {
	char *path;
	char *reason; /* completes a sentence that starts with the path */
	enum rejection_kind kind;
};

void rejection_free(struct rejection *);

/* Where a recorded process had a file, or generated code. */
struct process_mapping {
	int32_t pid;
	uint64_t start, end;
};

struct process_mappings {
	struct process_mapping *at;
	size_t count, capacity;
};

struct file_query {
	enum file_role role;
	const char *path; /* as recorded; for debug info, that of its program; NULL if unknown */
	struct build_id build_id;
	const char *link;      /* the name by which another file refers to a debug file, or NULL */
	const char *neighbour; /* a path on this machine that it may lie beside, or NULL */
	const char *release;   /* of the recorded kernel, or NULL */
	const struct process_mappings
		*mappings;		 /* of the program, by processes that may still run; or NULL */
	const struct guest_files *guest; /* if the file is a guest's; else NULL */
	bool is_local_only;		 /* it is not worth a download */

	/* True ends the search. */
	bool (*accept)(struct file_query *, const struct offered_file *);
	void *context;
	struct rejection *rejection; /* to be filled in, or NULL */
};

bool find_file(struct finders *, struct file_query *);

/* For accept(): notes why a candidate is of no use, and returns false. */
PRINTF_LIKE(4)
bool file_query_reject(struct file_query *, const struct offered_file *, enum rejection_kind,
		       const char *format, ...);

/* The root that a path of this machine was made from, or NULL. */
const char *root_of(const struct search_paths *, const char *path);

/* The length of a recorded path without the " (deleted)" that the kernel adds once the file is gone. */
size_t undeleted_length(const char *path);

/* The name that a copy of a recorded file would have: that of "/memfd:app (deleted)" is "app". To be freed.
 */
char *recorded_file_name(const char *path);

/* Whether the recorded kernel is of the release that this machine runs. */
bool is_running_release(const char *release);
