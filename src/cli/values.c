#include "cli/values.h"

#include "base/spelling.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>

enum { MOST_IDS_IN_A_RANGE = 1 << 16 };

bool take_switch(struct use use)
{
	*(bool *)use.field = true;
	return true;
}

static bool check_path(struct use use, bool is_folder)
{
	struct stat status;
	if (stat(use.value, &status))
		return fail_usage(use.error, "--%s %s: %s", use.name, use.value, strerror(errno));
	if (S_ISDIR(status.st_mode) != is_folder)
		return fail_usage(use.error, "--%s %s: expected a %s", use.name, use.value,
				  is_folder ? "folder" : "file");
	return true;
}

bool take_buildid_dir(struct use use)
{
	struct stat status;
	use.options->search.buildid_dir = use.value;
	return check_path(use, stat(use.value, &status) || !S_ISREG(status.st_mode));
}

bool take_debuginfod(struct use use)
{
#ifdef HAVE_DEBUGINFOD
	use.options->search.asks_debuginfod = true;
	return true;
#else
	return fail_usage(use.error,
			  "--%s: perfreel was built without it; install libdebuginfod-dev and build again",
			  use.name);
#endif
}

bool take_file(struct use use)
{
	*(const char **)use.field = use.value;
	return check_path(use, false);
}

bool take_folder(struct use use)
{
	*(const char **)use.field = use.value;
	return check_path(use, true);
}

bool take_text(struct use use)
{
	const char **text = use.field;
	if (*text && strcmp(*text, use.value) != 0)
		return fail_usage(use.error, "--%s %s: there is already %s, and only one can be given",
				  use.name, use.value, *text);
	*text = use.value;
	return true;
}

bool take_symfs(struct use use)
{
	vector_push(&use.options->search.roots, use.value);
	return check_path(use, true);
}

bool take_debug_dir(struct use use)
{
	vector_push(&use.options->search.debug_dirs, use.value);
	return check_path(use, true);
}

bool take_source_map(struct use use)
{
	const char *sign = strchr(use.value, '=');
	if (!sign || sign == use.value || !sign[1])
		return fail_usage(use.error, "--%s %s: expected two folders, such as /build/project=.",
				  use.name, use.value);
	vector_push(&use.options->search.source_maps, use.value);
	use.value = sign + 1;
	return check_path(use, true);
}

bool take_binary(struct use use)
{
	vector_push(&use.options->search.binaries, use.value);
	return check_path(use, false);
}

bool take_baseline(struct use use)
{
	struct stat status;
	vector_push(&use.options->gates.baselines, use.value);
	return check_path(use, stat(use.value, &status) == 0 && S_ISDIR(status.st_mode));
}

static bool take_number_from(struct use use, unsigned long least, unsigned long most)
{
	char *end;
	unsigned long number = strtoul(use.value, &end, 10);
	if (*end || end == use.value || use.value[0] == '-' || number < least || number > most)
		return fail_usage(use.error, "--%s %s: expected a whole number from %lu to %lu", use.name,
				  use.value, least, most);
	*(unsigned *)use.field = (unsigned)number;
	return true;
}

static bool take_number(struct use use, unsigned long most)
{
	return take_number_from(use, 1, most);
}

bool take_jobs(struct use use)
{
	return take_number(use, MOST_JOBS);
}

bool take_max_depth(struct use use)
{
	return take_number(use, DEEPEST_EVENT);
}

bool take_count(struct use use)
{
	return take_number(use, UINT_MAX);
}

bool take_sample_depth(struct use use)
{
	enum { DEEPEST = 1024 }; /* a record of perf.data has 64 KiB at most */
	return take_number_from(use, 0, DEEPEST);
}

bool take_profile_for(struct use use)
{
	vector_push(&use.options->profile_for, use.value);
	return take_binary(use);
}

bool take_function(struct use use)
{
	vector_push(&use.options->call_filter.globs, use.value);
	return true;
}

bool take_percent(struct use use)
{
	char *end;
	double percent = strtod(use.value, &end);
	if (end == use.value || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
		return fail_usage(use.error, "--%s %s: expected a percentage, such as 2.5", use.name,
				  use.value);
	*(double *)use.field = percent;
	return true;
}

/* Exact, which a double would not be for the nanoseconds of a long uptime. `unit` is for a bare number. */
static bool parse_duration(const char *text, uint64_t unit, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		uint64_t size;
	} units[] = {{"ns", 1}, {"us", 1000}, {"µs", 1000}, {"ms", 1000000}, {"s", SECOND}};
	const char *suffix = text + strspn(text, "0123456789.");
	unit = *suffix ? 0 : unit;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strcmp(suffix, units[i].name) == 0)
			unit = units[i].size;
	if (!unit || !strpbrk(text, "0123456789"))
		return false;

	uint64_t sum = 0;
	for (; isdigit((unsigned char)*text); text++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, (uint64_t)(*text - '0') * unit, &sum))
			return false;
	for (text += *text == '.'; isdigit((unsigned char)*text); text++)
		sum += (uint64_t)(*text - '0') * (unit /= 10);
	*nanoseconds = sum;
	return text == suffix && sum <= INT64_MAX;
}

bool take_duration(struct use use)
{
	return parse_duration(use.value, strcmp(use.value, "0") == 0, use.field) ||
	       fail_usage(use.error,
			  "--%s %s: expected a time with its unit (ns, us, ms or s), such as 1.5us", use.name,
			  use.value);
}

static bool parse_bound(const char *text, uint64_t *time, enum time_origin *origin)
{
	*origin = *text == '+' ? FROM_START : *text == '-' ? FROM_END : FROM_ZERO;
	return !*text || parse_duration(text + (*origin != FROM_ZERO), SECOND, time);
}

