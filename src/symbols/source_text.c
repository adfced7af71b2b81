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

static bool read_source(int descriptor, struct buffer *text)
{
	struct stat status;
	return descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_size &&
	       status.st_size <= LARGEST_SOURCE && read_whole(dup(descriptor), text);
}

static bool is_newer(int descriptor, const struct program *program)
{
	struct stat source, built;
	const char *path = program->go_table ? program->file.path : program->debug_info.file.path;
	return path && stat(path, &built) == 0 && fstat(descriptor, &source) == 0 &&
	       modified_at(&source) > modified_at(&built);
}

/* A file that was found by the program's build id is of that build, whatever its date. */
static enum source_status check_source(const struct offered_file *offered, struct program *program,
				       const char *file UNUSED)
{
#ifdef HAVE_LIBMD
	const uint8_t *expected = program_source_checksum(program, file);
	AUTO_BUFFER struct buffer text = {0};
	if (expected && read_source(offered->descriptor, &text)) {
		uint8_t checksum[MD5_DIGEST_LENGTH];
		MD5_CTX context;
		MD5Init(&context);
		MD5Update(&context, (const uint8_t *)text.at, text.count);
		MD5Final(checksum, &context);
		return memcmp(checksum, expected, sizeof checksum) == 0 ? SOURCE_FOUND : SOURCE_DIFFERS;
	}
#endif
	return offered->is_named && is_newer(offered->descriptor, program) ? SOURCE_IS_NEWER : SOURCE_FOUND;
}

/* ".." after a symbolic link does not lead where its text says, and then the path has to stay as it is. */
static char *path_to_show(const struct offered_file *offered)
{
	AUTO_FREE char *tidy = tidy_path(offered->path);
	struct stat opened, named;
	bool is_same = fstat(offered->descriptor, &opened) == 0 && stat(tidy, &named) == 0 &&
		       is_same_file(&opened, &named);
	return copy_text(is_same ? tidy : offered->path);
}

/* The best offer so far. */
struct found_source {
	struct program *program;
	enum source_status status;
	int descriptor;
	char *path;
};

static void found_source_free(struct found_source *found)
{
	close_indirect(&found->descriptor);
	free(found->path);
}

/* A newer file is often just a fresh copy, so only one that was found by the build id takes its place. */
static bool accept_source(struct file_query *query, const struct offered_file *offered)
{
	struct found_source *found = query->context;
	enum source_status status = check_source(offered, found->program, query->path);
	if (status <= found->status || (found->status == SOURCE_IS_NEWER && offered->is_named)) {
		close(offered->descriptor);
		return false;
	}
	found_source_free(found);
	*found = (struct found_source){found->program, status, offered->descriptor, path_to_show(offered)};
	return status == SOURCE_FOUND;
}

static struct found_source find_source(struct program *program, const char *file)
{
	struct found_source found = {program, SOURCE_MISSING, -1, tidy_path(file)};
	struct file_query query = {.role = FILE_SOURCE,
				   .path = file,
				   .build_id = program->file.build_id,
				   .accept = accept_source,
				   .context = &found};
	find_file(&program->programs->finders, &query);
	return found;
}

static struct source_text *add_source(struct sources *sources, struct program *program, const char *file)
{
	struct found_source found = find_source(program, file);
	const char *path = names_intern_text(&sources->paths, found.path);
	found_source_free(&found);

	struct map_entry *entry = map_put(&sources->by_path, (uintptr_t)path, 0);
	if (!entry->pointer) {
		entry->pointer = NEW(struct source_text);
		vector_push(&sources->all, entry->pointer);
	}
	struct source_text *source = entry->pointer;
	if (!source->path || found.status < source->status) {
		source->path = path;
		source->name = names_intern_text(&sources->paths, base_name(file));
		source->status = found.status;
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
		found_source_free(&found);
		source->is_read = true;
	}
	return line && line <= source->line_starts.count ? source->text.at + source->line_starts.at[line - 1]
							 : NULL;
}
