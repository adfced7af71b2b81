#include "output/format.h"

#include "base/text.h"

const struct format *const formats[] = {
	&perfetto_format,  &chrome_format,     &folded_format,	 &flamegraph_format, &pprof_format,
	&functions_format, &csv_format,	       &outliers_format, &calls_format,	     &callgraph_format,
	&diff_format,	   &markdown_format,   &lines_format,	 &annotate_format,   &callgrind_format,
	&lcov_format,	   &perfscript_format, &profgen_format,	 &bolt_format,	     &autofdo_format,
	&perfdata_format,  &listing_format,    &memprof_format,	 &summary_format,    NULL,
};

const struct format *format_named(const char *name, size_t length)
{
	for (const struct format *const *format = formats; *format; format++)
		if (strlen((*format)->name) == length && memcmp((*format)->name, name, length) == 0)
			return *format;
	return NULL;
}

/* The longest suffix wins, so "summary.json" is no timeline. */
const struct format *format_implied_by(const char *path)
{
	const struct format *best = NULL;
	size_t best_length = 0;
	for (const struct format *const *format = formats; *format; format++) {
		for (const char *const *suffix = (*format)->suffixes; *suffix; suffix++) {
			AUTO_FREE char *compressed = format_text("%s.gz", *suffix);
			if ((ends_with(path, *suffix) || ends_with(path, compressed)) &&
			    strlen(*suffix) > best_length) {
				best = *format;
				best_length = strlen(*suffix);
			}
		}
	}
	return best;
}
