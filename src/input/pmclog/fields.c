#include "input/pmclog/fields.h"

#include "base/text.h"

enum { FROM_USER_SPACE = 1 << 0, HAS_PARTS = 1 << 1 };

typedef void parser(const struct pmclog_layout *, struct cursor *, struct pmclog_record *);

static int32_t read_id(struct cursor *fields)
{
	return (int32_t)cursor_u32(fields);
}

/* From version 9 on, padding keeps the addresses in a record aligned. */
static void skip_padding(const struct pmclog_layout *layout, struct cursor *fields)
{
	cursor_bytes(fields, pmclog_is_old(layout) ? 0 : 4);
}

/* AMD's IBS puts its registers before the chain. Four pairs of a type and a length list the parts. */
static void skip_parts(struct cursor *fields, size_t address_size)
{
	enum { PART_IS_CHAIN = 1 };
	struct cursor parts = cursor_take(fields, 4, 2);
	while (cursor_u8(&parts) > PART_IS_CHAIN)
		cursor_take(fields, cursor_u8(&parts), address_size);
}

static void parse_chain(const struct pmclog_layout *layout, struct cursor *fields,
			struct pmclog_record *record)
{
	size_t address_size = layout->is_narrow ? 4 : 8;
	record->pid = read_id(fields);
	record->tid = pmclog_is_old(layout) ? 0 : read_id(fields);
	record->counter = cursor_u32(fields);
	uint32_t flags = cursor_u32(fields);
	record->cpu = (int32_t)(flags >> 16);
	record->is_in_kernel = !(flags & FROM_USER_SPACE);
	if (layout->version >= 10 && flags & HAS_PARTS)
		skip_parts(fields, address_size);
	size_t size = cursor_left(fields);
	record->chain = *fields;
	if (size % address_size || size / address_size > PMCLOG_DEEPEST_CHAIN)
		fields->overrun = true;
	else if (!size)
		record->kind = PMCLOG_UNKNOWN;
}

static void parse_lone_address(const struct pmclog_layout *layout, struct cursor *fields,
			       struct pmclog_record *record)
{
	record->pid = read_id(fields);
	record->chain = cursor_take(fields, 1, layout->is_narrow ? 4 : 8);
	record->counter = cursor_u32(fields);
	record->is_in_kernel = !cursor_u32(fields);
	record->cpu = -1;
}

static void parse_counter_head(const struct pmclog_layout *layout, struct cursor *fields,
			       struct pmclog_record *record)
{
	record->counter = cursor_u32(fields);
	record->event = cursor_u32(fields);
	cursor_u32(fields); /* flags */
	skip_padding(layout, fields);
}

static void parse_counter(const struct pmclog_layout *layout, struct cursor *fields,
			  struct pmclog_record *record)
{
	parse_counter_head(layout, fields, record);
	if (!pmclog_is_old(layout))
		record->count = pmclog_u64(fields);
}

/* The kernel writes a period before the name, although the record's declaration has none. */
static void parse_named_counter(const struct pmclog_layout *layout, struct cursor *fields,
				struct pmclog_record *record)
{
	parse_counter_head(layout, fields, record);
	struct cursor ahead = *fields;
	uint64_t period = pmclog_u64(&ahead);
	if (!pmclog_is_old(layout) && period <= UINT32_MAX && cursor_u8(&ahead))
		record->count = pmclog_u64(fields);
	record->text = cursor_text(fields);
}

static void parse_drop(const struct pmclog_layout *layout UNUSED, struct cursor *fields,
		       struct pmclog_record *record)
{
	struct cursor optional = *fields;
	cursor_take(&optional, 3, 4); /* the counter, the CPU and the reason */
	record->count = cursor_u32(&optional);
}

static void parse_map(const struct pmclog_layout *layout, struct cursor *fields, struct pmclog_record *record)
{
	enum { USUAL_PAGE_SHIFT = 12, LARGEST_PAGE_SHIFT = 16 };
	record->pid = read_id(fields);
	struct cursor padding = cursor_take(fields, pmclog_is_old(layout) ? 0 : 4, 1);
	unsigned shift = cursor_u8(&padding);
	record->page_shift =
		shift > USUAL_PAGE_SHIFT && shift <= LARGEST_PAGE_SHIFT ? shift : USUAL_PAGE_SHIFT;
	record->address = pmclog_address(layout, fields);
	record->text = cursor_text(fields);
}

static void parse_exec(const struct pmclog_layout *layout, struct cursor *fields,
		       struct pmclog_record *record)
{
	record->pid = read_id(fields);
	if (!pmclog_is_old(layout))
		record->counter = cursor_u32(fields);
	record->address = pmclog_address(layout, fields);
	if (pmclog_is_old(layout))
		record->counter = cursor_u32(fields);
	if (layout->version >= 10)
		record->program_base = pmclog_address(layout, fields);
	record->text = cursor_text(fields);
}

