#include "pgo/choice.h"

#include "base/text.h"
#include "symbols/code.h"
#include "symbols/main_program.h"

struct profile *profiles_choose(struct profiles *profiles, struct error *error)
{
	bool has_steps = false;
	vector_each (profile, &profiles->all)
		has_steps = has_steps || (*profile)->step_total;
	struct program_weights candidates = {0};
	vector_each (profile, &profiles->all) {
		uint64_t weight = has_steps ? (*profile)->step_total : (*profile)->address_total;
		if (weight)
			vector_push(&candidates, (struct program_weight){(*profile)->program, weight});
	}
	if (!candidates.count) {
		error_set(
			error,
			"no compiler profile can be made, since no selected sample or branch lies in a mapped program; text from perf script needs --show-mmap-events");
		return NULL;
	}
	struct program *chosen = main_program_choose(
		&candidates, "a compiler profile is for one program; choose with --profile-for FILE", error);
	vector_free(&candidates);
	return profiles_find(profiles, chosen);
}

static bool refuse_other_build(const char *path, const struct build_id *id, const struct program *recorded,
			       struct error *error)
{
	return fail(error,
		    "%s is not the program that was recorded: its build id is %s, and that of %s was %s; "
		    "give the recorded build with --profile-for FILE, or record this one",
		    path, id->size ? show_build_id(id).text : "missing", recorded->path,
		    show_build_id(&recorded->build_id).text);
}

bool target_check(const struct target *target, const struct programs *programs, struct error *error)
{
	const struct elf_file *file = &target->file;
	if (!elf_file_has_code(file) && target->profile->program && !target->profile->program->file.elf)
		return fail(
			error,
			"%s is a debug file and holds no code; give the program with --profile-for FILE, and this one with --binary FILE",
			file->path);
	if (target->profile->step_total || target->profile->address_total)
		return true;
	const struct program *other_build = NULL;
	vector_each (recorded, &programs->all) {
		const struct program *program = *recorded;
		bool has_name = target_has_name_of(target, program);
		if (build_id_matches(&program->build_id, &file->build_id) ||
		    (has_name && !program->build_id.size))
			return fail(
				error,
				"%s: no samples or trace to make a profile of: the recording names it, but none of what is "
				"selected lies in its code; record for longer or select more (text from perf script needs "
				"--show-mmap-events)",
				file->path);
		if (has_name && !other_build)
			other_build = program;
	}
	if (other_build)
		return refuse_other_build(file->path, &file->build_id, other_build, error);
	return fail(
		error,
		"%s: no samples or trace to make a profile of: no recorded process maps a program of its build id or "
		"name; -o summary:- lists those that ran (text from perf script needs --show-mmap-events)",
		file->path);
}

/* An interrupt can leave from any instruction, so only the branches within the program tell. */
static bool branches_fit(const struct profile *profile)
{
	struct rows branches = profile_branches(profile);
	struct code_reader code;
	code_reader_init(&code, profile->program);
	uint64_t fitting = 0, others = 0;
	vector_each (branch, &branches)
		if (is_inside(branch->first) && is_inside(branch->second))
			*(code_may_branch_at(&code, branch->first) ? &fitting : &others) += branch->count;
	code_reader_deinit(&code);
	vector_free(&branches);
	return others <= fitting / 3;
}

/* Data among the code can mislead, but in another build most addresses are in mid-instruction. */
static bool addresses_fit(const struct profile *profile)
{
	enum { MOST_TRIED = 2000, FEW = 7 };
	struct rows addresses = profile_addresses(profile);
	struct code_reader code;
	code_reader_init(&code, profile->program);
	uint64_t fitting = 0, others = 0;
	for (size_t i = 0; i < addresses.count; i += addresses.count / MOST_TRIED + 1)
		*(code_starts_at(&code, addresses.at[i].first) ? &fitting : &others) += 1;
	code_reader_deinit(&code);
	vector_free(&addresses);
	return others <= FEW + fitting / 3;
}

/* Gaps that have another cause are given the benefit of the doubt. */
static bool loses_trace(const struct profile *profile, const struct stats *stats)
{
	enum { FEW = 10, STEPS_PER_GAP = 10000 };
	uint64_t explained = stats->gaps[GAP_OVERFLOW] + stats->gaps[GAP_LOST];
	uint64_t mismatches =
		MIN(profile->gap_total - MIN(explained, profile->gap_total), stats->gaps[GAP_MISMATCH]);
	return mismatches > FEW + profile->step_total / STEPS_PER_GAP;
}

bool profile_check(const struct profile *profile, const struct stats *stats, struct error *error)
{
	const struct program *program = profile->program;
	if (program->status == PROGRAM_MISMATCH)
		return fail(
			error,
			"%s is not the program that was recorded: it %s; give the recorded build with --profile-for FILE",
			program->rejection.path, program->rejection.reason);
	if (!profile_first_page(profile, true).size)
		return fail(error,
			    "%s: its code was not found, and a compiler profile needs it; give the linked "
			    "program or library with --profile-for FILE",
			    profile->path);
	if (!program->build_id.size &&
	    (loses_trace(profile, stats) || !branches_fit(profile) || !addresses_fit(profile)))
		return fail(
			error,
			"%s is not the program that was recorded: the recording has no build id for it, but its "
			"branches or samples do not fit this code; give the recorded build with --profile-for FILE",
			profile->path);
	return true;
}
