#include "pgo/dwarf_version.h"

static unsigned newest_version(struct program *program)
{
	Dwarf_Half version = 0, newest = 0;
	pthread_mutex_lock(&program->lock);
	Dwarf *dwarf = debug_info_open(program);
	for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, &version, NULL, NULL, NULL) == 0;)
		newest = MAX(newest, version);
	pthread_mutex_unlock(&program->lock);
	return newest;
}

unsigned profile_require_dwarf(const struct profile *profile, struct warnings *warnings)
{
	unsigned version = newest_version(profile->program);
	if (!version)
		warnings_add(
			warnings, "no_debug_info",
			"%s has no debug information, without which llvm-profgen and create_gcov make an empty profile; "
			"give them a copy that has it, or build with -g",
			profile->path);
	return version;
}
