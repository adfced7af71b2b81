#include "cli/profile_options.h"

#include "base/text.h"

static bool check_names_differ(const struct options *options, struct error *error)
{
	vector_each (path, &options->profile_for)
		for (const char **earlier = options->profile_for.at; earlier < path; earlier++)
			if (strcmp(base_name(*path), base_name(*earlier)) == 0)
				return fail_usage(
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
		return fail_usage(error, "-o %s: a compiler profile needs every branch, so leave --quick out",
				  request.path);
	if (is_profile && count > 1 && !has_mark)
		return fail_usage(error,
				  "-o %s: each --profile-for needs a file of its own; put %%b in the name",
				  request.path);
	if (is_profile && !count && has_mark)
		return fail_usage(error,
				  "-o %s: %%b is the name of a program; give one with --profile-for FILE",
				  request.path);
	if (!is_profile || !count)
		vector_push(&options->outputs, request);
	for (size_t i = 0; is_profile && i < count; i++) {
		AUTO_FREE char *path = replace_all(request.path, "%b", base_name(options->profile_for.at[i]));
		vector_push(&options->outputs,
			    (struct output_request){request.format,
						    arena_copy_text(&options->texts, path, strlen(path)), i});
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
