#include "cli/profile_options.h"

#include "base/text.h"

static const char *with_program_name(struct options *options, const char *pattern, const char *name)
{
	AUTO_BUFFER struct buffer path = {0};
	for (const char *mark; (mark = strstr(pattern, "%b")); pattern = mark + strlen("%b"))
		buffer_printf(&path, "%.*s%s", (int)(mark - pattern), pattern, name);
	buffer_add_text(&path, pattern);
	return arena_copy_text(&options->texts, buffer_text(&path), path.count);
}

static bool check_names_differ(const struct options *options, struct error *error)
{
	vector_each (path, &options->profile_for)
		for (const char **earlier = options->profile_for.at; earlier < path; earlier++)
			if (strcmp(base_name(*path), base_name(*earlier)) == 0)
				return fail(
					error,
					"--profile-for %s and %s have one name, so %%b cannot tell their profiles apart",
					*earlier, *path);
	return true;
}

static bool expand(struct options *options, struct output_request request, struct error *error)
{
	size_t count = options->profile_for.count;
	bool is_profile = request.format->needs & NEEDS_PROFILE, has_mark = strstr(request.path, "%b");
	if (is_profile && options->is_quick)
		return fail(error, "-o %s: a compiler profile needs every branch, so leave --quick out",
			    request.path);
	if (is_profile && count > 1 && !has_mark)
		return fail(error, "-o %s: each --profile-for needs a file of its own; put %%b in the name",
			    request.path);
	if (is_profile && !count && has_mark)
		return fail(error, "-o %s: %%b is the name of a program; give one with --profile-for FILE",
			    request.path);
	if (!is_profile || !count)
		vector_push(&options->outputs, request);
	for (size_t i = 0; is_profile && i < count; i++) {
		struct output_request own = request;
		own.path = with_program_name(options, request.path, base_name(options->profile_for.at[i]));
		own.program = i;
		vector_push(&options->outputs, own);
	}
	return !is_profile || check_names_differ(options, error);
}

bool profile_options_expand(struct options *options, struct error *error)
{
	if (!options->profile_for.count && options->search.binaries.count == 1)
		vector_push(&options->profile_for, options->search.binaries.at[0]);
	vector_each (path, &options->profile_for)
		if (!options->search.vmlinux && starts_with(base_name(*path), "vmlinux"))
			options->search.vmlinux = *path;
	__typeof__(options->outputs) given = options->outputs;
	options->outputs = (__typeof__(given)){0};
	bool is_fine = true;
	vector_each (request, &given)
		is_fine = is_fine && expand(options, *request, error);
	vector_free(&given);
	return is_fine;
}
