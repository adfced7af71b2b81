#include "input/script/checks.h"

#include <inttypes.h>

enum { QUOTED_LENGTH = 80 };

/* A text with fewer calls may be an excerpt in which none happens to return. */
enum { ENOUGH_CALLS = 16 };

#define TRACE_COMMAND "perf script --itrace=bep --ns -F comm,pid,tid,time,event,flags,ip,addr,sym,symoff,dso"

static void quote(struct quoted_lines *lines, const struct item *item)
{
	if (lines->count++)
		return;
	lines->first_number = item->line;
	lines->first_text = format_text("%.*s", QUOTED_LENGTH, skip_blanks(item->text));
}

/* Without flags, a return is known by where it goes: just behind the source of an earlier branch. */
static void check_unflagged(struct script_checks *checks, const struct script_branch *branch)
{
	if (!branch->from.address || !branch->to.address)
		return;
	map_put(&checks->sources, branch->from.address, 0)->value = 1;
	for (unsigned extra = 0; extra <= CALL_LENGTH_SLACK && !branch->to.is_at_start; extra++)
		if (map_get(&checks->sources, branch->to.address - SHORTEST_CALL - extra, 0))
			map_put(&checks->return_targets, branch->to.address, 0);
}

static void check_branch(struct script_checks *checks, const struct script_branch *branch)
{
	unsigned flags = branch->flags;
	checks->branches++;
	checks->without_flags += !flags;
	checks->without_target += !branch->has_target;
	if (!flags)
		check_unflagged(checks, branch);
	else if (!(flags & (IS_SYSTEM | IS_INTERRUPT | IS_ASYNCHRONOUS | STARTS_TRACE | ENDS_TRACE)))
		++*(flags & IS_CALL ? &checks->calls : flags & IS_RETURN ? &checks->returns : &checks->jumps);
}

/* With neither flags nor target, a branch of a trace looks like a sample of the counter of that name. */
static void check_sample(struct script_checks *checks, const struct item *item)
{
	if (!item->event || item->period > 1 || item->frames.count != 1 ||
	    !starts_with(item->event, "branches"))
		return;
	checks->branches_as_samples++;
	checks->is_of_trace |= !item->frames.at->address; /* where tracing starts */
}

/* perf record -e cpu-clock -e cpu-clock runs two timers, whose samples look alike in text. One timer cannot
 * fire twice within a period, so those of the second show by coming too early. */
static void check_clock(struct script_checks *checks, const struct item *item)
{
	if (!item->event || !item->has_period || item->is_untimed || item->origin.tid <= 0 ||
	    !(starts_with(item->event, "cpu-clock") || starts_with(item->event, "task-clock")))
		return;
	uint64_t place = (uint64_t)item->origin.tid << 32 | (uint32_t)item->origin.cpu;
	struct map_entry *on_time = map_put(&checks->last_ticks, (uintptr_t)item->event, place);
	checks->ticks++;
	if (on_time->value && item->origin.time - on_time->value < item->period / 4 * 3)
		checks->early_ticks++;
	else
		on_time->value = item->origin.time;
}

void script_checks_add(struct script_checks *checks, const struct item *item,
		       const struct script_branch *branch)
{
	switch (item->kind) {
	case ITEM_SAMPLE:
		check_sample(checks, item);
		check_clock(checks, item);
		break;
	case ITEM_TRACE_EVENT: checks->is_of_trace = true; break;
	case ITEM_TRACE_ERROR: quote(&checks->trace_errors, item); break;
	case ITEM_LOSS: quote(&checks->losses, item); break;
	case ITEM_FRAGMENT: quote(&checks->fragments, item); break;
	case ITEM_UNREADABLE: quote(&checks->unreadable, item); break;
	case ITEM_BRANCH:
		if (branch) {
			check_branch(checks, branch);
		} else {
			checks->unreadable_branches++;
			quote(&checks->fragments, item);
		}
		break;
	case ITEM_DEFERRED_STACK:
	case ITEM_RECORD: break;
	}
}

/* What the text of a trace lacks that stacks cannot do without, or NULL. */
static const char *missing_from_trace(const struct script_checks *checks)
{
	/* A function that starts just behind a call looks like the target of a return, hence the margin. */
	bool has_no_return_targets = checks->sources.count >= ENOUGH_CALLS &&
				     checks->return_targets.count * 20 < checks->sources.count;
	if (has_no_return_targets || (checks->calls >= ENOUGH_CALLS && !checks->returns && !checks->jumps))
		return "returns";
	if (checks->returns >= ENOUGH_CALLS && !checks->calls && !checks->jumps)
		return "calls";
	if (checks->unreadable_branches > checks->branches)
		return "addresses";
	if (checks->branches_as_samples && checks->is_of_trace && !checks->branches)
		return "flags and no targets";
	return NULL;
}

