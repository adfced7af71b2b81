/* Writes a flame graph as one SVG. The wide frames are drawn, so that it is a picture where scripts do not
 * run; the whole tree follows as tables, for the script to zoom into. */
#include "analysis/compare/wording.h"
#include "analysis/flat_tree.h"
#include "output/flamegraph_changes.h"
#include "output/flamegraph_page.h"
#include "output/format.h"
#include "output/program_colour.h"
#include "output/short_name.h"

#include <inttypes.h>

enum {
	MOST_FRAMES = 300000,
	NARROWEST_DRAWN = 2000 /* of the width */,
	LONGEST_LABEL = 300,
	USUAL_CHARACTERS = 180 /* across the picture, whose width only the script knows */,
	MOST_IN_LEGEND = 7
};

struct flame {
	const struct results *results;
	uint64_t whole, width;	     /* the width also has what is gone since a baseline */
	VECTOR(uint64_t) next_start; /* by depth */
	struct map name_ids, program_ids;
	struct buffer names, labels, programs, colours, tree; /* the tables, a line for each entry */
	struct buffer frames;
	unsigned depth;
};

struct flame_frame {
	const char *name, *program;
	struct short_text colour;
	uint32_t depth; /* below the frame "all" */
	uint64_t total, self;
	bool is_inlined;
	const struct changed_frame *change; /* NULL without a baseline */
};

static void add_xml(struct buffer *out, const char *text)
{
	add_escaped(out, text, "&<>", (const char *const[]){"&amp;", "&lt;", "&gt;"});
}

static void add_label(struct buffer *out, const char *name, size_t width)
{
	AUTO_BUFFER struct buffer label = {0};
	add_short_name(&label, name, width);
	add_xml(out, buffer_text(&label));
}

static uint64_t id_in_table(struct map *ids, struct buffer *table, const void *key, const char *text)
{
	struct map_entry *entry = map_put(ids, (uintptr_t)key, 0);
	if (!entry->value) {
		entry->value = ids->count;
		add_xml(table, text);
		buffer_add_byte(table, '\n');
	}
	return entry->value - 1;
}

/* A new name also adds its shorter forms to `labels`, each after its id. */
static uint64_t name_id(struct flame *flame, const char *name)
{
	size_t known = flame->name_ids.count;
	uint64_t id = id_in_table(&flame->name_ids, &flame->names, name, name);
	if (id < known)
		return id;
	struct short_names forms = short_names_of(name);
	for (size_t i = 1; i < forms.count; i++) {
		if (strlen(forms.at[i]) <= LONGEST_LABEL || i + 1 == forms.count) {
			buffer_printf(&flame->labels, "%" PRIu64 "=", id);
			add_xml(&flame->labels, forms.at[i]);
			buffer_add_byte(&flame->labels, '\n');
		}
	}
	short_names_free(&forms);
	return id;
}

static uint64_t program_id(struct flame *flame, const struct flame_frame *frame)
{
	size_t known = flame->program_ids.count;
	uint64_t id = id_in_table(&flame->program_ids, &flame->programs, frame->program, frame->program);
	if (id == known)
		buffer_printf(&flame->colours, "%s\n", frame->colour.text);
	return id;
}

static void add_title(struct flame *flame, const struct flame_frame *frame)
{
	const struct output_settings *settings = flame->results->settings;
	const struct changed_frame *change = frame->change;
	struct buffer *out = &flame->frames;
	uint64_t weight = frame->depth ? frame->total : flame->whole;
	add_xml(out, frame->name);
	buffer_printf(out, " (%s, %.2f%%)%s", show_weight(settings, weight).text,
		      100 * (double)weight / (double)MAX(flame->whole, 1),
		      frame->is_inlined ? " inlined" : "");
	if (change && change->is_gone)
		buffer_add_text(out, " gone");
	else if (change && change->growth)
		buffer_printf(out, " %s by %s", change->growth > 0 ? "grew" : "shrank",
			      show_weight(settings, (uint64_t)llabs(change->growth)).text);
}

