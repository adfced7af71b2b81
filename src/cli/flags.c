#include "cli/flags.h"

#include "base/spelling.h"
#include "base/text.h"
#include "cli/profile_options.h"
#include "cli/values.h"

#include <getopt.h>
#include <sched.h>
#include <stddef.h>

enum { USUAL_MAX_DEPTH = 250, USUAL_SAMPLE_BRANCHES = 64, USUAL_SAMPLE_FRAMES = 127, FIRST_LONG_ONLY = 256 };

struct flag {
	const char *name;
	char letter;
	const char *value_name; /* NULL if it takes none */
	bool (*take)(struct use);
	size_t field; /* its offset in struct options */
	const char *help;
	const char *heading; /* of the flags in the help that begin with this one */
};

#define AT(field) offsetof(struct options, field)

static const struct flag flags[] = {
	{"output", 'o', "[FORMAT:]FILE", take_output, 0, "repeatable; - is standard output; .gz compresses",
	 "What to write"},
	{"split", 0, NULL, take_switch, AT(splits), "convert each input apart; %i in FILE is its name"},
	{"quick", 0, NULL, take_switch, AT(is_quick), "only the addresses in PT packets: no stacks"},
	{"weight", 0, "WEIGHT", take_weight, AT(settings.weight),
	 "time, wall, off-cpu, latency, instructions, samples..."},
	{"group-by", 0, "GROUP", take_grouping, AT(settings.grouping),
	 "the outermost frame: comm, pid, tid or none"},
	{"sort", 0, "COLUMN", take_sort_column, AT(settings.sort),
	 "of the table of functions, such as total or max"},
	{"autofdo-addresses", 0, "KIND", take_autofdo_addresses, AT(settings.autofdo_addresses),
	 "segment for AutoFDO 0.19, offset for later ones"},
	{"sample-period", 0, "N", take_count, AT(settings.sample_period),
	 "instructions between samples of perfdata, perfscript"},
	{"sample-branches", 0, "N", take_sample_depth, AT(settings.sample_branches),
	 "the depth of perfdata's branch stacks (64)"},
	{"sample-frames", 0, "N", take_sample_depth, AT(settings.sample_frames),
	 "the depth of its call chains (127)"},

	{"symfs", 0, "DIR", take_symfs, 0, "look for the recorded programs under DIR; repeatable",
	 "Programs and names"},
	{"binary", 0, "FILE", take_binary, 0, "the program of that build id or name; repeatable"},
	{"profile-for", 0, "FILE", take_profile_for, 0, "likewise, and compiler profiles are for it"},
	{"debug-dir", 0, "DIR", take_debug_dir, 0, "look for debug files in DIR too; repeatable"},
	{"source-map", 0, "OLD=NEW", take_source_map, 0, "sources compiled in OLD are in NEW; repeatable"},
	{"buildid-dir", 0, "DIR", take_buildid_dir, 0,
	 "perf's cache of programs (~/.debug), or a perf archive"},
	{"debuginfod", 0, NULL, take_debuginfod, 0, "fetch what is missing from DEBUGINFOD_URLS"},
	{"vmlinux", 0, "FILE", take_file, AT(search.vmlinux), "the recorded kernel"},
	{"kallsyms", 0, "FILE", take_file, AT(search.kallsyms),
	 "a copy of the recorded kernel's /proc/kallsyms"},
	{"guestkallsyms", 0, "FILE", take_file, AT(search.guest_kallsyms),
	 "a copy of a guest's /proc/kallsyms, beside its kcore"},
	{"guestvmlinux", 0, "FILE", take_file, AT(search.guest_vmlinux), "a guest's kernel"},
	{"guestmount", 0, "DIR", take_folder, AT(search.guest_mount),
	 "DIR/PID is the root of the guest that PID runs"},
	{"guest-code", 0, NULL, take_switch, AT(search.guest_code),
	 "a guest runs the code of its hypervisor"},
	{"inline", 0, NULL, take_switch, AT(shows_inlined), "show inlined functions in traces too"},
	{"no-inline", 0, NULL, take_switch, AT(hides_inlined), "do not show them in samples"},
	{"stitch-lbr", 0, NULL, take_switch, AT(stitches_lbr), "join LBR call stacks to go deeper"},
	{"no-demangle", 0, NULL, take_switch, AT(keeps_mangled), "leave mangled names as they are"},
	{"show-stubs", 0, NULL, take_switch, AT(shows_stubs), "show PLT entries and thunks as functions"},

	{"time", 0, "FROM,TO", take_time, 0, "seconds as in perf; +1ms from the start, -1ms from the end",
	 "Selection"},
	{"pid", 0, "LIST", take_ids, AT(selection.pids), "only these processes"},
	{"tid", 0, "LIST", take_ids, AT(selection.tids), "only these threads"},
	{"comm", 0, "LIST", take_comms, 0, "only threads of these names"},
	{"cpu", 0, "LIST", take_ids, AT(selection.cpus), "only these CPUs, such as 0,4-7"},
	{"event", 0, "NAME", take_text, AT(event), "the sampled event to show (the first)"},
	{"function", 0, "GLOB", take_function, 0, "only what runs under matching calls; repeatable"},
	{"slowest", 0, "N", take_count, AT(call_filter.slowest), "only the N longest of these calls"},
	{"last", 0, "N", take_count, AT(last_calls), "only from the Nth last call on"},
	{"hide", 0, "GLOB", take_hide, 0, "leave out a function or program; !GLOB, all others"},

	{"min-duration", 0, "TIME", take_duration, AT(min_duration), "leave out shorter slices, such as 2us",
	 "Timelines"},
	{"max-slices", 0, "N", take_count, AT(max_slices), "keep the N longest slices"},
	{"max-depth", 0, "N", take_max_depth, AT(settings.max_depth), "leave out deeper slices (250)"},
	{"slice-counts", 0, NULL, take_switch, AT(shows_counts),
	 "note instructions, cycles and IPC on each slice"},

	{"strict", 0, NULL, take_switch, AT(gates.is_strict),
	 "a gap, lost data, damage or a mismatched program", "Gates, which exit with 3 on"},
	{"max-unresolved", 0, "PERCENT", take_percent, AT(gates.max_unresolved),
	 "more weight than this without a function name"},
	{"max-regression", 0, "PERCENT", take_percent, AT(gates.max_regression),
	 "more growth than this, in all or in a function,"},
	{"baseline", 0, "FILE", take_baseline, 0, "since this pprof, csv or recording; repeatable"},
	{"gate", 0, "SCOPE", take_gate_scope, AT(gates.scope), "whole judges only the total (functions)"},

	{"jobs", 'j', "N", take_jobs, AT(jobs), "threads to use (all CPUs, up to 32)", "General"},
	{"quiet", 'q', NULL, take_switch, AT(is_quiet), "print only warnings and errors"},
	{"verbose", 'v', NULL, take_switch, AT(settings.is_verbose), "say more"},
	{"help", 'h', NULL, take_switch, AT(wants_help), "print this"},
	{"version", 0, NULL, take_switch, AT(wants_version), "print the version"},
};

