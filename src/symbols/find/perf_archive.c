#include "symbols/find/perf_archive.h"

#include "base/file.h"
#include "base/shared_library.h"

#include <errno.h>

#ifdef HAVE_LIBARCHIVE
#include <archive.h>
#include <archive_entry.h>

/* Programs pack to about a third. The limit is the one for packed recordings. */
enum { BLOCK_SIZE = 1 << 16, FREE_BYTES = 64 << 20, BEST_RATIO = 1000 };

struct tar_reader {
	IMPORTED(archive_read_new);
	IMPORTED(archive_read_free);
	IMPORTED(archive_read_support_format_tar);
	IMPORTED(archive_read_support_filter_bzip2);
	IMPORTED(archive_read_support_filter_gzip);
	IMPORTED(archive_read_support_filter_xz);
	IMPORTED(archive_read_support_filter_zstd);
	IMPORTED(archive_read_open_fd);
	IMPORTED(archive_read_next_header);
	IMPORTED(archive_read_data_into_fd);
	IMPORTED(archive_error_string);
	IMPORTED(archive_entry_pathname);
	IMPORTED(archive_entry_size);
	struct archive *tar;
	uint64_t bytes_left; /* that may yet be unpacked */
};

static char *load_library(struct tar_reader *reader)
{
	const struct imported_function functions[] = {
		IMPORT(reader, archive_read_new),
		IMPORT(reader, archive_read_free),
		IMPORT(reader, archive_read_support_format_tar),
		IMPORT(reader, archive_read_support_filter_bzip2),
		IMPORT(reader, archive_read_support_filter_gzip),
		IMPORT(reader, archive_read_support_filter_xz),
		IMPORT(reader, archive_read_support_filter_zstd),
		IMPORT(reader, archive_read_open_fd),
		IMPORT(reader, archive_read_next_header),
		IMPORT(reader, archive_read_data_into_fd),
		IMPORT(reader, archive_error_string),
		IMPORT(reader, archive_entry_pathname),
		IMPORT(reader, archive_entry_size),
	};
	return shared_library_load("libarchive.so.13", functions, COUNT_OF(functions));
}

static char *last_error(const struct tar_reader *reader)
{
	const char *text = reader->archive_error_string(reader->tar);
	return copy_text(text ? text : "it is damaged");
}

/* Old versions of perf name a program by its build id, without a folder of its own. */
static struct archive_member parse_name(const char *name)
{
	static const char *const kinds[] = {"elf", "debug", "vdso", "kallsyms"};
	const char *base = base_name(name);
	AUTO_FREE char *folder = format_text("%.*s", base > name ? (int)(base - name - 1) : 0, name);
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strcmp(base, kinds[i]) == 0)
			return (struct archive_member){.build_id = build_id_parse(base_name(folder)),
						       .kind = kinds[i]};
	return (struct archive_member){.build_id = build_id_parse(base), .kind = "elf"};
}

/* Returns a problem, or NULL. Links have no size, and what they point to has the same build id. */
static char *unpack_member(struct perf_archive *archive, struct tar_reader *reader,
			   struct archive_entry *entry)
{
	const char *name = reader->archive_entry_pathname(entry);
	uint64_t size = (uint64_t)reader->archive_entry_size(entry);
	if (size > reader->bytes_left)
		return format_text("it unpacks to more than %d times its size", BEST_RATIO);
	reader->bytes_left -= size;
	struct archive_member member = parse_name(name ? name : "");
	if (!member.build_id.size || !size)
		return NULL;
	member.descriptor = open_unnamed(NULL);
	if (member.descriptor < 0)
		return format_text("no file can be made in TMPDIR: %s", strerror(errno));
	make_room_for_descriptors(member.descriptor);
	if (reader->archive_read_data_into_fd(reader->tar, member.descriptor) != ARCHIVE_OK) {
		close(member.descriptor);
		return last_error(reader);
	}
	member.path = format_text("%s(%s)", archive->path, name);
	vector_push(&archive->members, member);
	return NULL;
}

static char *unpack_members(struct perf_archive *archive, struct tar_reader *reader, int descriptor)
{
	reader->archive_read_support_format_tar(reader->tar);
	reader->archive_read_support_filter_bzip2(reader->tar);
	reader->archive_read_support_filter_gzip(reader->tar);
	reader->archive_read_support_filter_xz(reader->tar);
	reader->archive_read_support_filter_zstd(reader->tar);
	if (reader->archive_read_open_fd(reader->tar, descriptor, BLOCK_SIZE) != ARCHIVE_OK)
		return last_error(reader);
	struct archive_entry *entry;
	for (int status; (status = reader->archive_read_next_header(reader->tar, &entry)) != ARCHIVE_EOF;) {
		/* It warns of a name that the locale cannot spell. */
		char *problem = status == ARCHIVE_OK || status == ARCHIVE_WARN
					? unpack_member(archive, reader, entry)
					: last_error(reader);
		if (problem)
			return problem;
	}
	return archive->members.count ? NULL : copy_text("it holds nothing from perf's cache");
}

static char *unpack_all(struct perf_archive *archive)
{
	AUTO_CLOSE int descriptor = open_regular(archive->path);
	struct stat status;
	if (descriptor < 0 || fstat(descriptor, &status))
		return copy_text(strerror(errno));
	struct tar_reader reader = {.bytes_left = FREE_BYTES + BEST_RATIO * (uint64_t)status.st_size};
	char *problem = load_library(&reader);
	if (problem)
		return problem;
	reader.tar = reader.archive_read_new();
	if (!reader.tar)
		out_of_memory();
	problem = unpack_members(archive, &reader, descriptor);
	reader.archive_read_free(reader.tar);
	return problem;
}

#else

static char *unpack_all(struct perf_archive *archive UNUSED)
{
	return copy_text("perfreel was built without libarchive");
}

#endif

struct perf_archive *perf_archive_new(const char *path)
{
	struct perf_archive *archive = NEW(struct perf_archive);
	archive->path = path;
	pthread_mutex_init(&archive->lock, NULL);
	return archive;
}

void perf_archive_free(struct perf_archive *archive)
{
	if (!archive)
		return;
	vector_each (member, &archive->members) {
		close(member->descriptor);
		free(member->path);
	}
	vector_free(&archive->members);
	pthread_mutex_destroy(&archive->lock);
	free(archive->problem);
	free(archive);
}

void perf_archive_read(struct perf_archive *archive)
{
	pthread_mutex_lock(&archive->lock);
	if (!archive->is_read)
		archive->problem = unpack_all(archive);
	archive->is_read = true;
	pthread_mutex_unlock(&archive->lock);
}
