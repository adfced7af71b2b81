/* Writes why some calls were slow, for people and on one screen: the causes, a histogram, and the slowest
 * calls. Without --function, the functions whose slow calls took most come first, and the top one that
 * has a cause is explained. */
#include "output/format.h"
#include "output/short_name.h"
#include "timeline/track.h"

#include <math.h>
#include <stdio.h>

enum { USUAL_WIDTH = 100, LEAST_NAME_WIDTH = 24, BAR_WIDTH = 40, CAUSE_INDENT = 10 };
enum { MOST_FUNCTIONS = 3, MOST_CAUSES = 4, MOST_BARS = 8, MOST_TAILS = 8 };

static const double least_share = 0.01, large_share = 0.05; /* of the excess */

struct page {
	const struct results *results;
	const struct call_profiles *profiles;
	struct buffer *out;
	size_t width;
};

static size_t at_most(const struct page *page, size_t count, size_t most)
{
	return page->results->settings->is_verbose ? count : MIN(count, most);
}

/* Takes what is left of the line but for `reserved` characters. */
static void add_name(const struct page *page, const char *name, size_t reserved)
{
	const char *text = buffer_text(page->out), *newline = memrchr(text, '\n', page->out->count);
	size_t used = text_width(newline ? newline + 1 : text) + reserved;
	add_short_name(page->out, name,
		       page->results->settings->is_verbose
			       ? SIZE_MAX
			       : MAX(page->width - MIN(used, page->width), LEAST_NAME_WIDTH));
}

static const struct function *function_of(const struct page *page, uint32_t path)
{
	return function_get(page->results->functions, page->profiles->paths.at[path].function);
}

static const char *name_of(const struct page *page, uint32_t path)
{
	return function_name(page->results->functions, page->profiles->paths.at[path].function);
}

static struct short_text show_estimate(double count)
{
	return show_count((uint64_t)llround(count));
}

static void add_position(struct buffer *out, const char *before, const char *file, unsigned line)
{
	buffer_add_text(out, before);
	add_printable(out, base_name(file));
	if (line)
		buffer_printf(out, ":%u", line);
}

/* "a > b > c" for the paths from `outer` down to `inner`. A long one loses its middle. */
static void add_path(const struct page *page, uint32_t outer, uint32_t inner, size_t width)
{
	enum { NAME_WIDTH = 32 };
	const struct profiled_path *paths = page->profiles->paths.at;
	AUTO_BUFFER struct buffer rest = {0};
	size_t used = add_short_name(page->out, name_of(page, outer), NAME_WIDTH) + strlen(" > ...");
	for (; inner != outer; inner = paths[inner].parent) {
		AUTO_BUFFER struct buffer longer = {0};
		buffer_add_text(&longer, " > ");
		add_short_name(&longer, name_of(page, inner), NAME_WIDTH);
		buffer_add(&longer, rest.at, rest.count);
		if (rest.count && used + text_width(buffer_text(&longer)) > width &&
		    !page->results->settings->is_verbose)
			break;
		rest.count = 0;
		buffer_add(&rest, longer.at, longer.count);
	}
	buffer_printf(page->out, "%s%s", inner == outer ? "" : " > ...", buffer_text(&rest));
}

static void add_share(const struct page *page, double share)
{
	if (share < least_share)
		buffer_add_text(page->out, " <1%  ");
	else
		buffer_printf(page->out, "%3.0f%%  ", 100 * share);
}

static void add_cause_heading(const struct page *page, const struct explanation *explanation,
			      const struct slow_cause *cause)
{
	const struct function *function = function_of(page, cause->path);
	bool is_inlined = function->traits & FUNCTION_IS_INLINED;
	AUTO_BUFFER struct buffer place = {0};
	if (function->file)
		add_position(&place, " (", function->file, function->line);
	else if (function->program && function->symbol)
		add_position(&place, " (", function->program->name, 0);
	buffer_add_text(&place, place.count ? ")" : "");
	if (cause->called_at.line && cause->called_at.file)
		add_position(&place, is_inlined ? ", inlined at " : ", called at ", cause->called_at.file,
			     cause->called_at.line);
	else if (is_inlined)
		buffer_add_text(&place, ", inlined");

	buffer_printf(page->out, "%2td. ", cause - explanation->causes.at + 1);
	add_share(page, excess_sum(cause->excess) / explanation->excess);
	add_name(page, name_of(page, cause->path), text_width(buffer_text(&place)));
	buffer_printf(page->out, "%s\n", buffer_text(&place));
}

