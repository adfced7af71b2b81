/* A program that a recording names: its code and its functions, loaded when first asked for.
 * Addresses here are the linker's, as nm shows them. Safe for threads, but for programs_add(). */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/eh_frame.h"
#include "symbols/dwarf/unwind_rules.h"
#include "symbols/embedded.h"
#include "symbols/find/search.h"
#include "symbols/fit.h"
#include "symbols/function.h"
#include "symbols/jit/jit.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/symbol_table.h"

enum program_kind {
	PROGRAM_FILE,
	PROGRAM_VDSO,
	PROGRAM_GENERATED, /* memory without a file: a JIT's */
	PROGRAM_KERNEL,
	PROGRAM_MODULE,
};

static inline bool is_kernel_code(enum program_kind kind)
{
	return kind == PROGRAM_KERNEL || kind == PROGRAM_MODULE;
}

enum program_status {
	PROGRAM_MISSING,
	PROGRAM_UNREADABLE,
	PROGRAM_MISMATCH,
	PROGRAM_NO_SYMBOLS,
	PROGRAM_FOUND
};

struct load_segment {
	uint64_t address, offset, size;
	const uint8_t *bytes; /* NULL if they are not at hand */
	bool is_code;
};

struct segments {
	struct load_segment *at;
	size_t count, capacity;
};

/* What a recording says of the system that it was made on. Any of it may be absent. */
struct recorded_system {
	const char *release;	 /* as uname -r gives it */
	const char *kcore_dir;	 /* the folder that perf record --kcore filled */
	const char *kallsyms;	 /* the text of one, if the recording carries it */
	const char *anchor;	 /* the kernel symbol whose address was recorded: _text or _stext */
	uint64_t anchor_address; /* which tells how far that boot had moved the kernel */
	struct tsc_conversion tsc;
	struct program *kernel; /* set by programs_add_mapped() */
	bool is_guest;
	struct guest_files guest;
};

/* What has to be known of a file before its program can be loaded. */
struct program_headers {
	bool is_read;
	unsigned elf_class;	  /* ELFCLASSNONE if the file was not found */
	struct segments segments; /* without their bytes */
};

struct mapped_file {
	uint64_t start, size, offset;
	enum program_kind kind; /* the kernel and its modules go to the address space that all share */
	bool is_shared;		/* and so does this plain file: FreeBSD's kernel, say */
	bool is_one_function;	/* code that the kernel made, a BPF program say, whose name is the path */
	const char *path;
	struct build_id build_id; /* or none */
	struct inode_id inode;
	const struct embedded_symbols *symbols; /* or NULL */
	bool is_executable;			/* the first that an exec mapped */
};

static inline bool mapped_file_is_shared(const struct mapped_file *file)
{
	return file->is_shared || is_kernel_code(file->kind);
}

struct program {
	struct programs *programs;
	uint32_t index;
	enum program_kind kind;
	const char *path, *name;	      /* as recorded; its base name */
	struct build_id build_id;	      /* as recorded */
	const struct recorded_system *system; /* or NULL */
	const char *jitdump;		      /* of generated code: the file that describes it, or NULL */
	struct fit_evidence evidence;	      /* for want of a build id */
	struct process_mappings mappings;     /* the first few, and the latest */
	bool was_executed;		      /* and not only mapped */
	struct embedded_symbols embedded;
	struct program_headers headers; /* see program_peek() */

	pthread_mutex_t lock;
	_Atomic bool is_loaded; /* and with it, all below */
	enum program_status status;
	struct rejection rejection;
	bool is_unverified; /* its file was replaced after it ran, and could not be tested */
	struct elf_file file, debug_file;
	struct segments segments;
	struct go_table *go_table; /* of a Go program without DWARF; or NULL */
	struct symbol_table symbols;
	struct frame_descriptions with_landing_pads; /* the functions that have a call-site table, by start */

	/* Of the kernel, its modules and generated code. */
	uint64_t offset_bias;	     /* an offset plus this is its address */
	char *described_by;	     /* the path of a kallsyms, a jitdump or a perf map; or NULL */
	struct buffer description;   /* its contents */
	struct symbol only_function; /* of what programs_add_kernel_function() made */
	struct kallsyms kallsyms;
	struct elf_file kcore;
	struct code_loads code_loads;

	/* These fill up with use, under the lock. */
	struct debug_info debug_info;
	struct scopes *scopes;
	struct line_index *lines;
	struct unwind_rules unwind_rules;
};

struct programs {
	struct finders finders;
	struct thread_pool *pool; /* to read ahead, or NULL; it outlives the programs */
	struct running_kernel running_kernel;
	struct functions functions;
	VECTOR(struct program *) all;
	struct map by_path_and_id;
	struct map file_versions; /* by system and path: the inodes that were mapped, in order */
	struct names names;
};

void programs_init(struct programs *, const struct search_paths *, bool demangles);
void programs_deinit(struct programs *);

/* The program of that path and build id, added if it is new. */
struct program *programs_add(struct programs *, enum program_kind, const char *path, const struct build_id *);

/* The same for a file that has been found already, which it takes over. */
struct program *programs_add_file(struct programs *, struct elf_file *);

/* The same for what process `pid` mapped. Generated code is a program for each process, and a kernel is one
 * for each boot; the offsets of both are their addresses at run time. `system` outlives all loading. */
struct program *programs_add_mapped(struct programs *, struct recorded_system *system, int32_t pid,
				    const struct mapped_file *);

/* A function that the kernel made while it ran, as a module of its own. Its offsets are its addresses. */
struct program *programs_add_kernel_function(struct programs *, const struct recorded_system *,
					     const char *name, uint64_t start, uint64_t size);

/* Whether it is a JIT's code, under any of the names that perf gives that. */
bool program_is_generated(const struct program *);

/* NULL unless a guest ran it. */
static inline const struct guest_files *program_guest(const struct program *program)
{
	return program->system && program->system->is_guest ? &program->system->guest : NULL;
}

/* Its base name; "[jit]" for generated code, so that a function is one in all processes; and "" for NULL. */
const char *program_shown_name(const struct program *);

/* The functions below load the program themselves; its fields need this first. */
void program_load(struct program *);

/* For a program that is missing, the offset itself. */
uint64_t program_address_of_offset(struct program *, uint64_t offset);

/* From `address` to the end of its segment; empty if the bytes are not at hand. */
struct cursor program_bytes(struct program *, uint64_t address);

/* The function that covers `address`, or one without bounds at that address. */
function_id program_function(struct program *, uint64_t address);

/* The same at some time, for a JIT may put other code at an address. */
function_id program_function_at_time(struct program *, uint64_t address, uint64_t time);

/* Debug info that was needed is missing or damaged, and `debug_info.loss` says why. */
static inline bool program_lacks_debug_info(const struct program *program)
{
	return program->debug_info.loss.path &&
	       (program->debug_info.is_opened || program->status != PROGRAM_FOUND);
}

/* Loads generated code if something describes it. If not, it does not count as a program that was needed. */
bool program_try_generated(struct program *);

/* For readers, which are still collecting what the file will be tested by. It does not load the program. */
const struct program_headers *program_peek(struct program *);

/* The rest is for the code that loads a program, and holds its lock. */

/* What to ask the finders for its file. */
struct file_query program_query(struct program *);

/* Reads the segments and the functions of `file`, and sets the status; and undoes that. */
void program_read_file(struct program *);
void program_forget_file(struct program *);

/* As program_bytes(), of the segments alone. */
struct cursor program_segment_bytes(const struct program *, uint64_t address);
