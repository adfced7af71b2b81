#include "symbols/elf/elf_symbols.h"

#include "arch/arch.h"
#include "base/text.h"

#include <inttypes.h>

static bool is_in_code(const struct elf_file *file, const GElf_Sym *entry)
{
	GElf_Shdr section;
	return gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &section) &&
	       section.sh_flags & SHF_EXECINSTR;
}

static bool names_code(const struct elf_file *file, const GElf_Sym *entry, const char *name)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	if (!name || !*name || entry->st_shndx == SHN_UNDEF)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	/* Assemblers leave labels untyped, but also marks of their own: Arm's "$x", and ".L" names. */
	return type == STT_NOTYPE && name[0] != '$' && name[0] != '.' && is_in_code(file, entry);
}

static enum symbol_binding binding_of(const GElf_Sym *entry)
{
	switch (GELF_ST_BIND(entry->st_info)) {
	case STB_WEAK: return BINDING_WEAK;
	case STB_LOCAL: return BINDING_LOCAL;
	default: return BINDING_GLOBAL;
	}
}

static const struct arch *arch_of(const struct elf_file *file)
{
	return arch_get(arch_of_elf_machine(file->header.e_machine));
}

/* `only` is the index of a section whose symbols are `bias` further on, or 0 for all. */
static void add_section(const struct elf_file *file, const struct elf_section *section, size_t only,
			uint64_t bias, struct symbol_table *table)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	uint64_t mode_bits = arch_of(file)->symbol_mode_bits;
	uint16_t unit = 0;
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(file->elf, section->header.sh_link, entry.st_name);
		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			unit++;
		if ((only && entry.st_shndx != only) || !names_code(file, &entry, name))
			continue;
		uint64_t start = bias + (entry.st_value & ~mode_bits);
		symbol_table_add(table,
				 (struct symbol){.start = start,
						 .end = start + entry.st_size,
						 .name = name,
						 .unit = unit,
						 .binding = (uint8_t)binding_of(&entry),
						 .is_ifunc = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC});
	}
}

bool elf_add_symbols(const struct elf_file *file, unsigned type, struct symbol_table *table)
{
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
		if (section.header.sh_type == type) {
			add_section(file, &section, 0, 0, table);
			return true;
		}
	}
	return false;
}

void elf_add_section_symbols(const struct elf_file *file, const struct elf_section *code, uint64_t address,
			     struct symbol_table *table)
{
	struct elf_section symbols;
	if (elf_file_find_section(file, ".symtab", &symbols))
		add_section(file, &symbols, elf_ndxscn(code->handle), address, table);
}

uint64_t elf_symbol_address(const struct elf_file *file, const char *wanted)
{
	struct elf_section section;
	if (!elf_file_find_section(file, ".symtab", &section))
		return 0;
	Elf_Data *data = elf_getdata(section.handle, NULL);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(file->elf, section.header.sh_link, entry.st_name);
		if (name && strcmp(name, wanted) == 0)
			return entry.st_value;
	}
	return 0;
}

/* Of an IFUNC's names, the one that a programmer calls has the fewest underscores; index() is an old
 * strchr(). */
static bool is_better_name(const struct symbol *symbol, const struct symbol *other)
{
	int order = COMPARE(strspn(other->name, "_"), strspn(symbol->name, "_"));
	return order ? order > 0 : symbol->binding > other->binding;
}

/* The symbol of each IFUNC by the address of its resolver. It holds until the table next grows. */
static struct map index_ifuncs(const struct symbol_table *table)
{
	struct map by_address = {0};
	vector_each (symbol, &table->symbols) {
		struct map_entry *entry = symbol->is_ifunc ? map_put(&by_address, symbol->start, 0) : NULL;
		if (entry && (!entry->pointer || is_better_name(symbol, entry->pointer)))
			entry->pointer = symbol;
	}
	return by_address;
}

/* A call to an IFUNC of the same file goes through a slot whose relocation has only the resolver's address.
 */
static void name_ifunc_slots_in(const struct elf_file *file, const struct elf_section *relocations,
				struct symbol_table *table, struct map *names)
{
	Elf_Data *data = elf_getdata(relocations->handle, NULL);
	struct map ifuncs = {0};
	bool is_indexed = false;
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		if (GELF_R_TYPE(relocation.r_info) != arch_of(file)->ifunc_relocation)
			continue;
		ifuncs = is_indexed ? ifuncs : index_ifuncs(table);
		is_indexed = true;
		const struct symbol *ifunc = map_get_pointer(&ifuncs, (uint64_t)relocation.r_addend, 0);
		AUTO_FREE char *unnamed = format_text("*ABS*+0x%" PRIx64,
						      (uint64_t)relocation.r_addend); /* as objdump has it */
		const char *name = ifunc ? ifunc->name : unnamed;
		map_put(names, relocation.r_offset, 0)->pointer =
			(void *)names_intern(&table->names, name, strcspn(name, "@"));
	}
	map_free(&ifuncs);
}

static void name_slots_in(const struct elf_file *file, const struct elf_section *relocations,
			  struct map *names)
{
	Elf_Scn *symbols = elf_getscn(file->elf, relocations->header.sh_link);
	Elf_Data *data = elf_getdata(relocations->handle, NULL), *symbol_data = elf_getdata(symbols, NULL);
	GElf_Shdr symbols_header;
	const uint32_t *wanted = arch_of(file)->slot_relocations;
	GElf_Rela relocation;
	GElf_Sym entry;
	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		if ((type != wanted[0] && type != wanted[1]) ||
		    !gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &entry))
			continue;
		char *name = elf_strptr(file->elf, symbols_header.sh_link, entry.st_name);
		if (name && *name)
			map_put(names, relocation.r_offset, 0)->pointer = name;
	}
}

static struct plt_entry next_plt_entry(const struct arch *arch, struct cursor code, uint64_t address,
				       uint64_t stated_size)
{
	enum { USUAL_SIZE = 16 };
	return arch->decode_plt_entry ? arch->decode_plt_entry(code, address, stated_size)
				      : (struct plt_entry){.size = MIN(USUAL_SIZE, cursor_left(&code))};
}

static void add_stubs_in(const struct elf_file *file, const struct elf_section *section,
			 const struct map *slot_names, struct symbol_table *table)
{
	struct cursor entries = elf_section_bytes(file, section);
	for (uint64_t start = section->header.sh_addr, size; cursor_left(&entries); start += size) {
		struct plt_entry entry =
			next_plt_entry(arch_of(file), entries, start, section->header.sh_entsize);
		size = entry.size;
		cursor_bytes(&entries, size);
		const char *callee = entry.slot ? map_get_pointer(slot_names, entry.slot, 0) : NULL;
		AUTO_FREE char *name = format_text("%s@plt", callee ? callee : "");
		symbol_table_add(table, (struct symbol){.start = start,
							.end = start + size,
							.name = names_intern_text(&table->names, name),
							.is_stub = true});
	}
}

void elf_add_plt_stubs(const struct elf_file *file, struct symbol_table *table)
{
	struct map slot_names = {0};
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
		if (section.header.sh_type == SHT_RELA && arch_of(file)->slot_relocations[0]) {
			name_slots_in(file, &section, &slot_names);
			name_ifunc_slots_in(file, &section, table, &slot_names);
		}
	}
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
		if (section.header.sh_flags & SHF_EXECINSTR &&
		    (starts_with(section.name, ".plt") || strcmp(section.name, ".iplt") == 0))
			add_stubs_in(file, &section, &slot_names, table);
	map_free(&slot_names);
}
