#include "timeline/rename_mark.h"

#include "recording/recording.h"

void timeline_mark_rename(struct timeline *timeline, const char *before, const struct thread_name *name,
			  uint64_t time, size_t depth)
{
	struct functions *functions = &timeline->thread->recording->set->programs->functions;
	AUTO_FREE char *text =
		format_text("[%s] %s -> %s", name->is_by_exec ? "exec" : "rename", before, name->text);
	timeline_add(timeline, (struct event){.time = time,
					      .function = function_named(functions, NULL, text, strlen(text)),
					      .depth = event_depth(depth),
					      .kind = EVENT_MARK});
}
