#include "input/perf/command_line.h"

#include "base/map.h"
#include "base/text.h"

static void read_switch_condition(struct perf_command_line *command, const char *text)
{
	static const struct {
		char letter;
		bool is_time;
		uint64_t factor;
	} units[] = {{'B', false, 1},
		     {'K', false, 1 << 10},
		     {'M', false, 1 << 20},
		     {'G', false, 1 << 30},
		     {'s', true, SECOND},
		     {'m', true, 60ULL * SECOND},
		     {'h', true, 3600ULL * SECOND},
		     {'d', true, 86400ULL * SECOND}};
	char *unit;
	uint64_t number = strtoull(text, &unit, 10);
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (*unit == units[i].letter)
			*(units[i].is_time ? &command->switch_period : &command->switch_size) =
				number * units[i].factor;
}

void perf_command_line_add(struct perf_command_line *command, const char *word)
{
	for (const char *at = word; at == word || at[-1]; at++)
		command->hash = hash_pair(command->hash + 1, (uint8_t)*at);

	const char *value = strchr(word, '=');
	command->switches_output |= strstr(word, "--switch-o") != NULL;
	if (value && starts_with(word, "--switch-o") && !starts_with(word, "--switch-output-event"))
		read_switch_condition(command, value + 1);
	command->has_filter |= starts_with(word, "--fil") || starts_with(word, "--addr-filter") ||
			       starts_with(word, "--include-filter");
	command->deletes_old_files |= starts_with(word, "--switch-m");
	command->keeps_only_parts |= starts_with(word, "--overwrite") || starts_with(word, "--control") ||
				     starts_with(word, "--delay") || starts_with(word, "-D") ||
				     starts_with(word, "--snapshot") || starts_with(word, "-S");
}
