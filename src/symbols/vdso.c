#include "symbols/vdso.h"

/* What a vDSO's notes say of the recorded kernel, from the worst to the best. */
enum vdso_rank { OTHER_VERSION = 1, SAME_SERIES, SAME_VERSION, SAME_RELEASE };

enum { NOTE_VERSION = 0, NOTE_BUILD_SALT = 0x100 };

struct vdso_choice {
	struct program *program;
	struct elf_file best;
	enum vdso_rank rank; /* 0 while there is none */
	bool is_tied;
};

/* As the kernel's LINUX_VERSION_CODE. */
static uint32_t version_code(const char *release)
{
	uint32_t code = 0;
	for (int part = 0; part < 3; part++) {
		char *end;
		unsigned long number = strtoul(release, &end, 10);
		code = code << 8 | (uint32_t)MIN(number, UINT8_MAX);
		release = end + (*end == '.');
	}
	return code;
}

/* Distributions put their release in the salt. Their version may differ from it in the last number. */
static enum vdso_rank rank_of(const struct elf_file *file, const char *release)
{
	struct cursor salt = elf_file_find_note(file, "Linux", NOTE_BUILD_SALT);
	struct cursor version = elf_file_find_note(file, "Linux", NOTE_VERSION);
	uint32_t code = cursor_u32(&version);
	if (!release || !*release)
		return OTHER_VERSION;
	if (strcmp(cursor_text(&salt), release) == 0)
		return SAME_RELEASE;
	return code == version_code(release)		 ? SAME_VERSION
	       : code >> 8 == version_code(release) >> 8 ? SAME_SERIES
							 : OTHER_VERSION;
}

/* Leaves the program as it was, but for its file. */
static bool fits(struct program *program)
{
	program_read_file(program);
	bool is_fitting = !fit_is_mismatch(fit_measure(program, &program->evidence), true);
	struct elf_file file = program->file;
	program->file = (struct elf_file){0};
	program_forget_file(program);
	program->file = file;
	return is_fitting;
}

static bool consider(struct file_query *query, const struct offered_file *offered)
{
	struct vdso_choice *choice = query->context;
	struct program *program = choice->program;
	if (!elf_file_open(&program->file, offered->descriptor, offered->path))
		return false;
	bool is_narrow = program->file.header.e_ident[EI_CLASS] == ELFCLASS32;
	enum vdso_rank rank = rank_of(&program->file, query->release);
	/* ~/.debug has the vDSOs of this machine's kernels too, so there only the very release will do. */
	if (rank >= (offered->is_named ? choice->rank : SAME_RELEASE) &&
	    (is_narrow || strcmp(program->path, "[vdso]") == 0) && fits(program)) {
		choice->is_tied = rank == choice->rank &&
				  (choice->is_tied ||
				   !build_id_matches(&choice->best.build_id, &program->file.build_id));
		choice->rank = rank;
		struct elf_file beaten = choice->best;
		choice->best = program->file;
		program->file = beaten;
	}
	elf_file_close(&program->file);
	return false;
}

void vdso_load_from_cache(struct program *program)
{
	struct vdso_choice choice = {program};
	struct file_query query = program_query(program);
	query.role = FILE_ANY_VDSO;
	query.accept = consider;
	query.context = &choice;
	find_file(&program->programs->finders, &query);
	if (choice.is_tied) {
		file_query_reject(
			&query, &(struct offered_file){.path = choice.best.path, .is_named = true},
			REJECTED_AS_UNCERTAIN,
			"is one of several that fit; give a --buildid-dir that has only the recorded kernel's");
		elf_file_close(&choice.best);
	} else if (choice.best.elf) {
		program->file = choice.best;
		program_read_file(program);
	}
}
