#include "output/pprof_runs.h"

#include "analysis/compare/stored_runs.h"
#include "output/protobuf.h"

static void add_function(struct buffer *out, const struct run_function *function)
{
	size_t start = proto_begin(out, RUNS_FUNCTION);
	proto_text(out, RUN_FUNCTION_NAME, function->name);
	proto_text(out, RUN_FUNCTION_PROGRAM, function->program);
	if (*function->ifunc)
		proto_text(out, RUN_FUNCTION_IFUNC, function->ifunc);
	proto_end(out, start);
}

static void add_run(struct buffer *out, const struct run *run)
{
	size_t start = proto_begin(out, RUNS_RUN), nodes = proto_begin(out, RUN_NODES);
	vector_each (node, &run->nodes) {
		const uint64_t numbers[] = {node->function, node->depth, node->self, node->calls,
					    node->samples};
		for (size_t i = 0; i < COUNT_OF(numbers); i++)
			proto_varint(out, numbers[i]);
	}
	proto_end(out, nodes);
	proto_end(out, start);
}

static void add_runs(struct buffer *out, const struct runs *runs)
{
	proto_text(out, RUNS_WEIGHT, weight_names[runs->weight]);
	if (runs->event)
		proto_text(out, RUNS_EVENT, runs->event);
	proto_number(out, RUNS_IS_EVENT_A_CLOCK, runs->is_event_a_clock);
	proto_number(out, RUNS_HAS_CALLS, runs->has_calls);
	if (runs->selection)
		proto_text(out, RUNS_SELECTION, runs->selection);
	if (runs->loss) {
		proto_text(out, RUNS_LOSS, runs->loss);
		proto_double(out, RUNS_LOSS_PERCENT, runs->loss_percent);
	}
	vector_each (function, &runs->functions)
		add_function(out, function);
	vector_each (run, &runs->list)
		add_run(out, run);
}

void pprof_add_runs(struct buffer *out, const struct runs *runs)
{
	size_t envelope = proto_begin(out, PROFILE_ENVELOPE);
	proto_number(out, ENVELOPE_FORMAT, STORED_RUNS_FORMAT);
	size_t content = proto_begin(out, ENVELOPE_RUNS);
	add_runs(out, runs);
	uint32_t checksum = stored_runs_checksum(out->at + content, out->count - content);
	proto_end(out, content);
	proto_number(out, ENVELOPE_CHECKSUM, checksum);
	proto_end(out, envelope);
}
