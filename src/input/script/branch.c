#include "input/script/branch.h"

/* 0 if the word is no flag. */
static unsigned flags_of_word(struct word word)
{
	/* perf spells a combination that it has no name for in these letters, in the order of the bits. */
	static const char letters[] = "bcrosyiABExghDt";
	static const struct {
		const char *name;
		unsigned flags;
	} names[] = {
		{"jcc", IS_CONDITIONAL},
		{"call", IS_CALL},
		{"return", IS_RETURN},
		{"jmp", IS_BRANCH},
		{"strt", STARTS_TRACE},
		{"end", ENDS_TRACE},
		{"syscall", IS_CALL | IS_SYSTEM},
		{"sysret", IS_RETURN | IS_SYSTEM},
		{"int", IS_CALL | IS_INTERRUPT},
		{"iret", IS_RETURN | IS_INTERRUPT},
		{"hw", IS_ASYNCHRONOUS},
		{"async", IS_ASYNCHRONOUS},
		{"abrt", IS_ABORT},
		{"tr", 0},
		{"tx", 0},
		{"vmentry", 0},
		{"vmexit", 0},
	};
	word.end = word.at + strcspn(word.at, " \t/("); /* "jcc/miss/", "(x)" */
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (word_is(word, names[i].name))
			return names[i].flags | IS_BRANCH;
	unsigned flags = 0;
	for (const char *letter = word.at; letter < word.end; letter++) {
		const char *found = strchr(letters, *letter);
		unsigned bit = found ? 1U << (found - letters) : 0;
		if (bit <= flags)
			return 0;
		flags |= bit;
	}
	return flags & IS_BRANCH ? flags : 0;
}

/* Returns what follows the flags. Their words are at most two blanks apart, unlike an indented name. */
static const char *take_flags(const char *text, unsigned *flags)
{
	*flags = 0;
	for (struct word word = word_at(text); !*flags || word.at - text <= 2; word = word_at(text)) {
		unsigned more = flags_of_word(word);
		uint64_t address;
		if (!more || (take_hex(word.at, &address) == word.end && *flags))
			break;
		*flags |= more;
		text = word.end;
	}
	return text;
}

bool is_branch_text(const char *text)
{
	bool is_call_trace = *text == '(' && strstr(text, ")\t"); /* --call-trace: (PROGRAM) and a name */
	struct word first = word_at(text);
	uint64_t address;
	return is_call_trace || strstr(text, " => ") ||
	       (take_hex(first.at, &address) != first.end && flags_of_word(first));
}

/* Where the source starts, behind any name from -F callindent. */
static const char *find_source(const char *text, const char *end)
{
	const char *unpadded = NULL;
	uint64_t address;
	for (struct word word = word_at(text); word.at < end; text = word.end, word = word_at(text)) {
		if (is_padded_address(word, text) && !is_padded_address(word_at(word.end), word.end))
			return word.at;
		if (!unpadded && take_hex(word.at, &address) == word.end)
			unpadded = word.at;
	}
	return unpadded;
}

bool script_branch_parse(struct script_branch *branch, const char *text, struct names *names)
{
	text = take_flags(text, &branch->flags);
	const char *arrow = strstr(text, " => "), *end = arrow ? arrow : script_frame_end(text);
	const char *source = find_source(text, end);
	branch->has_target = arrow;
	branch->to = (struct script_frame){0};
	if (!source || !script_frame_parse(&branch->from, source, end, names))
		return false;
	if (!arrow)
		return branch->flags;
	const char *target = arrow + strlen(" => ");
	return script_frame_parse(&branch->to, target, script_frame_end(target), names);
}

unsigned script_branch_guess_flags(const struct script_branch *branch)
{
	const struct script_frame *from = &branch->from, *to = &branch->to;
	if (to->address >> 63 != from->address >> 63)
		return IS_SYSTEM | (to->address >> 63 ? IS_CALL : IS_RETURN);
	if (to->is_at_start && !(from->symbol && ends_with(from->symbol, "@plt")))
		return IS_CALL;
	return from->symbol == to->symbol || to->is_at_start ? IS_BRANCH : IS_RETURN;
}
