/* The set of programs: which of a recording's mappings are of one program. */
#include "base/text.h"
#include "symbols/dwarf/inlines.h"
#include "symbols/program.h"

typedef VECTOR(struct inode_id) inode_ids;

void programs_init(struct programs *programs, const struct search_paths *search, bool demangles)
{
	*programs = (struct programs){0};
	functions_init(&programs->functions, demangles);
	running_kernel_init(&programs->running_kernel);
	elf_version(EV_CURRENT);
	finders_init(&programs->finders, search);
}

static void free_program(struct program *program)
{
	unwind_rules_free(&program->unwind_rules);
	code_loads_free(&program->code_loads);
	elf_file_close(&program->kcore);
	kallsyms_free(&program->kallsyms);
	buffer_free(&program->description);
	free(program->described_by);
	scopes_free(program->scopes);
	line_index_free(program->lines);
	debug_info_close(&program->debug_info);
	program_forget_file(program);
	rejection_free(&program->rejection);
	map_free(&program->evidence.offsets);
	vector_free(&program->mappings);
	vector_free(&program->embedded.symbols);
	vector_free(&program->headers.segments);
	pthread_mutex_destroy(&program->lock);
	free(program);
}

void programs_deinit(struct programs *programs)
{
	vector_each (program, &programs->all)
		free_program(*program);
	running_kernel_deinit(&programs->running_kernel);
	vector_free(&programs->all);
	map_free(&programs->by_path_and_id);
	map_each (entry, &programs->file_versions) {
		vector_free((inode_ids *)entry->pointer);
		free(entry->pointer);
	}
	map_free(&programs->file_versions);
	finders_deinit(&programs->finders);
	names_free(&programs->names);
	functions_deinit(&programs->functions);
}

/* `variant` tells apart what path and build id do not: two boots of a kernel, or two builds at one path. */
static struct program *add_program(struct programs *programs, enum program_kind kind, const char *path,
				   const struct build_id *build_id, uint64_t variant)
{
	path = names_intern_text(&programs->names, path);
	const char *id = names_intern_text(&programs->names, show_build_id(build_id).text);
	struct map_entry *entry =
		map_put(&programs->by_path_and_id, (uintptr_t)path, (uintptr_t)id ^ variant);
	if (entry->pointer)
		return entry->pointer;

	struct program *program = entry->pointer = NEW(struct program);
	program->programs = programs;
	program->index = (uint32_t)programs->all.count;
	program->kind = kind;
	program->path = path;
	AUTO_FREE char *name = recorded_file_name(path);
	program->name = names_intern_text(&programs->names, name);
	program->build_id = *build_id;
	pthread_mutex_init(&program->lock, NULL);
	vector_push(&programs->all, program);
	return program;
}

struct program *programs_add(struct programs *programs, enum program_kind kind, const char *path,
			     const struct build_id *build_id)
{
	return add_program(programs, kind, path, build_id, 0);
}

struct program *programs_add_file(struct programs *programs, struct elf_file *file)
{
	const char *root = root_of(programs->finders.paths, file->path);
	struct program *program =
		programs_add(programs, PROGRAM_FILE, file->path + (root ? strlen(root) : 0), &file->build_id);
	if (program->is_loaded || program->file.elf)
		elf_file_close(file);
	else
		program->file = *file;
	return program;
}

/* Counts the files that had one path during one recording: a program may be rebuilt and run again, and each
 * container has a /lib of its own. Between recordings inodes say nothing, for they may be of other machines.
 */
static uint64_t version_of_file(struct programs *programs, const struct recorded_system *system,
				const char *path, const struct inode_id *inode)
{
	enum { MOST_VERSIONS = 1024 };
	struct map_entry *entry = map_put(&programs->file_versions, (uintptr_t)system,
					  (uintptr_t)names_intern_text(&programs->names, path));
	if (!entry->pointer)
		entry->pointer = NEW(inode_ids);
	inode_ids *versions = entry->pointer;
	size_t version = 0;
	while (version < versions->count && inode_ids_differ(&versions->at[version], inode))
		version++;
	if (version == versions->count && version < MOST_VERSIONS)
		vector_push(versions, *inode);
	return version;
}

