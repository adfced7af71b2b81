#include "symbols/name.h"

#include "base/text.h"

#include <ctype.h>

/* Of Rust's <<T as A>::B as C>, which is the only thing that is parsed by recursion. */
enum { DEEPEST_QUALIFIED_TYPE = 8 };

struct parser {
	struct parsed_name name;
	const char *at; /* all before this is in a part */
	unsigned scope;
};

static bool has_prefix(const char *at, const char *end, const char *prefix)
{
	return (size_t)(end - at) >= strlen(prefix) && starts_with(at, prefix);
}

/* The end of the first of `prefixes` that the text starts with, or NULL. The list ends in NULL. */
static const char *skip_any(const char *at, const char *end, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (has_prefix(at, end, *prefixes))
			return at + strlen(*prefixes);
	return NULL;
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte & 0x80;
}

static const char *skip_word(const char *at, const char *end)
{
	while (at < end && is_word_byte(*at))
		at++;
	return at;
}

/* Past the signs of "operator<<", which are no brackets. */
static const char *skip_operator_signs(const char *at, const char *end)
{
	static const char *const signs[] = {"()", "[]",	 "<=>", "<<=", ">>=", "<<", ">>", "<=",
					    ">=", "->*", "->",	"<",   ">",   "/=", "/",  NULL};
	return skip_any(at, end, signs) ?: at;
}

/* Past a word, or one other byte. */
static const char *skip_token(const char *at, const char *end)
{
	const char *after = skip_word(at, end);
	if (after - at == 8 && starts_with(at, "operator"))
		return skip_operator_signs(after, end);
	return after > at ? after : at + 1 + has_prefix(at, end, "->");
}

/* Past the bracket that closes the one at `at`, or NULL. Within parentheses, < and > may be comparisons. */
static const char *skip_brackets(const char *at, const char *end)
{
	size_t angles = 0, others = 0;
	for (; at < end; at = skip_token(at, end)) {
		if (*at == '(' || *at == '[')
			others++;
		else if ((*at == ')' || *at == ']') && others)
			others--;
		else if (!others)
			angles += (size_t)((*at == '<') - (*at == '>'));
		if (!angles && !others)
			return at + 1;
	}
	return NULL;
}

/* Where `word` occurs outside all brackets, or NULL. */
static const char *find_outside_brackets(const char *at, const char *end, const char *word)
{
	while (at && at < end && !has_prefix(at, end, word))
		at = strchr("<([", *at) ? skip_brackets(at, end) : skip_token(at, end);
	return at && at < end ? at : NULL;
}

static void take(struct parser *parser, const char *end, enum name_part_kind kind)
{
	if (end <= parser->at)
		return;
	vector_push(&parser->name.parts,
		    (struct name_part){parser->at, (size_t)(end - parser->at), kind, parser->scope});
	parser->name.kinds |= kind;
	parser->at = end;
}

/* What has been taken for a name so far turns out to be the type before one. */
static void take_return_type(struct parser *parser)
{
	const char *end = parser->at + 1;
	if (parser->name.parts.count)
		parser->at = parser->name.parts.at[0].text;
	parser->name.parts.count = parser->name.kinds = parser->name.outer_scopes = parser->scope = 0;
	take(parser, end, NAME_RETURN_TYPE);
}

static void take_parameters(struct parser *parser, const char *closed, const char *end)
{
	static const char *const qualifiers[] = {" const", " volatile", " &&", " &", " noexcept", NULL};
	for (const char *after; (after = skip_any(closed, end, qualifiers));)
		closed = after;
	take(parser, closed, NAME_PARAMETERS);
}

/* "operator new[]" and "operator std::string" run up to their parameters. */
static void take_word(struct parser *parser, const char *end)
{
	const char *at = parser->at, *after = skip_token(at, end);
	if (has_prefix(at, end, "operator "))
		after = find_outside_brackets(after, end, "(") ?: end;
	else if (has_prefix(at, end, "{unnamed type") || has_prefix(at, end, "{default arg"))
		after = memchr(at, '#', (size_t)(end - at)) ?: end;
	take(parser, after, NAME_IDENTIFIER);
}

