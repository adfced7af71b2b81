#include "input/script/frame.h"

static void trim(struct word *text)
{
	while (text->end > text->at && (text->end[-1] == ' ' || text->end[-1] == '\t'))
		text->end--;
}

/* Cuts " (...)" off the end, and returns what it held; `at` is NULL if there is none. */
static struct word cut_parentheses(struct word *text)
{
	size_t depth = 0;
	for (const char *at = text->end; at > text->at && text->end[-1] == ')';) {
		at--;
		depth += *at == ')';
		if (*at != '(' || --depth)
			continue;
		if (at > text->at && at[-1] != ' ' && at[-1] != '\t')
			break;
		struct word inside = {at + 1, text->end - 1};
		text->end = at;
		trim(text);
		return inside;
	}
	return (struct word){0};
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
	if (address.end > end || take_hex(address.at, &frame->address) != address.end)
		return false;
	struct word symbol = {skip_blanks(address.end), end};
	symbol.at = MIN(symbol.at, end);
	trim(&symbol);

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

const char *script_frame_end(const char *text)
{
	static const char *const labels[] = {"ABI:", "ilen: ", "insn: ", "IPC: "};
	struct word word = word_at(text);
	for (; word_length(word); word = word_at(word.end)) {
		for (size_t i = 0; i < COUNT_OF(labels); i++)
			if (*word.at == *labels[i] && starts_with(word.at, labels[i]))
				return word.at;
		/* A branch, by address or by name, says whether it was in a transaction, and aborted it. */
		if (*word.at != '(' && (memmem(word.at, word_length(word), "/-/", 3) ||
					memmem(word.at, word_length(word), "/X/", 3)))
			break;
	}
	return word.at;
}

/* perf pads an address to 16 columns. */
static bool is_address(struct word word, const char *previous_end)
{
	uint64_t value;
	return word.end - previous_end >= 16 && take_hex(word.at, &value) == word.end;
}

struct word script_own_frame(const char *text, const char *end)
{
	const char *program_end = memrchr(text, ')', (size_t)(end - text));
	if (program_end && program_end[1] == ' ' &&
	    program_end + 1 + strspn(program_end + 1, " 0123456789abcdefKMGN/A") >= end)
		end = program_end + 1;
	struct word frame = {text, end};
	for (struct word word = word_at(text); word.at < end; text = word.end, word = word_at(text))
		if (is_address(word, text))
			frame.at = word.at;
	return frame;
}

/* Returns what follows the slash after the address and its program, or NULL. */
static const char *take_branch_end(const char *text, const char *limit, uint64_t *address)
{
	text = *text == '0' ? take_hex(text, address) : NULL;
	if (text && *text == '(') {
		const char *close = memmem(text, (size_t)(limit - text), ")/", 2);
		return close ? close + 2 : NULL;
	}
	return text && *text == '/' ? text + 1 : NULL;
}

const char *script_next_branch(const char *text, struct branch *branch)
{
	for (struct word word = word_at(text); word_length(word); word = word_at(word.end)) {
		const char *to = take_branch_end(word.at, word.end, &branch->from);
		const char *flags = to ? take_branch_end(to, word.end, &branch->to) : NULL;
		if (flags) {
			branch->is_mispredicted = *flags == 'M';
			return word.end;
		}
	}
	return NULL;
}
