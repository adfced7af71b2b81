#include "input/perf_data.h"

#include "input/perf_aux.h"
#include "input/perf_sideband.h"

#include <inttypes.h>

/* Records that are understood, and hold nothing that any output shows. */
static bool is_of_no_use(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_BPF_EVENT:
	case PERF_RECORD_CGROUP:
	case RECORD_AUX_OUTPUT_HW_ID:
	case RECORD_FINISHED_ROUND:
	case RECORD_ID_INDEX:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_EVENT_UPDATE:
	case RECORD_FINISHED_INIT:
	case RECORD_BPF_METADATA: return true;
	default: return false;
	}
}

static void read_records(const struct perf_header *header, struct builder *builder, struct error *error)
{
	struct catalog *catalog = builder->recording->catalog;
	struct perf_aux aux = {0};
	struct perf_records records;
	struct perf_record record, first_skipped = {0};
	uint64_t skipped = 0;
	perf_records_init(&records, header, catalog->warnings);
	while (perf_records_next(&records, &record, error)) {
		bool is_understood = perf_sideband_read(builder, &header->events, &record) ||
				     perf_aux_read(&aux, header, &record) || is_of_no_use(record.type);
		if (!is_understood && !skipped++)
			first_skipped = record;
	}
	perf_records_deinit(&records);
	perf_aux_finish(&aux, header, builder);

	catalog->skipped_records += skipped;
	if (skipped)
		warn(catalog->warnings, "skipped_records",
		     "%s: skipped %" PRIu64 " unknown or damaged records, the first of type %" PRIu32
		     " at offset %" PRIu64,
		     header->file->name, skipped, first_skipped.type, first_skipped.offset);
}

bool perf_data_read(struct catalog *catalog, const struct file *file, struct error *error)
{
	struct perf_header header;
	if (perf_header_read(&header, file, catalog->warnings, error)) {
		struct builder builder;
		builder_init(&builder, catalog, file->name);
		read_records(&header, &builder, error);
		vector_each (listed, &header.build_ids)
			builder_build_id(&builder, listed->path, listed->id);
		builder_finish(&builder);
	}
	perf_header_free(&header);
	return !error_is_set(error);
}
