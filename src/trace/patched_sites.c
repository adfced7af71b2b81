#include "trace/patched_sites.h"

static void add_kernel_patches(struct patched_sites *sites, const struct recording *recording)
{
	vector_each (patch, &recording->patches.by_address) {
		const struct mapping *mapping =
			space_view_find(space_view_at(recording->kernel, patch->time), patch->address);
		if (!mapping)
			continue;
		uint64_t start = mapping_program_address(mapping, patch->address);
		vector_push(&sites->list,
			    (struct patched_site){mapping->program, start, start + patch_size(patch)});
		vector_push(&sites->times, patch->time);
	}
}

static void add_reused_memory(struct patched_sites *sites, struct program *program)
{
	program_load(program);
	vector_each (load, &program->code_loads.overlapping) {
		if ((*load)->bytes) {
			vector_push(&sites->list,
				    (struct patched_site){program, (*load)->start, (*load)->end});
			vector_push(&sites->times, (*load)->time);
		}
	}
}

static int by_place(const void *left, const void *right)
{
	const struct patched_site *a = left, *b = right;
	return a->program != b->program ? COMPARE(a->program->index, b->program->index)
					: COMPARE(a->start, b->start);
}

static void merge_neighbours(struct patched_sites *sites)
{
	size_t kept = 0;
	vector_each (site, &sites->list) {
		struct patched_site *last = kept ? &sites->list.at[kept - 1] : NULL;
		if (last && last->program == site->program && site->start <= last->end)
			last->end = MAX(last->end, site->end);
		else
			sites->list.at[kept++] = *site;
	}
	sites->list.count = kept;
}

struct patched_sites patched_sites_find(const struct recording_set *set)
{
	struct patched_sites sites = {0};
	bool has_trace = false;
	vector_each (recording, &set->recordings) {
		has_trace |= (*recording)->streams.count;
		if ((*recording)->streams.count)
			add_kernel_patches(&sites, *recording);
	}
	if (set->guests)
		vector_each (guest, &set->guests->recordings)
			add_kernel_patches(&sites, *guest);
	vector_each (program, &set->programs->all)
		if (has_trace && (*program)->jitdump)
			add_reused_memory(&sites, *program);
	vector_sort(&sites.list, by_place);
	vector_sort(&sites.times, compare_u64);
	merge_neighbours(&sites);
	return sites;
}

void patched_sites_free(struct patched_sites *sites)
{
	vector_free(&sites->list);
	vector_free(&sites->times);
}

uint64_t patched_sites_next(const struct patched_sites *sites, const struct program *program,
			    uint64_t address)
{
	const struct patched_site *all = sites->list.at;
	size_t count = sites->list.count;
	size_t behind = count_while(i, count,
				    all[i].program == program ? all[i].end <= address
							      : all[i].program->index < program->index);
	return behind < count && all[behind].program == program ? MAX(address, all[behind].start)
								: UINT64_MAX;
}
