#include "symbols/go/frames.h"

#include "symbols/go/pclntab.h"
#include "symbols/program.h"

static const char *keep_file(struct program *program, const struct go_frame *frame)
{
	return frame->file ? functions_keep_text(&program->programs->functions, frame->file) : NULL;
}

static void place_function(struct program *program, struct function *function)
{
	struct go_frame frames[DEEPEST_INLINING + 1];
	pthread_mutex_lock(&program->lock);
	size_t count = function->is_placed ? 0
					   : go_table_frames(program->go_table, function->start, frames,
							     COUNT_OF(frames), &(uint64_t){0});
	if (count) {
		function->file = keep_file(program, &frames[count - 1]);
		function->line = frames[count - 1].first_line;
	}
	function->is_placed = true;
	pthread_mutex_unlock(&program->lock);
}

void go_inlined(struct program *program, uint64_t address, struct inlined_chain *chain,
		struct source_position *positions)
{
	struct functions *functions = &program->programs->functions;
	place_function(program, function_get(functions, program_function(program, address)));
	struct go_frame frames[DEEPEST_INLINING + 1];
	size_t count =
		go_table_frames(program->go_table, address, frames, COUNT_OF(frames), &chain->valid_until);
	if (positions)
		positions[0] = (struct source_position){0};
	for (size_t depth = 0; depth < count; depth++) {
		const struct go_frame *frame = &frames[count - 1 - depth];
		const char *file = keep_file(program, frame);
		if (positions)
			positions[depth] = (struct source_position){file, frame->line};
		if (depth)
			chain->functions[chain->count++] =
				function_inlined(functions, program, frame->name,
						 (struct source_place){file, frame->first_line});
	}
}

struct source_position go_line(struct program *program, uint64_t address)
{
	struct go_frame innermost = {0};
	go_table_frames(program->go_table, address, &innermost, 1, &(uint64_t){0});
	return (struct source_position){keep_file(program, &innermost), innermost.line};
}

struct line_spans go_line_spans(struct program *program)
{
	struct line_spans spans = {0};
	go_table_add_lines(program->go_table, &spans);
	vector_each (span, &spans)
		span->position.file = functions_keep_text(&program->programs->functions, span->position.file);
	return spans;
}