static void add_split(const struct page *page, const struct slow_cause *cause)
{
	const struct excess *excess = &cause->excess;
	double percent = 100 / excess_sum(*excess);
	buffer_printf(page->out, "%*s", CAUSE_INDENT, "");
	if (page->results->stats.instructions)
		buffer_printf(page->out, "more instructions %.0f%%, slower ones %.0f%%",
			      percent * excess->more_instructions, percent * excess->slower_instructions);
	else
		buffer_printf(page->out, "user code %.0f%%",
			      percent * (excess->more_instructions + excess->slower_instructions));
	buffer_printf(page->out, ", kernel %.0f%%, waiting %.0f%%\n", percent * excess->kernel,
		      percent * excess->waiting);
}

static void add_difference(const struct page *page, const struct slow_cause *cause)
{
	struct buffer *out = page->out;
	uint64_t count = (uint64_t)llround(cause->call_count);
	buffer_printf(out, "%*s%s more in %s%s call%s; ", CAUSE_INDENT, "",
		      show_duration((uint64_t)(excess_sum(cause->excess) / cause->call_count)).text,
		      count > 1 ? "each of " : "", show_count(count).text, plural(count));
	if (cause->is_rare) {
		buffer_add_text(out, function_of(page, cause->path)->program ? "usual calls do not run it\n"
									     : "usual calls have none\n");
	} else if (cause->repeated_path) {
		AUTO_FREE char *times =
			format_text(" %s times, usually %s\n", show_estimate(cause->entries).text,
				    show_estimate(cause->usual_entries).text);
		buffer_add_text(out, "it calls ");
		add_name(page, name_of(page, cause->repeated_path), strlen(times));
		buffer_add_text(out, times);
	} else {
		buffer_add_text(out, "usual calls run it too\n");
	}
}

static void add_cause(const struct page *page, const struct explanation *explanation,
		      const struct slow_cause *cause)
{
	const struct profiled_path *path = &page->profiles->paths.at[cause->path];
	size_t width = page->width - MIN(page->width, CAUSE_INDENT + strlen("100% in "));
	add_cause_heading(page, explanation, cause);
	add_difference(page, cause);
	if (cause->is_rare && cause->inner_path != cause->path && cause->inner_share > 0.25) {
		buffer_printf(page->out, "%*s%.0f%% in ", CAUSE_INDENT, "",
			      100 * fmin(cause->inner_share, 1));
		add_path(page, cause->path, cause->inner_path, width);
		buffer_add_byte(page->out, '\n');
	}
	if (path->depth > 1) {
		AUTO_BUFFER struct buffer from = {0};
		if (cause->reached_from.file && cause->reached_from.line)
			add_position(&from, ", from ", cause->reached_from.file, cause->reached_from.line);
		buffer_printf(page->out, "%*sunder ", CAUSE_INDENT, "");
		add_path(page, explanation->function->path, path->parent, width - MIN(width, from.count));
		buffer_printf(page->out, "%s\n", buffer_text(&from));
	}
	add_split(page, cause);
}

/* A small cause still counts if it is what made some call slow. */
static bool is_worth_showing(const struct page *page, const struct explanation *explanation, size_t index)
{
	const struct slow_cause *cause = &explanation->causes.at[index];
	double share = excess_sum(cause->excess) / explanation->excess;
	if (page->results->settings->is_verbose)
		return cause->is_main || share >= least_share;
	return share >= (cause->is_main ? least_share : large_share);
}

static size_t count_shown_causes(const struct page *page, const struct explanation *explanation)
{
	size_t count = at_most(page, explanation->causes.count, MOST_CAUSES);
	while (count > 1 && !is_worth_showing(page, explanation, count - 1))
		count--;
	return count;
}

static void add_smaller_causes(const struct page *page, const struct explanation *explanation, size_t shown)
{
	double rest = explanation->excess;
	bool has_main = false;
	for (size_t i = 0; i < explanation->causes.count; i++) {
		rest -= i < shown ? excess_sum(explanation->causes.at[i].excess) : 0;
		has_main |= i >= shown && explanation->causes.at[i].is_main;
	}
	if (!has_main && rest < least_share * explanation->excess)
		return;
	buffer_add_text(page->out, "    ");
	add_share(page, rest / explanation->excess);
	buffer_printf(page->out, "smaller causes%s\n", has_main ? ", which -v lists" : "");
}

static void add_causes(const struct page *page, const struct explanation *explanation)
{
	size_t shown = count_shown_causes(page, explanation);
	uint64_t count = (uint64_t)llround(explanation->call_count);
	buffer_printf(page->out, "%s call%s took over %s, and %s more than usual in all:\n\n",
		      show_count(count).text, plural(count), show_duration(explanation->threshold).text,
		      show_duration((uint64_t)explanation->excess).text);
	for (size_t i = 0; i < shown; i++)
		add_cause(page, explanation, &explanation->causes.at[i]);
	add_smaller_causes(page, explanation, shown);
}

