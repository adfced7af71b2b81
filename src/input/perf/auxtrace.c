#include "input/perf/auxtrace.h"

#include "base/text.h"
#include "input/perf/etm_streams.h"
#include "input/perf/pt_settings.h"

enum aux_kind {
	AUX_INTEL_PT = 1,
	AUX_INTEL_BTS,
	AUX_CORESIGHT,
	AUX_ARM_SPE,
	AUX_S390_CPUMSF,
	AUX_HISI_PTT,
	AUX_KINDS
};

static void read_info(struct perf_aux *aux, struct cursor *body)
{
	aux->kind = cursor_u32(body);
	cursor_u32(body);
	aux->info.count = 0;
	while (cursor_left(body) >= sizeof(uint64_t))
		vector_push(&aux->info, cursor_u64(body));
}

static void read_conversion(struct perf_aux *aux, struct cursor *body)
{
	aux->conversion.shift = cursor_u64(body) & 63;
	aux->conversion.multiplier = (uint32_t)cursor_u64(body);
	aux->conversion.zero = cursor_u64(body);
}

static void read_piece(struct perf_aux *aux, const struct file *file, const struct perf_record *record,
		       struct cursor *body)
{
	struct aux_piece piece = {file, record->payload_offset, record->payload_size,
				  .order = aux->pieces.list.count};
	cursor_u64(body); /* the size */
	piece.position = cursor_u64(body);
	piece.tsc_reference = cursor_u64(body);
	piece.buffer = cursor_u32(body);
	piece.tid = (int32_t)cursor_u32(body);
	uint32_t cpu = cursor_u32(body);
	piece.cpu = cpu < CPU_LIMIT ? (int32_t)cpu : NO_CPU;
	if (!body->overrun && piece.size)
		vector_push(&aux->pieces.list, piece);
}

static void read_progress(struct perf_aux *aux, const struct perf_events *events, struct cursor *body)
{
	struct origin origin = perf_events_take_origin(events, body);
	uint64_t position = cursor_u64(body), size = cursor_u64(body), flags = cursor_u64(body);
	/* TRBE stops when its buffer is full, and the CPU runs on unseen until it takes the interrupt. */
	if (aux->kind == AUX_CORESIGHT && flags & PERF_AUX_FLAG_COLLISION)
		flags |= PERF_AUX_FLAG_TRUNCATED;
	if (aux->kind == AUX_CORESIGHT || aux->kind == AUX_ARM_SPE) {
		if (!body->overrun)
			vector_push(&aux->reports, (struct aux_report){origin, position, size, flags});
		return;
	}
	aux->partial_count += !!(flags & (PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION));
	if (flags & PERF_AUX_FLAG_TRUNCATED)
		vector_push(&aux->pieces.losses, (struct aux_loss){origin, position + size});
}

static void read_hardware_id(struct perf_aux *aux, const struct perf_events *events, struct cursor *body)
{
	const struct perf_event *event = perf_events_by_id(events, perf_events_id_in_trailer(events, *body));
	struct origin origin = perf_events_take_origin(events, body);
	uint64_t id = cursor_u64(body);
	if (aux->kind == AUX_INTEL_PT && !body->overrun)
		aux_events_add_counter(&aux->events, events, event, origin, id);
	if (aux->kind == AUX_CORESIGHT && !body->overrun)
		etm_setup_announce(&aux->etm, origin.cpu, id);
}

bool perf_patch_read(struct patches *patches, const struct perf_events *events, struct cursor *body)
{
	struct patch patch = {.time = perf_events_take_origin(events, body).time};
	patch.address = cursor_u64(body);
	patch.size_before = cursor_u16(body);
	patch.size_after = cursor_u16(body);
	patch.before = cursor_bytes(body, patch.size_before);
	patch.after = cursor_bytes(body, patch.size_after);
	if (!body->overrun)
		patches_add(patches, patch);
	return !body->overrun;
}

bool perf_aux_read(struct perf_aux *aux, const struct perf_header *header, const struct perf_record *record)
{
	struct cursor body = record->body;
	switch (record->type) {
	case RECORD_AUXTRACE_INFO: read_info(aux, &body); break;
	case RECORD_TIME_CONV: read_conversion(aux, &body); break;
	case RECORD_AUXTRACE: read_piece(aux, header->file, record, &body); break;
	case PERF_RECORD_AUX: read_progress(aux, &header->events, &body); break;
	case RECORD_AUX_OUTPUT_HW_ID: read_hardware_id(aux, &header->events, &body); break;
	case PERF_RECORD_TEXT_POKE: perf_patch_read(&aux->patches, &header->events, &body); break;
	default: return false;
	}
	return !body.overrun;
}

