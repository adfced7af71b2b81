#include "input/script/heading.h"

/* A command has at most 15 characters. */
enum { MOST_WORDS = 16, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16 };

struct words {
	const char *line;
	struct word at[MOST_WORDS];
	size_t count;
};

static bool is_time(struct word word, uint64_t *time)
{
	return word.end[-1] == ':' && take_time(word.at, time) == word.end - 1;
}

static bool is_cpu(struct word word, int32_t *cpu)
{
	return *word.at == '[' && word.end[-1] == ']' && take_id(word.at + 1, cpu) == word.end - 1;
}

static bool is_id_pair(struct word word, struct origin *origin)
{
	const char *slash = take_id(word.at, &origin->pid);
	return slash && *slash == '/' && take_id(slash + 1, &origin->tid) == word.end;
}

static bool is_number(struct word word)
{
	int32_t ignored;
	return take_id(word.at, &ignored) == word.end;
}

static bool is_pair_or_cpu(struct word word)
{
	struct origin ignored;
	return is_id_pair(word, &ignored) || is_cpu(word, &ignored.cpu);
}

static bool is_place(struct word word)
{
	return is_number(word) || is_pair_or_cpu(word);
}

static bool is_event(struct word word)
{
	return word_length(word) > 1 && word.end[-1] == ':' && !starts_with(word.at, "PERF_RECORD_");
}

/* With the blanks before it, by which perf's columns tell an id, a period and an address apart. */
static size_t width_of(const struct words *words, size_t index)
{
	return (size_t)(words->at[index].end - (index ? words->at[index - 1].end + 1 : words->line));
}

/* The first `count` words are the command, the ids and the CPU; -F misc and tod put more after them. */
static void take_thread(struct heading *heading, const struct words *words, size_t count)
{
	const struct word *at = words->at;
	struct origin found;
	if (count >= 2 && word_length(at[count - 2]) == strlen("2000-01-01") && at[count - 2].at[4] == '-' &&
	    word_length(at[count - 1]) > 2 && at[count - 1].at[2] == ':')
		count -= 2;
	if (count >= 2 && strspn(at[count - 1].at, "KUHGgMESp") == word_length(at[count - 1]) &&
	    is_place(at[count - 2]))
		count--;
	if (count && is_cpu(at[count - 1], &found.cpu)) {
		heading->origin.cpu = found.cpu < CPU_LIMIT ? found.cpu : NO_CPU;
		count--;
	}
	if (count && is_id_pair(at[count - 1], &found)) {
		heading->origin.pid = found.pid;
		heading->origin.tid = found.tid;
		heading->has_thread = true;
	} else if (count && is_number(at[count - 1])) {
		heading->has_thread = take_id(at[count - 1].at, &heading->origin.tid);
	}
	count -= heading->has_thread;
	if (count)
		heading->command = (struct word){at[0].at, at[count - 1].end};
}

static void take_event(struct heading *heading)
{
	struct word word = word_at(heading->rest);
	if (is_event(word)) {
		heading->event = (struct word){word.at, word.end - 1};
		heading->rest = word.end;
	}
}

static void take_period_and_event(struct heading *heading)
{
	struct word word = word_at(heading->rest);
	size_t width = (size_t)(word.end - heading->rest);
	heading->has_period =
		take_decimal(word.at, &heading->period) == word.end &&
		(is_event(word_at(word.end)) || (width > PERIOD_WIDTH && width < ADDRESS_WIDTH));
	if (heading->has_period)
		heading->rest = word.end;
	take_event(heading);
}

/* How many words lead up to the event or, without one, to the address. */
static size_t count_leading_words(const struct words *words)
{
	size_t first_event = words->count, count = 0;
	for (size_t i = 0; i < words->count; i++) {
		if (starts_with(words->at[i].at, "PERF_RECORD_") ||
		    (i && is_event(words->at[i]) && is_place(words->at[i - 1])))
			return i;
		if (is_event(words->at[i]))
			first_event = MIN(first_event, i);
	}
	uint64_t ignored;
	while (count < first_event && !starts_with(words->at[count].at, "0x") &&
	       !(take_hex(words->at[count].at, &ignored) == words->at[count].end &&
		 width_of(words, count) >= ADDRESS_WIDTH + (count == 0)))
		count++;
	return count;
}

static void parse_without_time(struct heading *heading, const struct words *words)
{
	size_t count = count_leading_words(words);
	heading->rest = count ? words->at[count - 1].end : words->line;
	if (count && (width_of(words, count - 1) >= PERIOD_WIDTH ||
		      (count > 1 && is_pair_or_cpu(words->at[count - 2]))))
		heading->has_period =
			take_decimal(words->at[count - 1].at, &heading->period) == words->at[count - 1].end;
	count -= heading->has_period;
	take_thread(heading, words, count);
	take_event(heading);
	if (count && (is_pair_or_cpu(words->at[count - 1]) || (heading->has_thread && heading->event.at)))
		heading->grade = HEADING_HAS_THREAD;
}

struct heading heading_parse(const char *line)
{
	struct heading heading = {.origin = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_CPU}};
	struct words words;
	words.line = line;
	words.count = 0;
	uint64_t time;
	for (struct word word = word_at(line); word_length(word) && words.count < MOST_WORDS;
	     word = word_at(word.end)) {
		if (is_time(word, &time)) {
			heading.grade = HEADING_HAS_TIME;
			heading.origin.time = time;
			heading.rest = word.end;
			take_thread(&heading, &words, words.count);
			take_period_and_event(&heading);
			return heading;
		}
		words.at[words.count++] = word;
	}
	parse_without_time(&heading, &words);
	return heading;
}
