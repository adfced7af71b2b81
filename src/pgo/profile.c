#include "pgo/profile.h"

#include "symbols/code.h"

void profile_add_step(struct profile *profile, struct step step)
{
	struct map_entry *branch = map_put(&profile->branch_numbers, step.from, step.to);
	if (!branch->value)
		branch->value = profile->branch_numbers.count;
	map_put(&profile->steps, branch->value, step.end)->value += step.count;
	profile->step_total += step.count;
}

void profile_add_mispredict(struct profile *profile, uint64_t from, uint64_t to)
{
	map_put(&profile->mispredicts, from, to)->value++;
}

void profile_add_address(struct profile *profile, uint64_t address)
{
	map_put(&profile->addresses, address, 0)->value++;
	profile->address_total++;
}

void profile_deinit(struct profile *profile)
{
	map_free(&profile->branch_numbers);
	map_free(&profile->steps);
	map_free(&profile->mispredicts);
	map_free(&profile->addresses);
}

static int by_path_taken(const void *left, const void *right)
{
	const struct step *a = left, *b = right;
	if (a->to != b->to)
		return COMPARE(a->to, b->to);
	return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->from, b->from);
}

struct steps profile_steps(const struct profile *profile)
{
	AUTO_FREE struct step *branches =
		allocate_zeroed(profile->branch_numbers.count + 1, sizeof *branches);
	map_each (entry, &profile->branch_numbers)
		branches[entry->value] = (struct step){.from = entry->first, .to = entry->second};
	struct steps steps = {0};
	map_each (entry, &profile->steps) {
		const struct step *branch = &branches[entry->first];
		vector_push(&steps, (struct step){branch->from, branch->to, entry->second, entry->value});
	}
	vector_sort(&steps, by_path_taken);
	return steps;
}

static int by_addresses(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

struct rows rows_take(struct map *counts)
{
	struct rows rows = {0};
	map_each (entry, counts)
		vector_push(&rows, (struct row){entry->first, entry->second, entry->value});
	vector_sort(&rows, by_addresses);
	map_free(counts);
	return rows;
}

struct rows profile_branches(const struct profile *profile)
{
	struct steps steps = profile_steps(profile);
	struct map counts = {0};
	vector_each (step, &steps)
		if (step->from != NOWHERE)
			map_put(&counts, step->from, step->to)->value += step->count;
	vector_free(&steps);
	return rows_take(&counts);
}

struct rows profile_addresses(const struct profile *profile)
{
	struct rows rows = {0};
	map_each (entry, &profile->addresses)
		vector_push(&rows, (struct row){entry->first, entry->first, entry->value});
	vector_sort(&rows, by_addresses);
	return rows;
}

struct rows profile_ranges(const struct profile *profile)
{
	struct steps steps = profile_steps(profile);
	struct rows rows = {0};
	struct code_reader code;
	code_reader_init(&code, profile->program);
	vector_each (step, &steps) {
		if (rows.count && vector_last(&rows).first == step->to &&
		    vector_last(&rows).second == step->end)
			vector_last(&rows).count += step->count;
		else if (is_inside(step->end) && code_runs_straight(&code, step->to, step->end))
			vector_push(&rows, (struct row){step->to, step->end, step->count});
	}
	code_reader_deinit(&code);
	vector_free(&steps);
	return rows;
}

struct load_segment profile_first_page(const struct profile *profile, bool of_code)
{
	enum { PAGE_SIZE = 4096 }; /* whatever the machine's: llvm-profgen takes it to be this */
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(profile->program->file.elf, i, &header); i++) {
		uint64_t slack = header.p_vaddr % PAGE_SIZE;
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X || !of_code))
			return (struct load_segment){.address = header.p_vaddr - slack,
						     .offset = header.p_offset - header.p_offset % PAGE_SIZE,
						     .size = header.p_filesz + slack};
	}
	return (struct load_segment){0};
}