void perf_aux_add_sample(struct perf_aux *aux, const struct file *file, struct origin origin,
			 uint64_t file_offset, uint64_t size)
{
	uint64_t buffer =
		origin.cpu == NO_CPU ? (uint64_t)1 << 32 | (uint32_t)origin.tid : (uint32_t)origin.cpu;
	aux->has_samples = true;
	vector_push(&aux->pieces.list,
		    (struct aux_piece){file, file_offset, size, .buffer = buffer, .tid = origin.tid,
				       .cpu = origin.cpu, .order = aux->pieces.list.count});
}

static void leave_out(const struct perf_aux *aux, struct recording *recording)
{
	static const char *const names[AUX_KINDS] = {[AUX_INTEL_BTS] = "Intel BTS",
						     [AUX_CORESIGHT] = "CoreSight ETMv3 or PTM",
						     [AUX_S390_CPUMSF] = "s390 CPU-MF",
						     [AUX_HISI_PTT] = "HiSilicon PTT"};
	recording->set->skipped_records += aux->pieces.list.count;
	warnings_add(
		recording->set->warnings, "unsupported_trace",
		"%s: its %s trace is left out, since only Intel PT, ETMv4, ETE and SPE are decoded; perf inject --itrace turns it into samples",
		recording->name,
		aux->kind < AUX_KINDS && names[aux->kind] ? names[aux->kind] : "unknown hardware");
}

static void warn_of_shared_cpus(const struct recording *recording)
{
	warnings_add(
		recording->set->warnings, "no_timestamps",
		"%s: without timestamps, the threads that shared a CPU cannot be told apart; record with %s or --per-thread",
		recording->name, recording->trace.time_event);
}

static void finish_intel_pt(struct perf_aux *aux, const struct perf_header *header,
			    struct recording *recording)
{
	recording->trace = perf_pt_settings(aux->info.at, aux->info.count, aux->conversion, header);
	recording->machine.system.tsc = recording->trace.conversion;
	recording->trace.is_snapshot |= aux->has_samples;
	aux_streams_make(&aux->pieces, recording);
	if (!recording->trace.has_time && recording->streams.count && recording->streams.at[0].cpu != NO_CPU)
		warn_of_shared_cpus(recording);
	if (aux->partial_count)
		warnings_add(
			recording->set->warnings, "partial_trace",
			"%s: the kernel marked %s part%s of the trace as incomplete, at places unknown; some CPUs "
			"cannot trace while KVM is in use, so stop the guests and record again",
			recording->name, show_count(aux->partial_count).text, plural(aux->partial_count));
}

static void finish_etm(struct perf_aux *aux, struct recording *recording, struct error *error)
{
	struct trace_settings *settings = &recording->trace;
	settings->conversion = aux->conversion;
	settings->has_holes = settings->is_snapshot;
	recording->machine.architecture = ARCH_AARCH64;
	struct aux_fragments fragments =
		aux_fragments_make(&aux->pieces, &aux->reports, settings->is_snapshot);
	etm_streams_make(&fragments, &aux->etm, recording, error);
	vector_free(&fragments);
	vector_each (stream, &recording->streams)
		if (stream->tid == NO_ID && stream->cpu != NO_CPU && !etm_unit_names_threads(&stream->etm) &&
		    !etm_unit_has_timestamps(&stream->etm))
			warn_of_shared_cpus(recording);
}

void perf_aux_finish(struct perf_aux *aux, const struct perf_header *header, struct builder *builder,
		     struct error *error)
{
	struct recording *recording = builder->recording;
	patches_finish(&aux->patches);
	recording->patches = aux->patches;
	recording->machine.system.tsc = aux->conversion;
	if (aux->kind == AUX_INTEL_PT)
		finish_intel_pt(aux, header, recording);
	else if (aux->kind == AUX_CORESIGHT &&
		 etm_setup_read(&aux->etm, aux->info.at, aux->info.count, header, &recording->trace))
		finish_etm(aux, recording, error);
	else if (aux->kind == AUX_ARM_SPE)
		aux->spe = aux_fragments_make(&aux->pieces, &aux->reports, false);
	else if (aux->pieces.list.count)
		leave_out(aux, recording);
	vector_each (stream, &recording->streams)
		builder_thread_seen(builder, (struct origin){UINT64_MAX, NO_ID, stream->tid, stream->cpu});
	vector_free(&aux->info);
	vector_free(&aux->pieces.list);
	vector_free(&aux->pieces.losses);
	vector_free(&aux->reports);
	etm_setup_free(&aux->etm);
}
