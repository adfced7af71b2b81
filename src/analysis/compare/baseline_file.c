#include "analysis/compare/baseline_file.h"

#include "analysis/compare/stored_runs.h"
#include "analysis/compare/table.h"
#include "base/unpack.h"

#include <errno.h>
#include <fcntl.h>

enum { LARGEST_BASELINE = 1 << 30 };

static bool read_unpacked(struct file *file, struct buffer *text, struct error *error)
{
	struct stat status;
	if (file->descriptor < 0 || fstat(file->descriptor, &status) || S_ISDIR(status.st_mode))
		return fail(error, "%s: cannot read: %s", file->name,
			    strerror(file->descriptor < 0 ? errno : EISDIR));
	file->size = (uint64_t)status.st_size;
	if (S_ISFIFO(status.st_mode) && !file_spool(file, error))
		return false;

	struct warnings damage = {0};
	if (file_unpack(file, NULL, &damage, error) && damage.list.count)
		error_set(error, "%s: cannot read it to its end; it is damaged or cut short", file->name);
	warnings_free(&damage);
	if (file->size > LARGEST_BASELINE)
		error_set(error, "%s: larger than %s, so it is no baseline", file->name,
			  show_size(LARGEST_BASELINE).text);
	if (!error_is_set(error) && file_read(file, 0, buffer_room(text, file->size), file->size, error))
		text->count = file->size;
	return !error_is_set(error);
}

bool baseline_file_read(struct runs *runs, const char *path, struct warnings *warnings, struct error *error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	AUTO_BUFFER struct buffer content = {0};
	struct file file = {.name = copy_text(path)};
	file.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	bool is_read = read_unpacked(&file, &content, error);
	file_close(&file);
	if (!is_read)
		return false;

	const char *text = buffer_text(&content);
	struct cursor bytes = cursor_over(text, content.count, false);
	if (starts_with(text, "PERFILE2"))
		return fail(
			error,
			"%s: a recording that is a baseline cannot come through a pipe; save it in a file",
			path);
	if (stored_runs_is_pprof(bytes))
		return stored_runs_parse(runs, bytes, path, error);
	if (strlen(text) < content.count)
		return fail(
			error,
			"%s: this is not text, a pprof file or a recording; if it is a spreadsheet, save it as CSV in UTF-8",
			path);
	text += starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
	return table_parse(runs, text, path, warnings, error);
}
