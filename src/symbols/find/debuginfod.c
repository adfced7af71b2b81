#include "symbols/find/debuginfod.h"

#include "base/file.h"
#include "base/shared_library.h"
#include "symbols/find/finder.h"

#ifdef HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>

/* A failure that took this long would take as long for each further file. */
enum { SLOW_SECONDS = 2 };

struct debuginfod {
	IMPORTED(debuginfod_begin);
	IMPORTED(debuginfod_end);
	IMPORTED(debuginfod_find_executable);
	IMPORTED(debuginfod_find_debuginfo);
	IMPORTED(debuginfod_find_source);
	IMPORTED(debuginfod_set_progressfn);
	struct progress_display display;

	pthread_mutex_t lock;	   /* a client serves one thread at a time */
	debuginfod_client *client; /* NULL if no server is asked, or no longer */
	char *problem;
};

/* For the progress function. The client's user data would not do, since reading that takes an imported
 * function. */
struct download {
	const struct progress_display *display;
	const char *name;
};

static _Thread_local struct download current_download;

static int report_progress(debuginfod_client *client UNUSED, long done, long total)
{
	const struct progress_display *display = current_download.display;
	if (display && display->download)
		display->download(display->context, current_download.name, (uint64_t)MAX(done, 0),
				  (uint64_t)MAX(total, 0));
	return 0;
}

static void note_problem(struct debuginfod *debuginfod, char *problem)
{
	if (debuginfod->problem)
		free(problem);
	else
		debuginfod->problem = problem;
}

struct debuginfod *debuginfod_new(void)
{
	struct debuginfod *debuginfod = NEW(struct debuginfod);
	pthread_mutex_init(&debuginfod->lock, NULL);
	const struct imported_function functions[] = {
		IMPORT(debuginfod, debuginfod_begin),		IMPORT(debuginfod, debuginfod_end),
		IMPORT(debuginfod, debuginfod_find_executable), IMPORT(debuginfod, debuginfod_find_debuginfo),
		IMPORT(debuginfod, debuginfod_find_source),	IMPORT(debuginfod, debuginfod_set_progressfn),
	};
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	if (!urls || !urls[strspn(urls, " ")]) {
		debuginfod->problem =
			copy_text("DEBUGINFOD_URLS is not set; set it to your distribution's server");
		return debuginfod;
	}
	AUTO_FREE char *failure = shared_library_load(DEBUGINFOD_SONAME, functions, COUNT_OF(functions));
	if (failure)
		debuginfod->problem = format_text("%s; install libdebuginfod", failure);
	else if ((debuginfod->client = debuginfod->debuginfod_begin()))
		debuginfod->debuginfod_set_progressfn(debuginfod->client, report_progress);
	else
		out_of_memory();
	return debuginfod;
}

static void stop_asking(struct debuginfod *debuginfod)
{
	if (debuginfod->client)
		debuginfod->debuginfod_end(debuginfod->client);
	debuginfod->client = NULL;
}

void debuginfod_free(struct debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	stop_asking(debuginfod);
	pthread_mutex_destroy(&debuginfod->lock);
	free(debuginfod->problem);
	free(debuginfod);
}

void debuginfod_show_progress(struct debuginfod *debuginfod, struct progress_display display)
{
	if (debuginfod)
		debuginfod->display = display;
}

void debuginfod_warn(const struct debuginfod *debuginfod, struct warnings *warnings)
{
	if (debuginfod && debuginfod->problem)
		warnings_add(warnings, "debuginfod_failed", "--debuginfod: %s", debuginfod->problem);
}

/* Older versions of perf pad the build ids of MD5 and of lld's default hash with zeros. */
static struct build_id_text unpadded(struct build_id id)
{
	static const uint8_t zeros[BUILD_ID_CAPACITY];
	for (uint8_t size = 8; size <= 16 && size < id.size; size += 8)
		if (memcmp(id.bytes + size, zeros, id.size - size) == 0)
			id.size = size;
	return show_build_id(&id);
}

