#include "convert/heap_profile.h"

/* NAME.memprofraw becomes NAME.svg, and anything else is named like the timeline. */
static const char *flame_graph_path(struct plan *plan)
{
	const struct options *options = plan->options;
	const char *name = base_name(options->inputs.at[0]);
	if (options->splits || options->inputs.count > 1 || !ends_with(name, ".memprofraw"))
		name = plan->outputs.at[0].path;
	AUTO_FREE char *path = format_text("%.*s.svg", (int)(strrchr(name, '.') - name), name);
	return arena_copy_text(&plan->paths, path, strlen(path));
}

static bool suits_heap_profile(const struct format *format)
{
	return format->write && !(format->needs & (NEEDS_OUTLIERS | NEEDS_COVERAGE));
}

static bool refuse(const struct recording *profile, const struct format *wanted, struct error *error)
{
	AUTO_BUFFER struct buffer list = {0};
	for (const struct format *const *format = formats; *format; format++)
		if (suits_heap_profile(*format))
			buffer_printf(&list, "%s%s", list.count ? ", " : "", (*format)->name);
	return fail(error,
		    "%s is a MemProf profile, from which no %s can be made; the outputs that apply are: %s",
		    profile->name, wanted->timeline ? "timeline" : wanted->name, buffer_text(&list));
}

bool plan_heap_outputs(struct plan *plan, struct error *error)
{
	const struct recording *profile = recording_set_heap_profile(plan->set);
	if (profile && plan->options->has_default_output)
		plan->outputs.at[0] = (struct output_request){&flamegraph_format, flame_graph_path(plan)};
	vector_each (output, &plan->outputs) {
		if (profile && !suits_heap_profile(output->format))
			return refuse(profile, output->format, error);
		if (output->format->check && !output->format->check(plan->set, error))
			return false;
	}
	return true;
}
