#include "input/input.h"

#include "input/perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static const struct file *open_input(struct catalog *catalog, const char *path, struct error *error)
{
	struct stat status;
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0 || fstat(descriptor, &status)) {
		error_set(error, "%s: %s; name a file that perf record wrote", path, strerror(errno));
		close_indirect(&descriptor);
		return NULL;
	}
	return catalog_keep_file(catalog,
				 (struct file){descriptor, (uint64_t)status.st_size, copy_text(path)});
}

bool inputs_read(struct catalog *catalog, const char *const *paths, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		const struct file *file = open_input(catalog, paths[i], error);
		if (!file || !perf_data_read(catalog, file, error))
			return false;
	}
	return true;
}
