#include "output/short_name.h"

#include "base/text.h"
#include "symbols/name.h"

static void add_form(struct short_names *forms, const struct parsed_name *name, unsigned omitted,
		     unsigned scopes)
{
	AUTO_FREE char *spelled = name_spell(name, omitted, scopes);
	AUTO_BUFFER struct buffer form = {0};
	add_printable(&form, spelled);
	if (!forms->count || (form.count && form.count < strlen(vector_last(forms))))
		vector_push(forms, copy_text(buffer_text(&form)));
}

struct short_names short_names_of(const char *text)
{
	enum { MOST_SCOPES = 8 };
	static const unsigned order[] = {0, NAME_RETURN_TYPE | NAME_ABI_TAG | NAME_IMPLICIT_SCOPE,
					 NAME_TEMPLATE_ARGUMENTS, NAME_PARAMETERS | NAME_LOCATION,
					 NAME_CLONE_SUFFIX | NAME_RUNTIME_PREFIX};
	struct short_names forms = {0};
	struct parsed_name name = name_parse(text);
	unsigned omitted = 0;
	for (size_t i = 0; i < COUNT_OF(order); i++)
		add_form(&forms, &name, omitted |= order[i], 0);
	for (unsigned kept = MIN(name.outer_scopes, MOST_SCOPES); kept--;)
		add_form(&forms, &name, omitted, name.outer_scopes - kept);
	parsed_name_free(&name);
	return forms;
}

void short_names_free(struct short_names *forms)
{
	vector_each (form, forms)
		free(*form);
	vector_free(forms);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (; *text; text++)
		width += starts_character(*text);
	return width;
}

static size_t add_printable_cut(struct buffer *out, const char *text, size_t width)
{
	static const char mark[] = "..";
	size_t length = text_width(text);
	if (length <= width) {
		buffer_add_text(out, text);
		return length;
	}
	const char *end = text;
	for (size_t taken = strlen(mark); taken < width || !starts_character(*end); end++)
		taken += starts_character(*end);
	buffer_add(out, text, (size_t)(end - text));
	buffer_add_text(out, mark);
	return MAX(width, strlen(mark));
}

size_t add_cut_text(struct buffer *out, const char *text, size_t width)
{
	AUTO_BUFFER struct buffer printable = {0};
	add_printable(&printable, text);
	return add_printable_cut(out, buffer_text(&printable), width);
}

size_t add_short_name(struct buffer *out, const char *name, size_t width)
{
	if (width == SIZE_MAX)
		return add_cut_text(out, name, width);
	struct short_names forms = short_names_of(name);
	size_t chosen = 0;
	while (chosen + 1 < forms.count && text_width(forms.at[chosen]) > width)
		chosen++;
	size_t length = add_printable_cut(out, forms.at[chosen], width);
	short_names_free(&forms);
	return length;
}
