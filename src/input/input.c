#include "input/input.h"

#include "base/text.h"
#include "input/folder.h"
#include "input/perf/header.h"
#include "input/perf/perf_data.h"
#include "input/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/resource.h>

struct opener {
	struct inputs *inputs;
	struct warnings *warnings;
	struct error *error;
};

static void close_file(struct input *input)
{
	if (input->file)
		file_close(input->file);
	free(input->file);
	free(input->path);
}

static void close_input(struct input *input)
{
	vector_each (companion, &input->companions)
		close_file(companion);
	vector_free(&input->companions);
	free(input->kcore_folder);
	close_file(input);
}

/* All files of a set stay open, and a set can have thousands. */
static int open_one_of_many(const char *path)
{
	struct rlimit limit;
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (descriptor >= 0 && !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)descriptor > limit.rlim_cur / 2) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	return descriptor;
}

static const char *remedy_for(int failure)
{
	switch (failure) {
	case EACCES: return "perf record makes files that only their owner can read, so chown it";
	case EMFILE:
		return "all inputs are open at once, so raise the hard limit of ulimit -n, or give fewer";
	default: return "name a file that perf record wrote";
	}
}

static bool open_file(struct input *input, const char *path, struct error *error)
{
	bool is_standard = strcmp(path, "-") == 0;
	*input = (struct input){.path = copy_text(path), .file = NEW(struct file)};
	struct file *file = input->file;
	file->name = copy_text(is_standard ? "standard input" : path);
	file->descriptor = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_one_of_many(path);
	if (file->descriptor < 0 || fstat(file->descriptor, &input->status))
		return fail(error, "%s: %s; %s", file->name, strerror(errno), remedy_for(errno));
	if (isatty(file->descriptor))
		return fail(error, "%s: is a terminal; name a file, or pipe perf record -o - into perfreel -",
			    file->name);
	file->size = S_ISCHR(input->status.st_mode) ? 0 : (uint64_t)input->status.st_size;
	return S_ISREG(input->status.st_mode) || S_ISCHR(input->status.st_mode) || file_spool(file, error);
}

static bool starts_recording(struct cursor start)
{
	return reader_for(start);
}

/* Some outputs can look like perf script's text. perfscript holds counts and no samples, and lines and
 * annotate quote source code, which may say anything. */
static bool is_own_output(struct cursor start)
{
	static const char *const first_lines[] = {"PERF_RECORD_MMAP2 1/1: \\[* 00:00 0 0]: r-xp *",
						  "[0-9]* in [0-9]* line", "[0-9]* in [0-9]* lines",
						  "* in *: [0-9]*% of all"};
	const uint8_t *end = memchr(start.at, '\n', cursor_left(&start));
	AUTO_FREE char *line = format_text("%.*s", end ? (int)(end - start.at) : 0, start.at);
	for (size_t i = 0; i < COUNT_OF(first_lines); i++)
		if (fnmatch(first_lines[i], line, 0) == 0)
			return true;
	return false;
}

/* Unpacks the input and finds its reader, which stays NULL if it is no recording. */
static bool identify(struct input *input, struct warnings *warnings, struct error *error)
{
	AUTO_BUFFER struct buffer storage = {0};
	if (!file_unpack(input->file, starts_recording, warnings, error))
		return false;
	struct cursor start = file_read_start(input->file, &storage, error);
	input->is_own_output = is_own_output(start);
	input->reader = input->is_named || !input->is_own_output ? reader_for(start) : NULL;
	return !error_is_set(error);
}

/* Whether the file at `path` is a recording whose start passes the test, if there is one. */
static bool has_reader(const char *path, file_recognizer *test)
{
	struct input input;
	struct warnings ignored = {0};
	struct error error = {0};
	AUTO_BUFFER struct buffer storage = {0};
	if (strcmp(path, "-") == 0 || !path_has_type(path, S_IFREG))
		return false;
	bool is_found = open_file(&input, path, &error) && identify(&input, &ignored, &error) &&
			input.reader && (!test || test(file_read_start(input.file, &storage, &error)));
	close_input(&input);
	warnings_free(&ignored);
	return is_found;
}

