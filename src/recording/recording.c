#include "recording/recording.h"

void catalog_init(struct catalog *catalog, struct programs *programs, struct warnings *warnings)
{
	*catalog = (struct catalog){.programs = programs, .warnings = warnings};
}

static void free_recording(struct recording *recording)
{
	if (recording->source.free)
		recording->source.free(recording->source.reader);
	vector_each (stream, &recording->streams)
		vector_free(&stream->pieces);
	vector_free(&recording->streams);
	patches_free(&recording->patches);
	vector_each (cpu, &recording->cpus)
		vector_free(&cpu->turns);
	vector_free(&recording->cpus);
	map_free(&recording->threads_by_id);
	free(recording->name);
	free(recording);
}

void catalog_deinit(struct catalog *catalog)
{
	vector_each (recording, &catalog->recordings)
		free_recording(*recording);
	vector_each (thread, &catalog->threads)
		thread_free(*thread);
	vector_each (process, &catalog->processes)
		free(*process);
	vector_each (space, &catalog->spaces)
		address_space_free(*space);
	vector_free(&catalog->recordings);
	vector_free(&catalog->threads);
	vector_free(&catalog->processes);
	vector_free(&catalog->spaces);
	vector_free(&catalog->sampled_events);
	map_free(&catalog->shown_ids);
	map_free(&catalog->events_by_name);
	names_free(&catalog->names);
}

uint32_t catalog_add_event(struct catalog *catalog, struct sampled_event event)
{
	event.name = names_intern_text(&catalog->names, event.name);
	struct map_entry *entry = map_put(&catalog->events_by_name, (uintptr_t)event.name, 0);
	if (entry->value) {
		catalog->sampled_events.at[entry->value - 1].sample_count += event.sample_count;
	} else {
		vector_push(&catalog->sampled_events, event);
		entry->value = catalog->sampled_events.count;
	}
	return (uint32_t)entry->value - 1;
}

bool catalog_has_trace(const struct catalog *catalog)
{
	vector_each (recording, &catalog->recordings)
		if (recording_has_trace(*recording))
			return true;
	return false;
}

bool catalog_has_instructions(const struct catalog *catalog)
{
	vector_each (recording, &catalog->recordings)
		if ((*recording)->streams.count && (*recording)->trace.has_tnt)
			return true;
	return false;
}

const struct recording *catalog_heap_profile(const struct catalog *catalog)
{
	vector_each (recording, &catalog->recordings)
		if ((*recording)->allocations)
			return *recording;
	return NULL;
}

struct thread *recording_thread(const struct recording *recording, int32_t tid, int32_t cpu, uint64_t time)
{
	struct thread *thread =
		map_get_pointer(&recording->threads_by_id, (uint32_t)tid, tid ? 0 : (uint32_t)cpu);
	while (thread && thread->earlier && time < thread->born)
		thread = time < thread->leap->born ? thread->leap : thread->earlier;
	return thread;
}

const struct turn *recording_turn(const struct recording *recording, int32_t cpu, uint64_t time)
{
	if (cpu < 0 || (size_t)cpu >= recording->cpus.count || !recording->cpus.at[cpu].turns.count)
		return NULL;
	const struct turn *turns = recording->cpus.at[cpu].turns.at;
	return &turns[count_while(i, recording->cpus.at[cpu].turns.count - 1, turns[i].end <= time)];
}

const struct mapping *thread_mapping(const struct thread *thread, uint64_t time, uint64_t address)
{
	const struct mapping *mapping = space_view_find(space_view_at(thread->process->space, time), address);
	return mapping ? mapping : space_view_find(space_view_at(thread->recording->kernel, time), address);
}
