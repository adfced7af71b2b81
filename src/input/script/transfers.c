#include "input/script/transfers.h"

#include "input/script/targets.h"
#include "symbols/program.h"

enum { BATCH_SIZE = 4096 };

/* What is known of one thread. */
struct follower {
	uint64_t time;
	function_id function;
	bool is_placed; /* the sink has been told where it is, since the start or the last gap */

	/* A branch without a target waits for the source of the next one. */
	bool is_waiting;
	struct script_branch waiting;
	struct target_guesser guesser;
	bool has_left_retpoline; /* by the last branch, for the return thunk in which it ends */
};

struct translator {
	struct script *script;
	struct recording_set *set;
	struct transfer_sink sink;
	bool is_stopped;
	struct map functions;		   /* by interned symbol and path */
	VECTOR(struct follower) followers; /* by thread */
	const struct thread *thread;	   /* of the batch */
	struct follower *follower;
	VECTOR(struct transfer) batch;
};

static void flush(struct translator *translator)
{
	if (translator->batch.count && !translator->is_stopped)
		translator->is_stopped =
			!translator->sink.take(translator->sink.context, translator->thread,
					       translator->batch.at, translator->batch.count);
	translator->batch.count = 0;
}

static function_id function_at(struct translator *translator, const struct script_frame *frame)
{
	if (!frame->symbol)
		return FUNCTION_UNKNOWN;
	struct map_entry *entry =
		map_put(&translator->functions, (uintptr_t)frame->symbol, (uintptr_t)frame->path);
	if (!entry->value)
		entry->value = function_named(&translator->set->programs->functions,
					      script_program(translator->script, frame->path), frame->symbol,
					      strlen(frame->symbol));
	return (function_id)entry->value;
}

static unsigned arrival_at(struct translator *translator, const struct script_frame *frame)
{
	if (!frame->symbol)
		return TO_NO_BOUNDS;
	unsigned traits =
		function_get(&translator->set->programs->functions, function_at(translator, frame))->traits;
	bool is_whole = symbol_stem_length(frame->symbol, strlen(frame->symbol)) == strlen(frame->symbol);
	bool is_start = frame->is_at_start && is_whole;
	bool is_loader = frame->path && starts_with(base_name(frame->path), "ld-");
	return (is_start ? TO_FUNCTION_START : 0) |
	       (is_start && is_loader && strcmp(frame->symbol, "_start") == 0 ? TO_PROGRAM_ENTRY : 0) |
	       (traits & FUNCTION_IS_STUB && !translator->set->shows_stubs ? TO_STUB : 0) |
	       (traits & (FUNCTION_SETS_JUMP | FUNCTION_LOOKS_UP_FRAME) ? TO_UNWIND_HELPER : 0);
}

static struct transfer *emit(struct translator *translator, enum transfer_kind kind, unsigned detail,
			     uint64_t address)
{
	struct follower *follower = translator->follower;
	vector_push(&translator->batch, (struct transfer){.time = follower->time,
							  .address = address,
							  .function = follower->function,
							  .kind = (uint8_t)kind,
							  .detail = (uint8_t)detail});
	return &vector_last(&translator->batch);
}

static struct transfer *emit_arrival(struct translator *translator, enum transfer_kind kind, unsigned flags,
				     const struct script_frame *frame)
{
	translator->follower->function = function_at(translator, frame);
	struct transfer *transfer = emit(translator, kind, 0, frame->address);
	transfer->flags = (uint8_t)(flags | arrival_at(translator, frame));
	return transfer;
}

/* Text shows no instructions, so only its name says that a function loads the stack pointer. */
static bool switches_stacks(const char *symbol)
{
	static const char *const parts[] = {"longjmp",	     "swapcontext",    "setcontext",
					    "jump_fcontext", "ontop_fcontext", "__switch_to_asm"};
	for (size_t i = 0; symbol && i < COUNT_OF(parts); i++)
		if (strstr(symbol, parts[i]))
			return !ends_with(symbol, "@plt");
	return symbol && (strcmp(symbol, "gogo") == 0 || starts_with(symbol, "runtime.gogo"));
}

static void take_jump(struct translator *translator, const struct script_branch *branch)
{
	function_id from = function_at(translator, &branch->from), to = function_at(translator, &branch->to);
	unsigned arrival = from == to ? 0 : arrival_at(translator, &branch->to);
	if (from == to || arrival & TO_STUB)
		return;
	/* A call through a stub becomes a call of what is behind it. */
	struct transfer *last = translator->batch.count ? &vector_last(&translator->batch) : NULL;
	if (last && last->kind == TRANSFER_CALL && last->flags & TO_STUB) {
		translator->follower->function = last->function = to;
		last->flags = (uint8_t)(arrival | BY_CALL_INSTRUCTION);
		return;
	}
	bool is_direct = branch->flags & IS_CONDITIONAL;
	if (!is_direct && !(arrival & TO_FUNCTION_START) && switches_stacks(branch->from.symbol))
		emit(translator, TRANSFER_STACK_LOAD, 0, 0);
	emit_arrival(translator, TRANSFER_JUMP, is_direct ? BY_DIRECT_JUMP : 0, &branch->to);
}

