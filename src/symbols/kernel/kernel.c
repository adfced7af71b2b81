/* Each boot moves the kernel. A recording says where one symbol was, the anchor, and the same symbol in
 * vmlinux or kallsyms tells how far their addresses are off. A module is placed by its first page. */
#include "symbols/kernel/kernel.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/find/elf_search.h"

enum { PAGE = 4096 };

void kernel_expect(struct programs *programs, const char *release)
{
	const struct search_paths *paths = programs->finders.paths;
	if (programs->pool && !paths->roots.count && !paths->kallsyms && is_running_release(release))
		running_kernel_read_ahead(&programs->running_kernel, programs->pool);
}

static struct build_id running_build_id(void)
{
	AUTO_BUFFER struct buffer notes = {0};
	read_whole(open_regular("/sys/kernel/notes"), &notes);
	return elf_build_id_in_notes(cursor_over(notes.at, notes.count, false));
}

static void place_by_anchor(struct program *kernel, uint64_t known_address)
{
	if (known_address && kernel->system->anchor_address)
		kernel->offset_bias = known_address - kernel->system->anchor_address;
}

static const char *anchor_of(const struct program *kernel)
{
	return kernel->system->anchor ? kernel->system->anchor : "_text";
}

static bool keep_kallsyms(struct program *kernel, const char *path)
{
	if (!kernel->kallsyms.count)
		return false;
	free(kernel->described_by);
	kernel->described_by = copy_text(path);
	return true;
}

static bool accept_kallsyms(struct file_query *query, const struct offered_file *candidate)
{
	struct program *kernel = query->context;
	read_whole(candidate->descriptor, &kernel->description);
	kallsyms_parse((char *)buffer_text(&kernel->description), &kernel->kallsyms);
	return keep_kallsyms(kernel, candidate->path);
}

static bool read_embedded_kallsyms(struct program *kernel)
{
	if (!kernel->system->kallsyms)
		return false;
	kernel->description.count = 0;
	buffer_add_text(&kernel->description, kernel->system->kallsyms);
	kallsyms_parse((char *)buffer_text(&kernel->description), &kernel->kallsyms);
	return keep_kallsyms(kernel, "the recording's own kallsyms");
}

/* perf record -z keeps no build id. Then the release has to be the same, and the anchor where it was. */
static bool read_running_kallsyms(struct program *kernel)
{
	if (kernel->programs->finders.paths->roots.count || program_guest(kernel))
		return false;
	struct build_id running = running_build_id();
	if (!(kernel->build_id.size ? build_id_matches(&kernel->build_id, &running)
				    : is_running_release(kernel->system->release)))
		return false;
	running_kernel_take(&kernel->programs->running_kernel, &kernel->description, &kernel->kallsyms);
	if (!keep_kallsyms(kernel, RUNNING_KALLSYMS))
		return false;
	if (!kernel->build_id.size &&
	    kallsyms_address(&kernel->kallsyms, anchor_of(kernel)) != kernel->system->anchor_address)
		kallsyms_free(&kernel->kallsyms);
	return kernel->kallsyms.count;
}

/* The running kernel goes before the cache, whose copy may be of a boot that had other modules. */
static bool find_kallsyms(struct program *kernel)
{
	const char *folder = kernel->system->kcore_dir;
	AUTO_FREE char *kcore = folder ? format_text("%s/kcore", folder) : NULL;
	struct file_query query = {.role = FILE_KALLSYMS,
				   .path = kernel->path,
				   .link = "kallsyms",
				   .neighbour = kcore,
				   .guest = program_guest(kernel),
				   .accept = accept_kallsyms,
				   .context = kernel};
	if (find_file(&kernel->programs->finders, &query) || read_embedded_kallsyms(kernel) ||
	    read_running_kallsyms(kernel))
		return true;
	query.build_id = kernel->build_id;
	return find_file(&kernel->programs->finders, &query);
}

static bool accept_vmlinux(struct file_query *query, const struct offered_file *candidate)
{
	struct program *kernel = query->context;
	if (!accept_program(query, candidate, &kernel->file))
		return false;
	program_read_file(kernel);
	if (kernel->status != PROGRAM_FOUND && kernel->kallsyms.count)
		program_forget_file(kernel);
	return kernel->file.elf;
}

static bool find_vmlinux(struct program *kernel)
{
	struct finders *finders = &kernel->programs->finders;
	struct file_query query = program_query(kernel);
	query.accept = accept_vmlinux;
	query.is_local_only = kernel->kallsyms.count; /* it is hundreds of megabytes */
	return (query.guest || finders->vmlinux.path || !finders->kallsyms.path) &&
	       find_file(finders, &query);
}

