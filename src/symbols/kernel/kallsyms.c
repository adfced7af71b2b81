#include "symbols/kernel/kallsyms.h"

#include "base/text.h"

#include <ctype.h>

enum { PAGE = 4096 };

/* strtoull() would take a tenth of the time that loading a kernel takes. */
static uint64_t take_hex(char **text)
{
	uint64_t value = 0;
	char *at = *text;
	for (; isxdigit((unsigned char)*at); at++)
		value = value << 4 | (uint64_t)((*at & 0xf) + (*at > '9') * 9);
	*text = at;
	return value;
}

void kallsyms_parse(char *text, struct kallsyms *symbols)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		struct kallsyms_entry symbol = {.address = take_hex(&line), .module = ""};
		if (!symbol.address || line[0] != ' ' || !line[1] || line[2] != ' ' ||
		    !strchr("tTwW", line[1]))
			continue;
		symbol.type = line[1];
		line += 3;
		symbol.name = strsep(&line, "\t\r ");
		if (line && (line = strchr(line, '['))) {
			line++;
			symbol.module = strsep(&line, "]");
		}
		if (symbol.name[0] && symbol.name[0] != '$')
			vector_push(symbols, symbol);
	}
}

uint64_t kallsyms_address(const struct kallsyms *symbols, const char *name)
{
	vector_each (symbol, symbols)
		if (!symbol->module[0] && strcmp(symbol->name, name) == 0)
			return symbol->address;
	return 0;
}

uint64_t kallsyms_fill(const struct kallsyms *symbols, const char *module, struct symbol_table *table)
{
	uint64_t lowest = UINT64_MAX, highest = 0;
	vector_each (symbol, symbols) {
		if (strcmp(symbol->module, module) != 0)
			continue;
		lowest = MIN(lowest, symbol->address);
		highest = MAX(highest, symbol->address);
		enum symbol_binding binding = symbol->type == 'T'   ? BINDING_GLOBAL
					      : symbol->type == 't' ? BINDING_LOCAL
								    : BINDING_WEAK;
		symbol_table_add(table, (struct symbol){symbol->address, symbol->address, symbol->name,
							.binding = (uint8_t)binding});
	}
	if (!highest)
		return 0;
	symbol_table_finish(table, highest + MIN(2 * PAGE - highest % PAGE, UINT64_MAX - highest));
	return lowest;
}

struct symbol_table kallsyms_take_own(struct kallsyms *symbols)
{
	struct symbol_table table = symbols->own;
	symbols->own = (struct symbol_table){0};
	if (!table.symbols.count)
		kallsyms_fill(symbols, "", &table);
	return table;
}

void kallsyms_free(struct kallsyms *symbols)
{
	symbol_table_free(&symbols->own);
	free(symbols->at);
	*symbols = (struct kallsyms){0};
}
