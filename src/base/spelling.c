#include "base/spelling.h"

#include "base/text.h"

#include <ctype.h>

enum { LONGEST_WORD = 100 };

/* How many letters must be added, dropped, changed or swapped. Case does not count. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows[3][LONGEST_WORD + 1], a_length = strlen(a), b_length = strlen(b);
	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void spelling_offer(struct spelling *spelling, const char *word)
{
	size_t length = strlen(spelling->typed);
	if (length > LONGEST_WORD || strlen(word) > LONGEST_WORD)
		return;
	size_t distance = edit_distance(spelling->typed, word);
	bool is_near = distance <= (length + 2) / 3 || (length > 2 && strstr(word, spelling->typed));
	bool is_nearer = !spelling->nearest || distance < spelling->distance ||
			 (distance == spelling->distance && strcmp(word, spelling->nearest) < 0);
	if (is_near && is_nearer) {
		spelling->nearest = word;
		spelling->distance = distance;
	}
}

char *spelling_hint(const struct spelling *spelling, const char *prefix)
{
	return spelling->nearest ? format_text("; did you mean %s%s?", prefix, spelling->nearest)
				 : copy_text("");
}
