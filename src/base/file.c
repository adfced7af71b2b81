#include "base/file.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

bool file_read(const struct file *file, uint64_t offset, void *to, size_t size, struct error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(file->descriptor, (char *)to + done, size - done, (off_t)(offset + done));
		if (got > 0)
			done += (size_t)got;
		else if (got == 0)
			return fail(error,
				    "%s: nothing at offset %" PRIu64
				    ": the file shrank while it was read; convert it once it is complete",
				    file->name, offset + done);
		else if (errno != EINTR)
			return fail(error, "%s: cannot read at offset %" PRIu64 ": %s", file->name,
				    offset + done, strerror(errno));
	}
	return true;
}

void file_close(struct file *file)
{
	close_indirect(&file->descriptor);
	free(file->name);
	*file = (struct file){.descriptor = -1};
}

bool file_append(struct file *file, const void *bytes, size_t size)
{
	if (file->descriptor < 0)
		file->descriptor = open_unnamed(NULL);
	if (file->descriptor < 0 || !write_fully(file->descriptor, bytes, size))
		return false;
	file->size += size;
	return true;
}

static int absent(void)
{
	errno = ENOENT;
	return -1;
}

int open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return -1;
	if (!S_ISREG(status.st_mode))
		return absent();
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool lies_below(const char *root, const char *path)
{
	AUTO_FREE char *real_root = realpath(root, NULL), *real = realpath(path, NULL);
	return real_root && real && starts_with(real, real_root) &&
	       (real[strlen(real_root)] == '/' || !real_root[1]);
}

/* For kernels before 5.6. Unlike openat2() it cannot follow an absolute link back into the root. */
static int open_below_by_name(const char *root, const char *path)
{
	AUTO_FREE char *joined = format_text("%s/%s", root, path);
	return lies_below(root, joined) ? open_regular(joined) : absent();
}

int open_below(const char *root, const char *path)
{
	AUTO_CLOSE int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return -1;
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	AUTO_CLOSE int place = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
	if (place < 0)
		return errno == ENOSYS || errno == EPERM ? open_below_by_name(root, path) : -1;
	struct stat status;
	if (fstat(place, &status) || !S_ISREG(status.st_mode))
		return absent();
	how.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

struct folder_names folder_names_list(const char *root, const char *folder, const char *glob)
{
	struct folder_names names = {0};
	AUTO_FREE char *path = format_text("%s%s/.", root, folder);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		if (fnmatch(glob, entries[i]->d_name, FNM_PERIOD) == 0)
			vector_push(&names, copy_text(entries[i]->d_name));
		free(entries[i]);
	}
	return names;
}

void folder_names_free(struct folder_names *names)
{
	vector_each (name, names)
		free(*name);
	vector_free(names);
}

int open_unnamed(const char *folder)
{
	if (!folder)
		folder = getenv("TMPDIR");
	if (!folder || !*folder)
		folder = "/tmp";
	int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
		return descriptor;

	AUTO_FREE char *path = format_text("%s/.perfreel-XXXXXX", folder);
	descriptor = mkostemp(path, O_CLOEXEC);
	if (descriptor >= 0)
		unlink(path);
	return descriptor;
}

int open_bytes(const void *bytes, size_t size)
{
	AUTO_CLOSE int descriptor = memfd_create("perfreel", MFD_CLOEXEC);
	return descriptor >= 0 && write_fully(descriptor, bytes, size) ? copy_descriptor(descriptor) : -1;
}

int copy_descriptor(int descriptor)
{
	return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

void make_room_for_descriptors(int newest)
{
	struct rlimit limit;
	if (newest >= 0 && !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)newest > limit.rlim_cur / 2) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

bool read_whole(int descriptor, struct buffer *contents)
{
	enum { STEP = 1 << 16, LARGEST = 1 << 30 };
	contents->count = 0;
	if (descriptor < 0)
		return false;
	for (ssize_t size; contents->count < LARGEST && (size = pread(descriptor, buffer_room(contents, STEP),
								      STEP, (off_t)contents->count)) > 0;)
		contents->count += (size_t)size;
	close(descriptor);
	return true;
}

bool write_fully(int descriptor, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool copy_fully(int from, int to)
{
	char block[1 << 16];
	for (;;) {
		ssize_t got = read(from, block, sizeof block);
		if (got == 0)
			return true;
		if (got < 0 ? errno != EINTR : !write_fully(to, block, (size_t)got))
			return false;
	}
}
