#include "input/script/branch.h"

/* perf spells a combination that it has no name for in these letters, which are in the order of the bits. */
static unsigned flags_of_word(struct word word)
{
	static const char letters[] = "bcrosyiABE";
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
	};
	word.end = word.at + strcspn(word.at, " \t/("); /* "jcc/miss/", "(x)" */
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (word_is(word, names[i].name))
			return names[i].flags | IS_BRANCH;
	unsigned flags = IS_BRANCH;
	for (const char *letter = word.at; *word.at == 'b' && letter < word.end; letter++)
		if (strchr(letters, *letter))
			flags |= 1U << (strchr(letters, *letter) - letters);
	return flags;
}

bool script_branch_parse(struct script_branch *branch, const char *text, struct names *names)
{
	const char *arrow = strstr(text, " => "), *target = arrow + strlen(" => ");
	uint64_t address;
	struct word word = word_at(text);
	for (branch->flags = 0; word.at < arrow && take_hex(word.at, &address) != word.end;
	     word = word_at(word.end))
		branch->flags |= flags_of_word(word);
	return script_frame_parse(&branch->from, word.at, arrow, names) &&
	       script_frame_parse(&branch->to, target, script_frame_end(target), names);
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