/* A call to the next instruction, or over a trap for speculation, only pushes an address. Linux fills the
 * return predictor so at each context switch. */
static bool only_pushes(const struct script_frame *from, const struct script_frame *to)
{
	enum { NEAR_CALL_SIZE = 5, LONGEST_TRAP = 11 };
	uint64_t skipped = to->address - from->address - NEAR_CALL_SIZE;
	return !to->is_at_start &&
	       (!skipped || (skipped <= LONGEST_TRAP && to->symbol && from->symbol == to->symbol));
}

static void take_call(struct translator *translator, const struct script_branch *branch)
{
	const struct script_frame *from = &branch->from, *to = &branch->to;
	bool stays_in_stub =
		from->symbol == to->symbol && !to->is_at_start && arrival_at(translator, to) & TO_STUB;
	if (stays_in_stub || only_pushes(from, to))
		emit(translator, TRANSFER_NONE, 0, 0)->flags = BY_CALL_INSTRUCTION;
	else
		emit_arrival(translator, TRANSFER_CALL,
			     BY_CALL_INSTRUCTION | (to->has_offset ? 0 : TO_FUNCTION_START), to)
			->address = from->address + SHORTEST_CALL;
}

static bool is_in_retpoline(const struct script_frame *frame)
{
	return frame->symbol && strstr(frame->symbol, "indirect_thunk");
}

static void take_return(struct translator *translator, const struct script_branch *branch)
{
	const char *symbol = branch->from.symbol;
	bool is_retpoline = is_in_retpoline(&branch->from) || translator->follower->has_left_retpoline;
	if (is_retpoline && !translator->set->shows_stubs) {
		take_jump(translator, branch);
		emit(translator, TRANSFER_NONE, 0, 0)->flags = BY_RETURN_INSTRUCTION;
		return;
	}
	if (switches_stacks(symbol))
		emit(translator, TRANSFER_STACK_LOAD, 0, 0);
	emit_arrival(translator, TRANSFER_RETURN, BY_RETURN_INSTRUCTION, &branch->to);
}

static void take_transfer(struct translator *translator, const struct script_branch *branch)
{
	unsigned flags = branch->flags ? branch->flags : script_branch_guess_flags(branch);
	uint64_t next = branch->from.address + (flags & IS_ASYNCHRONOUS ? 0 : SHORTEST_CALL);
	if (flags & IS_ABORT)
		emit(translator, TRANSFER_MARK, MARK_TRANSACTION_ABORT, branch->from.address);
	if (flags & (IS_SYSTEM | IS_INTERRUPT) && flags & IS_CALL) {
		struct transfer *entry = emit_arrival(translator, TRANSFER_ENTER, 0, &branch->to);
		entry->address = next;
		entry->detail = flags & IS_ASYNCHRONOUS ? PAUSE_INTERRUPT : PAUSE_SYSCALL;
	} else if (flags & (IS_SYSTEM | IS_INTERRUPT)) {
		emit_arrival(translator, TRANSFER_EXIT, 0, &branch->to);
	} else if (flags & IS_CALL) {
		take_call(translator, branch);
	} else if (flags & IS_RETURN) {
		take_return(translator, branch);
	} else {
		take_jump(translator, branch);
	}
	translator->follower->has_left_retpoline = !(flags & (IS_CALL | IS_RETURN)) && branch->to.symbol &&
						   is_kernel_address(branch->to.address) &&
						   ends_with(branch->to.symbol, "_return_thunk") &&
						   is_in_retpoline(&branch->from);
}

static void take_end(struct translator *translator, const struct script_branch *branch)
{
	unsigned flags = branch->flags;
	bool is_syscall = flags & (IS_SYSTEM | IS_INTERRUPT) && flags & IS_CALL && !(flags & IS_ASYNCHRONOUS);
	bool leaves = !is_syscall && !(flags & IS_ASYNCHRONOUS) &&
		      (branch->to.address || flags & (IS_CALL | IS_RETURN));
	if (leaves && branch->to.address)
		take_transfer(translator, branch);
	translator->follower->function = FUNCTION_NONE;
	if (leaves)
		emit(translator, TRANSFER_PAUSE, PAUSE_UNTRACED_CODE, 0);
	else if (is_syscall)
		emit(translator, TRANSFER_PAUSE, PAUSE_SYSCALL, branch->from.address + SHORTEST_CALL);
	else
		emit(translator, TRANSFER_PAUSE, PAUSE_INTERRUPT, branch->from.address);
}