/* Whether a compiler made the name up, for a closure or for a part of the function before it. */
static bool is_anonymous(const char *at, const char *end, bool follows_anonymous)
{
	static const char *const prefixes[] = {"{",	    "$_",	  "_omp_fn",   "<lambda>",
					       "<locals>",  "<listcomp>", "<genexpr>", "<dictcomp>",
					       "<setcomp>", NULL};
	static const char *const numbered[] = {"func", "gowrap", "deferwrap", "", NULL};
	const char *number = skip_any(at, end, numbered);
	return skip_any(at, end, prefixes) || (number < end && isdigit((unsigned char)*number)) ||
	       (follows_anonymous && (has_prefix(at, end, "operator()") || has_prefix(at, end, "_FUN")));
}

static void take_path(struct parser *, const char *end, unsigned depth);

/* Rust's "<T as Trait>", "<impl Trait for T>" and "<T>", all of which a programmer calls T. */
static void take_qualified_type(struct parser *parser, const char *closed, unsigned depth)
{
	const char *start = parser->at + 1, *end = closed - 1;
	if (has_prefix(start, end, "impl ")) {
		const char *target = find_outside_brackets(start, end, " for ");
		start = target ? target + strlen(" for ") : start + strlen("impl ");
		vector_each (part, &parser->name.parts) { /* the module that holds the impl is not T's */
			part->kind = part->kind ?: NAME_IMPLICIT_SCOPE;
			parser->name.kinds |= part->kind;
		}
	}
	take(parser, start, NAME_TEMPLATE_ARGUMENTS);
	take_path(parser, find_outside_brackets(start, end, " as ") ?: end, depth + 1);
	take(parser, closed, NAME_TEMPLATE_ARGUMENTS);
}

static void take_brackets(struct parser *parser, const char *end, bool starts_scope, unsigned depth)
{
	const char *at = parser->at, *closed = skip_brackets(at, end);
	if (!closed)
		take(parser, end, NAME_IDENTIFIER);
	else if (starts_scope && *at == '<' && has_prefix(closed, end, "::") &&
		 depth < DEEPEST_QUALIFIED_TYPE)
		take_qualified_type(parser, closed, depth);
	else if (starts_scope) /* Go's (*T), Python's <module>, and our own [syscall] */
		take(parser, closed, NAME_IDENTIFIER);
	else if (*at == '(')
		take_parameters(parser, closed, end);
	else
		take(parser, closed, has_prefix(at, end, "[abi:") ? NAME_ABI_TAG : NAME_TEMPLATE_ARGUMENTS);
}

/* Scopes and a last name, each with its arguments. */
static void take_path(struct parser *parser, const char *end, unsigned depth)
{
	static const char *const implicit_scopes[] = {
		"(anonymous namespace)::", "__cxx11::", "__1::", "__ndk1::", "_V2::", NULL};
	static const char *const separators[] = {"::", ".", "/", NULL};
	const char *last_parameters = depth ? NULL : memrchr(parser->at, '(', (size_t)(end - parser->at));
	bool starts_scope = true, was_anonymous = false;
	while (parser->at < end) {
		const char *at = parser->at, *after;
		if (starts_scope && (after = skip_any(at, end, implicit_scopes))) {
			take(parser, after, NAME_IMPLICIT_SCOPE);
			continue;
		}
		if (starts_scope && !(was_anonymous = is_anonymous(at, end, was_anonymous)))
			parser->name.outer_scopes = parser->scope;

		bool ends_scope = false;
		if (has_prefix(at, end, "::<") && !has_prefix(at, end, "::<impl ")) {
			take(parser, skip_brackets(at + 2, end) ?: end, NAME_TEMPLATE_ARGUMENTS);
		} else if (has_prefix(at, end, "/0x") && !starts_scope) { /* a hidden class of the JVM */
			take(parser, skip_word(at + 1, end), NAME_ABI_TAG);
		} else if ((after = skip_any(at, end, separators)) && after < end && !starts_scope) {
			take(parser, after, NAME_IDENTIFIER);
			parser->scope++;
			ends_scope = true;
		} else if (has_prefix(at, end, " <") && !starts_scope) { /* after "operator<" */
			take(parser, skip_brackets(at + 1, end) ?: end, NAME_TEMPLATE_ARGUMENTS);
		} else if (*at == ' ' && last_parameters && at + 1 < last_parameters) {
			take_return_type(parser);
			ends_scope = true;
		} else if (strchr("<([", *at)) {
			take_brackets(parser, end, starts_scope, depth);
		} else {
			take_word(parser, end);
		}
		starts_scope = ends_scope;
	}
}