static bool wants_executable(const struct file_query *query)
{
	return query->role == FILE_PROGRAM || query->role == FILE_VDSO;
}

/* Returns a descriptor or minus an errno, as the library does. */
static int request(struct debuginfod *debuginfod, const struct file_query *query, char **path)
{
	struct build_id_text hex = unpadded(query->build_id);
	const unsigned char *id = (const unsigned char *)hex.text;
	if (query->role == FILE_SOURCE)
		return debuginfod->debuginfod_find_source(debuginfod->client, id, 0, query->path, path);
	return wants_executable(query)
		       ? debuginfod->debuginfod_find_executable(debuginfod->client, id, 0, path)
		       : debuginfod->debuginfod_find_debuginfo(debuginfod->client, id, 0, path);
}

static int download(struct debuginfod *debuginfod, const struct file_query *query, char **path)
{
	const char *name = query->path ? query->path : query->link ? query->link : "a program";
	time_t start = time(NULL);
	current_download = (struct download){&debuginfod->display, base_name(name)};
	int result = request(debuginfod, query, path);
	current_download.name = NULL;
	report_progress(NULL, 0, 0);
	if (result >= 0 || result == -ENOENT)
		return result;
	bool is_slow = result == -ETIME || time(NULL) - start > SLOW_SECONDS;
	note_problem(
		debuginfod,
		format_text("nothing was fetched for %s%s: %s; check DEBUGINFOD_URLS and DEBUGINFOD_TIMEOUT",
			    name, is_slow ? ", and no more was asked" : "", strerror(-result)));
	if (is_slow)
		stop_asking(debuginfod);
	return result;
}

/* The library cannot be asked to look only in its cache. The layout is in debuginfod-client-config(7). */
static char *path_in_cache(const struct file_query *query)
{
	const char *given = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *caches = getenv("XDG_CACHE_HOME"),
		   *home = getenv("HOME");
	AUTO_FREE char *folder = given	  ? copy_text(given)
				 : caches ? format_text("%s/debuginfod_client", caches)
					  : format_text("%s/.cache/debuginfod_client", home ? home : "");
	return format_text("%s/%s/%s", folder, unpadded(query->build_id).text,
			   wants_executable(query) ? "executable" : "debuginfo");
}

bool find_on_debuginfod(struct finders *finders, struct file_query *query)
{
	struct debuginfod *debuginfod = finders->debuginfod;
	if (!debuginfod || !query->build_id.size || query->is_local_only || query->role == FILE_KALLSYMS ||
	    (query->role == FILE_SOURCE && query->path[0] != '/'))
		return false;
	AUTO_FREE char *path = NULL;
	pthread_mutex_lock(&debuginfod->lock);
	bool may_ask = debuginfod->client;
	int descriptor = may_ask ? download(debuginfod, query, &path) : -1;
	pthread_mutex_unlock(&debuginfod->lock);
	if (!may_ask && query->role != FILE_SOURCE)
		return offer_path(query, path = path_in_cache(query), false);
	if (descriptor < 0)
		return false;
	if (offer(query, (struct offered_file){descriptor, path, false}))
		return true;
	pthread_mutex_lock(&debuginfod->lock);
	note_problem(debuginfod,
		     format_text("a server sent %s, which is not the file of that build id and was not used; "
				 "delete it before you ask again",
				 path));
	pthread_mutex_unlock(&debuginfod->lock);
	return false;
}

#else

struct debuginfod *debuginfod_new(void)
{
	return NULL;
}

void debuginfod_free(struct debuginfod *debuginfod UNUSED)
{
}

void debuginfod_show_progress(struct debuginfod *debuginfod UNUSED, struct progress_display display UNUSED)
{
}

void debuginfod_warn(const struct debuginfod *debuginfod UNUSED, struct warnings *warnings UNUSED)
{
}

bool find_on_debuginfod(struct finders *finders UNUSED, struct file_query *query UNUSED)
{
	return false;
}

#endif