static bool has_own_event_id(struct cursor start)
{
	enum { FARTHEST = 160 }; /* it follows the header of a file, or the first attribute of a pipe */
	return is_perf_data(start) && memmem(start.at, MIN(cursor_left(&start), FARTHEST), OWN_PERF_DATA_ID,
					     strlen(OWN_PERF_DATA_ID));
}

bool is_own_perf_data(const char *path)
{
	return has_reader(path, has_own_event_id);
}

bool is_recording(const char *path)
{
	AUTO_FREE char *folder = folder_of(path), *header = format_text("%sdata", folder);
	return has_reader(path, NULL) ||
	       (name_thread_number(path) >= 0 && path_has_type(path, S_IFREG) && has_reader(header, NULL));
}

bool inputs_include(const struct inputs *inputs, const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	vector_each (input, &inputs->list) {
		if (is_same_file(&input->status, &status))
			return true;
		vector_each (companion, &input->companions)
			if (is_same_file(&companion->status, &status))
				return true;
	}
	return false;
}

static bool open_companions(struct opener *opener, struct input *header)
{
	AUTO_FREE char *folder = folder_of(header->path), *kcore = format_text("%skcore_dir", folder);
	AUTO_LISTING struct folder_listing listing = folder_list(folder, "data.");
	if (path_has_type(kcore, S_IFDIR))
		header->kcore_folder = copy_text(kcore);
	long last = -1;
	vector_each (path, &listing.paths) {
		/* data.1.gz comes straight after data.1, and is a copy of it. */
		if (name_thread_number(*path) <= last || !path_has_type(*path, S_IFREG))
			continue;
		last = name_thread_number(*path);
		vector_push(&header->companions, (struct input){0});
		struct input *companion = &vector_last(&header->companions);
		if (!open_file(companion, *path, opener->error) ||
		    !file_unpack(companion->file, NULL, opener->warnings, opener->error))
			return false;
	}
	return true;
}

static void warn_of_left_out(struct opener *opener, const char *path, const char *problem)
{
	warnings_add(
		opener->warnings, "damaged_input",
		"%s: %s, so it is left out; copy it again, or if it is not meant to be a recording, move it away",
		path, problem);
}

/* A file that is no recording is an error if the user named it, and a loss if its name says it was one. */
static bool refuse(struct opener *opener, const struct input *input)
{
	const char *problem =
		input->file->size ? "not a perf.data file, nor any other kind of recording" : "is empty";
	if (input->is_named)
		return fail(opener->error,
			    "%s: %s; name a file that perf record wrote, or the output of perf script",
			    input->file->name, problem);
	AUTO_FREE char *first_part = format_text("%s.0", input->path);
	if (name_suggests_recording(input->path) ||
	    (name_is_header_file(input->path) && path_has_type(first_part, S_IFREG)))
		warn_of_left_out(opener, input->path, problem);
	return true;
}

/* Whether it is an input already. If so, and the user names it now, it counts as named. */
static bool is_known(struct opener *opener, const char *path, bool is_named)
{
	struct stat status;
	if (strcmp(path, "-") == 0 || !inputs_include(opener->inputs, path) || stat(path, &status))
		return false;
	vector_each (input, &opener->inputs->list)
		input->is_named |= is_named && is_same_file(&input->status, &status);
	return true;
}

static bool add_file(struct opener *opener, const char *path, bool is_named)
{
	struct input input;
	if (is_known(opener, path, is_named))
		return true;
	bool is_fine = open_file(&input, path, opener->error);
	input.is_named = is_named;
	is_fine = is_fine && identify(&input, opener->warnings, opener->error) &&
		  (input.reader || (input.is_own_output && !is_named) || refuse(opener, &input));
	if (is_fine && input.reader && input.reader->read_together && name_is_header_file(path))
		is_fine = open_companions(opener, &input);
	if (is_fine && input.reader)
		vector_push(&opener->inputs->list, input);
	else
		close_input(&input);
	return is_fine;
}

