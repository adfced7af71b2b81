/* The finders, and what they share. Each knows one kind of place, offers what it has there for the query's
 * role, and returns true once an offer is accepted. A new one also needs a row in search.c. */
#pragma once

#include "symbols/find/search.h"

typedef bool finder(struct finders *, struct file_query *);

finder find_given, find_in_debug_dirs, find_at_recorded_path, find_beside, find_in_perf_cache,
	find_in_top_of_root, find_in_library_folders, find_own_vdso, find_in_process_root,
	find_in_process_mappings, find_any_perf_map, find_source_file, find_on_debuginfod, find_in_guest;

void given_file_open(struct given_file *, const char *path);
void library_index_free(struct library_index *);

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* A descriptor of -1 stands for the failure in errno. */
bool offer(struct file_query *, struct offered_file);

bool offer_given(struct file_query *, struct given_file *, bool is_named);

/* Offers a path of this machine, one that cannot leave `folder`, or one of the recorded machine. */
bool offer_path(struct file_query *, const char *path, bool is_named);
bool offer_below(struct file_query *, const char *folder, const char *path, bool is_named);
bool offer_recorded(const struct finders *, struct file_query *, const char *path, bool is_named);

/* FOLDER/.build-id/xx/yyyySUFFIX, to be freed. */
char *path_by_build_id(const char *folder, const struct build_id *, const char *suffix);
