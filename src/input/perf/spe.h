/* Arm SPE as samples. As in perf, a record is a sample of `instructions`, and also one of each event that its
 * instruction met, such as `l1d-miss`. */
#pragma once

#include "base/tsc.h"
#include "input/perf/aux_fragments.h"
#include "input/perf/spe_packets.h"
#include "input/watermark.h"

enum { SPE_EVENTS = 10 };

/* All zeros is a recording without SPE. */
struct spe {
	const struct recording *recording;
	struct aux_fragments fragments;
	struct tsc_conversion conversion;
	struct watermark watermark;	/* of its records */
	uint64_t first_time, last_time; /* 0 if the records have none */
	uint32_t events[SPE_EVENTS];	/* in the recording set, for those that have samples */
};

struct sampled_code;

/* Reads all records once, and takes over the fragments. */
bool spe_index(struct spe *, struct aux_fragments, struct tsc_conversion, struct builder *,
	       struct sampled_code *, struct error *);
void spe_free(struct spe *);

/* One pass over the records. All zeros but for `spe`, to begin with. */
struct spe_reader {
	const struct spe *spe;
	uint64_t done; /* how many records */
	size_t fragment;
	uint64_t position; /* in it, of the end of `bytes` */
	struct cursor bytes;
	struct buffer room;
	uint64_t unknown_packets, broken_records;
};

/* No sample that the reader has yet to deliver is earlier than this. */
static inline uint64_t spe_reader_watermark(const struct spe_reader *reader)
{
	return watermark_after(&reader->spe->watermark, reader->done);
}

/* Delivers the samples of the next WATERMARK_BLOCK records. False after an error, or if the sink wants no
 * more. */
bool spe_reader_deliver(struct spe_reader *, struct sample_sink, struct error *);