static bool is_dotted_suffix(const char *at, const char *end)
{
	static const char *const numbered[] = {".constprop.", ".isra.",	  ".part.",	   ".llvm.",
					       ".lto_priv.",  ".__uniq.", ".specialized.", ".clone.",
					       ".cold.",      NULL};
	static const char *const plain[] = {".localalias", ".cold", ".abi0", ".argelim", ".argprom", NULL};
	const char *after = skip_any(at, end, numbered);
	if (after)
		return isdigit((unsigned char)*after);
	after = skip_any(at, end, plain);
	return after && (after == end || *after == '.');
}

static const char *find_clone_suffix(const char *text, const char *end)
{
	enum { HASH_DIGITS = 16, HASH_SIZE = 3 + HASH_DIGITS };
	const char *suffix = strstr(text, " [clone ") ?: end;
	const char *first_word_end = skip_word(text, end);
	for (const char *dot = strchr(text + 1, '.'); dot && dot < suffix; dot = strchr(dot + 1, '.')) {
		/* Nested functions and clang's namesakes are "f.1"; Go's "main.init.1" is a name of its own.
		 */
		bool is_numbered = dot == first_word_end && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
		if (is_numbered || is_dotted_suffix(dot, suffix))
			suffix = dot;
	}
	bool has_hash = suffix - text > HASH_SIZE && starts_with(suffix - HASH_SIZE, "::h") &&
			strspn(suffix - HASH_DIGITS, "0123456789abcdef") >= HASH_DIGITS;
	return has_hash ? suffix - HASH_SIZE : suffix;
}

/* CPython writes "py::NAME:FILE", and V8 "JS:*NAME FILE:LINE:COLUMN", with a sign for the compiler's tier. */
static bool take_script_function(struct parser *parser, const char *end)
{
	static const char *const v8_prefixes[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};
	const char *text = parser->at, *start, *location;
	if ((start = skip_any(text, end, v8_prefixes)) && *start != ':') {
		start += strspn(start, "*~^+'");
		location = strrchr(start, ' ');
	} else if (starts_with(text, "py::") && (location = strchr(text + 4, ':')) && location[1] != ':') {
		start = text + 4;
	} else {
		return false;
	}
	take(parser, start, NAME_RUNTIME_PREFIX);
	if (location == start) { /* an anonymous function goes by its place */
		take(parser, start + 1, NAME_RUNTIME_PREFIX);
		take(parser, base_name(start), NAME_LOCATION);
		take(parser, end, NAME_IDENTIFIER);
	} else {
		take_path(parser, location ?: end, 1);
		take(parser, end, NAME_LOCATION);
	}
	return true;
}

/* Java agents write "Lpackage/Class;.method(I)V" or "Lpackage/Class;::method", and may cut that short. */
static bool take_jvm_method(struct parser *parser, const char *end)
{
	const char *text = parser->at, *class_end = text + strcspn(text, "; (");
	if (*text != 'L' || !(starts_with(class_end, ";.") || starts_with(class_end, ";::")))
		return false;
	take(parser, text + 1, NAME_RUNTIME_PREFIX);
	take_path(parser, class_end, 1);
	take(parser, class_end + 1, NAME_RUNTIME_PREFIX);
	take(parser, parser->at + strspn(parser->at, ".:"), NAME_IDENTIFIER);
	parser->name.outer_scopes = ++parser->scope;
	take(parser, strchrnul(parser->at, '('), NAME_IDENTIFIER);
	take(parser, end, NAME_PARAMETERS);
	return true;
}

struct parsed_name name_parse(const char *text)
{
	struct parser parser = {.at = text};
	const char *end = text + strlen(text);
	if (text == end || strstr(text, "+0x")) { /* a function without a symbol */
		take(&parser, end, NAME_IDENTIFIER);
	} else if (!take_script_function(&parser, end) && !take_jvm_method(&parser, end)) {
		take_path(&parser, find_clone_suffix(text, end), 0);
		take(&parser, end, NAME_CLONE_SUFFIX);
	}
	return parser.name;
}

void parsed_name_free(struct parsed_name *name)
{
	vector_free(&name->parts);
}

char *name_spell(const struct parsed_name *name, unsigned omitted, unsigned omitted_scopes)
{
	AUTO_BUFFER struct buffer text = {0};
	vector_each (part, &name->parts)
		if (!(part->kind & omitted) && part->scope >= omitted_scopes)
			buffer_add(&text, part->text, part->length);
	return copy_text(buffer_text(&text));
}

char *name_without(const char *text, unsigned omitted)
{
	struct parsed_name name = name_parse(text);
	char *spelled = name_spell(&name, omitted, 0);
	parsed_name_free(&name);
	return spelled;
}
