#include "sample/resolver.h"

#include "sample/unwinder.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/inlines.h"
#include "symbols/dwarf/lines.h"

#include <linux/perf_event.h>

struct named_place {
	size_t count;
	function_id functions[]; /* innermost first */
};

/* Where a Java agent has named a frame after all that was inlined there, it stands for several functions. */
static const struct named_place *add_named_place(struct resolver *resolver, const struct named_frame *frame,
						 bool is_inlined)
{
	const char *arrow = is_inlined ? NULL : java_inline_arrow(frame->symbol);
	struct inlined_chain inlined;
	inlined.count = 0;
	if (arrow && !resolver->places.hides_inlined)
		inlined_chain_from_arrows(resolver->functions, frame->program, arrow + strlen("->"),
					  &inlined);
	struct named_place *place =
		arena_allocate(&resolver->arena, sizeof *place + (inlined.count + 1) * sizeof(function_id));
	while (inlined.count)
		place->functions[place->count++] = inlined.functions[--inlined.count];
	size_t length = arrow ? (size_t)(arrow - frame->symbol) : strlen(frame->symbol);
	place->functions[place->count++] =
		is_inlined ? function_inlined(resolver->functions, frame->program, frame->symbol,
					      (struct source_place){0})
			   : function_named(resolver->functions, frame->program, frame->symbol, length);
	return place;
}

static const struct named_place *find_named_place(struct resolver *resolver, const struct named_frame *frame,
						  bool is_inlined)
{
	struct map_entry *entry = map_put(&resolver->named_functions, (uintptr_t)frame->program + is_inlined,
					  (uintptr_t)frame->symbol);
	if (!entry->pointer)
		entry->pointer = (void *)add_named_place(resolver, frame, is_inlined);
	return entry->pointer;
}

/* The outermost, if the frame stands for several. */
static function_id function_of_frame(struct resolver *resolver, const struct named_frame *frame,
				     bool is_inlined)
{
	if (!frame->symbol)
		return frame->program ? function_starting_at(resolver->functions, frame->program,
							     frame->address, NULL, FUNCTION_HAS_NO_BOUNDS)
				      : FUNCTION_UNKNOWN;
	const struct named_place *place = find_named_place(resolver, frame, is_inlined);
	return place->functions[place->count - 1];
}

static void add_named_frame(struct resolver *resolver, const struct named_frame *frame, bool is_inlined)
{
	struct backtrace *backtrace = &resolver->backtrace;
	if (!frame->symbol) {
		vector_push(&backtrace->functions, function_of_frame(resolver, frame, is_inlined));
		return;
	}
	const struct named_place *place = find_named_place(resolver, frame, is_inlined);
	for (size_t i = 0; i < place->count; i++)
		vector_push(&backtrace->functions, place->functions[i]);
}

/* perf also marks a function as inlined if DWARF and the symbol table differ on its name. One that is really
 * inlined has the address of the next frame. */
static bool lies_in_next_frame(const struct sample *sample, size_t index)
{
	const struct named_frame *frame = &sample->frames[index];
	return frame->is_inlined && index + 1 < sample->frame_count && frame[1].address == frame->address;
}

/* A chain that follows a bad frame pointer can loop up to the limit. It was not cut, so is not reported. */
static bool ends_in_garbage(const struct program *innermost, const struct program *outermost)
{
	return innermost && !outermost;
}

/* The recorded program that a frame of text names. The text's own has only a path, unless it is that one. */
static struct program *mapped_program(const struct program *named)
{
	struct program *found = NULL;
	vector_each (program, &named->programs->all) {
		if ((*program)->path != named->path)
			continue;
		program_load(*program);
		if ((*program)->file.elf && found)
			return NULL;
		found = (*program)->file.elf ? *program : found;
	}
	return found;
}

/* Some versions of perf print the addresses of a call chain as offsets in their files. */
static struct sampled_frame locate_named_frame(struct resolver *resolver, const struct named_frame *named,
					       bool has_return_address)
{
	struct sampled_frame frame = {.function = function_of_frame(resolver, named, false)};
	uint64_t address = named->address - has_return_address;
	const struct place *place = places_find(&resolver->places, address, is_kernel_address(address));
	if (place->program &&
	    (!named->program || named->program->path == place->program->path || is_kernel_address(address))) {
		frame.program = place->program;
		frame.address = place->address;
	} else if (named->program && (frame.program = mapped_program(named->program))) {
		frame.address = program_address_of_offset(frame.program, address);
	}
	return frame;
}

/* All addresses are return addresses but the innermost in the kernel and the innermost in user space. */
static bool is_caller(const struct sample *sample, size_t index)
{
	while (index && lies_in_next_frame(sample, index - 1))
		index--;
	return index && is_kernel_address(sample->frames[index - 1].address) ==
				is_kernel_address(sample->frames[index].address);
}

