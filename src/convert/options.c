#include "convert/options.h"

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