static void take_branch(struct translator *translator, const struct script_branch *branch)
{
	struct follower *follower = translator->follower;
	bool starts = branch->flags & STARTS_TRACE || !branch->from.address;
	if (starts && !branch->to.address)
		return;
	if (starts)
		emit_arrival(translator, TRANSFER_RESUME, 0, &branch->to);
	else if (!follower->is_placed)
		emit_arrival(translator, TRANSFER_RESUME, 0, &branch->from);
	bool ends = branch->flags & ENDS_TRACE || !branch->to.address;
	if (ends && !starts)
		take_end(translator, branch);
	else if (!starts)
		take_transfer(translator, branch);
	follower->is_placed = starts || !ends;
}

/* `next` is the source of the thread's next branch, or all zeros. */
static void take_waiting(struct translator *translator, const struct script_frame *next)
{
	struct follower *follower = translator->follower;
	if (!follower->is_waiting)
		return;
	follower->is_waiting = false;
	guess_target(&follower->guesser, &follower->waiting, next);
	take_branch(translator, &follower->waiting);
}

static void take_branch_line(struct translator *translator, const char *text, uint64_t time)
{
	struct follower *follower = translator->follower;
	struct script_branch branch;
	if (!script_branch_parse(&branch, text, &translator->script->names))
		return;
	take_waiting(translator, &branch.from);
	follower->time = time;
	if (branch.has_target) {
		take_branch(translator, &branch);
	} else {
		follower->is_waiting = true;
		follower->waiting = branch;
	}
}

static void take_error(struct translator *translator, const char *text)
{
	enum { NO_INSTRUCTION = 5, OVERFLOW = 7, LOST = 8 };
	uint64_t code;
	take_decimal(text_after(text, " code "), &code);
	emit(translator, TRANSFER_GAP,
	     code == OVERFLOW	      ? GAP_OVERFLOW
	     : code == LOST	      ? GAP_LOST
	     : code == NO_INSTRUCTION ? GAP_MISSING_CODE
				      : GAP_MISMATCH,
	     0);
	translator->follower->is_placed = false;
	target_guesser_reset(&translator->follower->guesser);
}

static void take_event(struct translator *translator, const struct item *item)
{
	uint64_t value;
	if (strcmp(item->event, "cbr") == 0 && take_decimal(text_after(item->text, "freq:"), &value))
		emit(translator, TRANSFER_MARK, MARK_FREQUENCY, value);
	else if (strcmp(item->event, "ptwrite") == 0 && take_hex(text_after(item->text, "payload:"), &value))
		emit(translator, TRANSFER_MARK, MARK_PTWRITE, value);
}

static bool take_item(void *context, const struct item *item)
{
	struct translator *translator = context;
	if (item->kind != ITEM_BRANCH && item->kind != ITEM_TRACE_ERROR && item->kind != ITEM_TRACE_EVENT)
		return true;
	const struct thread *thread = script_thread(translator->script, item->origin);
	if (!thread)
		thread = translator->thread;
	if (!thread)
		return true;
	struct follower *follower = &translator->followers.at[thread->index];
	uint64_t time = translator->script->layout & LAYOUT_TIME ? item->origin.time : item->line;
	time = time ? time : follower->time;
	bool is_full =
		translator->batch.count >= BATCH_SIZE && !(vector_last(&translator->batch).flags & TO_STUB);
	if (thread != translator->thread || time < follower->time || is_full ||
	    translator->batch.count >= 2 * (size_t)BATCH_SIZE)
		flush(translator);
	translator->thread = thread;
	translator->follower = follower;
	if (item->kind == ITEM_BRANCH) {
		take_branch_line(translator, item->text, time);
	} else if (item->kind == ITEM_TRACE_ERROR) {
		take_waiting(translator, &(struct script_frame){0});
		follower->time = time;
		take_error(translator, item->text);
	} else {
		follower->time = follower->is_waiting ? follower->time : time;
		take_event(translator, item);
	}
	return !translator->is_stopped;
}

/* The last lines of a thread may be jumps within a function, which take time but make no transfer. */
static void finish_threads(struct translator *translator)
{
	for (size_t i = 0; i < translator->followers.count; i++) {
		translator->follower = &translator->followers.at[i];
		translator->thread = translator->set->threads.at[i];
		take_waiting(translator, &(struct script_frame){0});
		target_guesser_reset(&translator->follower->guesser);
		if (translator->follower->is_placed)
			emit(translator, TRANSFER_NONE, 0, 0);
		flush(translator);
	}
}

bool script_read_transfers(struct script *script, struct transfer_sink sink, const struct progress *progress,
			   struct error *error)
{
	struct translator translator = {.script = script, .set = script->recording->set, .sink = sink};
	vector_extend_to(&translator.followers, translator.set->threads.count);
	bool is_fine = script_scan(script, (struct item_sink){take_item, &translator}, progress, error);
	flush(&translator);
	finish_threads(&translator);
	vector_free(&translator.followers);
	vector_free(&translator.batch);
	map_free(&translator.functions);
	return is_fine;
}
