#include "convert/split.h"

#include <libgen.h>

static char *name_of(const struct input *input)
{
	AUTO_FREE char *path = copy_text(input->path);
	bool is_folder = input->companions.count || input->kcore_folder;
	return copy_text(strcmp(path, "-") == 0 ? "stdin" : base_name(is_folder ? dirname(path) : path));
}

const char *split_path(const char *path, const struct input *input, struct arena *texts)
{
	AUTO_FREE char *name = name_of(input);
	AUTO_FREE char *own = replace_all(path, "%i", name);
	return arena_copy_text(texts, own, strlen(own));
}

static bool is_stream(const char *path)
{
	struct stat status;
	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool split_check(const struct options *options, const struct inputs *inputs, struct error *error)
{
	vector_each (output, &options->outputs) {
		bool has_mark = strstr(output->path, "%i");
		if (has_mark && !options->splits)
			return fail_usage(error, "-o %s: %%i is the input's name, which needs --split",
					  output->path);
		if (!has_mark && options->splits && inputs->list.count > 1 && !is_stream(output->path))
			return fail_usage(error, "-o %s: with --split, put %%i in it for each input's name",
					  output->path);
	}
	struct names names = {0};
	for (size_t i = 0; options->splits && i < inputs->list.count && !error_is_set(error); i++) {
		AUTO_FREE char *name = name_of(&inputs->list.at[i]);
		names_intern_text(&names, name);
		if (names.by_hash.count <= i)
			error_set_as(
				ERROR_USAGE, error,
				"--split: two inputs are named %s, and their outputs would be too; rename one",
				name);
	}
	names_free(&names);
	return !error_is_set(error);
}