static void draw_frame(struct flame *flame, const struct flame_frame *frame, uint64_t start)
{
	static const double narrowest_labelled = 2.5;
	struct buffer *out = &flame->frames;
	double scale = 100 / (double)MAX(flame->width, 1), width = scale * (double)frame->total;
	buffer_printf(out, "<svg x='%.3f%%' y='%u' width='%.3f%%' height='%d'%s><title>",
		      scale * (double)start, FLAME_TOP + FLAME_ROW * frame->depth, width, FLAME_ROW,
		      frame->is_inlined ? " class='inlined'" : "");
	add_title(flame, frame);
	buffer_printf(out, "</title><rect width='100%%' height='%d' fill='%s'/>", FLAME_ROW,
		      frame->colour.text);
	if (width >= narrowest_labelled) {
		buffer_add_text(out, "<text x='3' y='12.5'>");
		add_label(out, frame->name, (size_t)(width / 100 * (double)USUAL_CHARACTERS));
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</svg>\n");
	flame->depth = MAX(flame->depth, frame->depth);
}

/* Frames come depth first. */
static void add_frame(struct flame *flame, struct flame_frame frame)
{
	vector_extend_to(&flame->next_start, 1);
	uint64_t start = flame->next_start.at[frame.depth];
	flame->next_start.at[frame.depth] += frame.total;
	flame->next_start.count = frame.depth + 1;
	vector_push(&flame->next_start, start);

	buffer_printf(&flame->tree, "%u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d",
		      frame.depth, name_id(flame, frame.name), program_id(flame, &frame), start, frame.total,
		      frame.self, frame.is_inlined);
	if (frame.change)
		buffer_printf(&flame->tree, " %" PRId64 " %" PRId64 " %d", frame.change->growth,
			      frame.change->before, frame.change->is_gone);
	buffer_add_byte(&flame->tree, '\n');
	if (frame.total >= flame->width / NARROWEST_DRAWN &&
	    frame.depth <= flame->results->settings->max_depth)
		draw_frame(flame, &frame, start);
}

/* Too many frames make a browser slow, so lighter ones are merged into their callers. Both of these return
 * the least weight that is kept. */
static uint64_t add_call_tree(struct flame *flame)
{
	struct functions *functions = flame->results->functions;
	uint64_t least;
	struct flat_tree flat = call_tree_flatten_heaviest(&flame->results->tree, MERGE_BY_NAME_AND_PROGRAM,
							   MOST_FRAMES, &least);
	vector_each (item, &flat)
		flame->width = flame->whole += item->self;
	add_frame(flame, (struct flame_frame){"all", program_shown_name(NULL), program_colour(NULL),
					      .total = flame->width});
	vector_each (item, &flat) {
		const struct function *function = function_get(functions, item->function);
		bool is_kernel = item->function == FUNCTION_SYSCALL || item->function == FUNCTION_INTERRUPT;
		if (item->total >= least)
			add_frame(flame,
				  (struct flame_frame){
					  function_name(functions, item->function),
					  is_kernel ? "[kernel]" : program_shown_name(function->program),
					  is_kernel ? kernel_colour() : program_colour(function->program),
					  item->depth + 1, item->total, item->self,
					  function->traits & FUNCTION_IS_INLINED});
	}
	vector_free(&flat);
	return least;
}

static uint64_t add_changes(struct flame *flame, const struct comparison *comparison)
{
	uint64_t least;
	struct changed_frames frames = changed_frames_of(comparison, MOST_FRAMES, &least);
	flame->width = flame->whole = rounded(comparison->whole.after);
	vector_each (frame, &frames)
		flame->width += frame->is_gone && !frame->depth ? frame->total : 0;
	struct changed_frame all = {.total = flame->width,
				    .before = (int64_t)(rounded(comparison->whole.before) & INT64_MAX)};
	add_frame(flame, (struct flame_frame){"all", "", changed_frame_colour(&all), .total = all.total,
					      .change = &all});
	vector_each (frame, &frames)
		add_frame(flame, (struct flame_frame){frame->identity->shown_name, frame->identity->program,
						      changed_frame_colour(frame), frame->depth + 1,
						      frame->total, frame->self, .change = frame});
	vector_free(&frames);
	return least;
}

static void add_legend_of_changes(struct buffer *out)
{
	static const struct {
		struct changed_frame frame;
		const char *meaning;
	} entries[] = {{{.total = 2, .growth = 1}, "grew"},
		       {{.total = 1, .growth = -1}, "shrank"},
		       {{.total = 1}, "the same, only moved, or within the noise"}};
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		buffer_printf(out, "<tspan dx='%d' fill='%s'>&#x2588;&#x2588; </tspan>%s", i ? 14 : 0,
			      changed_frame_colour(&entries[i].frame).text, entries[i].meaning);
}

/* The heaviest programs that have a frame. */
static void add_legend(const struct flame *flame, struct buffer *out)
{
	struct map listed = {0};
	vector_each (share, &flame->results->resolution.programs) {
		const char *name = program_shown_name(share->program);
		if (listed.count == MOST_IN_LEGEND || map_get(&listed, (uintptr_t)name, 0) ||
		    !map_get(&flame->program_ids, (uintptr_t)name, 0))
			continue;
		buffer_printf(out, "<tspan dx='%d' fill='%s'>&#x2588;&#x2588; </tspan>",
			      listed.count ? 14 : 0, program_colour(share->program).text);
		add_xml(out, name);
		map_put(&listed, (uintptr_t)name, 0)->value = true;
	}
	map_free(&listed);
}

static void add_heading(struct flame *flame, struct buffer *out, uint64_t least)
{
	const struct results *results = flame->results;
	const struct comparison *comparison = results->verdict.comparison;
	AUTO_FREE char *whole = describe_weight(results->settings, flame->whole);
	buffer_add_text(out, "<text id='heading' x='8' y='22'>Flame graph: ");
	if (comparison)
		wording_add_whole(&(struct wording){comparison, results->settings, out, add_xml});
	else
		add_xml(out, whole);
	if (least > 1)
		buffer_printf(out, ", without frames under %s", show_weight(results->settings, least).text);
	buffer_add_text(out, "</text>\n<text x='8' y='44'>");
	if (comparison)
		add_legend_of_changes(out);
	else
		add_legend(flame, out);
	buffer_add_text(out, "</text>\n");
}

static void move_into(struct buffer *out, const char *tag, const char *id, struct buffer *content)
{
	buffer_printf(out, "<%s id='%s'>\n", tag, id);
	buffer_add(out, content->at, content->count);
	buffer_printf(out, "</%s>\n", tag);
	buffer_free(content);
}

static bool write_flamegraph(const struct results *results, struct destination *destination,
			     struct error *error UNUSED)
{
	struct flame flame = {results};
	const struct comparison *comparison = results->verdict.comparison;
	uint64_t least = comparison ? add_changes(&flame, comparison) : add_call_tree(&flame);

	struct buffer *out = &destination->own.bytes;
	buffer_printf(
		out,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='100%%' height='%u' data-top='%d' data-row='%d' "
		"data-deepest='%u' data-unit='%s' data-whole='%" PRIu64 "'>\n%s",
		FLAME_TOP + FLAME_ROW * (flame.depth + 2), FLAME_TOP, FLAME_ROW, results->settings->max_depth,
		weight_unit(results->settings), flame.whole, flamegraph_style);
	add_heading(&flame, out, least);
	buffer_printf(
		out,
		"<text id='details' x='8' y='64' fill='#555'>Callers are above their callees. %s Click a frame to zoom.</text>\n%s",
		comparison ? "Widths are as they are now, and [gone] has the stacks that no longer run."
			   : "Pale frames in italics are inlined.",
		flamegraph_controls);
	move_into(out, "g", "frames", &flame.frames);
	move_into(out, "metadata", "names", &flame.names);
	move_into(out, "metadata", "labels", &flame.labels);
	move_into(out, "metadata", "programs", &flame.programs);
	move_into(out, "metadata", "colours", &flame.colours);
	move_into(out, "metadata", "tree", &flame.tree);
	buffer_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
	map_free(&flame.name_ids);
	map_free(&flame.program_ids);
	vector_free(&flame.next_start);
	return true;
}

const struct format flamegraph_format = {
	.name = "flamegraph",
	.suffixes = {".svg"},
	.purpose = "one picture, with zoom and search",
	.how_to_open = "open it in a browser",
	.needs = NEEDS_CALL_TREE,
	.shows_comparison = true,
	.write = write_flamegraph,
};