static bool is_in_order(const struct options *options)
{
	const struct selection *selection = &options->selection;
	return options->from_origin != options->to_origin ||
	       (options->from_origin == FROM_END ? selection->from >= selection->to
						 : selection->from <= selection->to);
}

bool take_time(struct use use)
{
	struct options *options = use.options;
	struct selection *selection = &options->selection;
	AUTO_FREE char *from = copy_text(use.value);
	char *to = strchrnul(from, ',');
	if (*to)
		*to++ = '\0';
	if (selection->from || selection->to != UINT64_MAX)
		return fail_usage(use.error, "--time %s: there can be only one window; convert once for each",
				  use.value);
	if (!parse_bound(from, &selection->from, &options->from_origin) ||
	    !parse_bound(to, &selection->to, &options->to_origin))
		return fail_usage(
			use.error,
			"--time %s: expected FROM,TO in seconds as perf script shows them (8123.5,8123.502), "
			"from the start (+1.5ms,+2ms) or back from the end (-2ms,-1ms); either may be left out",
			use.value);
	return is_in_order(options) ||
	       fail_usage(use.error,
			  "--time %s: it ends before it begins; the second is a time too, not a length",
			  use.value);
}

bool take_hide(struct use use)
{
	bool is_negated = *use.value == '!';
	struct globs *globs = is_negated ? &use.options->hide.shown : &use.options->hide.hidden;
	vector_push(globs, use.value + is_negated);
	return true;
}

bool take_ids(struct use use)
{
	struct id_list *list = use.field;
	for (const char *at = use.value; isdigit((unsigned char)*at); at++) {
		char *end;
		unsigned long first = strtoul(at, &end, 10), last = first;
		if (*end == '-' && isdigit((unsigned char)end[1]))
			last = strtoul(end + 1, &end, 10);
		if (last > INT32_MAX || first > last || last - first >= MOST_IDS_IN_A_RANGE)
			break;
		for (unsigned long id = first; id <= last; id++)
			vector_push(list, (int32_t)id);
		at = end;
		if (!*at)
			return true;
		if (*at != ',')
			break;
	}
	return fail_usage(use.error, "--%s %s: expected numbers and ranges, such as 1,4-7", use.name,
			  use.value);
}

bool take_comms(struct use use)
{
	for (const char *at = use.value, *end; true; at = end + 1) {
		end = strchrnul(at, ',');
		vector_push(&use.options->selection.comms,
			    arena_copy_text(&use.options->texts, at, (size_t)(end - at)));
		if (!*end)
			return true;
	}
}

static bool take_choice(struct use use, const char *const *names, unsigned first, unsigned count)
{
	AUTO_BUFFER struct buffer list = {0};
	struct spelling spelling = {use.value};
	for (unsigned i = first; i < count; i++) {
		if (strcmp(use.value, names[i]) == 0) {
			*(unsigned *)use.field = i;
			return true;
		}
		buffer_printf(&list, "%s%s", i > first ? ", " : "", names[i]);
		spelling_offer(&spelling, names[i]);
	}
	AUTO_FREE char *hint = spelling_hint(&spelling, "");
	return fail_usage(use.error, "--%s %s: expected one of %s%s", use.name, use.value, buffer_text(&list),
			  hint);
}

bool take_weight(struct use use)
{
	return take_choice(use, weight_names, WEIGHT_DEFAULT + 1, WEIGHTS);
}

bool take_grouping(struct use use)
{
	return take_choice(use, grouping_names, 0, GROUPINGS);
}

bool take_sort_column(struct use use)
{
	return take_choice(use, sort_column_names, 0, SORT_COLUMNS);
}

bool take_gate_scope(struct use use)
{
	return take_choice(use, gate_scope_names, 0, GATE_SCOPES);
}

bool take_autofdo_addresses(struct use use)
{
	return take_choice(use, autofdo_address_names, AUTOFDO_UNSTATED + 1, AUTOFDO_READINGS);
}

static bool refuse_output(struct use use, const char *prefix)
{
	const char *dot = strrchr(use.value, '.');
	bool is_by_suffix = !prefix && dot;
	struct spelling spelling = {is_by_suffix ? dot : prefix ? prefix : use.value};
	AUTO_BUFFER struct buffer names = {0};
	for (const struct format *const *format = formats; *format; format++) {
		const char *word = is_by_suffix ? (*format)->suffixes[0] : (*format)->name;
		if (word)
			spelling_offer(&spelling, word);
		buffer_printf(&names, "%s%s", format > formats ? ", " : "", (*format)->name);
	}
	AUTO_FREE char *hint = is_by_suffix && strcmp(dot, ".data") == 0
				       ? format_text("; did you mean %s:%s?", perfdata_format.name, use.value)
				       : spelling_hint(&spelling, "");
	return fail_usage(use.error, "-o %s: %s; write it as FORMAT:FILE, with one of %s%s", use.value,
			  prefix ? "no such format" : "that name implies no format", buffer_text(&names),
			  hint);
}

bool take_output(struct use use)
{
	size_t length = strcspn(use.value, ":/.");
	AUTO_FREE char *prefix =
		use.value[length] == ':' ? format_text("%.*s", (int)length, use.value) : NULL;
	struct output_request request = {prefix ? format_named(prefix, length) : format_implied_by(use.value),
					 prefix ? use.value + length + 1 : use.value};
	if (!request.format && !format_named(use.value, strlen(use.value)))
		return refuse_output(use, prefix);
	if (!request.format || !*request.path)
		return fail_usage(use.error, "-o %s: name a file too, or standard output: -o %.*s:-",
				  use.value, (int)length, use.value);
	vector_push(&use.options->outputs, request);
	return true;
}
