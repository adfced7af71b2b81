#include "cli/options.h"

#include "base/text.h"

#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <stddef.h>
#include <sys/stat.h>

enum { MOST_JOBS = 1024, USUAL_MAX_DEPTH = 250, FIRST_LONG_ONLY = 256 };

/* A flag as the user gave it. */
struct use {
	struct options *options;
	const char *name, *value;
	void *field;
	struct error *error;
};

struct flag {
	const char *name;
	char letter;
	const char *value_name; /* NULL if it takes none */
	bool (*take)(struct use);
	size_t field; /* its offset in struct options */
	const char *help;
};

static bool take_switch(struct use use)
{
	*(bool *)use.field = true;
	return true;
}

static bool check_path(struct use use, bool is_folder)
{
	struct stat status;
	if (stat(use.value, &status))
		return fail(use.error, "--%s %s: %s", use.name, use.value, strerror(errno));
	if (S_ISDIR(status.st_mode) != is_folder)
		return fail(use.error, "--%s %s: expected a %s", use.name, use.value,
			    is_folder ? "folder" : "file");
	return true;
}

static bool take_folder(struct use use)
{
	*(const char **)use.field = use.value;
	return check_path(use, true);
}

static bool take_file(struct use use)
{
	*(const char **)use.field = use.value;
	return check_path(use, false);
}

static bool take_text(struct use use)
{
	*(const char **)use.field = use.value;
	return true;
}

static bool take_debug_dir(struct use use)
{
	vector_push(&use.options->search.debug_dirs, use.value);
	return check_path(use, true);
}

static bool take_binary(struct use use)
{
	vector_push(&use.options->search.binaries, use.value);
	return check_path(use, false);
}

static bool take_number(struct use use, unsigned long most)
{
	char *end;
	unsigned long number = strtoul(use.value, &end, 10);
	if (*end || use.value[0] == '-' || number < 1 || number > most)
		return fail(use.error, "--%s %s: expected a whole number from 1 to %lu", use.name, use.value,
			    most);
	*(unsigned *)use.field = (unsigned)number;
	return true;
}

static bool take_jobs(struct use use)
{
	return take_number(use, MOST_JOBS);
}

static bool take_max_depth(struct use use)
{
	return take_number(use, DEEPEST_EVENT);
}

static bool take_choice(struct use use, const char *const *names, unsigned first, unsigned count)
{
	AUTO_BUFFER struct buffer list = {0};
	for (unsigned i = first; i < count; i++) {
		if (strcmp(use.value, names[i]) == 0) {
			*(unsigned *)use.field = i;
			return true;
		}
		buffer_printf(&list, "%s%s", i > first ? ", " : "", names[i]);
	}
	return fail(use.error, "--%s %s: expected one of %s", use.name, use.value, buffer_text(&list));
}

static bool take_weight(struct use use)
{
	return take_choice(use, weight_names, WEIGHT_DEFAULT + 1, WEIGHTS);
}

static bool take_grouping(struct use use)
{
	return take_choice(use, grouping_names, 0, GROUPINGS);
}

static void add_format_names(struct buffer *out)
{
	for (const struct format *const *format = formats; *format; format++)
		buffer_printf(out, "%s%s", format > formats ? ", " : "", (*format)->name);
}

static bool take_output(struct use use)
{
	size_t length = strcspn(use.value, ":/.");
	bool has_prefix = use.value[length] == ':';
	struct output_request request = {has_prefix ? format_named(use.value, length)
						    : format_implied_by(use.value),
					 has_prefix ? use.value + length + 1 : use.value};
	if (!request.format || !*request.path) {
		AUTO_BUFFER struct buffer names = {0};
		add_format_names(&names);
		return fail(use.error, "-o %s: write it as FORMAT:FILE, with one of %s", use.value,
			    buffer_text(&names));
	}
	vector_push(&use.options->outputs, request);
	return true;
}

#define AT(field) offsetof(struct options, field)

