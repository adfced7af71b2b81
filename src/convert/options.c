#include "convert/options.h"

static int by_text(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void add_sorted(struct buffer *out, const char *flag, const struct globs *globs)
{
	struct globs sorted = {0};
	vector_each (glob, globs)
		vector_push(&sorted, *glob);
	vector_sort(&sorted, by_text);
	vector_each (glob, &sorted) {
		buffer_add_text(out, flag);
		add_printable(out, *glob);
	}
	vector_free(&sorted);
}

char *options_describe_selection(const struct options *options)
{
	const struct selection *selection = &options->selection;
	const struct {
		const char *flag;
		bool is_given;
	} flags[] = {
		{" --function", options->call_filter.globs.count},
		{" --slowest", options->call_filter.slowest},
		{" --last", options->last_calls},
		{" --time", selection->from || selection->to != UINT64_MAX},
		{" --pid", selection->pids.count},
		{" --tid", selection->tids.count},
		{" --comm", selection->comms.count},
		{" --cpu", selection->cpus.count},
	};
	AUTO_BUFFER struct buffer text = {0};
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i].is_given)
			buffer_add_text(&text, flags[i].flag);
	add_sorted(&text, " --hide=", &options->hide.hidden);
	add_sorted(&text, " --hide=!", &options->hide.shown);
	return copy_text(text.count ? buffer_text(&text) + 1 : "");
}

void options_free(struct options *options)
{
	vector_free(&options->inputs);
	vector_free(&options->outputs);
	vector_free(&options->gates.baselines);
	vector_free(&options->search.roots);
	vector_free(&options->search.debug_dirs);
	vector_free(&options->search.binaries);
	vector_free(&options->search.source_maps);
	vector_free(&options->profile_for);
	vector_free(&options->call_filter.globs);
	vector_free(&options->hide.hidden);
	vector_free(&options->hide.shown);
	selection_free(&options->selection);
	arena_free(&options->texts);
}
