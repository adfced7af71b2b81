#include "output/program_colour.h"

#include <math.h>
#include <stdio.h>

/* `hue` is in degrees. All colours are light enough for black text. */
static struct short_text pastel(double hue, double lightness)
{
	static const double saturation = 0.72, channel_offsets[] = {0, 8, 4};
	struct short_text colour = {"#"};
	for (size_t i = 0; i < COUNT_OF(channel_offsets); i++) {
		double position = fmod(channel_offsets[i] + hue / 30, 12);
		double level = lightness - saturation * (1 - lightness) *
						   fmax(-1, fmin(fmin(position - 3, 9 - position), 1));
		snprintf(colour.text + 1 + 2 * i, 3, "%02x", (uint8_t)lround(255 * level));
	}
	return colour;
}

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < length; i++)
		hash = hash_pair(hash, (uint8_t)text[i]);
	return hash;
}

struct short_text kernel_colour(void)
{
	return pastel(8, 0.72);
}

struct short_text program_colour(const struct program *program)
{
	if (!program)
		return (struct short_text){"#d4d4d4"};
	if (program->kind == PROGRAM_KERNEL)
		return kernel_colour();
	if (program->kind == PROGRAM_MODULE || program->kind == PROGRAM_VDSO ||
	    ends_with(program->name, ".ko"))
		return pastel(8, 0.82);
	if (program_is_generated(program))
		return pastel(105, 0.72);
	if (starts_with(program->name, "libc.so") || starts_with(program->name, "libc-2."))
		return pastel(205, 0.76);

	/* A new version of a library keeps its colour. */
	const char *suffix = strstr(program->name, ".so");
	uint64_t hash =
		hash_text(program->name, suffix ? (size_t)(suffix - program->name) : strlen(program->name));
	double lightness = 0.78 + 0.03 * (double)(hash % 4), share = (double)(hash / 4 % 64) / 64;
	if (!suffix)
		return pastel(32 + 22 * share, lightness - 0.15);
	double hue = 150 + 130 * share;
	return pastel(hue < 185 ? hue : hue + 45, lightness); /* which steps over the C library's */
}
