/* Writes Perfetto's protobuf. A packet depends on those before it in its sequence, for its time and for
 * the ids of names, yet batches are encoded in parallel. So each is first scanned for the names it uses;
 * then, one batch at a time, these get their ids; and then it is encoded. */
#include "base/ordered_queue.h"
#include "output/format.h"
#include "output/perfetto_fields.h"
#include "output/perfetto_overview.h"
#include "output/perfetto_packets.h"
#include "output/perfetto_samples.h"

struct sequence {
	uint32_t id; /* 0 until it has begun */
	uint32_t name_count, category_count;
	uint64_t time;
};

/* What the encoding of a span needs to know. */
struct span_plan {
	size_t first_name, name_count;
	uint64_t last_time;
	bool shows_anything;

	uint32_t sequence;
	uint64_t time_before;
	bool begins_sequence, begins_process;
};

struct perfetto_worker {
	VECTOR(struct span_plan) plans;
	VECTOR(struct interned) names;
	VECTOR(uint32_t) tail_by_function; /* an index into `tails`; 0 unless the span at hand has the name */
	VECTOR(struct packet_tail) tails;  /* of one span: the end of a slice, then the begin of each name */
};

struct perfetto {
	const struct results *results;
	struct perfetto_worker *workers;
	size_t worker_count;

	struct ticket_lock ticket_lock;	   /* for all below */
	VECTOR(struct sequence) sequences; /* by thread */
	VECTOR(bool) is_process_described;
	uint32_t sequence_count;
	struct perfetto_samples samples;
	struct map names, categories; /* by thread, and function or program */
	size_t names_of_living;	      /* how many forget_exited() left */
};

static void *open_writer(const struct results *results, size_t worker_count, struct buffer *out UNUSED)
{
	struct perfetto *writer = NEW(struct perfetto);
	writer->results = results;
	writer->workers = allocate_zeroed(worker_count, sizeof *writer->workers);
	writer->worker_count = worker_count;
	writer->sequence_count = FIRST_THREAD_SEQUENCE - 1;
	ticket_lock_init(&writer->ticket_lock);
	vector_extend_to(&writer->is_process_described, results->set->processes.count);
	return writer;
}

static void close_writer(void *context, struct buffer *out UNUSED)
{
	struct perfetto *writer = context;
	for (struct perfetto_worker *worker = writer->workers;
	     worker < writer->workers + writer->worker_count; worker++) {
		vector_free(&worker->plans);
		vector_free(&worker->names);
		vector_free(&worker->tail_by_function);
		vector_free(&worker->tails);
	}
	free(writer->workers);
	ticket_lock_deinit(&writer->ticket_lock);
	vector_free(&writer->sequences);
	vector_free(&writer->is_process_described);
	perfetto_samples_free(&writer->samples);
	map_free(&writer->names);
	map_free(&writer->categories);
	free(writer);
}

static void forget_names(struct perfetto_worker *worker, const struct span_plan *plan)
{
	for (size_t i = 0; i < plan->name_count; i++)
		worker->tail_by_function.at[worker->names.at[plan->first_name + i].function] = 0;
}

static struct span_plan scan_span(struct perfetto_worker *worker, const struct event *events, size_t count,
				  unsigned max_depth)
{
	struct span_plan plan = {.first_name = worker->names.count};
	uint32_t *tail_by_function = worker->tail_by_function.at;
	for (const struct event *event = events; event < events + count; event++) {
		if (likely(tail_by_function[event->function]) || event->kind == EVENT_LEAVE ||
		    !event_is_shown(event, max_depth))
			continue;
		tail_by_function[event->function] = (uint32_t)++plan.name_count;
		vector_push(&worker->names, (struct interned){.function = event->function,
							      .is_counter = event->kind == EVENT_COUNTER});
	}
	forget_names(worker, &plan);
	while (count && !event_is_shown(&events[count - 1], max_depth))
		count--;
	plan.shows_anything = count;
	plan.last_time = count ? events[count - 1].time : 0;
	return plan;
}

