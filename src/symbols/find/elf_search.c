#include "symbols/find/elf_search.h"

#include "base/text.h"
#include "symbols/elf/packed_elf.h"

#include <zlib.h>

static bool open_candidate(struct file_query *query, const struct offered_file *candidate,
			   struct elf_file *file)
{
	return packed_elf_open(file, candidate->descriptor, candidate->path) ||
	       file_query_reject(query, candidate, REJECTED_AS_UNREADABLE, "is not an ELF file");
}

static bool keep_if(struct elf_file *file, bool condition)
{
	if (!condition)
		elf_file_close(file);
	return condition;
}

static bool is_wanted_program(struct file_query *query, const struct offered_file *candidate,
			      const struct elf_file *file)
{
	const struct build_id *id = &query->build_id;
	if (id->size ? !build_id_matches(id, &file->build_id) : !candidate->is_named)
		return file_query_reject(query, candidate, REJECTED_AS_MISMATCH,
					 "lacks the recorded build id %s", show_build_id(id).text);
	/* The kernel's debug file will do for names, and its code is not what ran in any case. */
	return query->role == FILE_VMLINUX || elf_file_has_code(file) ||
	       file_query_reject(query, candidate, REJECTED_AS_UNREADABLE,
				 "is a debug file, and holds no code");
}

bool accept_program(struct file_query *query, const struct offered_file *candidate, struct elf_file *file)
{
	return open_candidate(query, candidate, file) &&
	       keep_if(file, is_wanted_program(query, candidate, file));
}

static bool accept_into_context(struct file_query *query, const struct offered_file *candidate)
{
	return accept_program(query, candidate, query->context);
}

bool find_program(struct finders *finders, struct file_query query, struct elf_file *found)
{
	*found = (struct elf_file){0};
	query.accept = accept_into_context;
	query.context = found;
	return find_file(finders, &query);
}

struct debug_search {
	const struct elf_file *program;
	uint32_t checksum; /* from its .gnu_debuglink, for want of a build id */
	struct elf_file *found;
};

static uint32_t checksum_of(const struct elf_file *file)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);
	return (uint32_t)crc32_z(0, (const Bytef *)bytes, size);
}

static bool is_wanted_debug_file(struct file_query *query, const struct offered_file *candidate)
{
	const struct debug_search *search = query->context;
	const struct elf_file *file = search->found;
	struct elf_section section;
	bool is_same_build = query->build_id.size ? build_id_matches(&query->build_id, &file->build_id)
						  : checksum_of(file) == search->checksum;
	if (is_same_build && (elf_file_find_section(file, ".symtab", &section) || elf_file_has_dwarf(file)))
		return strcmp(file->path, search->program->path) != 0;
	/* A debug file often has the name of its program, which is then no reason to complain. */
	return !elf_file_find_section(file, ".text", &section) &&
	       file_query_reject(query, candidate,
				 is_same_build ? REJECTED_AS_UNREADABLE : REJECTED_AS_MISMATCH, "is %s",
				 is_same_build ? "cut short" : "of another build");
}

static bool accept_debug_file(struct file_query *query, const struct offered_file *candidate)
{
	struct elf_file *file = ((struct debug_search *)query->context)->found;
	return open_candidate(query, candidate, file) &&
	       keep_if(file, is_wanted_debug_file(query, candidate));
}

bool find_debug_file(struct finders *finders, struct file_query query, const struct elf_file *program,
		     struct elf_file *found)
{
	struct debug_search search = {.program = program, .found = found};
	struct elf_section section;
	query.role = FILE_DEBUG;
	query.build_id = program->build_id;
	query.neighbour = program->path;
	query.is_local_only = elf_file_find_section(program, ".debug_info", &section);
	query.accept = accept_debug_file;
	query.context = &search;
	if (elf_file_find_section(program, ".gnu_debuglink", &section)) {
		struct cursor link = elf_section_bytes(program, &section);
		const char *name = cursor_text(&link);
		cursor_bytes(&link, 3 - strlen(name) % 4);
		search.checksum = cursor_u32(&link);
		query.link = base_name(name);
	}
	return find_file(finders, &query);
}

static bool accept_same_build(struct file_query *query, const struct offered_file *candidate)
{
	struct elf_file *file = query->context;
	return open_candidate(query, candidate, file) &&
	       keep_if(file, build_id_matches(&query->build_id, &file->build_id));
}

bool find_shared_debug_file(struct finders *finders, struct file_query query, struct elf_file *found)
{
	query.role = FILE_SHARED_DEBUG;
	query.accept = accept_same_build;
	query.context = found;
	return find_file(finders, &query);
}
