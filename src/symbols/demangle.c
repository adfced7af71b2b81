#include "symbols/demangle.h"

#include "base/text.h"

#include <ctype.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* as on Fedora */
#endif

static const char hex_digits[] = "0123456789abcdef";

static bool take_hex_byte(const char **text, struct buffer *name)
{
	if (strspn(*text, hex_digits) < 2)
		return false;
	buffer_add_byte(name, (char)strtoul((char[]){(*text)[0], (*text)[1], '\0'}, NULL, 16));
	*text += 2;
	return true;
}

/* camlShop__total_81 is Shop.total. The number changes with any edit of the file, so it stays only where a
 * function has no other name. */
static char *demangle_ocaml(const char *symbol)
{
	const char *stamp = strrchr(symbol, '_');
	bool has_stamp = stamp && stamp[1] && !stamp[1 + strspn(stamp + 1, "0123456789")];
	AUTO_BUFFER struct buffer name = {0};
	for (const char *at = symbol + strlen("caml"); *at;) {
		if (at == stamp && has_stamp && !ends_with(buffer_text(&name), ".fun"))
			break;
		if (starts_with(at, "__") && !(at + 1 == stamp && has_stamp)) {
			buffer_add_byte(&name, '.');
			at += 2;
		} else if (*at++ != '$' || !take_hex_byte(&at, &name)) {
			buffer_add_byte(&name, at[-1]);
		}
	}
	return copy_text(buffer_text(&name));
}

static bool is_ocaml(const char *symbol)
{
	return starts_with(symbol, "caml") && isupper((unsigned char)symbol[4]) &&
	       (strstr(symbol, "__") || strchr(symbol, '.'));
}

/* Where "::h" and 16 hexadecimal digits end the name, or else its end. */
static const char *rust_hash(const char *symbol)
{
	enum { DIGITS = 16, LENGTH = DIGITS + 3 };
	const char *end = symbol + strlen(symbol);
	bool has_hash = end - symbol > LENGTH && starts_with(end - LENGTH, "::h") &&
			strspn(end - DIGITS, hex_digits) == DIGITS;
	return has_hash ? end - LENGTH : end;
}

static bool take_rust_escape(const char **text, struct buffer *name)
{
	static const char *const escapes[][2] = {{"$LT$", "<"}, {"$GT$", ">"}, {"$LP$", "("},
						 {"$RP$", ")"}, {"$RF$", "&"}, {"$BP$", "*"},
						 {"$SP$", "@"}, {"$C$", ","},  {"..", "::"}};
	for (size_t i = 0; i < COUNT_OF(escapes); i++) {
		if (starts_with(*text, escapes[i][0])) {
			buffer_add_text(name, escapes[i][1]);
			*text += strlen(escapes[i][0]);
			return true;
		}
	}
	if (!starts_with(*text, "$u") || strspn(*text + 2, hex_digits) != 2 || (*text)[4] != '$')
		return false;
	*text += 2;
	take_hex_byte(text, name);
	++*text;
	return true;
}

/* What a C++ demangler leaves of a Rust symbol, as in text from perf and in the maps of some JITs. */
static bool is_escaped_rust(const char *symbol)
{
	return *rust_hash(symbol) || (strstr(symbol, "$LT$") && strstr(symbol, "$GT$")) ||
	       strstr(symbol, "$u7b$$u7b$");
}

static char *unescape_rust(const char *symbol)
{
	AUTO_BUFFER struct buffer name = {0};
	for (const char *at = symbol, *end = rust_hash(symbol); at < end;) {
		if (starts_with(at, "_$") &&
		    (at == symbol || at[-1] == ':')) /* it only made an identifier valid */
			at++;
		if (!take_rust_escape(&at, &name))
			buffer_add_byte(&name, *at++);
	}
	return copy_text(buffer_text(&name));
}

/* clang's CFI, which Android is built with, appends "$" and an MD5 to the symbols of local functions. */
static char *demangle_native(const char *symbol, int options)
{
	enum { MD5_DIGITS = 32 };
	const char *mark = strrchr(symbol, '$');
	bool has_hash = mark && strlen(mark + 1) == MD5_DIGITS && strspn(mark + 1, hex_digits) == MD5_DIGITS;
	AUTO_FREE char *stem =
		format_text("%.*s", (int)(has_hash ? (size_t)(mark - symbol) : strlen(symbol)), symbol);
	return cplus_demangle(stem, DMGL_AUTO | options);
}

char *demangle(const char *symbol)
{
	int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
	char *name = NULL;
	if (starts_with(symbol, "_Z") || starts_with(symbol, "_R"))
		name = demangle_native(symbol, options);
	else if (starts_with(symbol, "_D"))
		name = cplus_demangle(symbol, DMGL_DLANG | options);
	else if (is_ocaml(symbol))
		name = demangle_ocaml(symbol);
	else if (is_escaped_rust(symbol))
		name = unescape_rust(symbol);
	return name ? name : copy_text(symbol);
}

static bool is_java_method(const char *name, size_t length)
{
	return memmem(name, length, "::", 2) || memmem(name, length, ";.", 2);
}

/* C++ has arrows too: in "operator->", and in expressions, whose names hold blanks. */
const char *java_inline_arrow(const char *symbol)
{
	const char *arrow = strstr(symbol, "->");
	if (!arrow || strchr(symbol, ' ') || strstr(symbol, "operator->"))
		return NULL;
	return is_java_method(symbol, (size_t)(arrow - symbol)) && is_java_method(arrow, strlen(arrow))
		       ? arrow
		       : NULL;
}