static void warn_of_damage(const struct script_checks *checks, const struct script *script)
{
	struct recording_set *set = script->recording->set;
	const struct quoted_lines *unreadable = &checks->unreadable, *fragments = &checks->fragments;
	const char *name = script->file->name;
	set->skipped_records += unreadable->count + fragments->count;
	if (unreadable->count)
		warnings_add(
			set->warnings, "skipped_lines",
			"%s: skipped %s line%s that perf script does not write for a sample; the first is line %" PRIu64
			": %s",
			name, show_count(unreadable->count).text, plural(unreadable->count),
			unreadable->first_number, unreadable->first_text);
	if (script->is_overwritten)
		warnings_add(set->warnings, "damaged_input",
			     "%s: has bytes that are no text at offset %" PRIu64
			     ", and the rest is converted; make the text again",
			     name, script->first_overwritten);
	else if (fragments->count)
		warnings_add(
			set->warnings, "damaged_input",
			"%s: skipped %s line%s of incomplete samples or branches, so make the text again; the first is line %" PRIu64
			": %s",
			name, show_count(fragments->count).text, plural(fragments->count),
			fragments->first_number, fragments->first_text);
	if (script->cut_line)
		warnings_add(set->warnings, "damaged_input",
			     "%s: breaks off in line %" PRIu64
			     ", and what comes before is converted; make the text again",
			     name, script->cut_line);
}

static void warn_of_losses(const struct script_checks *checks, const struct script *script)
{
	struct recording_set *set = script->recording->set;
	const struct quoted_lines *errors = &checks->trace_errors;
	const char *name = script->file->name;
	set->lost_samples += checks->lost_samples;
	if (checks->lost_samples)
		warnings_add(
			set->warnings, "lost_samples",
			"%s: %s sample%s lost while recording; give perf record a larger buffer (-m 64M) or a lower rate (-F)",
			name, show_count(checks->lost_samples).text, plural(checks->lost_samples));
	if (checks->losses.count)
		warnings_add(set->warnings, "lost_data",
			     "%s: in line %" PRIu64
			     " perf says \"%s\"; convert perf.data itself to see how much is missing",
			     name, checks->losses.first_number, checks->losses.first_text);
	/* Among branches, the errors become gaps. */
	if (errors->count && !checks->branches)
		warnings_add(
			set->warnings, "lost_data",
			"%s: samples are missing at %s error%s in the trace that they were made from; the first is in line %" PRIu64
			": %s",
			name, show_count(errors->count).text, plural(errors->count), errors->first_number,
			errors->first_text);
}

/* A sample is early now and then after one that was delayed. With two timers, half are. */
static void warn_of_two_clocks(const struct script_checks *checks, const struct script *script)
{
	enum { ENOUGH_TICKS = 50 };
	if (script->layout & LAYOUT_IDS && checks->ticks >= ENOUGH_TICKS &&
	    checks->early_ticks * 5 >= checks->ticks * 2)
		warnings_add(
			script->recording->set->warnings, "overlapping_samples",
			"%s: threads have more samples of the clock than fit into their time. Either perf record was given the "
			"event twice, and the weights are double, or the text has only process ids; convert perf.data itself, or add -F +pid,+tid to perf script",
			script->file->name);
}

static void warn_of_fields(const struct script_checks *checks, const struct script *script)
{
	struct warnings *warnings = script->recording->set->warnings;
	const char *name = script->file->name;
	if (checks->without_flags)
		warnings_add(
			warnings, "guessed_branches",
			"%s: the branches have no flags, so calls and returns are guessed from their targets; add -F +flags,+addr to perf script, or convert perf.data itself",
			name);
	if (checks->without_target)
		warnings_add(
			warnings, "guessed_branches",
			"%s: the branches have no targets, so each is guessed from the line after it; add -F +addr to perf script, or convert perf.data itself",
			name);
	if (checks->branches && !(script->layout & LAYOUT_TIME))
		warnings_add(
			warnings, "no_timestamps",
			"%s: the branches have no times, so each line is drawn as one nanosecond; add -F +time --ns to perf script",
			name);
}

bool script_checks_finish(struct script_checks *checks, const struct script *script, struct error *error)
{
	const char *missing = missing_from_trace(checks);
	if (missing) {
		error_set(
			error,
			"%s: this text of a trace has no %s, so it gives no call stacks; convert perf.data itself, or make the text with: " TRACE_COMMAND,
			script->file->name, missing);
	} else {
		warn_of_damage(checks, script);
		warn_of_losses(checks, script);
		warn_of_two_clocks(checks, script);
		warn_of_fields(checks, script);
	}
	free(checks->unreadable.first_text);
	free(checks->fragments.first_text);
	free(checks->losses.first_text);
	free(checks->trace_errors.first_text);
	map_free(&checks->last_ticks);
	map_free(&checks->sources);
	map_free(&checks->return_targets);
	return !missing;
}