static const char *const incident_names[INCIDENTS] = {
	[INCIDENT_FIRST_CALL] = "first call", [INCIDENT_BINDING] = "binding",
	[INCIDENT_INTERRUPT] = "interrupt",   [INCIDENT_GAP] = "gap",
	[INCIDENT_TIMING] = "clock error",
};

static void add_incidents(const struct page *page, const struct explanation *explanation)
{
	static const char *const reasons[INCIDENTS] = {
		[INCIDENT_FIRST_CALL] = "first on a thread",	[INCIDENT_BINDING] = "in lazy binding",
		[INCIDENT_INTERRUPT] = "briefly interrupted",	[INCIDENT_GAP] = "with a gap in the trace",
		[INCIDENT_TIMING] = "within the clock's error",
	};
	const char *before = explanation->causes.count ? "Also slow: " : "Slow for no fault of its own: ";
	size_t start = page->out->count;
	for (size_t i = INCIDENT_NONE + 1; i < INCIDENTS; i++)
		if (explanation->incident_counts[i] != 0)
			buffer_printf(page->out, "%s%s %s", page->out->count > start ? ", " : before,
				      show_estimate(explanation->incident_counts[i]).text, reasons[i]);
	buffer_add_text(page->out, page->out->count > start ? ".\n" : "");
}

/* Bars are of equal ratio, and their lengths are logarithmic too, or the few slow calls would have none. */
static void add_histogram(const struct page *page, const struct explanation *explanation,
			  struct spread spread)
{
	const struct durations *durations = &explanation->function->durations;
	double least = (double)MAX(spread.min, 1),
	       ratio = fmax(pow((double)spread.max / least, 1.0 / (double)MOST_BARS), 1.1);
	buffer_printf(page->out, "\n%10s  %10s\n", "from", "calls");
	uint64_t from = spread.min;
	for (int bar = 1; from <= spread.max; bar++) {
		uint64_t to = MAX((uint64_t)(least * pow(ratio, bar)), from + 1);
		to = bar == MOST_BARS || to >= spread.max ? spread.max + 1 : to;
		uint64_t count = durations_between(durations, from, to).count;
		size_t length =
			(size_t)ceil((double)BAR_WIDTH * log1p((double)count) / log1p((double)spread.count));
		buffer_printf(page->out, "%10s  %10s%s", show_duration(from).text, show_count(count).text,
			      count ? "  " : "");
		while (length--)
			buffer_add_byte(page->out, '#');
		buffer_add_byte(page->out, '\n');
		from = to;
	}
}

/* The count of causes, if it has none of them. */
static size_t cause_index(const struct explanation *explanation, const struct slow_call *call)
{
	return call->cause ? (size_t)(call->cause - explanation->causes.at) : explanation->causes.count;
}

static void add_call(const struct page *page, const struct explanation *explanation,
		     const struct slow_call *call)
{
	const struct call_profile *profile = call->profile;
	const struct track *track = track_of(page->results->set, profile->thread);
	uint64_t start = profile->start - MIN(profile->start, page->results->settings->start_time);
	AUTO_FREE char *thread =
		track ? format_text("fiber %u", track->fiber) : format_text("%d", profile->thread->tid);
	size_t index = cause_index(explanation, call);
	AUTO_FREE char *cause =
		index < count_shown_causes(page, explanation)
			? format_text("%zu", index + 1)
			: copy_text(call->incident ? incident_names[call->incident] : "smaller");
	buffer_printf(page->out, "%10s  %9s  %11s  %9s  --time=+%s,+%s\n",
		      show_duration(profile->duration).text, thread, cause, show_duration(start).text,
		      show_time(start).text, show_time(start + profile->duration).text);
}

/* The longest calls, and then the longest of each cause that those lack. */
static void add_slowest(const struct page *page, const struct explanation *explanation)
{
	size_t shown_causes = count_shown_causes(page, explanation);
	AUTO_FREE bool *has_example = allocate_zeroed(explanation->causes.count + 1, sizeof(bool));
	buffer_printf(page->out, "\n%10s  %9s  %11s  %9s  %s\n", "slowest", "thread", "cause", "start",
		      "to see it alone");
	for (size_t i = 0; i < explanation->calls.count; i++) {
		const struct slow_call *call = &explanation->calls.at[i];
		size_t cause = cause_index(explanation, call);
		if (i < page->profiles->longest_count || (cause < shown_causes && !has_example[cause]))
			add_call(page, explanation, call);
		has_example[cause] = true;
	}
}

