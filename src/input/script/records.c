#include "input/script/records.h"

#include "input/perf/sideband.h"

static bool take_ids(const char *text, char separator, struct origin *origin)
{
	text = take_id(text, &origin->pid);
	return text && *text == separator && take_id(text + 1, &origin->tid);
}

/* PID/TID: [0x400000(0x1000) @ 0 08:01 42 0]: r-xp /path, with <BUILD ID> in place of the device if known. */
static void read_mapping(struct builder *builder, struct origin origin, const char *text)
{
	struct mapped_file file = {.kind = PROGRAM_FILE};
	struct word protection = word_at(text_after(text, "]: "));
	file.path = skip_blanks(protection.end);
	if (!take_ids(text, '/', &origin) || !take_hex(text_after(text, "["), &file.start) ||
	    !take_hex(text_after(text, "("), &file.size))
		return;
	const char *identity = take_hex(text_after(text, " @ "), &file.offset);
	if (!identity)
		return;
	if (starts_with(identity, " <"))
		file.build_id = build_id_parse(identity + 2);
	bool is_kernel = origin.pid == NO_ID; /* whose protection perf may give as ---p */
	if (is_kernel || memchr(protection.at, 'x', word_length(protection)) || ends_with(file.path, ".dump"))
		perf_sideband_map(builder, origin, file, is_kernel);
}

/* [exec]: NAME:PID/TID */
static void read_name(struct builder *builder, const struct item *item, const char *text)
{
	struct origin origin = item->origin;
	const char *name = text_after(text, ": "), *colon = strrchr(name, ':');
	if (!colon || !take_ids(colon + 1, '/', &origin))
		return;
	AUTO_FREE char *copy = format_text("%.*s", (int)(colon - name), name);
	/* Without times, all mappings date from the start, and an exec would drop them. */
	if (starts_with(text, " exec") && !item->is_untimed)
		builder_name(builder, origin, copy, true);
	else if (origin.time)
		builder_rename(builder, origin, copy);
	else
		builder_name(builder, origin, copy, false);
}

/* (PID:TID):(PARENT PID:PARENT TID) */
static void read_fork(struct builder *builder, struct origin origin, const char *text)
{
	struct origin parent;
	if (origin.time && take_ids(text, ':', &origin) && take_ids(text_after(text, "):("), ':', &parent))
		builder_fork(builder, origin, parent.pid, parent.tid);
}

uint64_t script_record_read(struct builder *builder, const struct item *item)
{
	const char *text = item->text + strlen("PERF_RECORD_");
	struct word second = word_at(word_at(text).end);
	struct origin origin = item->origin;
	uint64_t lost = 0;
	if (starts_with(text, "MMAP"))
		read_mapping(builder, origin, second.at);
	else if (starts_with(text, "COMM"))
		read_name(builder, item, text + strlen("COMM"));
	else if (starts_with(text, "FORK("))
		read_fork(builder, origin, text + strlen("FORK("));
	else if (starts_with(text, "EXIT(") && take_ids(text + strlen("EXIT("), ':', &origin))
		builder_exit(builder, origin);
	else if (starts_with(text, "SWITCH") && !item->is_untimed && word_is(second, "IN"))
		builder_schedule(builder, (struct sched_record){origin, .kind = SCHED_IN});
	else if (starts_with(text, "SWITCH") && !item->is_untimed && word_is(second, "OUT"))
		builder_schedule(builder,
				 (struct sched_record){origin, .kind = SCHED_OUT,
						       .state = word_is(word_at(second.end), "preempt")
									? WAIT_PREEMPTED
									: WAIT_SLEEPING});
	else if (starts_with(text, "LOST "))
		take_decimal(text_after(text, " lost "), &lost);
	return lost;
}
