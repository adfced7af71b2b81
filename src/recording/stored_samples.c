/* The file is a row of batches, each after its size. Only this process reads it, so pointers stay good. */
#include "recording/stored_samples.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { BATCH_SIZE = 1 << 20 };

/* Its frames follow it. */
struct stored_sample {
	uint64_t time, period, address, data_address;
	const struct thread *thread;
	int32_t cpu;
	uint32_t event, latency, frame_count;
	bool is_in_kernel, is_in_guest;
};

struct stored_samples {
	struct source others;
	struct file file; /* opened when the first batch is full */
	struct buffer last_batch;
};

static void write_batch(struct stored_samples *store, struct error *error)
{
	struct file *file = &store->file;
	uint64_t size = store->last_batch.count;
	if (!file->name)
		*file = (struct file){-1, 0, copy_text("the temporary file of samples")};
	if (!file_append(file, &size, sizeof size) || !file_append(file, store->last_batch.at, size))
		error_set(error,
			  "cannot keep the samples in a temporary file: %s; set TMPDIR to a folder with room",
			  strerror(errno));
	store->last_batch.count = 0;
}

void stored_samples_add(struct stored_samples *store, const struct sample *sample, uint64_t data_address,
			struct error *error)
{
	struct stored_sample stored = {.time = sample->time,
				       .period = sample->period,
				       .address = sample->address,
				       .data_address = data_address,
				       .thread = sample->thread,
				       .cpu = sample->cpu,
				       .event = sample->event,
				       .latency = sample->latency,
				       .frame_count = (uint32_t)sample->traced_count,
				       .is_in_kernel = sample->is_in_kernel,
				       .is_in_guest = sample->is_in_guest};
	if (error_is_set(error))
		return;
	buffer_add(&store->last_batch, &stored, sizeof stored);
	buffer_add(&store->last_batch, sample->traced_frames,
		   sample->traced_count * sizeof(struct traced_frame));
	if (store->last_batch.count >= BATCH_SIZE)
		write_batch(store, error);
}

static bool deliver(const struct stored_sample *stored, struct sample_sink sink)
{
	char data_address[sizeof "0x" + 16];
	struct sample_field fields[2];
	size_t count = 0;
	if (stored->data_address) {
		snprintf(data_address, sizeof data_address, "%#" PRIx64, stored->data_address);
		fields[count++] = (struct sample_field){"data_address", data_address};
	}
	if (stored->latency)
		fields[count++] = (struct sample_field){"latency", .number = stored->latency};
	return sink.take(sink.context, &(struct sample){.time = stored->time,
							.thread = stored->thread,
							.cpu = stored->cpu,
							.event = stored->event,
							.period = stored->period,
							.latency = stored->latency,
							.is_in_kernel = stored->is_in_kernel,
							.is_in_guest = stored->is_in_guest,
							.address = stored->address,
							.traced_frames = (const void *)(stored + 1),
							.traced_count = stored->frame_count,
							.fields = fields,
							.field_count = count});
}

static bool deliver_batch(const char *bytes, size_t size, struct sample_sink sink)
{
	for (size_t offset = 0; offset < size;) {
		const struct stored_sample *stored = (const void *)(bytes + offset);
		if (!deliver(stored, sink))
			return false;
		offset += sizeof *stored + stored->frame_count * sizeof(struct traced_frame);
	}
	return true;
}

static bool read_samples(void *reader, struct sample_sink sink, const struct progress *progress,
			 struct error *error)
{
	const struct stored_samples *store = reader;
	AUTO_BUFFER struct buffer batch = {0};
	for (uint64_t offset = 0, size; offset < store->file.size; offset += sizeof size + size)
		if (!file_read(&store->file, offset, &size, sizeof size, error) ||
		    !file_read(&store->file, offset + sizeof size, buffer_room(&batch, size), size, error) ||
		    !deliver_batch(batch.at, size, sink))
			return !error_is_set(error);
	if (!deliver_batch(store->last_batch.at, store->last_batch.count, sink) ||
	    !store->others.read_samples)
		return !error_is_set(error);
	return store->others.read_samples(store->others.reader, sink, progress, error);
}

static void free_store(void *reader)
{
	struct stored_samples *store = reader;
	if (store->others.free)
		store->others.free(store->others.reader);
	if (store->file.name)
		file_close(&store->file);
	buffer_free(&store->last_batch);
	free(store);
}

struct stored_samples *stored_samples_attach(struct recording *recording)
{
	struct stored_samples *store = NEW(struct stored_samples);
	store->others = recording->source;
	recording->source =
		(struct source){.read_samples = read_samples, .free = free_store, .reader = store};
	return store;
}
