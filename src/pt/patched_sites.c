#include "pt/patched_sites.h"

static int by_place(const void *left, const void *right)
{
	const struct patched_site *a = left, *b = right;
	return a->program != b->program ? COMPARE(a->program->index, b->program->index)
					: COMPARE(a->start, b->start);
}

struct patched_sites patched_sites_find(const struct catalog *catalog)
{
	struct patched_sites sites = {0};
	vector_each (recording, &catalog->recordings) {
		vector_each (patch, &(*recording)->patches.by_address) {
			const struct mapping *mapping = space_view_find(
				space_view_at((*recording)->kernel, patch->time), patch->address);
			if (!mapping || !(*recording)->streams.count)
				continue;
			uint64_t start = mapping_program_address(mapping, patch->address);
			vector_push(&sites, (struct patched_site){mapping->program, start,
								  start + patch_size(patch)});
		}
	}
	vector_sort(&sites, by_place);
	size_t kept = 0;
	vector_each (site, &sites) {
		struct patched_site *last = kept ? &sites.at[kept - 1] : NULL;
		if (last && last->program == site->program && site->start <= last->end)
			last->end = MAX(last->end, site->end);
		else
			sites.at[kept++] = *site;
	}
	sites.count = kept;
	return sites;
}

uint64_t patched_sites_next(const struct patched_sites *sites, const struct program *program,
			    uint64_t address)
{
	const struct patched_site *all = sites->at;
	size_t behind = count_while(i, sites->count,
				    all[i].program == program ? all[i].end <= address
							      : all[i].program->index < program->index);
	return behind < sites->count && all[behind].program == program ? MAX(address, all[behind].start)
								       : UINT64_MAX;
}
