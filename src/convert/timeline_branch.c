#include "convert/timeline_branch.h"

void timeline_branch_init(struct timeline_branch *branch, const struct plan *plan,
			  const struct call_filter_request *request, struct tracks *tracks)
{
	*branch = (struct timeline_branch){.plan = plan, .tracks = tracks};
	call_filter_init(&branch->calls, request, &plan->set->programs->functions);
	branch->calls.marks_calls = request->slowest;
}

void timeline_branch_deinit(struct timeline_branch *branch)
{
	call_filter_deinit(&branch->calls);
}

struct batch_sink timeline_branch_begin(struct timeline_branch *branch, bool ranks_calls,
					const struct stats *stats, struct batch_sink next)
{
	branch->has_layout = branch->calls.request->slowest && !ranks_calls;
	if (branch->has_layout) {
		slowest_layout_init(&branch->layout, &branch->calls, branch->tracks,
				    branch->plan->settings.start_time, next);
		next = slowest_layout_sink(&branch->layout);
	}
	if (branch->calls.request->globs.count)
		next = call_filter_begin(&branch->calls, ranks_calls, next);
	fiber_tracks_init(&branch->fibers, branch->tracks, &stats->has_fiber_switches, next);
	return fiber_tracks_sink(&branch->fibers);
}

bool timeline_branch_end(struct timeline_branch *branch, struct error *error)
{
	fiber_tracks_finish(&branch->fibers);
	if (branch->calls.request->globs.count)
		call_filter_end(&branch->calls);
	return !branch->has_layout || slowest_layout_finish(&branch->layout, error);
}
