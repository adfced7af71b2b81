#include "input/perf/aux_fragments.h"

#include "input/perf/format.h"

static int by_buffer(const void *left, const void *right)
{
	const struct aux_piece *a = left, *b = right;
	return a->buffer != b->buffer ? COMPARE(a->buffer, b->buffer) : COMPARE(a->order, b->order);
}

static int by_owner(const void *left, const void *right)
{
	const struct aux_report *a = left, *b = right;
	if (a->owner != b->owner)
		return COMPARE(a->owner, b->owner);
	return a->position != b->position ? COMPARE(a->position, b->position) : COMPARE(a->size, b->size);
}

static int by_end(const void *left, const void *right)
{
	const struct aux_fragment *a = left, *b = right;
	return a->bytes.end_time != b->bytes.end_time ? COMPARE(a->bytes.end_time, b->bytes.end_time)
						      : COMPARE(a->order, b->order);
}

struct cutter {
	struct aux_fragments fragments;
	const struct aux_reports *reports;
	bool is_snapshot;
	bool is_in_buffer;		 /* the last fragment is of the same buffer */
	uint64_t done;			 /* the position at which that fragment ends */
	const struct aux_report *report; /* and its record */
};

static void add_part(struct cutter *cutter, const struct aux_piece *piece, const struct aux_report *report,
		     uint64_t start, uint64_t end)
{
	struct aux_fragment *last = cutter->is_in_buffer ? &vector_last(&cutter->fragments) : NULL;
	bool adjoins = last && start == cutter->done;
	if (last && !adjoins && start > cutter->done && start - cutter->done >= 2 * AUX_ALIGNMENT)
		last->bytes.ending = cutter->is_snapshot ? STREAM_ENDS_IN_HOLE : STREAM_ENDS_IN_LOSS;
	if (!adjoins || cutter->report != report) {
		struct trace_stream bytes = {.cpu = piece->cpu,
					     .tid = piece->cpu == NO_CPU ? piece->tid
						    : report		 ? report->origin.tid
									 : NO_ID,
					     .follows_hole = cutter->is_snapshot && !adjoins,
					     .end_time = report ? report->origin.time
							 : last ? last->bytes.end_time
								: 0};
		if (report && report->flags & PERF_AUX_FLAG_TRUNCATED && !cutter->is_snapshot)
			bytes.ending = STREAM_ENDS_IN_LOSS;
		vector_push(&cutter->fragments,
			    (struct aux_fragment){bytes, report ? *report : (struct aux_report){.size = 0},
						  piece->order << 32 | cutter->fragments.count});
	}
	trace_stream_append(&vector_last(&cutter->fragments).bytes, piece->file,
			    piece->file_offset + (start - piece->position), end - start);
	cutter->is_in_buffer = true;
	cutter->done = end;
	cutter->report = report;
}

static void cut_piece(struct cutter *cutter, const struct aux_piece *piece)
{
	const struct aux_report *all = cutter->reports->at;
	size_t count = cutter->reports->count;
	uint32_t owner = (uint32_t)(piece->cpu == NO_CPU ? piece->tid : piece->cpu);
	uint64_t at = piece->position, end = at + MIN(piece->size, UINT64_MAX - at);
	if (cutter->is_snapshot && cutter->is_in_buffer && cutter->done > at && cutter->done <= end)
		at = cutter->done; /* the last snapshot had the rest */
	bool is_reported = false;
	for (size_t i = count_while(j, count,
				    all[j].owner == owner ? all[j].position + all[j].size <= at
							  : all[j].owner < owner);
	     i < count && all[i].owner == owner && all[i].position < end; i++) {
		uint64_t start = MAX(at, all[i].position), stop = MIN(end, all[i].position + all[i].size);
		if (stop <= start)
			continue;
		if (start - at >= AUX_ALIGNMENT)
			add_part(cutter, piece, NULL, at, start);
		add_part(cutter, piece, &all[i], start, stop);
		at = stop;
		is_reported = true;
	}
	if (end - at >= (is_reported ? AUX_ALIGNMENT : 1)) /* less is padding */
		add_part(cutter, piece, NULL, at, end);
}

/* A driver that finds no room in the buffer says so in an empty record. The loss follows the record before.
 */
static void merge_empty_reports(struct aux_reports *reports)
{
	size_t kept = 0;
	vector_each (report, reports) {
		if (report->size)
			reports->at[kept++] = *report;
		else if (kept && reports->at[kept - 1].owner == report->owner)
			reports->at[kept - 1].flags |=
				report->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION);
	}
	reports->count = kept;
}

struct aux_fragments aux_fragments_make(struct aux_pieces *pieces, struct aux_reports *reports,
					bool is_snapshot)
{
	bool is_per_thread = pieces->list.count && pieces->list.at[0].cpu == NO_CPU;
	vector_each (report, reports) {
		report->owner = (uint32_t)(is_per_thread ? report->origin.tid : report->origin.cpu);
		if (report->flags & PERF_AUX_FLAG_OVERWRITE) { /* then the record gives where it ended */
			report->size = MIN(report->size, report->position);
			report->position -= report->size;
		}
		report->size = MIN(report->size, UINT64_MAX - report->position);
	}
	vector_sort(reports, by_owner);
	merge_empty_reports(reports);
	vector_sort(&pieces->list, by_buffer);

	struct cutter cutter = {.reports = reports, .is_snapshot = is_snapshot};
	vector_each (piece, &pieces->list) {
		cutter.is_in_buffer &= piece > pieces->list.at && piece[-1].buffer == piece->buffer;
		cut_piece(&cutter, piece);
		if (is_snapshot && cutter.is_in_buffer &&
		    (piece == &vector_last(&pieces->list) || piece[1].buffer != piece->buffer))
			vector_last(&cutter.fragments).bytes.ending = STREAM_ENDS_IN_HOLE;
	}
	vector_sort(&cutter.fragments, by_end);
	return cutter.fragments;
}
