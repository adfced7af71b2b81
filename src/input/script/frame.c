#include "input/script/frame.h"

static void trim(struct word *text)
{
	while (text->end > text->at && (text->end[-1] == ' ' || text->end[-1] == '\t'))
		text->end--;
}

/* The parenthesis that opens the last word or words of the text, by counting pairs; or NULL. */
static const char *find_paired_opening(struct word text)
{
	size_t depth = 0;
	for (const char *at = text.end; at > text.at;) {
		at--;
		depth += *at == ')';
		if (*at == '(' && !--depth)
			return at == text.at || at[-1] == ' ' || at[-1] == '\t' ? at : NULL;
	}
	return NULL;
}

/* The same for an absolute path, whose own parentheses need not be paired. */
static const char *find_path_opening(struct word text, const char *paired)
{
	for (const char *at = paired ? paired : text.end - 1; at > text.at;) {
		at--;
		if (paired && *at == ')')
			break;
		if (at[0] == '(' && at[1] == '/' && (at == text.at || at[-1] == ' '))
			return at;
	}
	return paired;
}

/* Cuts " (...)" off the end, and returns what it held; `at` is NULL if there is none. */
static struct word cut_parentheses(struct word *text)
{
	if (text->end == text->at || text->end[-1] != ')')
		return (struct word){0};
	const char *opening = find_paired_opening(*text);
	if (!opening || (opening[1] != '/' && opening[1] != '['))
		opening = find_path_opening(*text, opening);
	if (!opening)
		return (struct word){0};
	struct word inside = {opening + 1, text->end - 1};
	text->end = opening;
	trim(text);
	return inside;
}

static bool cut_offset(struct word *text, uint64_t *offset)
{
	const char *plus = memrchr(text->at, '+', word_length(*text));
	if (!plus || plus[1] != '0' || plus[2] != 'x' || take_hex(plus + 1, offset) != text->end)
		return false;
	text->end = plus;
	return true;
}

static const char *intern_known(struct names *names, struct word word)
{
	bool is_known = word_length(word) && !word_is(word, "[unknown]") && !word_is(word, "unknown");
	return is_known ? names_intern(names, word.at, word_length(word)) : NULL;
}

bool script_frame_parse(struct script_frame *frame, const char *text, const char *end, struct names *names)
{
	struct word address = word_at(text);
	*frame = (struct script_frame){0};
	const char *digits_end = take_hex(address.at, &frame->address);
	if (!digits_end || digits_end != address.end || address.end > end)
		return false;
	struct word symbol = {skip_blanks(address.end), end};
	symbol.at = MIN(symbol.at, end);
	trim(&symbol);

	frame->is_cookie = *symbol.at == '(' && starts_with(symbol.at, "(cookie)");
	if (frame->is_cookie)
		return true;

	uint64_t offset;
	struct word path = cut_parentheses(&symbol);
	frame->is_inlined = word_is(path, "inlined");
	if (frame->is_inlined)
		path = cut_parentheses(&symbol);
	frame->has_program = path.at || frame->is_inlined;
	if (path.at)
		cut_offset(&path, &offset);
	frame->has_offset = cut_offset(&symbol, &offset);
	frame->is_at_start = frame->has_offset && !offset;
	frame->symbol = intern_known(names, symbol);
	frame->path = intern_known(names, path);
	return true;
}

/* Whether the word ends an entry of a branch stack: the flag for a transaction stands between slashes. */
static bool has_branch_flags(struct word word)
{
	for (const char *at = word.at; at + 2 < word.end; at++)
		if (at[0] == '/' && at[2] == '/' && (at[1] == '-' || at[1] == 'X'))
			return true;
	return false;
}

/* Whether a branch stack, of addresses or of names, starts with this word. */
static bool starts_branch_stack(struct word word)
{
	if (*word.at == '(')
		return false;
	if (has_branch_flags(word))
		return true;
	/* perf 7 puts a blank before each program: FROM (PATH)/TO (PATH)/P/-/-/ */
	if (word.end[0] != ' ' || word.end[1] != '(')
		return false;
	struct word second = word_at(word.end);
	uint64_t address;
	return (starts_with(word.at, "0x") && take_hex(word.at, &address) == word.end) ||
	       (second.end[-1] != ')' && has_branch_flags(word_at(second.end)));
}

const char *script_frame_end(const char *text)
{
	static const char *const labels[] = {"ABI:", "ilen: ", "insn: ", "IPC: "};
	struct word word = word_at(text);
	for (; word_length(word) && !starts_branch_stack(word); word = word_at(word.end))
		for (size_t i = 0; i < COUNT_OF(labels); i++)
			if (*word.at == *labels[i] && starts_with(word.at, labels[i]))
				return word.at;
	return word.at;
}

struct word script_own_frame(const char *text, const char *end)
{
	const char *program_end = memrchr(text, ')', (size_t)(end - text));
	if (program_end && program_end[1] == ' ' &&
	    program_end + 1 + strspn(program_end + 1, " 0123456789abcdefKMGN/A") >= end)
		end = program_end + 1;
	struct word frame = {text, end};
	for (struct word word = word_at(text); word.at < end; text = word.end, word = word_at(text))
		if (is_padded_address(word, text))
			frame.at = word.at;
	return frame;
}

/* The flags of a branch start with P for predicted, M for mispredicted or -, and N if it was not taken. */
static bool is_branch_field(const char *text)
{
	return starts_with(text, "0x") ||
	       (*text && strchr("PM-", *text) && text[1 + (text[1] == 'N')] == '/');
}

/* Reads 0xADDRESS/ or 0xADDRESS (PROGRAM)/ and returns what follows, or NULL. */
static const char *take_branch_end(const char *text, uint64_t *address)
{
	text = *text == '0' ? take_hex(text, address) : NULL;
	if (!text || text[*text == ' '] != '(')
		return text && *text == '/' ? text + 1 : NULL;
	while ((text = strstr(text, ")/")))
		if (is_branch_field(text += 2))
			return text;
	return ""; /* nor can any later entry be complete */
}

const char *script_next_branch(const char *text, struct branch *branch)
{
	for (struct word word = word_at(text); word_length(word); word = word_at(word.end)) {
		const char *to = take_branch_end(word.at, &branch->from);
		const char *flags = to ? take_branch_end(to, &branch->to) : NULL;
		if (flags && *flags) {
			branch->is_mispredicted = *flags == 'M';
			return word_at(flags).end;
		}
		if (to)
			word.end = flags ? flags : to;
	}
	return NULL;
}
