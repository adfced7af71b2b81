#include "etm.h"

#include "packets.h"

enum { TRACE_INFO = 0x01, TIMESTAMP = 0x02, TRACE_ON = 0x04, EXCEPTION = 0x06, OVERFLOW = 0x0500 };
enum {
	ADDRESS_AND_CONTEXT = 0x85,
	SAME_ADDRESS = 0x90,
	SHORT_ADDRESS = 0x95,
	ADDRESS_32 = 0x9a,
	ADDRESS_64 = 0x9d
};
enum { RUN_OF_ATOMS = 0xc0, ONE_ATOM = 0xf6, TWO_ATOMS = 0xd8, THREE_ATOMS = 0xf8, MOST_ATOMS = 24 };
enum { SYNC_PERIOD = 4096 /* bytes */, STAMP_PERIOD = 2048 /* cycles */, FRAME_SIZE = 16 };

/* A run of taken branches and the one after it share a byte. Any other three do too. */
static void flush_atoms(struct etm *etm)
{
	static const uint8_t headers[] = {0, ONE_ATOM, TWO_ATOMS, THREE_ATOMS};
	for (unsigned count; etm->atom_count; etm->atom_count -= count, etm->atoms >>= count) {
		unsigned taken = __builtin_ctz(~etm->atoms);
		count = taken < etm->atom_count ? taken + 1 : taken;
		if (count > 3) {
			put_int(&etm->out, RUN_OF_ATOMS | (taken < count) << 5 | (count - 4), 1);
		} else {
			count = etm->atom_count < 3 ? etm->atom_count : 3;
			put_int(&etm->out, headers[count] | (etm->atoms & 7), 1);
		}
	}
}

static void put_header(struct etm *etm, unsigned header)
{
	flush_atoms(etm);
	put_int(&etm->out, header, header >> 8 ? 2 : 1);
}

static void remember(struct etm *etm, uint64_t address)
{
	memmove(etm->addresses + 1, etm->addresses, sizeof etm->addresses - sizeof address);
	etm->addresses[0] = address;
}

static void put_long_address(struct etm *etm, unsigned header, uint64_t address, size_t size)
{
	put_header(etm, header);
	put_int(&etm->out, (address >> 2 & 0x7f) | (address >> 9 & 0x7f) << 8 | address >> 16 << 16, size);
}

static void put_address(struct etm *etm, uint64_t address)
{
	uint64_t changed = address ^ etm->addresses[0];
	unsigned age = 0;
	while (age < ETM_ADDRESS_HISTORY && etm->addresses[age] != address)
		age++;
	if (age < ETM_ADDRESS_HISTORY) {
		put_header(etm, SAME_ADDRESS | age);
	} else if (changed >> 17) {
		put_long_address(etm, changed >> 32 ? ADDRESS_64 : ADDRESS_32, address,
				 changed >> 32 ? 8 : 4);
	} else {
		bool has_more = changed >> 9;
		put_header(etm, SHORT_ADDRESS);
		put_int(&etm->out, (address >> 2 & 0x7f) | has_more << 7 | address >> 9 << 8, 1 + has_more);
	}
	remember(etm, address);
}

/* Only the low bits that changed are sent. */
static void put_timestamp(struct etm *etm)
{
	uint64_t stamp = tsc_of(etm->now), changed = stamp ^ etm->last_stamp;
	etm->next_stamp = etm->now + STAMP_PERIOD;
	if (etm->options->per_thread)
		return;
	put_header(etm, TIMESTAMP);
	etm->last_stamp = stamp;
	do {
		changed >>= 7;
		put_int(&etm->out, (stamp & 0x7f) | (changed != 0) << 7, 1);
		stamp >>= 7;
	} while (changed);
}

static void put_context(struct etm *etm, uint64_t address)
{
	enum { AARCH64 = 1 << 4, NON_SECURE = 1 << 5, HAS_CONTEXT_ID = 1 << 7 };
	bool has_id = !etm->options->per_thread;
	put_long_address(etm, ADDRESS_AND_CONTEXT, address, 8);
	put_int(&etm->out, AARCH64 | NON_SECURE | (has_id ? HAS_CONTEXT_ID : 0), 1);
	put_int(&etm->out, etm->tid, has_id ? 4 : 0);
	remember(etm, address);
	put_timestamp(etm);
}

