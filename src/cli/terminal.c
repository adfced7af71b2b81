#include "cli/terminal.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

void say(const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	va_end(arguments);

	AUTO_BUFFER struct buffer line = {0};
	add_printable(&line, text);
	fprintf(stderr, "%s\n", buffer_text(&line));
}

static double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void draw(void *context, uint64_t done, uint64_t total)
{
	static const char filled[] = "##############################";
	static const double pause_between_draws = 0.1;
	struct progress_bar *bar = context;
	double now = seconds_now();
	if (now - bar->drawn < pause_between_draws || !done || done > total)
		return;
	double share = (double)done / (double)total, left = (now - bar->started) * (1 - share) / share;
	int width = (int)strlen(filled);
	fprintf(stderr, "\r%s [%-*.*s] %3.0f%%  %.*f s left\033[K", bar->task, width, (int)(share * width),
		filled, 100 * share, left < 10, left);
	bar->drawn = now;
	bar->is_drawn = true;
}

static struct progress begin(void *context, const char *task)
{
	struct progress_bar *bar = context;
	bar->task = task;
	bar->started = bar->drawn = seconds_now();
	return (struct progress){bar->is_wanted ? draw : NULL, bar};
}

static void end(void *context)
{
	struct progress_bar *bar = context;
	if (bar->is_drawn)
		fputs("\r\033[K", stderr);
	bar->is_drawn = false;
}

/* It may run beside draw(), so it has state of its own, and writes its line in one piece. */
static void draw_download(void *context, const char *name, uint64_t done, uint64_t total)
{
	static const double pause_between_draws = 0.1;
	struct progress_bar *bar = context;
	if (!name && bar->download_drawn > 0) {
		fputs("\r\033[K", stderr);
		bar->download_drawn = 0;
	}
	if (!name || !bar->is_wanted || seconds_now() - bar->download_drawn < pause_between_draws)
		return;
	AUTO_BUFFER struct buffer shown = {0};
	add_printable(&shown, name);
	AUTO_FREE char *amount =
		total ? format_text(": %s of %s", show_size(done).text, show_size(total).text)
		      : copy_text("");
	fprintf(stderr, "\rAsking debuginfod for %.40s%s\033[K", buffer_text(&shown), amount);
	bar->download_drawn = seconds_now();
}

struct progress_display progress_bar_init(struct progress_bar *bar, bool is_quiet)
{
	const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
	bool is_plain = (terminal && strcmp(terminal, "dumb") == 0) || (no_colour && *no_colour);
	*bar = (struct progress_bar){.is_wanted = !is_quiet && !is_plain && isatty(STDERR_FILENO)};
	return (struct progress_display){begin, end, bar, draw_download};
}
