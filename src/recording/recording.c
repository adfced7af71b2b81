#include "recording/recording.h"

void recording_set_init(struct recording_set *set, struct programs *programs, struct warnings *warnings)
{
	*set = (struct recording_set){.programs = programs, .warnings = warnings};
}

static void free_recording(struct recording *recording)
{
	if (recording->source.free)
		recording->source.free(recording->source.reader);
	vector_each (stream, &recording->streams)
		vector_free(&stream->pieces);
	vector_free(&recording->streams);
	if (recording->unframed_trace)
		file_close(recording->unframed_trace);
	free(recording->unframed_trace);
	patches_free(&recording->patches);
	pebs_setup_free(&recording->pebs);
	vector_each (cpu, &recording->cpus) {
		vector_free(&cpu->intervals);
		vector_free(&cpu->confirmed);
	}
	vector_free(&recording->cpus);
	map_free(&recording->threads_by_id);
	free(recording->name);
	free(recording);
}

void recording_set_deinit(struct recording_set *set)
{
	if (set->guests)
		recording_set_deinit(set->guests);
	free(set->guests);
	vector_each (recording, &set->recordings)
		free_recording(*recording);
	vector_each (thread, &set->threads)
		thread_free(*thread);
	vector_each (process, &set->processes)
		free(*process);
	vector_each (space, &set->spaces)
		address_space_free(*space);
	vector_free(&set->recordings);
	vector_free(&set->threads);
	vector_free(&set->processes);
	vector_free(&set->spaces);
	vector_free(&set->sampled_events);
	map_free(&set->shown_ids);
	map_free(&set->events_by_name);
	names_free(&set->names);
}

uint32_t recording_set_add_event(struct recording_set *set, struct sampled_event event)
{
	event.name = names_intern_text(&set->names, event.name);
	struct map_entry *entry = map_put(&set->events_by_name, (uintptr_t)event.name, 0);
	if (entry->value) {
		set->sampled_events.at[entry->value - 1].sample_count += event.sample_count;
	} else {
		vector_push(&set->sampled_events, event);
		entry->value = set->sampled_events.count;
	}
	return (uint32_t)entry->value - 1;
}

bool recording_set_has_trace(const struct recording_set *set)
{
	vector_each (recording, &set->recordings)
		if (recording_has_trace(*recording))
			return true;
	return false;
}

bool recording_set_has_instructions(const struct recording_set *set)
{
	vector_each (recording, &set->recordings)
		if ((*recording)->streams.count && (*recording)->trace.has_conditionals)
			return true;
	return false;
}

const struct recording *recording_set_heap_profile(const struct recording_set *set)
{
	vector_each (recording, &set->recordings)
		if ((*recording)->allocations)
			return *recording;
	return NULL;
}

struct thread *recording_thread(const struct recording *recording, int32_t tid, int32_t cpu, uint64_t time)
{
	struct thread *thread =
		map_get_pointer(&recording->threads_by_id, (uint32_t)tid, tid ? 0 : (uint32_t)cpu);
	while (thread && thread->earlier && time < thread->born)
		thread = time < thread->skip->born ? thread->skip : thread->earlier;
	return thread;
}

const struct sched_interval *recording_sched_interval(const struct recording *recording, int32_t cpu,
						      uint64_t time)
{
	if (cpu < 0 || (size_t)cpu >= recording->cpus.count || !recording->cpus.at[cpu].intervals.count)
		return NULL;
	const struct sched_interval *intervals = recording->cpus.at[cpu].intervals.at;
	return &intervals[count_while(i, recording->cpus.at[cpu].intervals.count - 1,
				      intervals[i].end <= time)];
}

const struct mapping *thread_mapping(const struct thread *thread, uint64_t time, uint64_t address)
{
	const struct mapping *mapping = space_view_find(space_view_at(thread->process->space, time), address);
	return mapping ? mapping : space_view_find(space_view_at(thread->recording->kernel, time), address);
}