static void add_formats(struct buffer *out)
{
	buffer_add_text(out, "\nFormats:\n");
	for (const struct format *const *format = formats; *format; format++) {
		const char *suffix = (*format)->suffixes[0], *purpose = (*format)->purpose;
		buffer_printf(out, "  %-11s %-16s %s\n", (*format)->name, suffix ? suffix : "",
			      purpose ? purpose : "");
	}
}

void flags_add_help(struct buffer *out)
{
	buffer_add_text(out,
			"Usage: perfreel [OPTION]... [INPUT]...\n"
			"Turns what perf record wrote (by default perf.data) into timelines and profiles.\n\n"
			"  perfreel                     a timeline for https://ui.perfetto.dev\n"
			"  perfreel -o functions:-      where the time went\n"
			"  perfreel -o flame.svg        the same as a flame graph\n");
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		AUTO_FREE char *letter = flag->letter ? format_text("-%c, ", flag->letter) : copy_text("");
		AUTO_FREE char *usage = format_text("%s--%s %s", letter, flag->name,
						    flag->value_name ? flag->value_name : "");
		if (flag->heading)
			buffer_printf(out, "\n%s:\n", flag->heading);
		buffer_printf(out, "  %-28s %s\n", usage, flag->help);
	}
	add_formats(out);
	buffer_add_text(out, "\nThe manual, perfreel(1), has the rest.\n");
}

static int code_of(const struct flag *flag)
{
	return flag->letter ? flag->letter : FIRST_LONG_ONLY + (int)(flag - flags);
}