/* Adds the recording, if `folder` is one that perf record made. */
static bool add_recorded_folder(struct opener *opener, const char *folder)
{
	AUTO_LISTING struct folder_listing listing = folder_list(folder, "data");
	bool has_parts = false;
	vector_each (path, &listing.paths) {
		if (name_is_header_file(*path) && path_has_type(*path, S_IFREG))
			return add_file(opener, *path, false);
		has_parts |= name_thread_number(*path) >= 0;
	}
	if (name_suggests_recording(folder) || has_parts)
		warn_of_left_out(opener, folder,
				 listing.failure ? strerror(listing.failure)
						 : "lacks the file `data`, which describes the others");
	return true;
}

static bool add_found(struct opener *opener, const char *path)
{
	struct stat status;
	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode) ? add_recorded_folder(opener, path)
					       : !S_ISREG(status.st_mode) || add_file(opener, path, false);
	if (name_suggests_recording(path))
		warn_of_left_out(opener, path, errno == ENOENT ? "is a link to nothing" : strerror(errno));
	return true;
}

static bool add_folder(struct opener *opener, const char *folder)
{
	size_t known = opener->inputs->list.count;
	bool has_known = false;
	AUTO_LISTING struct folder_listing listing = folder_list(folder, "");
	if (listing.failure)
		return fail(opener->error, "%s: %s; %s", folder, strerror(listing.failure),
			    remedy_for(listing.failure));
	vector_each (path, &listing.paths) {
		has_known |= inputs_include(opener->inputs, *path);
		if (!add_found(opener, *path))
			return false;
	}
	return has_known || opener->inputs->list.count > known ||
	       fail(opener->error,
		    "%s: no recording in this folder; name one that holds files from perf record", folder);
}

/* `path` does not exist, but --switch-output or --timestamp-filename may have put the time after it. */
static bool add_newest_set(struct opener *opener, const char *path)
{
	AUTO_FREE char *folder = folder_of(path), *prefix = format_text("%s.", base_name(path));
	AUTO_LISTING struct folder_listing listing = folder_list(folder, prefix);
	struct inputs found = {0};
	struct opener finder = {&found, opener->warnings, opener->error};
	vector_each (candidate, &listing.paths)
		if (name_timestamp(*candidate) && name_suggests_recording(*candidate))
			add_found(&finder, *candidate);
	if (!found.list.at)
		return !error_is_set(opener->error) && add_file(opener, path, true);
	size_t count = found.list.count, older = perf_data_newest_set(found.list.at, count);
	if (older)
		warnings_add(
			opener->warnings, "older_sets",
			"%s: converting the newest set, from %s on; to include the %zu older file%s, name %s.*",
			path, found.list.at[older].path, older, plural(older), path);
	vector_append(&opener->inputs->list, found.list.at + older, count - older);
	found.list.count = older;
	inputs_close(&found);
	return !error_is_set(opener->error);
}

bool inputs_open(struct inputs *inputs, const char *const *paths, size_t count, struct warnings *warnings,
		 struct error *error)
{
	struct opener opener = {inputs, warnings, error};
	for (size_t i = 0; i < count && !error_is_set(error); i++) {
		bool is_standard = strcmp(paths[i], "-") == 0;
		if (!is_standard && path_has_type(paths[i], S_IFDIR))
			add_folder(&opener, paths[i]);
		else if (!is_standard && access(paths[i], F_OK) && errno == ENOENT)
			add_newest_set(&opener, paths[i]);
		else
			add_file(&opener, paths[i], true);
	}
	return !error_is_set(error);
}

void inputs_close(struct inputs *inputs)
{
	vector_each (input, &inputs->list)
		close_input(input);
	vector_free(&inputs->list);
}