/* The kernel patches itself as it boots, so only a copy of its memory has the code that ran. A module gets
 * only its own part of that, or a call to the kernel would seem to stay within the module. */
static void take_code_from_kcore(struct program *program, const struct elf_file *kcore, uint64_t bias,
				 uint64_t start, uint64_t end)
{
	GElf_Phdr header;
	if (kcore->elf)
		program->segments.count = 0;
	for (int i = 0; kcore->elf && gelf_getphdr(kcore->elf, i, &header); i++) {
		struct cursor bytes = elf_file_bytes(kcore, header.p_offset, header.p_filesz);
		uint64_t address = header.p_vaddr + bias, first = MAX(address, start),
			 last = MIN(address + header.p_filesz, end);
		if (header.p_type == PT_LOAD && !bytes.overrun && first < last)
			vector_push(&program->segments,
				    (struct load_segment){.address = first,
							  .size = last - first,
							  .bytes = bytes.at + (first - address),
							  .is_code = true});
	}
}

void kernel_load(struct program *kernel)
{
	bool has_kallsyms = find_kallsyms(kernel); /* which the modules need in any case */
	if (find_vmlinux(kernel)) {
		place_by_anchor(kernel, elf_symbol_address(&kernel->file, anchor_of(kernel)));
	} else if (has_kallsyms) {
		kernel->symbols = kallsyms_take_own(&kernel->kallsyms);
		place_by_anchor(kernel, kallsyms_address(&kernel->kallsyms, anchor_of(kernel)));
		kernel->status = PROGRAM_FOUND;
	}
	if (kernel->system->kcore_dir) {
		AUTO_FREE char *path = format_text("%s/kcore", kernel->system->kcore_dir);
		elf_file_open(&kernel->kcore, open_regular(path), path);
		take_code_from_kcore(kernel, &kernel->kcore, kernel->offset_bias, 0, UINT64_MAX);
	}
}

/* "/lib/modules/.../snd-hda.ko.xz" and "[snd_hda]" are both snd_hda. */
static char *module_name(const struct program *module)
{
	char *name = copy_text(module->name + (module->name[0] == '['));
	name[strcspn(name, ".]")] = '\0';
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static bool load_module_from_kallsyms(struct program *module, struct program *kernel)
{
	AUTO_FREE char *name = module_name(module);
	program_load(kernel);
	uint64_t lowest = *name ? kallsyms_fill(&kernel->kallsyms, name, &module->symbols) : 0;
	if (!module->symbols.symbols.count)
		return false;
	module->offset_bias = lowest - lowest % PAGE;
	module->described_by = copy_text(kernel->described_by);
	take_code_from_kcore(module, &kernel->kcore, 0, module->offset_bias,
			     vector_last(&module->symbols.symbols).end);
	return true;
}

/* The kernel lays a module's code sections end to end, but for those that only initialise it. */
static bool load_module_from_file(struct program *module)
{
	if (!find_program(&module->programs->finders, program_query(module), &module->file))
		return false;
	uint64_t end = 0;
	for (struct elf_section section = {0}; elf_file_next_section(&module->file, &section);) {
		if (!(section.header.sh_flags & SHF_EXECINSTR) || starts_with(section.name, ".init"))
			continue;
		uint64_t alignment = MAX(section.header.sh_addralign, 1);
		uint64_t start = (end + alignment - 1) / alignment * alignment;
		struct cursor bytes = elf_section_bytes(&module->file, &section);
		end = start + section.header.sh_size;
		vector_push(&module->segments,
			    (struct load_segment){start, start, cursor_left(&bytes), bytes.at, true});
		elf_add_section_symbols(&module->file, &section, start, &module->symbols);
	}
	symbol_table_finish(&module->symbols, end);
	return true;
}

static void load_only_function(struct program *module, struct program *kernel)
{
	const struct symbol *function = &module->only_function;
	symbol_table_add(&module->symbols, *function);
	symbol_table_finish(&module->symbols, function->end);
	if (!kernel || !module->system->kcore_dir)
		return;
	program_load(kernel);
	struct cursor code = program_bytes(kernel, function->start + kernel->offset_bias);
	uint64_t size = MIN(cursor_left(&code), function->end - function->start);
	if (size)
		vector_push(&module->segments,
			    (struct load_segment){function->start, function->start, size, code.at, true});
}

void kernel_module_load(struct program *module)
{
	struct program *kernel = module->system->kernel;
	if (module->only_function.name)
		load_only_function(module, kernel);
	else if (!(kernel && load_module_from_kallsyms(module, kernel)) && !load_module_from_file(module))
		return;
	module->status = module->symbols.symbols.count ? PROGRAM_FOUND : PROGRAM_NO_SYMBOLS;
}