static const struct flag flags[] = {
	{"output", 'o', "[FORMAT:]FILE", take_output, 0,
	 "what to write; repeatable; - is standard output; .gz compresses"},
	{"symfs", 0, "DIR", take_folder, AT(search.symfs), "look for the recorded programs under DIR"},
	{"binary", 0, "FILE", take_binary, 0, "FILE is the program of that build id or name; repeatable"},
	{"debug-dir", 0, "DIR", take_debug_dir, 0, "look for debug files in DIR too; repeatable"},
	{"buildid-dir", 0, "DIR", take_folder, AT(search.buildid_dir), "perf's cache of programs (~/.debug)"},
	{"vmlinux", 0, "FILE", take_file, AT(search.vmlinux), "the recorded kernel"},
	{"kallsyms", 0, "FILE", take_file, AT(search.kallsyms),
	 "a copy of the recorded kernel's /proc/kallsyms"},
	{"event", 0, "NAME", take_text, AT(event), "the sampled event that makes the slices (the first)"},
	{"inline", 0, NULL, take_switch, AT(shows_inlined), "show inlined functions in traces too"},
	{"no-inline", 0, NULL, take_switch, AT(hides_inlined), "do not show them in samples"},
	{"stitch-lbr", 0, NULL, take_switch, AT(stitches_lbr), "join LBR call stacks to go deeper"},
	{"no-demangle", 0, NULL, take_switch, AT(keeps_mangled), "leave C++ and Rust names as they are"},
	{"show-stubs", 0, NULL, take_switch, AT(shows_stubs), "show PLT entries and thunks as functions"},
	{"max-depth", 0, "N", take_max_depth, AT(settings.max_depth),
	 "leave deeper slices out of timelines (250)"},
	{"weight", 0, "WEIGHT", take_weight, AT(settings.weight),
	 "time, instructions, calls, period or samples"},
	{"group-by", 0, "GROUP", take_grouping, AT(settings.grouping),
	 "the outermost frame: comm, pid, tid or none"},
	{"jobs", 'j', "N", take_jobs, AT(jobs), "threads to use (all CPUs)"},
	{"quiet", 'q', NULL, take_switch, AT(is_quiet), "print only warnings and errors"},
	{"verbose", 'v', NULL, take_switch, AT(is_verbose), "say more"},
	{"help", 'h', NULL, take_switch, AT(wants_help), "print this"},
	{"version", 0, NULL, take_switch, AT(wants_version), "print the version"},
};

void options_add_help(struct buffer *out)
{
	buffer_add_text(
		out, "Usage: perfreel [OPTION]... [INPUT]...\n"
		     "Turns what perf record wrote (by default perf.data) into timelines and profiles.\n\n");
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		AUTO_FREE char *letter = flag->letter ? format_text("-%c,", flag->letter) : copy_text("");
		AUTO_FREE char *usage =
			format_text("--%s %s", flag->name, flag->value_name ? flag->value_name : "");
		buffer_printf(out, "  %-3s %-24s %s\n", letter, usage, flag->help);
	}
	buffer_add_text(out, "\nFormats: ");
	add_format_names(out);
	buffer_add_text(out, "\nThe manual, perfreel(1), has the rest.\n");
}

static int code_of(const struct flag *flag)
{
	return flag->letter ? flag->letter : FIRST_LONG_ONLY + (int)(flag - flags);
}

static bool take_flags(struct options *options, int argc, char **argv, struct error *error)
{
	struct option long_options[COUNT_OF(flags) + 1] = {0};
	AUTO_BUFFER struct buffer letters = {0};
	buffer_add_byte(&letters, ':');
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		long_options[i] =
			(struct option){flags[i].name, flags[i].value_name != NULL, NULL, code_of(&flags[i])};
		if (flags[i].letter)
			buffer_printf(&letters, "%c%s", flags[i].letter, flags[i].value_name ? ":" : "");
	}
	for (int code; (code = getopt_long(argc, argv, buffer_text(&letters), long_options, NULL)) != -1;) {
		const struct flag *flag = flags;
		while (flag < flags + COUNT_OF(flags) && code_of(flag) != code)
			flag++;
		if (flag == flags + COUNT_OF(flags))
			return fail(error, "%s: %s", argv[optind - 1],
				    code == ':' ? "needs a value" : "no such option");
		if (!flag->take(
			    (struct use){options, flag->name, optarg, (char *)options + flag->field, error}))
			return false;
	}
	for (int i = optind; i < argc; i++)
		vector_push(&options->inputs, argv[i]);
	return true;
}

static unsigned usable_cpu_count(void)
{
	cpu_set_t cpus;
	return sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (unsigned)MIN(CPU_COUNT(&cpus), MOST_JOBS);
}

static const char *default_output(struct options *options)
{
	const char *name = base_name(options->inputs.at[0]);
	if (options->inputs.count > 1 || !ends_with(name, ".data"))
		return "perf.pftrace";
	AUTO_FREE char *path = format_text("%.*s.pftrace", (int)(strlen(name) - strlen(".data")), name);
	return arena_copy_text(&options->texts, path, strlen(path));
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	*options = (struct options){.settings.max_depth = USUAL_MAX_DEPTH,
				    .selection.to = UINT64_MAX,
				    .jobs = usable_cpu_count()};
	if (!take_flags(options, argc, argv, error))
		return false;
	if (!options->inputs.count)
		vector_push(&options->inputs, "perf.data");
	if (!options->outputs.count)
		vector_push(&options->outputs,
			    (struct output_request){&perfetto_format, default_output(options)});
	return true;
}

void options_free(struct options *options)
{
	vector_free(&options->inputs);
	vector_free(&options->outputs);
	vector_free(&options->search.debug_dirs);
	vector_free(&options->search.binaries);
	selection_free(&options->selection);
	arena_free(&options->texts);
}
