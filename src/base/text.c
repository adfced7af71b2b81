#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}

char *replace_all(const char *text, const char *mark, const char *replacement)
{
	AUTO_BUFFER struct buffer result = {0};
	for (const char *found; (found = strstr(text, mark)); text = found + strlen(mark))
		buffer_printf(&result, "%.*s%s", (int)(found - text), text, replacement);
	return format_text("%s%s", buffer_text(&result), text);
}

/* The length of the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
	if (text[0] < 0x80)
		return text[0] >= ' ' && text[0] != 0x7f;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;

	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
	bool is_barred_from_xml = code == 0xfffe || code == 0xffff;
	/* These end a line, or turn the rest of it around, with the figures that follow a name. */
	bool is_control = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool is_valid = code >= smallest[length] && code <= 0x10ffff && !is_surrogate;
	return is_valid && !is_barred_from_xml && !is_control ? length : 0;
}

void add_escaped(struct buffer *out, const char *text, const char *special, const char *const *replacements)
{
	const char *backslash = strchr(special, '\\');
	while (*text) {
		const char *found = strchr(special, *text);
		size_t length = printable_length((const unsigned char *)text);
		if (found)
			buffer_add_text(out, replacements[found - special]);
		else if (length)
			buffer_add(out, text, length);
		else
			buffer_printf(out, "%sx%02x", backslash ? replacements[backslash - special] : "\\",
				      (unsigned char)*text);
		text += MAX(length, 1);
	}
}

void add_printable(struct buffer *out, const char *text)
{
	add_escaped(out, text, "", (const char *const[]){""});
}

void add_json_string(struct buffer *out, const char *text)
{
	buffer_add_byte(out, '"');
	add_escaped(out, text, "\"\\", (const char *const[]){"\\\"", "\\\\"});
	buffer_add_byte(out, '"');
}

char *put_hex(char *out, uint64_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 15];
	return out;
}

char *put_decimal(char *out, uint64_t value)
{
	char *end = out + 1;
	for (uint64_t rest = value; rest >= 10; rest /= 10)
		end++;
	for (char *digit = end; digit > out; value /= 10)
		*--digit = (char)('0' + value % 10);
	return end;
}

struct short_text show_count(uint64_t count)
{
	char digits[20];
	struct short_text shown = {0};
	size_t length = (size_t)(put_decimal(digits, count) - digits);
	char *out = shown.text;
	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return shown;
}

/* Three significant digits, in the largest of four units a thousand apart. */
static struct short_text show_scaled(uint64_t amount, const char *const units[4])
{
	struct short_text shown;
	double value = (double)amount;
	size_t unit = 0;
	for (; value >= 999.5 && unit < 3; unit++)
		value /= 1000;
	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, units[unit]);
	return shown;
}

struct short_text show_size(uint64_t bytes)
{
	return show_scaled(bytes, (const char *const[]){"B", "kB", "MB", "GB"});
}

struct short_text show_duration(uint64_t nanoseconds)
{
	return show_scaled(nanoseconds, (const char *const[]){"ns", "us", "ms", "s"});
}

struct short_text show_time(uint64_t nanoseconds)
{
	struct short_text shown;
	snprintf(shown.text, sizeof shown.text, "%" PRIu64 ".%09" PRIu64, nanoseconds / SECOND,
		 nanoseconds % SECOND);
	return shown;
}
