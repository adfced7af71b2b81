#include "convert/trace_passes.h"

#include "stack/stacks.h"

void trace_passes_init(struct trace_passes *passes, const struct plan *plan, struct thread_pool *pool)
{
	const struct options *options = plan->options;
	*passes = (struct trace_passes){.set = plan->set, .selection = &plan->selection};
	decoder_init(&passes->decoder, plan->set, pool,
		     (struct decode_options){.shows_stubs = options->shows_stubs,
					     .shows_inlined = options->shows_inlined,
					     .reports_code = plan->needs & (NEEDS_CODE | NEEDS_SITES),
					     .lists_code = plan->needs & NEEDS_CODE,
					     .counts_code = plan->settings.is_code_counted,
					     .reports_all = plan->needs & (NEEDS_CODE | NEEDS_SITE_TREE),
					     .is_quick = options->is_quick,
					     .is_verbose = options->settings.is_verbose});
}

void trace_passes_init_detailed(struct trace_passes *passes, struct trace_passes *plain)
{
	const struct decode_options *options = &plain->decoder.graph.options;
	*passes = (struct trace_passes){.set = plain->set,
					.selection = plain->selection,
					.prepass = plain->prepass,
					.marks_call_sites = true};
	plain->prepass = (struct prepass){0};
	decoder_init(&passes->decoder, plain->set, plain->decoder.pool,
		     (struct decode_options){.shows_stubs = options->shows_stubs,
					     .shows_inlined = true,
					     .is_quick = options->is_quick});
}

void trace_passes_deinit(struct trace_passes *passes)
{
	prepass_free(&passes->prepass);
	decoder_deinit(&passes->decoder);
}

struct relay {
	struct transfer_sink stacks;
	const _Atomic bool *is_done; /* or NULL */
	const struct functions *functions;
	const struct selection *selection;
	struct stats *stats; /* for what does not come from the decoder, which counts in parallel */
};

static bool relay_transfers(void *context, const struct thread *thread, const struct transfer *transfers,
			    size_t count)
{
	struct relay *relay = context;
	for (size_t done = 0; relay->stats && done < count;) {
		const struct transfer *first = transfers + done;
		size_t part = transfers_before_rename(thread, first, count - done);
		struct transfer_range selected = select_transfers(relay->selection, thread, -1, first, part);
		stats_count_transfers(relay->stats, relay->functions, first + selected.first,
				      selected.end - selected.first);
		done += part;
	}
	return relay->stacks.take(relay->stacks.context, thread, transfers, count) &&
	       !(relay->is_done && *relay->is_done);
}

static void free_matching(void *matching)
{
	matching_free(matching);
}

static void match_chunk(struct chunk *chunk)
{
	if (!chunk->prepared)
		chunk->prepared = NEW(struct matching);
	chunk->free_prepared = free_matching;
	matching_begin(chunk->prepared, chunk->transfers.count);
	vector_each (segment, &chunk->segments)
		matching_add_segment(chunk->prepared, chunk->transfers.at + segment->first, segment->count);
}

static bool deliver_matched(void *context, const struct chunk *chunk, const struct segment *segment,
			    const struct transfer *transfers, struct transfer_sink sink)
{
	struct stacks *stacks = context;
	stacks->matching = chunk->is_prepared ? chunk->prepared : NULL;
	bool wants_more = sink.take(sink.context, segment->thread, transfers, segment->count);
	stacks->matching = NULL;
	return wants_more;
}

static bool feed_stacks(struct trace_passes *passes, struct stacks *stacks, struct decode_request request,
			const _Atomic bool *is_done, struct progress progress, struct error *error)
{
	stacks->has_code = passes->decoder.graph.options.reports_code || stacks->tracking.probes.see;
	if (passes->decoder.pool->size >= LARGE_POOL && !stacks->has_code && !passes->marks_call_sites)
		request.relay = (struct segment_relay){deliver_matched, stacks, .prepare = match_chunk};
	struct relay relay = {stacks_sink(stacks), is_done, &passes->set->programs->functions,
			      request.selection, NULL};
	struct transfer_sink sink = {relay_transfers, &relay};
	bool is_fine = decoder_run(&passes->decoder, sink, request, &progress, error);
	relay.stats = request.stats;
	vector_each (recording, &passes->set->recordings) {
		const struct source *source = &(*recording)->source;
		if (is_fine && source->read_transfers)
			is_fine = source->read_transfers(source->reader, sink, &progress, error);
	}
	stacks_finish(stacks);
	return is_fine;
}

bool trace_prepass(struct trace_passes *passes, struct progress progress, struct error *error)
{
	struct timeline nowhere;
	struct stats ignored = {0};
	struct stacks stacks;
	timeline_init(&nowhere, (struct batch_sink){0});
	stacks_init(&stacks, passes->set, &nowhere, &passes->prepass, true, &ignored);
	bool is_fine = feed_stacks(passes, &stacks, (struct decode_request){0}, NULL, progress, error);
	timeline_deinit(&nowhere);
	return is_fine;
}

bool trace_pass(struct trace_passes *passes, struct timeline *timeline, struct stats *stats,
		const _Atomic bool *is_done, struct progress progress, struct error *error)
{
	struct stacks stacks;
	stacks_init(&stacks, passes->set, timeline, &passes->prepass, false, stats);
	stacks.tracking.selection = passes->selection;
	stacks.tracking.probes = passes->probes;
	stacks.tracking.marks_call_sites = passes->marks_call_sites;
	struct decode_request request = {.selection = passes->selection,
					 .stats = passes->is_quiet ? NULL : stats,
					 .ranges = passes->ranges,
					 .relay = passes->relay,
					 .code_counts = passes->code_counts};
	passes->code_counts = NULL;
	passes->ranges = NULL;
	passes->relay = (struct segment_relay){0};
	passes->probes = (struct probe_sink){0};
	return feed_stacks(passes, &stacks, request, is_done, progress, error);
}