static void parse_fork(const struct pmclog_layout *layout UNUSED, struct cursor *fields,
		       struct pmclog_record *record)
{
	record->parent_pid = read_id(fields);
	record->pid = read_id(fields);
}

static void parse_exit(const struct pmclog_layout *layout UNUSED, struct cursor *fields,
		       struct pmclog_record *record)
{
	record->pid = read_id(fields);
}

static void parse_counted_exit(const struct pmclog_layout *layout, struct cursor *fields,
			       struct pmclog_record *record)
{
	record->counter = cursor_u32(fields);
	cursor_bytes(fields, pmclog_is_old(layout) ? 8 : 0); /* the count, which later comes last */
	record->pid = read_id(fields);
}

static void parse_attach(const struct pmclog_layout *layout UNUSED, struct cursor *fields,
			 struct pmclog_record *record)
{
	record->counter = cursor_u32(fields);
	record->pid = read_id(fields);
	record->text = base_name(cursor_text(fields));
}

static void parse_process(const struct pmclog_layout *layout UNUSED, struct cursor *fields,
			  struct pmclog_record *record)
{
	record->pid = read_id(fields);
	cursor_u32(fields); /* flags */
	record->text = cursor_text(fields);
}

static void parse_thread(const struct pmclog_layout *layout, struct cursor *fields,
			 struct pmclog_record *record)
{
	record->tid = read_id(fields);
	record->pid = read_id(fields);
	cursor_u32(fields); /* flags */
	skip_padding(layout, fields);
	record->text = cursor_text(fields);
}

static void parse_thread_exit(const struct pmclog_layout *layout UNUSED, struct cursor *fields,
			      struct pmclog_record *record)
{
	record->tid = read_id(fields);
}

enum { ABSENT = -1 };

/* The comments give the names in sys/pmclog.h. */
static const struct record_type {
	int old_number, number;
	enum pmclog_kind kind;
	parser *parse;
} types[] = {
	{16, 16, PMCLOG_SAMPLE, parse_chain},		     /* CALLCHAIN */
	{0, 1, PMCLOG_IGNORED, NULL},			     /* CLOSELOG */
	{1, 2, PMCLOG_DROP, parse_drop},		     /* DROPNOTIFY */
	{2, 3, PMCLOG_IGNORED, NULL},			     /* INITIALIZE */
	{4, ABSENT, PMCLOG_SAMPLE, parse_lone_address},	     /* PCSAMPLE */
	{5, 5, PMCLOG_COUNTER, parse_counter},		     /* PMCALLOCATE */
	{6, 6, PMCLOG_PROCESS_NAME, parse_attach},	     /* PMCATTACH */
	{7, 7, PMCLOG_IGNORED, NULL},			     /* PMCDETACH */
	{8, 8, PMCLOG_IGNORED, NULL},			     /* PROCCSW */
	{9, 9, PMCLOG_EXEC, parse_exec},		     /* PROCEXEC */
	{10, 10, PMCLOG_EXIT, parse_counted_exit},	     /* PROCEXIT */
	{11, 11, PMCLOG_FORK, parse_fork},		     /* PROCFORK */
	{12, 12, PMCLOG_EXIT, parse_exit},		     /* SYSEXIT */
	{13, 13, PMCLOG_IGNORED, NULL},			     /* USERDATA */
	{14, 14, PMCLOG_MAP, parse_map},		     /* MAP_IN */
	{15, 15, PMCLOG_IGNORED, NULL},			     /* MAP_OUT */
	{17, 17, PMCLOG_COUNTER, parse_named_counter},	     /* PMCALLOCATEDYN */
	{ABSENT, 18, PMCLOG_THREAD, parse_thread},	     /* THR_CREATE */
	{ABSENT, 19, PMCLOG_THREAD_EXIT, parse_thread_exit}, /* THR_EXIT */
	{ABSENT, 20, PMCLOG_PROCESS_NAME, parse_process},    /* PROC_CREATE */
};

static uint64_t read_time(const struct pmclog_layout *layout, struct cursor *header)
{
	uint64_t seconds = cursor_u32(header);
	if (pmclog_is_old(layout))
		return seconds * SECOND + cursor_u32(header);
	uint64_t ticks = cursor_u64(header);
	return layout->clock_rate ? (uint64_t)((unsigned __int128)ticks * SECOND / layout->clock_rate)
				  : ticks;
}

bool pmclog_parse(const struct pmclog_layout *layout, struct cursor bytes, struct pmclog_record *record)
{
	int number = (uint8_t)(cursor_u32(&bytes) >> 16);
	*record = (struct pmclog_record){.time = read_time(layout, &bytes), .text = ""};
	for (const struct record_type *type = types; type < types + COUNT_OF(types); type++) {
		if (number == (pmclog_is_old(layout) ? type->old_number : type->number)) {
			record->kind = type->kind;
			if (type->parse)
				type->parse(layout, &bytes, record);
			break;
		}
	}
	return !bytes.overrun;
}
