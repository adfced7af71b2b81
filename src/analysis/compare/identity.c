#include "analysis/compare/identity.h"

#include "symbols/name.h"

#include <fnmatch.h>

/* A name as a CSV has it, without the outer blanks and the apostrophe before a formula, which a spreadsheet
 * may keep or drop. */
static const char *plain_text(struct names *names, const char *text)
{
	AUTO_BUFFER struct buffer plain = {0};
	add_printable(&plain, text + strspn(text, "' "));
	while (plain.count && vector_last(&plain) == ' ')
		plain.count--;
	return names_intern_text(names, buffer_text(&plain));
}

static bool is_unnamed(const char *function, const char *program)
{
	return *program && starts_with(function, program) && starts_with(function + strlen(program), "+0x");
}

/* Stored tables may know a JIT's code by a file whose name holds the pid. */
static bool is_generated(const char *program)
{
	return fnmatch("perf-[0-9]*.map", program, 0) == 0 || fnmatch("jitted-[0-9]*.so", program, 0) == 0;
}

/* IFUNCs such as memcpy and memmove share their variants, which may be named after either. This gives one
 * name for both. */
static const char *usual_ifunc(struct names *names, const char *name, size_t length)
{
	static const char *const synonyms[][2] = {{"memcpy", "memmove"},
						  {"bcmp", "memcmp"},
						  {"memcmpeq", "memcmp"},
						  {"index", "strchr"},
						  {"rindex", "strrchr"}};
	size_t underscores = strspn(name, "_");
	name = names_intern(names, name + underscores, length - MIN(underscores, length));
	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (strcmp(name, synonyms[i][0]) == 0)
			return names_intern_text(names, synonyms[i][1]);
	return name;
}

/* glibc names a variant after its IFUNC and the instructions that it uses, as in __strlen_avx2. That tells
 * even where no symbols are at hand, as in a CSV. */
static const char *glibc_ifunc(struct names *names, const char *name, const char *program)
{
	static const char *const marks[] = {"_sse",	"_ssse3", "_avx",   "_evex", "_erms",
					    "_fma",	"_simd",  "_asimd", "_sve",  "_mops",
					    "_generic", "_a64fx", "_nosimd"};
	const char *first = NULL;
	if (!starts_with(name, "__") || !(starts_with(program, "libc.so") || starts_with(program, "libm.so")))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *mark = strstr(name + strlen("__"), marks[i]);
		first = mark && (!first || mark < first) ? mark : first;
	}
	return first ? usual_ifunc(names, name, (size_t)(first - name)) : NULL;
}

/* A script's function keeps the name of its file, but neither the folder nor the line, which any edit above
 * it moves. Only a function without a name needs its line. */
static const char *stable_name(struct names *names, const char *name)
{
	struct parsed_name parsed = name_parse(name);
	AUTO_BUFFER struct buffer text = {0};
	vector_each (part, &parsed.parts)
		if (!(part->kind & (NAME_CLONE_SUFFIX | NAME_RUNTIME_PREFIX | NAME_LOCATION)))
			buffer_add(&text, part->text, part->length);
	if (parsed.kinds & NAME_RUNTIME_PREFIX && vector_last(&parsed.parts).kind == NAME_LOCATION) {
		const char *file = base_name(vector_last(&parsed.parts).text);
		buffer_printf(&text, " %.*s", (int)strcspn(file + !!*file, ":") + 1, file);
	}
	parsed_name_free(&parsed);
	return text.count ? names_intern_text(names, buffer_text(&text)) : name;
}

struct identity identity_of(struct names *names, const struct run_function *function, bool knows_ifuncs)
{
	const char *name = plain_text(names, function->name), *program = plain_text(names, function->program);
	const char *ifunc = glibc_ifunc(names, name, program);
	if (!ifunc && knows_ifuncs && *function->ifunc)
		ifunc = usual_ifunc(names, function->ifunc, strlen(function->ifunc));
	if (ifunc)
		return (struct identity){ifunc, program, name, .is_variant = true};
	if (is_unnamed(name, program))
		name = names_intern_text(names, UNNAMED_FUNCTIONS);
	if (is_generated(program))
		program = names_intern_text(names, "[jit]");
	return (struct identity){stable_name(names, name), program, name};
}

bool identity_is_other_clone(const struct identity *a, const struct identity *b)
{
	static const char *const kinds[] = {".part.", ".isra.", ".constprop."};
	for (size_t i = 0; i < COUNT_OF(kinds) && a->name && a->name == b->name; i++)
		if (!strstr(a->shown_name, kinds[i]) != !strstr(b->shown_name, kinds[i]))
			return true;
	return false;
}

bool program_name_is_of_kernel(const char *program)
{
	if (*program == '[')
		return !starts_with(program, "[vdso") && strcmp(program, "[jit]") != 0;
	return starts_with(program, "vmlinux") || ends_with(program, ".ko") || strstr(program, ".ko.");
}

bool identity_is_in_linker(const struct identity *identity)
{
	return starts_with(identity->program, "ld-linux") || starts_with(identity->program, "ld-2.") ||
	       starts_with(identity->program, "ld64.so") || strcmp(identity->name, "__tunables_init") == 0;
}
