/* Writes a flame graph as one SVG. The wide frames are drawn, so that it is a picture where scripts do not
 * run; the whole tree follows as tables, for the script to zoom into. */
#include "analysis/flat_tree.h"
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
	uint64_t whole;
	struct map name_ids, program_ids;
	struct buffer names, labels, programs, colours, tree; /* the tables, a line for each entry */
	struct buffer frames;
	unsigned depth;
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

static uint64_t program_id(struct flame *flame, const struct program *program)
{
	size_t known = flame->program_ids.count;
	const char *name = program_shown_name(program);
	uint64_t id = id_in_table(&flame->program_ids, &flame->programs, name, name);
	if (id == known)
		buffer_printf(&flame->colours, "%s\n", program_colour(program).text);
	return id;
}

static void draw_frame(struct flame *flame, const struct flat_tree_item *item, const char *name,
		       uint64_t start)
{
	const struct function *function = function_get(flame->results->functions, item->function);
	bool is_inlined = function->traits & FUNCTION_IS_INLINED;
	static const double narrowest_labelled = 2.5;
	struct buffer *out = &flame->frames;
	double scale = 100 / (double)MAX(flame->whole, 1), width = scale * (double)item->total;
	buffer_printf(out, "<svg x='%.3f%%' y='%u' width='%.3f%%' height='%d'%s><title>",
		      scale * (double)start, FLAME_TOP + FLAME_ROW * item->depth, width, FLAME_ROW,
		      is_inlined ? " class='inlined'" : "");
	add_xml(out, name);
	buffer_printf(out, " (%s, %.2f%%)%s</title><rect width='100%%' height='%d' fill='%s'/>",
		      show_weight(flame->results->settings, item->total).text, width,
		      is_inlined ? " inlined" : "", FLAME_ROW, program_colour(function->program).text);
	if (width >= narrowest_labelled) {
		buffer_add_text(out, "<text x='3' y='12.5'>");
		add_label(out, name, (size_t)(width / 100 * USUAL_CHARACTERS));
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</svg>\n");
	flame->depth = MAX(flame->depth, item->depth);
}

static void add_frame(struct flame *flame, struct flat_tree_item item, const char *name, uint64_t start)
{
	const struct function *function = function_get(flame->results->functions, item.function);
	buffer_printf(&flame->tree, "%u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d\n",
		      item.depth, name_id(flame, name), program_id(flame, function->program), start,
		      item.total, item.self, !!(function->traits & FUNCTION_IS_INLINED));
	if (item.total >= flame->whole / NARROWEST_DRAWN && item.depth <= flame->results->settings->max_depth)
		draw_frame(flame, &item, name, start);
}

static void add_frames(struct flame *flame, const struct flat_tree *flat, uint64_t least)
{
	VECTOR(uint64_t) next_start = {0}; /* by depth */
	vector_extend_to(&next_start, 1);
	add_frame(flame, (struct flat_tree_item){.total = flame->whole}, "all", 0);
	vector_each (item, flat) {
		uint64_t start = next_start.at[item->depth];
		next_start.at[item->depth] += item->total;
		next_start.count = item->depth + 1;
		vector_push(&next_start, start);
		struct flat_tree_item below_all = {item->function, item->depth + 1, item->self, item->total};
		if (item->total >= least)
			add_frame(flame, below_all, function_name(flame->results->functions, item->function),
				  start);
	}
	vector_free(&next_start);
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
	AUTO_FREE char *whole = describe_weight(results->settings, flame->whole);
	buffer_add_text(out, "<text id='heading' x='8' y='22'>Flame graph: ");
	add_xml(out, whole);
	if (least > 1)
		buffer_printf(out, ", without frames under %s", show_weight(results->settings, least).text);
	buffer_add_text(out, "</text>\n<text x='8' y='44'>");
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
	uint64_t least; /* too many frames make a browser slow, so lighter ones are merged into their callers
			 */
	struct flat_tree flat =
		call_tree_flatten_heaviest(&results->tree, MERGE_BY_NAME_AND_PROGRAM, MOST_FRAMES, &least);
	vector_each (item, &flat)
		flame.whole += item->self;
	add_frames(&flame, &flat, least);

	struct buffer *out = &destination->own.bytes;
	buffer_printf(
		out,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='100%%' height='%u' data-top='%d' data-row='%d' "
		"data-deepest='%u' data-unit='%s'>\n%s",
		FLAME_TOP + FLAME_ROW * (flame.depth + 2), FLAME_TOP, FLAME_ROW, results->settings->max_depth,
		weight_unit(results->settings), flamegraph_style);
	add_heading(&flame, out, least);
	buffer_add_text(out, flamegraph_controls);
	move_into(out, "g", "frames", &flame.frames);
	move_into(out, "metadata", "names", &flame.names);
	move_into(out, "metadata", "labels", &flame.labels);
	move_into(out, "metadata", "programs", &flame.programs);
	move_into(out, "metadata", "colours", &flame.colours);
	move_into(out, "metadata", "tree", &flame.tree);
	buffer_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
	map_free(&flame.name_ids);
	map_free(&flame.program_ids);
	vector_free(&flat);
	return true;
}

const struct format flamegraph_format = {
	.name = "flamegraph",
	.suffixes = {".svg"},
	.purpose = "one picture, with zoom and search",
	.how_to_open = "open it in a browser",
	.needs = NEEDS_CALL_TREE,
	.write = write_flamegraph,
};