static void put_sync(struct etm *etm)
{
	flush_atoms(etm);
	put_bytes(&etm->out, (uint8_t[]){[11] = 0x80, TRACE_INFO, /* with these settings: */ 1, 0}, 15);
	memset(etm->addresses, 0, sizeof etm->addresses);
	etm->last_stamp = etm->return_depth = 0;
	etm->sync_due = etm->out.count + SYNC_PERIOD;
}

void etm_start(struct etm *etm, uint64_t now, unsigned cpu, uint32_t tid)
{
	etm->now = now;
	etm->cpu = cpu;
	etm->tid = tid;
	put_sync(etm);
}

/* In a frame, an even byte is an id if its low bit is set. The low bits of even data bytes are in the last.
 */
static bytes put_in_frames(bytes trace, unsigned id)
{
	bytes frames = {0};
	for (size_t at = 0; at < trace.count;) {
		uint8_t frame[FRAME_SIZE] = {0}, *low_bits = &frame[FRAME_SIZE - 1];
		for (unsigned i = 0; i < FRAME_SIZE - 1; i++) {
			size_t left = trace.count - at;
			if (i == 0 && frames.count % (8 * FRAME_SIZE) == 0) {
				frame[i] = id << 1 | 1;
			} else if (i % 2) {
				frame[i] = left ? trace.at[at++] : 0;
			} else if (left < 2 && (i < FRAME_SIZE - 2 || !left)) {
				frame[i] = 1; /* padding has the id 0, which can wait for one more byte */
				*low_bits |= left << i / 2;
			} else {
				frame[i] = trace.at[at] & 0xfe;
				*low_bits |= (trace.at[at++] & 1) << i / 2;
			}
		}
		put_bytes(&frames, frame, FRAME_SIZE);
	}
	free(trace.at);
	return frames;
}

bytes etm_take(struct etm *etm)
{
	enum { IGNORE = 0x70, TRBE_ALIGNMENT = 64 };
	while (etm->options->trbe && etm->out.count % TRBE_ALIGNMENT)
		put_header(etm, IGNORE);
	bytes taken = etm->out;
	etm->out = (bytes){0};
	return etm->options->trbe ? taken : put_in_frames(taken, etm_trace_id(etm->cpu));
}

void etm_enable(struct etm *etm, uint64_t address)
{
	put_header(etm, TRACE_ON);
	etm->return_depth = 0;
	put_context(etm, address);
}

void etm_exception(struct etm *etm, enum etm_exception type, uint64_t return_address)
{
	put_header(etm, EXCEPTION);
	put_int(&etm->out, type << 1 | 1, 1);
	put_address(etm, return_address);
	put_timestamp(etm);
}

void etm_atom(struct etm *etm, bool taken)
{
	etm->atoms |= taken << etm->atom_count;
	if (++etm->atom_count == MOST_ATOMS)
		flush_atoms(etm);
}

void etm_indirect(struct etm *etm, uint64_t target)
{
	etm_atom(etm, true);
	put_address(etm, target);
}

void etm_call(struct etm *etm, uint64_t return_address)
{
	etm->returns[++etm->return_top % ETM_RETURN_STACK] = return_address;
	if (etm->options->return_stack && etm->return_depth < ETM_RETURN_STACK)
		etm->return_depth++;
}

/* Unlike in PT, only a return to the top address pops it. */
void etm_return(struct etm *etm, uint64_t target)
{
	if (!etm->return_depth || etm->returns[etm->return_top % ETM_RETURN_STACK] != target) {
		etm_indirect(etm, target);
		return;
	}
	etm->return_top--;
	etm->return_depth--;
	etm_atom(etm, true);
}

void etm_sync_if_due(struct etm *etm, uint64_t address)
{
	if (etm->out.count >= etm->sync_due) {
		put_sync(etm);
		put_context(etm, address);
	} else if (etm->now >= etm->next_stamp) {
		put_timestamp(etm);
	}
}

void etm_overflow(struct etm *etm, uint64_t lost_cycles, uint64_t resume_address)
{
	put_header(etm, OVERFLOW);
	etm->now += lost_cycles;
	put_sync(etm);
	etm_enable(etm, resume_address);
}
