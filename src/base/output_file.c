#include "base/output_file.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

static int open_beside(struct output_file *file, const struct stat *replaced)
{
	/* A symbolic link stays, and what it points to is replaced. */
	file->target = replaced ? realpath(file->name, NULL) : copy_text(file->name);
	if (!file->target || (replaced && access(file->target, W_OK)))
		return -1;
	AUTO_FREE char *folder = copy_text(file->target);
	int descriptor = open_unnamed(dirname(folder));
	if (descriptor >= 0 && replaced)
		(void)fchmod(descriptor, replaced->st_mode & 0777);
	return descriptor;
}

/* The descriptor that a name such as /dev/fd/3 stands for, or -1. Opening the name would truncate the file.
 */
static int descriptor_named(const char *name)
{
	static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (starts_with(name, folders[i]) && isdigit((unsigned char)name[strlen(folders[i])]))
			return (int)MIN(strtoul(name + strlen(folders[i]), NULL, 10), INT_MAX);
	if (strcmp(name, "/dev/stderr") == 0)
		return STDERR_FILENO;
	return strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0 ? STDOUT_FILENO : -1;
}

bool output_file_open(struct output_file *file, const char *name, struct error *error)
{
	struct stat status;
	*file = (struct output_file){.name = name};
	int inherited = descriptor_named(name);
	if (inherited >= 0 && fcntl(inherited, F_GETFD) == 0) /* only an inherited one lacks FD_CLOEXEC */
		file->descriptor = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
	else if (inherited >= 0)
		return fail(error, "%s: that descriptor is not open; redirect it, or name a file", name);
	else if (stat(name, &status))
		file->descriptor = open_beside(file, NULL);
	else if (S_ISREG(status.st_mode))
		file->descriptor = open_beside(file, &status);
	else
		file->descriptor = open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (file->descriptor < 0)
		return fail(error, "%s: cannot write there: %s; choose another place with -o", name,
			    strerror(errno));
	return true;
}

void output_file_write(struct output_file *file, const void *bytes, size_t size)
{
	if (!file->failure && !write_fully(file->descriptor, bytes, size))
		file->failure = errno;
	file->size += size;
}

bool output_file_check(const struct output_file *file, struct error *error)
{
	if (!file->failure)
		return true;
	bool lacks_room = file->failure == ENOSPC || file->failure == EDQUOT || file->failure == EFBIG;
	return fail(error, "%s: cannot write: %s; %schoose another place with -o", file->name,
		    strerror(file->failure), lacks_room ? "make room, or " : "");
}

/* Links the unnamed file into its folder, or copies it where the file system cannot do that. */
static bool give_name(int descriptor, const char *name)
{
	AUTO_FREE char *self = format_text("/proc/self/fd/%d", descriptor);
	if (linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
		return true;
	int copy = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (copy < 0)
		return false;
	bool copied = lseek(descriptor, 0, SEEK_SET) == 0 && copy_fully(descriptor, copy);
	return close(copy) == 0 && copied;
}

bool output_file_commit(struct output_file *file, struct error *error)
{
	if (file->failure || !file->target)
		return output_file_check(file, error);

	/* No signal may end the program while the temporary name exists. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	AUTO_FREE char *folder = copy_text(file->target);
	AUTO_FREE char *temporary = format_text("%s/.perfreel-%d", dirname(folder), (int)getpid());
	if (!give_name(file->descriptor, temporary) || rename(temporary, file->target)) {
		file->failure = errno;
		unlink(temporary);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return output_file_check(file, error);
}

void output_file_close(struct output_file *file)
{
	close_indirect(&file->descriptor);
	free(file->target);
	file->descriptor = -1;
	file->target = NULL;
}
