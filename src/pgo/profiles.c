#include "pgo/profiles.h"

#include "base/file.h"
#include "base/text.h"

static struct profile *add_profile(struct profiles *profiles, const char *path)
{
	struct profile *profile = NEW(struct profile);
	*profile = (struct profile){.index = (uint32_t)profiles->all.count, .path = path};
	vector_push(&profiles->all, profile);
	return profile;
}

bool profiles_add_target(struct profiles *profiles, const char *path, struct error *error)
{
	struct target target;
	if (!elf_file_open(&target.file, open_regular(path), path))
		return fail(
			error,
			"%s: cannot be read as an ELF program; a compiler profile needs the file that ran",
			path);
	target.profile = NULL;
	vector_each (other, &profiles->targets)
		if (build_id_matches(&other->file.build_id, &target.file.build_id))
			target.profile = other->profile;
	if (!target.profile)
		target.profile = add_profile(profiles, path);
	vector_push(&profiles->targets, target);
	return true;
}

void profiles_free(struct profiles *profiles)
{
	vector_each (target, &profiles->targets)
		elf_file_close(&target->file);
	vector_each (profile, &profiles->all) {
		profile_deinit(*profile);
		free(*profile);
	}
	vector_free(&profiles->targets);
	vector_free(&profiles->all);
	vector_free(&profiles->by_program);
	context_samples_free(&profiles->context_samples);
}

bool target_has_name_of(const struct target *target, const struct program *program)
{
	const char *name = base_name(target->file.path);
	return strcmp(name, program->name) == 0 ||
	       (program->kind == PROGRAM_KERNEL && starts_with(name, "vmlinux"));
}

/* The recorded one, or else that of the file that was found for it. */
static const struct build_id *build_id_of(struct program *program)
{
	if (program->build_id.size)
		return &program->build_id;
	program_load(program);
	return &program->file.build_id;
}

static struct profile *find_among_targets(struct profiles *profiles, struct program *program)
{
	vector_each (target, &profiles->targets)
		if (build_id_matches(&target->file.build_id, build_id_of(program)))
			return target->profile;
	vector_each (target, &profiles->targets)
		if (!program->build_id.size && target_has_name_of(target, program))
			return target->profile;
	return NULL;
}

static struct profile *find_or_add(struct profiles *profiles, struct program *program)
{
	vector_each (profile, &profiles->all)
		if (build_id_matches(build_id_of((*profile)->program), build_id_of(program)))
			return *profile;
	program_load(program);
	bool is_cached = program->file.path && strstr(program->file.path, "/.build-id/");
	return add_profile(profiles, program->file.path && !is_cached ? program->file.path : program->path);
}

struct profile *profiles_assign(struct profiles *profiles, struct program *program)
{
	if (!program || program->kind == PROGRAM_GENERATED)
		return NULL;
	struct profile *profile = profiles->targets.count ? find_among_targets(profiles, program)
							  : find_or_add(profiles, program);
	vector_extend_to(&profiles->by_program, program->index + 1);
	profiles->by_program.at[program->index] = (struct profile_choice){true, profile};
	if (profile && (!profile->program || program->index < profile->program->index)) {
		program_load(program);
		profile->program = program;
	}
	return profile;
}
