/* Writes a flame graph as one SVG. The wide frames are drawn, so that it is a picture where scripts do not
 * run; the whole tree follows as tables, for the script to zoom into. */
#include "output/flamegraph_page.h"
#include "output/format.h"

#include <inttypes.h>

enum {
	MOST_FRAMES = 300000,
	NARROWEST_DRAWN = 2000 /* of the width */,
	LONGEST_LABEL = 200,
	MOST_IN_LEGEND = 7
};

struct flame {
	const struct results *results;
	uint64_t whole;
	struct map name_ids, program_ids;
	struct buffer names, programs, colours, tree; /* the tables, a line for each entry */
	struct buffer frames;
	unsigned depth;
};

static void add_xml(struct buffer *out, const char *text)
{
	add_escaped(out, text, "&<>", (const char *const[]){"&amp;", "&lt;", "&gt;"});
}

static void add_label(struct buffer *out, const char *name)
{
	size_t length = strnlen(name, LONGEST_LABEL);
	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	AUTO_FREE char *label = format_text("%.*s%s", (int)length, name, name[length] ? ".." : "");
	add_xml(out, label);
}

/* Programs are numbered from 1, heaviest first. Frames without a program are grey. */
static const char *colour_of(uint64_t program)
{
	static const char *const colours[] = {"#f6a45c", "#f2d264", "#8fc7e8", "#a5d68a", "#ef8f86",
					      "#c3b0e6", "#7fd4c1", "#d9b48f", "#cfd97a", "#a9b8f0"};
	return program ? colours[(program - 1) % COUNT_OF(colours)] : "#d4d4d4";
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

static uint64_t program_id(struct flame *flame, const struct program *program)
{
	size_t known = flame->program_ids.count;
	uint64_t id =
		id_in_table(&flame->program_ids, &flame->programs, program, program ? program->name : "");
	if (id == known)
		buffer_printf(&flame->colours, "%s\n", colour_of(id));
	return id;
}

static void draw_frame(struct flame *flame, const struct flat_tree_item *item, const char *name,
		       uint64_t program, uint64_t start)
{
	static const double narrowest_labelled = 2.5;
	struct buffer *out = &flame->frames;
	double scale = 100 / (double)MAX(flame->whole, 1), width = scale * (double)item->total;
	buffer_printf(out, "<svg x='%.3f%%' y='%u' width='%.3f%%' height='%d'><title>", scale * (double)start,
		      FLAME_TOP + FLAME_ROW * item->depth, width, FLAME_ROW);
	add_label(out, name);
	buffer_printf(out, " (%s, %.2f%%)</title><rect width='100%%' height='%d' fill='%s'/>",
		      show_weight(flame->results->settings, item->total).text, width, FLAME_ROW,
		      colour_of(program));
	if (width >= narrowest_labelled) {
		buffer_add_text(out, "<text x='3' y='12.5'>");
		add_label(out, name);
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</svg>\n");
	flame->depth = MAX(flame->depth, item->depth);
}

static void add_frame(struct flame *flame, struct flat_tree_item item, const char *name, uint64_t start)
{
	uint64_t program = program_id(flame, function_get(flame->results->functions, item.function)->program);
	buffer_printf(&flame->tree, "%u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		      item.depth, id_in_table(&flame->name_ids, &flame->names, name, name), program, start,
		      item.total, item.self);
	if (item.total >= flame->whole / NARROWEST_DRAWN && item.depth <= flame->results->settings->max_depth)
		draw_frame(flame, &item, name, program, start);
}

/* Too many frames make a browser slow. Returns the weight below which they are merged into their callers. */
static uint64_t least_weight(const struct flat_tree *flat)
{
	for (uint64_t least = 1;; least += least / 4 + 1) {
		size_t count = 0;
		vector_each (item, flat)
			count += item->total >= least;
		if (count <= MOST_FRAMES || least > UINT64_MAX / 2)
			return least;
	}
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

static void add_heading(struct flame *flame, struct buffer *out, uint64_t least)
{
	const struct results *results = flame->results;
	AUTO_FREE char *whole = describe_weight(results->settings, flame->whole);
	buffer_add_text(out, "<text id='heading' x='8' y='22'>Flame graph: ");
	add_xml(out, whole);
	if (least > 1)
		buffer_printf(out, ", without frames under %s", show_weight(results->settings, least).text);
	buffer_add_text(out, "</text>\n<text x='8' y='44'>");
	for (size_t i = 0; i < MIN(results->resolution.programs.count, MOST_IN_LEGEND); i++) {
		const struct program *program = results->resolution.programs.at[i].program;
		buffer_printf(out, "<tspan dx='%d' fill='%s'>&#x2588;&#x2588; </tspan>", i ? 14 : 0,
			      colour_of(program_id(flame, program)));
		add_label(out, program->name);
	}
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
	struct flat_tree flat = call_tree_flatten(&results->tree, MERGE_BY_NAME_AND_PROGRAM);
	uint64_t least = least_weight(&flat);
	vector_each (item, &flat)
		flame.whole += item->self;
	program_id(&flame, NULL);
	vector_each (share, &results->resolution.programs)
		program_id(&flame, share->program);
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
