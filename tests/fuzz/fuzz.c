/* The libFuzzer targets. FUZZ_TARGET names one, which runs in a folder that make-seeds has filled.
 * Most convert the bytes in earnest, from a file, so what a parser lets through meets all later stages. */
#include "base/file.h"
#include "cli/flags.h"
#include "cli/run.h"
#include "symbols/dwarf/eh_frame.h"
#include "trace/decoder.h"

#include <fcntl.h>
#include <getopt.h>
#include <sanitizer/lsan_interface.h>
#include <stdio.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define TO(format) " -o " format ":/dev/null"
#define TIMELINES TO("perfetto") TO("chrome") TO("summary")
#define AGGREGATES TO("folded") TO("csv") TO("pprof")
#define LINES TO("lines") TO("annotate") TO("callgrind")
#define PICTURES TO("flamegraph") TO("callgraph") TO("functions")

enum { COMMANDS = 8, MOST_WORDS = 32 };

struct fuzz_target {
	const char *name;
	const char *file;		/* that the bytes go to */
	const char *commands[COMMANDS]; /* the size of the input picks one */
	unsigned frame_count; /* of files frame-N, with a hole for the bytes; their first picks one */
	void (*parse)(const uint8_t *, size_t); /* in place of a conversion */
};

static void parse_exception_tables(const uint8_t *bytes, size_t size)
{
	struct located_bytes section = {cursor_over(bytes, size, size % 5 == 0), 0x402040, size % 3 != 0};
	struct frame_descriptions descriptions = {0};
	struct call_sites sites = {0};
	eh_frame_read(section, &descriptions);
	eh_call_sites_read(section, 0x401000, &sites);
	vector_each (description, &descriptions)
		if (description->start >= description->end)
			abort();
	vector_free(&descriptions);
	vector_free(&sites);
}

#define ON_ANY_RECORDING                                                                                    \
	"input" TIMELINES, "input" AGGREGATES, "input" PICTURES " --stitch-lbr --group-by tid",             \
		"input --max-slices 5 --time +1us,+1s" TO("perfetto"), "input" TO("profgen") TO("autofdo"), \
		"input --weight wall" TO("folded")

static const struct fuzz_target targets[] = {
	{"perf_data", "input", {ON_ANY_RECORDING}},
	{"script", "input", {ON_ANY_RECORDING}},
	{"pmclog", "input", {"input" TIMELINES, "input" AGGREGATES, "input" PICTURES}},
	{"memprof", "input", {"input" TO("memprof") TO("summary"), "input" AGGREGATES, "input" PICTURES}},
	{"pt",
	 "input",
	 {"input" TIMELINES, "input --inline" AGGREGATES, "input" TO("listing"), "input --quick" TO("folded"),
	  "input --profile-for demo" TO("profgen") TO("bolt") TO("perfscript"),
	  "input --slice-counts --max-slices 5 --time +1us,+1s" TO("perfetto"),
	  "input --function f* --slowest 2" TO("chrome") " --sample-period 3" TO("perfdata"), "input" LINES},
	 .frame_count = 4},
	{"etm",
	 "input",
	 {"input" TIMELINES, "input --inline" AGGREGATES, "input" TO("listing"), "input --quick" TO("folded"),
	  "input --profile-for arm" TO("profgen") TO("bolt") TO("perfscript"),
	  "input --sample-period 3" TO("perfdata") TO("lines"),
	  "input --slice-counts --max-slices 5 --time +1us,+1s" TO("perfetto")},
	 .frame_count = 4},
	{"spe",
	 "input",
	 {"input" TIMELINES, "input --weight op-latency" AGGREGATES,
	  "input --profile-for arm" TO("autofdo") TO("bolt")},
	 .frame_count = 2},
	{"exception_tables", .parse = parse_exception_tables},
	{"call_frames", "unwound", {"stacks.data --no-inline" TO("folded")}, .frame_count = 1},
	{"program",
	 "demo",
	 {"stacks.data" TO("folded") TO("autofdo"), "traced.data --inline" TO("csv"),
	  "traced.data" LINES TO("lcov")}},
	{"go_table", "go", {"go.data" TO("folded") TO("lines"), "go.data" TO("chrome")}, .frame_count = 1},
	{"jitdump", "jit-7.dump", {"sampled.data" TO("folded") LINES, "traced.data" TO("folded")}},
	{"perf_map", "perf-100.map", {"sampled.data" TO("folded")}},
	{"kallsyms", "kallsyms", {"sampled.data" TO("folded")}},
	{"baseline", "input", {"sampled.data --baseline input --max-regression 5" TO("csv")}},
};

static const struct fuzz_target *target;

/* Inputs are far smaller than a chunk, so the linker sends decoder_init() here to cut one at every sync
 * point. */
typeof(decoder_init) real_decoder_init __asm__("__real_decoder_init");
typeof(decoder_init) wrapped_decoder_init __asm__("__wrap_decoder_init");

void wrapped_decoder_init(struct decoder *decoder, const struct recording_set *set, struct thread_pool *pool,
			  struct decode_options options)
{
	real_decoder_init(decoder, set, pool, options);
	decoder->chunk_size = 1;
}

static void write_file(const char *path, const void *bytes, size_t size)
{
	AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (!write_fully(file, bytes, size) || ftruncate(file, (off_t)size))
		abort();
}

/* The hole is a run of '@', and what the bytes leave of it becomes zeros. */
static void write_framed(const uint8_t *bytes, size_t size)
{
	static const char start_of_hole[] = "@@@@@@@@";
	AUTO_FREE char *path = format_text("frame-%u", bytes[0] % target->frame_count);
	AUTO_BUFFER struct buffer frame = {0};
	read_whole(open_regular(path), &frame);
	buffer_text(&frame);
	char *hole = memmem(frame.at, frame.count, start_of_hole, strlen(start_of_hole));
	if (!hole)
		abort();
	size_t room = strspn(hole, "@");
	memset(hole, 0, room);
	memcpy(hole, bytes + 1, MIN(size - 1, room));
	write_file(target->file, frame.at, frame.count);
}

static void run(const char *command)
{
	AUTO_FREE char *line = format_text("perfreel -j1 --symfs . --kallsyms kallsyms %s", command);
	char *words[MOST_WORDS + 1] = {0};
	int count = 0;
	for (char *rest = line; rest && count < MOST_WORDS;)
		words[count++] = strsep(&rest, " ");

	struct options options;
	struct error error = {0};
	optind = 0;
	if (!flags_parse(&options, count, words, &error))
		abort();
	run_command(&options);
	options_free(&options);
}

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	const char *name = getenv("FUZZ_TARGET");
	for (target = targets; name && target < targets + COUNT_OF(targets); target++)
		if (strcmp(target->name, name) == 0)
			return 0;
	for (target = targets; target < targets + COUNT_OF(targets); target++)
		puts(target->name);
	exit(name != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (target->parse) {
		target->parse(bytes, size);
	} else if (size) {
		if (target->frame_count)
			write_framed(bytes, size);
		else
			write_file(target->file, bytes, size);
		size_t count = 1;
		while (count < COMMANDS && target->commands[count])
			count++;
		run(target->commands[size % count]);
	}
	return 0;
}

/* libtraceevent loses a few bytes on a format that it cannot parse. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent";
}