/* Each guest has files and pids of its own. */
static uint64_t variant_of_machine(const struct recorded_system *system)
{
	return system->is_guest ? hash_pair((uintptr_t)system, 0) : 0;
}

static struct program *add_generated(struct programs *programs, const struct recorded_system *system,
				     int32_t pid)
{
	AUTO_FREE char *path = format_text("/tmp/perf-%d.map", pid);
	struct program *program = add_program(programs, PROGRAM_GENERATED, path, &(struct build_id){0},
					      variant_of_machine(system));
	if (system->is_guest)
		program->system = system;
	return program;
}

static bool is_kernel_page(const char *path)
{
	static const char *const pages[] = {"[vsyscall]", "[vectors]", "[sigpage]", "[uprobes]"};
	for (size_t i = 0; i < COUNT_OF(pages); i++)
		if (strcmp(path, pages[i]) == 0)
			return true;
	return false;
}

static void remember_mapping(struct program *program, int32_t pid, const struct mapped_file *file)
{
	enum { KEPT = 32 };
	struct process_mappings *mappings = &program->mappings;
	if (mappings->count ==
	    KEPT) { /* of the processes that came later, the latest are likeliest to still run */
		memmove(mappings->at + KEPT / 2, mappings->at + KEPT * 3 / 4,
			KEPT / 4 * sizeof *mappings->at);
		mappings->count = KEPT * 3 / 4;
	}
	vector_push(mappings,
		    (struct process_mapping){pid, file->start,
					     file->start + MIN(file->size, UINT64_MAX - file->start)});
}

static uint64_t variant_of(struct programs *programs, const struct recorded_system *system,
			   const struct mapped_file *file)
{
	bool is_of_boot = is_kernel_code(file->kind);
	if (is_of_boot && system->anchor_address)
		return system->anchor_address;
	if (file->symbols &&
	    (is_of_boot || !file->build_id.size)) /* another recording's may be of other code */
		return hash_pair((uintptr_t)system, 0);
	if (!is_of_boot && !file->build_id.size && file->inode.number)
		return version_of_file(programs, system, file->path, &file->inode)
		       << 48; /* clear of the key's pointer */
	return 0;
}

static struct program *add_mapped_file(struct programs *programs, struct recorded_system *system, int32_t pid,
				       const struct mapped_file *file)
{
	struct program *program =
		add_program(programs, file->kind, file->path, &file->build_id,
			    variant_of(programs, system, file) ^ variant_of_machine(system));
	if (!program->system) {
		program->system = system;
		program->evidence.inode = file->inode;
	}
	program->was_executed |= file->is_executable;
	if (file->symbols)
		embedded_symbols_attach(program, file->symbols);
	remember_mapping(program, pid, file);
	return program;
}

/* Programs are run from a memfd, and JITs use one to map their code twice, once for writing. */
static bool is_memfd_of_jit(struct program *program)
{
	return starts_with(program->path, "/memfd:") && !program->build_id.size && !program->was_executed &&
	       !program->embedded.symbols.count && !program_peek(program)->elf_class;
}

struct program *programs_add_mapped(struct programs *programs, struct recorded_system *system, int32_t pid,
				    const struct mapped_file *file)
{
	bool is_anonymous = file->kind == PROGRAM_GENERATED && !is_kernel_page(file->path);
	struct program *program = is_anonymous ? NULL : add_mapped_file(programs, system, pid, file);
	if (!program || is_memfd_of_jit(program)) {
		program = add_generated(programs, system, pid);
		remember_mapping(program, pid, file);
		return program;
	}
	if (file->kind == PROGRAM_KERNEL)
		system->kernel = program;
	/* A JIT maps its dump only to get the path into the recording. */
	if (starts_with(program->name, "jit-") && ends_with(program->name, ".dump")) {
		struct program *generated = add_generated(programs, system, pid);
		generated->jitdump = program->path;
		generated->system = system;
	}
	return program;
}

struct program *programs_add_kernel_function(struct programs *programs, const struct recorded_system *system,
					     const char *name, uint64_t start, uint64_t size)
{
	struct program *program = add_program(programs, PROGRAM_MODULE, name, &(struct build_id){0},
					      hash_pair(start, size) ^ variant_of_machine(system));
	program->system = system;
	program->only_function = (struct symbol){start, start + MIN(size, UINT64_MAX - start), program->path};
	return program;
}
