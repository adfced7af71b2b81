#include "symbols/source_text.h"

#include "base/file.h"
#include "symbols/dwarf/lines.h"

#ifdef HAVE_LIBMD
#include <md5.h>
#endif

enum { LARGEST_SOURCE = 1 << 28 };

/* Without "." and "..", going by the text alone. To be freed. */
static char *tidy_path(const char *path)
{
	AUTO_BUFFER struct buffer tidy = {0};
	size_t removable = 0;
	for (const char *part = path; *(part += strspn(part, "/")); part += strcspn(part, "/")) {
		size_t length = strcspn(part, "/");
		bool is_parent = length == 2 && starts_with(part, "..");
		if (is_parent && removable) {
			buffer_commit(&tidy, memrchr(tidy.at, '/', tidy.count));
			removable--;
		} else if (length != 1 || *part != '.') {
			buffer_printf(&tidy, "/%.*s", (int)length, part);
			removable += !is_parent;
		}
	}
	return copy_text(buffer_text(&tidy) + (path[0] != '/' && tidy.count));
}

struct found_source {
	int descriptor;
	char *path;
};

/* ".." after a symbolic link does not lead where its text says, and then the path has to stay as it is. */
static bool accept_source(struct file_query *query, const struct offered_file *offered)
{
	struct found_source *found = query->context;
	struct stat opened, named;
	*found = (struct found_source){offered->descriptor, tidy_path(offered->path)};
	if (fstat(offered->descriptor, &opened) || stat(found->path, &named) ||
	    !is_same_file(&opened, &named)) {
		free(found->path);
		found->path = copy_text(offered->path);
	}
	return true;
}

static struct found_source find_source(const struct program *program, const char *file)
{
	struct found_source found = {-1};
	struct file_query query = {
		.role = FILE_SOURCE, .path = file, .accept = accept_source, .context = &found};
	if (!find_file(&program->programs->finders, &query))
		found.path = tidy_path(file);
	return found;
}

static bool read_source(int descriptor, struct buffer *text)
{
	struct stat status;
	return descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_size &&
	       status.st_size <= LARGEST_SOURCE && read_whole(dup(descriptor), text);
}

static enum source_status check_date(int descriptor, const struct program *program)
{
	struct stat source, built;
	const char *path = program->debug_info.file.path;
	bool is_newer = path && stat(path, &built) == 0 && fstat(descriptor, &source) == 0 &&
			modified_at(&source) > modified_at(&built);
	return is_newer ? SOURCE_IS_NEWER : SOURCE_FOUND;
}

static enum source_status check_source(int descriptor, struct program *program, const char *file UNUSED)
{
	if (descriptor < 0)
		return SOURCE_MISSING;
#ifdef HAVE_LIBMD
	const uint8_t *expected = program_source_checksum(program, file);
	AUTO_BUFFER struct buffer text = {0};
	if (expected && read_source(descriptor, &text)) {
		uint8_t checksum[MD5_DIGEST_LENGTH];
		MD5_CTX context;
		MD5Init(&context);
		MD5Update(&context, (const uint8_t *)text.at, text.count);
		MD5Final(checksum, &context);
		return memcmp(checksum, expected, sizeof checksum) == 0 ? SOURCE_FOUND : SOURCE_DIFFERS;
	}
#endif
	return check_date(descriptor, program);
}

static struct source_text *add_source(struct sources *sources, struct program *program, const char *file)
{
	struct found_source found = find_source(program, file);
	const char *path = names_intern_text(&sources->paths, found.path);
	enum source_status status = check_source(found.descriptor, program, file);
	close_indirect(&found.descriptor);
	free(found.path);

	struct map_entry *entry = map_put(&sources->by_path, (uintptr_t)path, 0);
	if (!entry->pointer) {
		entry->pointer = NEW(struct source_text);
		vector_push(&sources->all, entry->pointer);
	}
	struct source_text *source = entry->pointer;
	if (!source->path || status < source->status) {
		source->path = path;
		source->status = status;
		source->program = program;
		source->compiled_path = file;
	}
	return source;
}

struct source_text *sources_find(struct sources *sources, struct program *program, const char *file)
{
	if (!file)
		return NULL;
	struct map_entry *entry = map_put(&sources->by_name, (uintptr_t)file, (uintptr_t)program);
	if (!entry->pointer)
		entry->pointer = add_source(sources, program, file);
	return entry->pointer;
}

void sources_free(struct sources *sources)
{
	vector_each (source, &sources->all) {
		buffer_free(&(*source)->text);
		vector_free(&(*source)->line_starts);
		free(*source);
	}
	vector_free(&sources->all);
	map_free(&sources->by_name);
	map_free(&sources->by_path);
	names_free(&sources->paths);
}

/* Compilers end a line at LF, CRLF or a lone CR, and skip a byte order mark. */
static void split_lines(struct source_text *source)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct buffer *text = &source->text;
	size_t at = starts_with(buffer_text(text), byte_order_mark) ? strlen(byte_order_mark) : 0;
	while (at < text->count) {
		vector_push(&source->line_starts, at);
		while (at < text->count && text->at[at] != '\n' && text->at[at] != '\r')
			at++;
		size_t break_size = starts_with(text->at + at, "\r\n") ? 2 : 1;
		text->at[at] = '\0';
		at += break_size;
	}
}

const char *source_text_line(struct source_text *source, unsigned line)
{
	if (!source || source->status <= SOURCE_DIFFERS)
		return NULL;
	if (!source->is_read) {
		struct found_source found = find_source(source->program, source->compiled_path);
		if (read_source(found.descriptor, &source->text))
			split_lines(source);
		close_indirect(&found.descriptor);
		free(found.path);
		source->is_read = true;
	}
	return line && line <= source->line_starts.count ? source->text.at + source->line_starts.at[line - 1]
							 : NULL;
}
