#include "input/reader.h"

#include "input/memprof/memprof.h"
#include "input/perf/header.h"
#include "input/perf/perf_data.h"
#include "input/perf/split.h"
#include "input/pmclog/pmclog.h"
#include "input/script/script.h"

static const struct reader readers[] = {
	{is_perf_data, .read_together = perf_data_read},
	{pmclog_recognize, .read = pmclog_read},
	{memprof_recognize, .read = memprof_read},
	{is_script, .is_text = true, .read = script_read}, /* last, since text has no magic number */
};

const struct reader *reader_for(struct cursor start)
{
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		if (readers[i].recognizes(start))
			return &readers[i];
	return NULL;
}

static bool load_kind(struct recording_set *set, const struct inputs *inputs, const struct reader *reader,
		      struct split *split, struct error *error)
{
	VECTOR(const struct input *) chosen = {0};
	vector_each (input, &inputs->list)
		if (input->reader == reader && (!split || input == split->only || reader->read_together))
			vector_push(&chosen, input);
	if (chosen.count && reader->read_together)
		reader->read_together(set, chosen.at, chosen.count, split, error);
	for (size_t i = 0; reader->read && i < chosen.count && !error_is_set(error); i++)
		reader->read(set, chosen.at[i]->file, error);
	vector_free(&chosen);
	return !error_is_set(error);
}

bool inputs_load(struct recording_set *set, const struct inputs *inputs, struct split *split,
		 struct error *error)
{
	vector_each (input, &inputs->list)
		set->written = MAX(set->written, modified_at(&input->status));
	for (const struct reader *reader = readers; reader < readers + COUNT_OF(readers); reader++)
		if ((!split || split->only->reader == reader) &&
		    !load_kind(set, inputs, reader, split, error))
			return false;
	map_free(&set->shown_ids);
	return true;
}

void split_free(struct split *split)
{
	if (split->perf)
		perf_split_free(split->perf);
	free(split->perf);
}
