/* The packets of a Perfetto trace (protos/perfetto/trace in its source). Each thread has a sequence of its
 * own, with an incremental clock and interned names, which brings a slice down to about 25 bytes. */
#pragma once

#include "output/protobuf.h"
#include "timeline/event.h"

/* What a sequence calls a function and its program; 0 for no program. */
struct interned {
	function_id function;
	uint32_t name, category;
	bool is_new_name, is_new_category, is_counter;
};

/* With the id of a counter's name, that counter's track; with 0, the thread's own. */
uint64_t perfetto_thread_track(const struct thread *, uint32_t counter);

/* `time` is before all events. */
void perfetto_describe_process(struct buffer *, const struct process *, const char *name, uint64_t time);
void perfetto_describe_thread(struct buffer *, const struct thread *, const char *name, uint64_t time);

struct listed_thread {
	int32_t pid, tid;
	const char *name;
	const char *process_name; /* NULL unless its process is to be listed too */
	int32_t parent_pid;	  /* or 0 */
};

/* For ftrace events and samples, which go by ids and not by tracks. */
void perfetto_list_thread(struct buffer *, uint64_t time, struct listed_thread);
void perfetto_begin_sequence(struct buffer *, uint32_t sequence, const struct thread *, uint64_t time);
void perfetto_add_argument(struct buffer *, const struct argument *);

/* Announces those that are new. */
void perfetto_intern(struct buffer *, uint32_t sequence, const struct thread *, struct functions *,
		     const struct interned *, size_t count);

/* All of a slice's packet that follows its time. It is the same for each call, so it is made once. */
struct packet_tail {
	char bytes[30];
	uint8_t size;
	uint8_t event_length_at;
};

struct packet_tail perfetto_end_tail(uint32_t sequence);
struct packet_tail perfetto_begin_tail(uint32_t sequence, const struct functions *, const struct interned *);

enum { FLAG_SIZE = 6, LONGEST_PLAIN_PACKET = 3 + LONGEST_VARINT + sizeof(struct packet_tail) + FLAG_SIZE };

static inline char *perfetto_put_plain(char *out, uint64_t elapsed, const struct packet_tail *tail)
{
	enum { PACKET = 1, TIMESTAMP = 8 };
	char *after_time = put_varint(out + 3, elapsed);
	out[0] = PROTO_TAG(PACKET, WIRE_BYTES);
	out[1] = (char)(after_time - (out + 2) + tail->size);
	out[2] = PROTO_TAG(TIMESTAMP, WIRE_VARINT);
	memcpy(after_time, tail, sizeof *tail);
	return after_time + tail->size;
}

/* The same for a slice that a tail call began. */
char *perfetto_put_tail_call(char *out, uint64_t elapsed, const struct packet_tail *);

/* Any event, with its arguments. */
void perfetto_add_event(struct buffer *, uint32_t sequence, const struct thread *, uint64_t elapsed,
			const struct batch *, const struct event *, const struct functions *,
			const struct interned *);