/* A first call is no outlier, but one that takes this long is worth a word. */
static void add_first_call(const struct page *page, const struct explanation *explanation)
{
	enum { LONG_FIRST_CALL = 100000 };
	const struct slow_call *call = explanation->calls.at;
	if (!call || call->incident != INCIDENT_FIRST_CALL || call->profile->duration < LONG_FIRST_CALL)
		return;
	buffer_printf(page->out, "The longest is a first call, and is slow in ");
	add_name(page, name_of(page, call->main_path), 1);
	buffer_add_text(page->out, ".\n");
}

static void add_explanation(const struct page *page, const struct explanation *explanation)
{
	struct spread spread = durations_spread(&explanation->function->durations);
	AUTO_FREE char *figures =
		format_text(": %s call%s; median %s, p99 %s, max %s\n", show_count(spread.count).text,
			    plural(spread.count), show_duration(spread.median).text,
			    show_duration(spread.p99).text, show_duration(spread.max).text);
	add_name(page, explanation->function->name, strlen(figures));
	buffer_add_text(page->out, figures);
	if (explanation->causes.count)
		add_causes(page, explanation);
	else if (spread.count < FEWEST_CALLS_COMPARED)
		buffer_add_text(page->out, "These are too few calls to tell slow ones from usual ones.\n");
	else
		buffer_add_text(page->out, "Nothing stands out.\n");
	add_incidents(page, explanation);
	add_first_call(page, explanation);
	bool is_ranked = page->results->outliers.is_ranked;
	if (!is_ranked)
		add_histogram(page, explanation, spread);
	if (is_ranked ? explanation->causes.count : explanation->calls.count)
		add_slowest(page, explanation);
}

static void add_tails(const struct page *page, const struct tails *tails)
{
	static const char row[] = "%9s  %7s  %10s  %8s  %8s  ";
	if (!tails->count) {
		buffer_add_text(
			page->out,
			"Nothing stands out: no function has calls that are much slower than its others.\n");
		return;
	}
	buffer_add_text(page->out, "Functions by the time that their slow calls took beyond the median:\n\n");
	buffer_printf(page->out, row, "excess", "slow", "calls", "median", "max");
	buffer_add_text(page->out, "function\n");
	size_t shown = at_most(page, tails->count, MOST_TAILS);
	for (const struct tail *tail = tails->at; tail < tails->at + shown; tail++) {
		const struct spread *calls = &tail->cost->calls;
		buffer_printf(page->out, row, show_duration(tail->excess).text,
			      show_count(tail->call_count).text, show_count(calls->count).text,
			      show_duration(calls->median).text, show_duration(calls->max).text);
		add_name(page, tail->cost->name, 0);
		buffer_add_byte(page->out, '\n');
	}
	if (shown < tails->count)
		buffer_printf(page->out, "and %s more, which -v lists; ",
			      show_count(tails->count - shown).text);
	buffer_add_text(page->out, "--function NAME explains any of them.\n");
}

/* Of the selected functions, those with causes come first, and leave no room for the others. */
static size_t count_shown_functions(const struct page *page, const struct explanations *all)
{
	size_t with_causes = count_while(i, all->count, all->at[i].causes.count);
	if (page->results->settings->is_verbose || page->results->outliers.is_ranked)
		return all->count;
	return MIN(with_causes ?: all->count, MOST_FUNCTIONS);
}

static bool write_outliers(const struct results *results, struct destination *destination,
			   struct error *error UNUSED)
{
	const struct outlier_results *outliers = &results->outliers;
	struct page page = {results, &outliers->profiles, &destination->own.bytes,
			    destination->columns ?: USUAL_WIDTH};
	struct explanations all = outliers_explain(&outliers->profiles);
	size_t shown = count_shown_functions(&page, &all);
	if (outliers->is_ranked)
		add_tails(&page, &outliers->tails);
	else if (!all.count)
		buffer_add_text(
			page.out,
			"No selected call begins in the selected time, so there is nothing to compare.\n");
	for (size_t i = 0; i < shown; i++) {
		buffer_add_text(page.out, i || outliers->is_ranked ? "\n" : "");
		add_explanation(&page, &all.at[i]);
	}
	if (shown < all.count)
		buffer_printf(page.out, "\n%s %s other function%s, which -v shows.\n",
			      all.at[shown].causes.count ? "There is less excess in"
							 : "Nothing stands out in",
			      show_count(all.count - shown).text, plural(all.count - shown));
	explanations_free(&all);
	return true;
}

static bool check_for_calls(const struct recording_set *set, struct error *error)
{
	return recording_set_has_trace(set) ||
	       fail(error,
		    "%s: outliers compares single calls, and samples show no calls; record a trace, with perf record -e intel_pt//u",
		    set->recordings.at[0]->name);
}

const struct format outliers_format = {
	.name = "outliers",
	.purpose = "why some calls of a function were slow",
	.needs = NEEDS_OUTLIERS,
	.check = check_for_calls,
	.write = write_outliers,
};
