#include "sample/samples.h"

static bool count_sample(void *context, const struct sample *sample)
{
	struct tally *tally = context;
	vector_extend_to(&tally->samples, sample->event + 1);
	tally->samples.at[sample->event] += !sample->is_group_member;
	return true;
}

static void settle(void *context UNUSED, uint64_t time UNUSED)
{
}

bool samples_pass(const struct catalog *catalog, const struct sample_options *options UNUSED,
		  struct timeline *timeline UNUSED, struct tally *tally, const _Atomic bool *is_done UNUSED,
		  struct progress progress, struct error *error)
{
	vector_each (recording, &catalog->recordings) {
		const struct source *source = &(*recording)->source;
		if (source->read_samples &&
		    !source->read_samples(source->reader, (struct sample_sink){count_sample, settle, tally},
					  &progress, error))
			return false;
	}
	return true;
}