static void give_ids(struct perfetto *writer, const struct thread *thread, struct interned *ids)
{
	struct sequence *sequence = &writer->sequences.at[thread->index];
	struct map_entry *both =
		map_put(&writer->names, thread->index, (uint64_t)ids->function * 2 + ids->is_counter);
	if (!both->value) {
		const struct program *program =
			function_get(writer->results->functions, ids->function)->program;
		struct map_entry *category =
			program ? map_put(&writer->categories, thread->index, program->index) : NULL;
		ids->is_new_name = true;
		ids->is_new_category = category && !category->value;
		if (ids->is_new_category)
			category->value = ++sequence->category_count;
		both->value = (category ? category->value << 32 : 0) | ++sequence->name_count;
	}
	ids->name = (uint32_t)both->value;
	ids->category = (uint32_t)(both->value >> 32);
}

/* A thread that has events after its exit merely gets new ids for its names. */
static void forget_exited(const struct perfetto *writer, struct map *by_thread, uint64_t now)
{
	struct map kept = {0};
	map_each (entry, by_thread) {
		uint64_t exited = writer->results->set->threads.at[entry->first]->exited;
		if (!exited || exited >= now)
			*map_put(&kept, entry->first, entry->second) = *entry;
	}
	map_free(by_thread);
	*by_thread = kept;
}

static void place_span(struct perfetto *writer, struct perfetto_worker *worker, const struct thread *thread,
		       struct span_plan *plan, uint64_t first_time)
{
	vector_extend_to(&writer->sequences, thread->index + 1);
	struct sequence *sequence = &writer->sequences.at[thread->index];
	bool *is_process_described = &writer->is_process_described.at[thread->process->index];
	plan->begins_process = !*is_process_described;
	plan->begins_sequence = !sequence->id;
	*is_process_described = true;
	if (plan->begins_sequence)
		*sequence = (struct sequence){.id = ++writer->sequence_count, .time = first_time};
	plan->sequence = sequence->id;
	plan->time_before = sequence->time;
	sequence->time = plan->last_time;
	if (unlikely(writer->names.count > 2 * writer->names_of_living + 50000)) {
		forget_exited(writer, &writer->names, first_time);
		forget_exited(writer, &writer->categories, first_time);
		writer->names_of_living = writer->names.count;
	}
	for (size_t i = 0; i < plan->name_count; i++)
		give_ids(writer, thread, &worker->names.at[plan->first_name + i]);
}

static void introduce_span(const struct perfetto *writer, struct perfetto_worker *worker,
			   const struct thread *thread, const struct span_plan *plan, struct buffer *out)
{
	struct functions *functions = writer->results->functions;
	const struct interned *names = worker->names.at + plan->first_name;
	const struct selection *selection = writer->results->settings->selection;
	uint64_t start_time = writer->results->settings->start_time;
	if (plan->begins_process)
		perfetto_describe_process(out, thread->process,
					  selection_thread_name(selection, thread->process->first_thread),
					  start_time);
	if (plan->begins_sequence) {
		perfetto_describe_thread(out, thread, selection_thread_name(selection, thread), start_time);
		perfetto_begin_sequence(out, plan->sequence, thread, plan->time_before);
	}
	perfetto_intern(out, plan->sequence, thread, functions, names, plan->name_count);

	worker->tails.count = 0;
	vector_push(&worker->tails, perfetto_end_tail(plan->sequence));
	for (size_t i = 0; i < plan->name_count; i++) {
		worker->tail_by_function.at[names[i].function] = (uint32_t)worker->tails.count;
		vector_push(&worker->tails, perfetto_begin_tail(plan->sequence, functions, &names[i]));
	}
}

