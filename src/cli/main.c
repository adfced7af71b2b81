#include "base/file.h"
#include "cli/flags.h"
#include "cli/report.h"
#include "cli/run.h"

#include <fcntl.h>
#include <signal.h>

static enum exit_status print_about(const struct options *options)
{
	AUTO_BUFFER struct buffer text = {0};
	if (options->wants_help)
		flags_add_help(&text);
	else
		buffer_add_text(&text, PACKAGE_STRING "\n");
	return write_fully(STDOUT_FILENO, text.at, text.count) ? EXIT_CONVERTED : EXIT_FAILED;
}

/* Programs are mapped, unlike recordings. Outputs have no names yet, so there is nothing to clean up. */
static void report_shrunk_program(int signal_number UNUSED)
{
	static const char message[] =
		"perfreel: a program or its debug file was cut short while it was read; "
		"convert again once nothing writes to it\n";
	/* NOLINTNEXTLINE(bugprone-signal-handler): it only calls write() */
	write_fully(STDERR_FILENO, message, sizeof message - 1);
	_exit(EXIT_FAILED);
}

/* Or a file of ours would get the number of one that is closed, and with it what is meant for that. */
static void reserve_standard_descriptors(void)
{
	for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
		if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			_exit(EXIT_FAILED);
}

int main(int argc, char **argv)
{
	reserve_standard_descriptors();
	signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is a failed write like any other */
	signal(SIGPIPE, SIG_DFL); /* so that a closed pipe ends the run quietly, whatever the parent chose */
	signal(SIGBUS, report_shrunk_program);

	struct options options;
	struct error error = {0};
	enum exit_status status = EXIT_USAGE;
	if (!flags_parse(&options, argc, argv, &error))
		report_error(&error);
	else if (options.wants_help || options.wants_version)
		status = print_about(&options);
	else
		status = run_command(&options);
	options_free(&options);
	return (int)status;
}