/* Inlined frames come before the frame that they lie in. Where that has debug info, it has them too. */
static void add_located_frame(struct resolver *resolver, const struct sample *sample, size_t index)
{
	struct backtrace *backtrace = &resolver->backtrace;
	size_t real = index;
	while (lies_in_next_frame(sample, real))
		real++;
	struct sampled_frame frame =
		locate_named_frame(resolver, &sample->frames[real], is_caller(sample, real));
	if (real != index)
		frame = (struct sampled_frame){
			.function = function_of_frame(resolver, &sample->frames[index], true),
			.is_inlined = frame.program && program_has_lines(frame.program)};
	vector_push(&backtrace->frames, frame);
}

static void add_named_frames(struct resolver *resolver, const struct sample *sample)
{
	struct backtrace *backtrace = &resolver->backtrace;
	size_t real_count = 0;
	if (backtrace->wants_frames)
		places_visit(&resolver->places, sample->thread, sample->time);
	for (size_t i = 0; i < sample->frame_count; i++) {
		const struct named_frame *frame = &sample->frames[i];
		bool is_inlined = lies_in_next_frame(sample, i);
		if (i && !frame->symbol && frame->address == UINT64_MAX) /* how libunwind gives up */
			break;
		real_count += !is_inlined;
		if (!is_inlined || !resolver->places.hides_inlined)
			add_named_frame(resolver, frame, is_inlined);
		if (backtrace->wants_frames)
			add_located_frame(resolver, sample, i);
	}
	if (real_count == sample->chain_limit &&
	    !ends_in_garbage(sample->frames[0].program, sample->frames[sample->frame_count - 1].program))
		backtrace->cut = CUT_BY_CHAIN_LIMIT;
}

static void add_guest_frame(struct resolver *resolver, const struct sample *sample, uint64_t address)
{
	struct backtrace *backtrace = &resolver->backtrace;
	bool is_kernel = is_kernel_address(address);
	const struct place *place =
		sample->thread->vcpu ? places_find(&resolver->places, address, is_kernel) : NULL;
	if (place && place->program && (!is_kernel || place->program->status == PROGRAM_FOUND))
		backtrace_add(backtrace, place);
	else if (backtrace->functions.count)
		backtrace_add_function(backtrace, FUNCTION_UNKNOWN);
	else
		backtrace->missing_guest_code = is_kernel ? GUEST_KERNEL_CODE : GUEST_USER_CODE;
}

/* Linux records no call chain in a guest. If there is one all the same, it is the host's. */
static void add_guest(struct resolver *resolver, const struct sample *sample)
{
	if (sample->thread->vcpu)
		places_visit_guest(&resolver->places, sample->thread, sample->time);
	add_guest_frame(resolver, sample, sample->address);
	backtrace_add_function(&resolver->backtrace, FUNCTION_GUEST);
}

static uint64_t context_of(const struct sample *sample)
{
	return sample->is_in_guest    ? PERF_CONTEXT_GUEST
	       : sample->is_in_kernel ? PERF_CONTEXT_KERNEL
				      : PERF_CONTEXT_USER;
}

/* Adds the chain up to its user part, and returns where that begins. All addresses but the first of each part
 * are return addresses. Those can lie past the end of the caller, so the byte before is looked up. */
static size_t add_kernel_chain(struct resolver *resolver, const struct sample *sample, size_t *depth)
{
	uint64_t context = context_of(sample), back = 0;
	for (size_t i = 0; i < sample->chain_count; i++) {
		uint64_t address = sample->chain[i];
		if (address >= FIRST_CONTEXT_MARKER) {
			context = address;
			back = 0;
			continue;
		}
		if (context == PERF_CONTEXT_USER)
			return i;
		if (context == PERF_CONTEXT_KERNEL)
			backtrace_add(&resolver->backtrace,
				      places_find(&resolver->places, address - back, true));
		else if (!sample->is_in_guest && !*depth)
			backtrace_add_function(&resolver->backtrace, FUNCTION_GUEST);
		back = !sample->chain_has_calls;
		++*depth;
	}
	return sample->chain_count;
}

