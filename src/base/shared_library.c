#include "base/shared_library.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <string.h>

char *shared_library_load(const char *file_name, const struct imported_function *functions, size_t count)
{
	void *library = dlopen(file_name, RTLD_LAZY);
	for (size_t i = 0; i < count; i++) {
		void *function = library ? dlsym(library, functions[i].name) : NULL;
		if (!function)
			return copy_text(dlerror());
		memcpy(functions[i].pointer, &function, sizeof function);
	}
	return NULL;
}