static void encode_span(const struct perfetto *writer, const struct perfetto_worker *worker,
			struct encoding job, const struct span *span, const struct span_plan *plan)
{
	const unsigned max_depth = writer->results->settings->max_depth;
	const uint32_t *tail_by_function = worker->tail_by_function.at;
	const struct packet_tail *tails = worker->tails.at;
	const struct event *event = job.batch->events.at + span->first, *end = event + span->count;
	uint64_t time = plan->time_before;
	char *out = buffer_room(job.out, span->count * LONGEST_PLAIN_PACKET);
	for (; event < end; event++) {
		uint32_t tail = tail_by_function[event->function] & -(uint32_t)(event->kind != EVENT_LEAVE);
		if (likely(event->kind <= EVENT_LEAVE &&
			   !(event->flags & ~(EVENT_IS_NO_CALL | EVENT_FOLLOWS_CUT)) &&
			   event->depth < max_depth && event->function != FUNCTION_GAP &&
			   event->function != FUNCTION_OFF_CPU)) {
			out = perfetto_put_plain(out, event->time - time, &tails[tail]);
		} else if (event->flags == EVENT_IS_TAIL_CALL && event->depth < max_depth) {
			out = perfetto_put_tail_call(out, event->time - time, &tails[tail]);
		} else if (event_is_shown(event, max_depth)) {
			buffer_commit(job.out, out);
			perfetto_add_event(job.out, plan->sequence, span->thread, event->time - time,
					   job.batch, event, writer->results->functions,
					   tail ? &worker->names.at[plan->first_name + tail - 1] : NULL);
			out = buffer_room(job.out, (size_t)(end - event) * LONGEST_PLAIN_PACKET);
		} else {
			continue;
		}
		time = event->time;
	}
	buffer_commit(job.out, out);
}

static void encode(void *context, struct encoding job)
{
	struct perfetto *writer = context;
	struct perfetto_worker *worker = &writer->workers[job.worker];
	const struct span *spans = job.batch->spans.at;
	const struct event *events = job.batch->events.at;
	vector_extend_to(&worker->tail_by_function, writer->results->functions->count);
	vector_reserve(&worker->names, 1);
	worker->plans.count = worker->names.count = 0;
	vector_each (span, &job.batch->spans)
		vector_push(&worker->plans, scan_span(worker, events + span->first, span->count,
						      writer->results->settings->max_depth));

	ticket_lock_enter(&writer->ticket_lock, job.number);
	for (size_t i = 0; i < worker->plans.count; i++)
		if (worker->plans.at[i].shows_anything)
			place_span(writer, worker, spans[i].thread, &worker->plans.at[i],
				   events[spans[i].first].time);
	if (writer->results->set->sampled_events.count)
		perfetto_samples_add(&writer->samples, writer->results, job.batch, job.out);
	ticket_lock_leave(&writer->ticket_lock);

	for (size_t i = 0; i < worker->plans.count; i++) {
		if (worker->plans.at[i].shows_anything) {
			introduce_span(writer, worker, spans[i].thread, &worker->plans.at[i], job.out);
			encode_span(writer, worker, job, &spans[i], &worker->plans.at[i]);
			forget_names(worker, &worker->plans.at[i]);
		}
	}
}

static void finish(void *context, struct destination *destination)
{
	const struct perfetto *writer = context;
	size_t thread_count = writer->results->set->threads.count;
	if (writer->results->shifts_times)
		return;
	AUTO_FREE bool *is_shown = allocate_zeroed(thread_count + 1, sizeof(bool));
	for (size_t i = 0; i < MIN(writer->sequences.count, thread_count); i++)
		is_shown[i] = writer->sequences.at[i].id;
	perfetto_write_overview(writer->results, is_shown, destination);
}

static const struct timeline_writer writer = {open_writer, encode, close_writer, finish};

const struct format perfetto_format = {
	.name = "perfetto",
	.suffixes = {".pftrace", ".perfetto-trace"},
	.purpose = "timeline, Perfetto protobuf",
	.is_binary = true,
	.holds_samples = true,
	.most_slices = 15000000, /* each takes 155 bytes of the viewer's 4 GB */
	.how_to_open = "open it at https://ui.perfetto.dev",
	.timeline = &writer,
};