static void add_user_chain(struct resolver *resolver, const struct sample *sample, size_t first, size_t depth)
{
	struct backtrace *backtrace = &resolver->backtrace;
	struct place *innermost = places_find(&resolver->places, sample->chain[first], false);
	if (depth && !innermost->program && first + 1 == sample->chain_count && resolver->places.user.space &&
	    resolver->places.user.space->previous)
		return; /* halfway through an exec, this is an address in the program that is gone */
	uint64_t link = unwind_link_register(sample, innermost);
	backtrace_add(backtrace, innermost);
	if (link && (first + 1 == sample->chain_count || link != sample->chain[first + 1]))
		backtrace_add(backtrace, places_find(&resolver->places, link - 1, false));

	bool has_caller = false;
	const struct program *outermost = innermost->program;
	for (size_t i = first + 1; i < sample->chain_count; i++) {
		if (sample->chain[i] >= FIRST_CONTEXT_MARKER)
			continue;
		const struct place *place =
			places_find(&resolver->places, sample->chain[i] - !sample->chain_has_calls, false);
		backtrace_add(backtrace, place);
		has_caller |= place->program != NULL;
		outermost = place->program;
		depth++;
	}
	/* A longer chain shows that the kernel's limit had been raised. */
	if (depth + 1 == sample->chain_limit && !ends_in_garbage(innermost->program, outermost))
		backtrace->cut = CUT_BY_CHAIN_LIMIT;
	else if (!has_caller)
		backtrace->frameless = innermost->program;
}

static void add_lbr_calls(struct resolver *resolver, const struct sample *sample, size_t first)
{
	struct backtrace *backtrace = &resolver->backtrace;
	uint64_t innermost = first < sample->chain_count ? sample->chain[first]
			     : sample->is_in_kernel	 ? sample->branches[0].to
							 : sample->address;
	struct lbr_calls calls =
		resolver->stitches_lbr ? lbr_stitch(&resolver->stitcher, sample) : lbr_as_recorded(sample);
	backtrace_add(backtrace, places_find(&resolver->places, innermost, false));
	for (size_t i = 0; i < calls.count; i++)
		backtrace_add(backtrace, places_find(&resolver->places, calls.at[i].from, false));
	if (calls.is_cut)
		backtrace->cut = CUT_BY_LBR_SIZE;
}

static void add_recorded_frames(struct resolver *resolver, const struct sample *sample)
{
	struct backtrace *backtrace = &resolver->backtrace;
	size_t depth = 0;
	if (unlikely(sample->is_in_guest))
		add_guest(resolver, sample);
	places_visit(&resolver->places, sample->thread, sample->time);
	size_t user_part = add_kernel_chain(resolver, sample, &depth);
	bool has_user_part = user_part < sample->chain_count;
	if (!depth && sample->is_in_kernel && !sample->is_in_guest)
		backtrace_add(backtrace, places_find(&resolver->places, sample->address, true));

	if (sample->branches_are_calls && sample->branch_count)
		add_lbr_calls(resolver, sample, user_part);
	else if (unwind_is_possible(sample) &&
		 (cursor_left(&sample->user_stack) || (!has_user_part && depth)))
		unwind(&resolver->places, sample, backtrace);
	else if (has_user_part)
		add_user_chain(resolver, sample, user_part, depth);
	else if (sample->chain_limit && depth == sample->chain_limit)
		backtrace->cut = CUT_BY_CHAIN_LIMIT;

	if (!backtrace->functions.count)
		backtrace_add(backtrace, places_find(&resolver->places, sample->address, false));
}

/* An address adds the inlined functions and the line, if it lies in the function that the trace says. */
static void add_traced_frames(struct resolver *resolver, const struct sample *sample)
{
	struct backtrace *backtrace = &resolver->backtrace;
	places_visit(&resolver->places, sample->thread,
		     trace_look_up_time(&sample->thread->recording->trace, sample->time));
	for (size_t i = 0; i < sample->traced_count; i++) {
		const struct traced_frame *frame = &sample->traced_frames[i];
		const struct place *place =
			places_find(&resolver->places, frame->address, is_kernel_address(frame->address));
		if (place->functions[place->count - 1] == frame->function)
			backtrace_add(backtrace, place);
		else
			backtrace_add_function(backtrace, frame->function);
	}
}

const struct backtrace *resolver_resolve(struct resolver *resolver, const struct sample *sample)
{
	struct backtrace *backtrace = &resolver->backtrace;
	backtrace->functions.count = backtrace->frames.count = 0;
	backtrace->cut = CUT_NONE;
	backtrace->frameless = NULL;
	backtrace->missing_guest_code = 0;
	if (sample->frame_count)
		add_named_frames(resolver, sample);
	else if (unlikely(sample->traced_count))
		add_traced_frames(resolver, sample);
	else
		add_recorded_frames(resolver, sample);
	if (backtrace->cut)
		vector_push(&backtrace->functions, FUNCTION_TRUNCATED);
	return backtrace;
}

void resolver_free(struct resolver *resolver)
{
	places_free(&resolver->places);
	lbr_stitcher_free(&resolver->stitcher);
	map_free(&resolver->named_functions);
	arena_free(&resolver->arena);
	vector_free(&resolver->backtrace.functions);
	vector_free(&resolver->backtrace.frames);
}