/* `word` is the last that getopt is done with, and `code` that of the flag in it, if it knew one. */
static bool refuse_flag(const char *word, int code, struct error *error)
{
	AUTO_FREE char *name = format_text("%.*s", (int)strcspn(word, "="), word);
	struct spelling spelling = {name + strspn(name, "-")};
	AUTO_BUFFER struct buffer longer = {0};
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
		if (code_of(flag) == code && flag->value_name)
			return fail_usage(error, "%s needs a value: --%s %s", word, flag->name,
					  flag->value_name);
		if (code_of(flag) == code)
			return fail_usage(error, "--%s takes no value", flag->name);
		spelling_offer(&spelling, flag->name);
		if (*spelling.typed && starts_with(flag->name, spelling.typed))
			buffer_printf(&longer, "%s--%s", longer.count ? " or " : "", flag->name);
	}
	if (code)
		return fail_usage(error, "-%c: no such option%s", code,
				  code == 'i' ? "; name the input without one" : "; long ones begin with --");
	if (longer.count)
		return fail_usage(error, "%s: write out %s", name, buffer_text(&longer));
	AUTO_FREE char *hint = spelling_hint(&spelling, "--");
	return fail_usage(error, "%s: no such option%s", name, hint);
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
			return refuse_flag(argv[optind - 1], optopt, error);
		if (!flag->take(
			    (struct use){options, flag->name, optarg, (char *)options + flag->field, error}))
			return false;
	}
	for (int i = optind; i < argc; i++)
		vector_push(&options->inputs, argv[i]);
	return true;
}

/* The serial part of a conversion leaves more threads nothing to do, and each has caches of its own. */
static unsigned usual_jobs(void)
{
	enum { MOST_USEFUL = 32 };
	cpu_set_t cpus;
	return sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (unsigned)MIN(CPU_COUNT(&cpus), MOST_USEFUL);
}

static const char *default_output(struct options *options)
{
	const char *name = base_name(options->inputs.at[0]);
	if (options->splits)
		return "%i.pftrace";
	if (options->inputs.count > 1 || !ends_with(name, ".data"))
		return "perf.pftrace";
	AUTO_FREE char *path = format_text("%.*s.pftrace", (int)(strlen(name) - strlen(".data")), name);
	return arena_copy_text(&options->texts, path, strlen(path));
}

static bool check_pairs(const struct options *options, struct error *error)
{
	const struct gates *gates = &options->gates;
	if (options->call_filter.slowest && !options->call_filter.globs.count)
		return fail_usage(error, "--slowest needs --function GLOB, to say of which calls");
	if (options->call_filter.slowest && options->last_calls)
		return fail_usage(
			error,
			"--last and --slowest each pick calls, so give only one; --time=-1ms, counts back by time");
	if (gates->scope != GATE_FUNCTIONS && gates->max_regression < 0)
		return fail_usage(error,
				  "--gate needs --max-regression PERCENT, to say how much growth fails");
	if (gates->baselines.count)
		return true;
	if (gates->max_regression >= 0)
		return fail_usage(error,
				  "--max-regression needs --baseline FILE, an earlier run to compare with");
	vector_each (output, &options->outputs)
		if (output->format->needs & NEEDS_BASELINE)
			return fail_usage(error,
					  "-o %s needs --baseline FILE, an earlier run to compare with",
					  output->format->name);
	return true;
}

bool flags_parse(struct options *options, int argc, char **argv, struct error *error)
{
	*options = (struct options){.settings.max_depth = USUAL_MAX_DEPTH,
				    .settings.sample_branches = USUAL_SAMPLE_BRANCHES,
				    .settings.sample_frames = USUAL_SAMPLE_FRAMES,
				    .selection.to = UINT64_MAX,
				    .gates = {.max_unresolved = -1, .max_regression = -1},
				    .jobs = usual_jobs()};
	if (!take_flags(options, argc, argv, error))
		return false;
	if (!options->inputs.count)
		vector_push(&options->inputs, "perf.data");
	if (!options->outputs.count && options->gates.baselines.count && options->gates.max_regression < 0)
		vector_push(&options->outputs,
			    (struct output_request){&diff_format, options->splits ? "%i.diff" : "-"});
	options->has_default_output = !options->outputs.count;
	if (options->has_default_output)
		vector_push(&options->outputs,
			    (struct output_request){&perfetto_format, default_output(options)});
	return check_pairs(options, error) && profile_options_expand(options, error);
}
