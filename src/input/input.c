#include "input/input.h"

#include "base/text.h"
#include "input/perf/perf_data.h"
#include "input/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

struct opener {
	struct inputs *inputs;
	struct warnings *warnings;
	struct error *error;
};

struct folder_listing {
	char **at;
	size_t count, capacity;
};

static int by_version(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* The paths in `folder` whose names start with `prefix`, in order; none that is hidden or ends in .old. */
static struct folder_listing list_folder(const char *folder, const char *prefix)
{
	struct folder_listing listing = {0};
	DIR *entries = opendir(*folder ? folder : ".");
	const char *slash = !*folder || ends_with(folder, "/") ? "" : "/";
	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		if (entry->d_name[0] != '.' && starts_with(entry->d_name, prefix) &&
		    !ends_with(entry->d_name, ".old"))
			vector_push(&listing, format_text("%s%s%s", folder, slash, entry->d_name));
	if (entries)
		closedir(entries);
	vector_sort(&listing, by_version);
	return listing;
}

static void listing_free(struct folder_listing *listing)
{
	vector_each (path, listing)
		free(*path);
	vector_free(listing);
}

#define AUTO_LISTING __attribute__((cleanup(listing_free)))

/* With its slash, and empty for the current folder. */
static char *folder_of(const char *path)
{
	return format_text("%.*s", (int)(base_name(path) - path), path);
}

static bool has_type(const char *path, mode_t type)
{
	struct stat status;
	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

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

/* Unpacks the input and finds its reader, which stays NULL if it is no recording. */
static bool identify(struct input *input, struct warnings *warnings, struct error *error)
{
	AUTO_BUFFER struct buffer storage = {0};
	if (file_unpack(input->file, starts_recording, warnings, error))
		input->reader = reader_for(file_read_start(input->file, &storage, error));
	return !error_is_set(error);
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

/* With --threads or --kcore, perf.data is a folder: `data`, beside data.0, data.1... or kcore_dir. */
static bool is_head_of_folder(const char *path)
{
	const char *name = base_name(path);
	return strcmp(name, "data") == 0 || strcmp(name, "data.gz") == 0 || strcmp(name, "data.zst") == 0;
}

static bool open_companions(struct opener *opener, struct input *head)
{
	AUTO_FREE char *folder = folder_of(head->path), *kcore = format_text("%skcore_dir", folder);
	AUTO_LISTING struct folder_listing listing = list_folder(folder, "data.");
	if (has_type(kcore, S_IFDIR))
		head->kcore_folder = copy_text(kcore);
	unsigned long expected = 0;
	vector_each (path, &listing) {
		const char *digits = base_name(*path) + strlen("data.");
		if (!strspn(digits, "0123456789") || !has_type(*path, S_IFREG))
			continue;
		unsigned long number = strtoul(digits, NULL, 10);
		if (number > expected)
			warnings_add(
				opener->warnings, "damaged_input",
				"%sdata.%lu is missing, and with it what one CPU recorded; copy the whole folder",
				folder, expected);
		expected = number + 1;
		vector_push(&head->companions, (struct input){0});
		struct input *companion = &vector_last(&head->companions);
		if (!open_file(companion, *path, opener->error) ||
		    !file_unpack(companion->file, NULL, opener->warnings, opener->error))
			return false;
	}
	return true;
}

/* What is no input is an error only if the user named it. */
static bool add_file(struct opener *opener, const char *path, bool is_named)
{
	struct input input;
	if (strcmp(path, "-") != 0 && inputs_include(opener->inputs, path))
		return true;
	bool is_fine =
		open_file(&input, path, opener->error) && identify(&input, opener->warnings, opener->error);
	if (is_fine && !input.reader && is_named)
		is_fine = fail(opener->error,
			       "%s: %s; name a file that perf record wrote, or the output of perf script",
			       input.file->name,
			       input.file->size ? "not a perf.data file, nor any other kind of recording"
						: "is empty");
	if (is_fine && input.reader && input.reader->read_together && is_head_of_folder(path))
		is_fine = open_companions(opener, &input);
	if (is_fine && input.reader)
		vector_push(&opener->inputs->list, input);
	else
		close_input(&input);
	return is_fine;
}

static bool add_head_of(struct opener *opener, const char *folder)
{
	AUTO_LISTING struct folder_listing listing = list_folder(folder, "data");
	vector_each (path, &listing)
		if (is_head_of_folder(*path) && has_type(*path, S_IFREG))
			return add_file(opener, *path, false);
	return true;
}

static bool add_folder(struct opener *opener, const char *folder)
{
	size_t known = opener->inputs->list.count;
	bool has_known = false;
	AUTO_LISTING struct folder_listing listing = list_folder(folder, "");
	if (!add_head_of(opener, folder))
		return false;
	vector_each (path, &listing) {
		has_known |= inputs_include(opener->inputs, *path);
		if (has_type(*path, S_IFDIR) ? !add_head_of(opener, *path)
					     : has_type(*path, S_IFREG) && !add_file(opener, *path, false))
			return false;
	}
	return has_known || opener->inputs->list.count > known ||
	       fail(opener->error,
		    "%s: no recording in this folder; name one that holds files from perf record", folder);
}

/* `path` is missing, and --switch-output or --timestamp-filename may have put the time after it. */
static bool add_newest_set(struct opener *opener, const char *path)
{
	AUTO_FREE char *folder = folder_of(path), *prefix = format_text("%s.", base_name(path));
	AUTO_LISTING struct folder_listing listing = list_folder(folder, prefix);
	struct inputs found = {0};
	struct opener cache = {&found, opener->warnings, opener->error};
	vector_each (candidate, &listing)
		if (perf_data_timestamp(*candidate) && has_type(*candidate, S_IFREG))
			add_file(&cache, *candidate, false);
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
		if (!is_standard && has_type(paths[i], S_IFDIR))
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
