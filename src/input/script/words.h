/* The words and numbers in a line of perf script's output. */
#pragma once

#include "base/text.h"

struct word {
	const char *at, *end; /* equal at the end of the line */
};

static inline size_t word_length(struct word word)
{
	return (size_t)(word.end - word.at);
}

static inline const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

static inline struct word word_at(const char *text)
{
	text = skip_blanks(text);
	const char *end = text;
	while (*end && *end != ' ' && *end != '\t')
		end++;
	return (struct word){text, end};
}

static inline bool word_is(struct word word, const char *text)
{
	return word.at && word_length(word) == strlen(text) && memcmp(word.at, text, strlen(text)) == 0;
}

static inline bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/* Each of these returns the end of the number, or NULL if there is none. */
static inline const char *take_decimal(const char *text, uint64_t *value)
{
	const char *start = text;
	for (*value = 0; is_digit(*text); text++)
		*value = *value * 10 + (uint64_t)(*text - '0');
	return text > start ? text : NULL;
}

static inline const char *take_hex(const char *text, uint64_t *value)
{
	if (text[0] == '0' && text[1] == 'x')
		text += 2;
	const char *start = text;
	for (*value = 0; is_digit(*text) || (*text >= 'a' && *text <= 'f'); text++)
		*value = *value << 4 | (uint64_t)(is_digit(*text) ? *text - '0' : *text - 'a' + 10);
	return text > start && text - start <= 16 ? text : NULL;
}

/* A pid, tid or CPU, which may be -1. */
static inline const char *take_id(const char *text, int32_t *id)
{
	uint64_t value;
	const char *end = take_decimal(text + (*text == '-'), &value);
	*id = *text == '-' || value > INT32_MAX ? -1 : (int32_t)value;
	return end;
}

/* Seconds with a fraction, as nanoseconds. */
static inline const char *take_time(const char *text, uint64_t *time)
{
	text = take_decimal(text, time);
	if (!text || *text != '.' || !is_digit(*++text))
		return NULL;
	for (int digits = 0; digits < 9; digits++)
		*time = *time * 10 + (is_digit(*text) ? (uint64_t)(*text++ - '0') : 0);
	return text;
}

enum { ADDRESS_WIDTH = 16 };

/* perf pads an address to 16 columns, which tells it from other numbers and from a name such as "add". */
static inline bool is_padded_address(struct word word, const char *previous_end)
{
	uint64_t value;
	return word.end - previous_end >= ADDRESS_WIDTH && take_hex(word.at, &value) == word.end;
}

/* What follows `label` in `text`, or "". */
static inline const char *text_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	return found ? skip_blanks(found + strlen(label)) : "";
}
