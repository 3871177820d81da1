// SPDX-License-Identifier: GPL-2.0-or-later
/* A flame graph without script, for a bug report. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/tree.h"
#include "lib/profile/tally.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/view.h"
#include "lib/render/xml_writer.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW 17
#define CHARACTER 7.3
#define MIN_WIDTH 0.3

struct picture {
	struct op_xml xml;
	struct op_tree tree;
	double scale;
	double bottom;
};

static const char *colour_of(const struct op_tree *tree, const struct op_node *node)
{
	enum op_image_kind kind;

	if (node->key.function == OP_NONE)
		return "#c9ced6";
	kind = op_function_image(tree->profile, &tree->profile->functions.items[node->key.function])
		       ->row.kind;
	return kind == OP_IMAGE_KERNEL	      ? "#f3b562" :
		op_image_kind_is_kernel(kind) ? "#8fd0a0" :
						"#92bdf0";
}

static void put_length(struct op_xml *xml, const char *name, double length)
{
	char text[32];

	snprintf(text, sizeof(text), "%.1f", length);
	op_xml_text(xml, name, text);
}

static void put_box(struct op_xml *xml, double x, double y, double width, double height,
		    const char *colour)
{
	op_xml_open(xml, "rect");
	put_length(xml, "x", x);
	put_length(xml, "y", y);
	put_length(xml, "width", width);
	put_length(xml, "height", height);
	op_xml_text(xml, "fill", colour);
	op_xml_close(xml);
}

static void put_text(struct op_xml *xml, double x, double y, const char *text, size_t room)
{
	size_t length = MIN(strlen(text), room);

	while ((text[length] & 0xc0) == 0x80)
		length--;
	op_xml_open(xml, "text");
	put_length(xml, "x", x);
	put_length(xml, "y", y + ROW - 5);
	op_xml_content(xml, "%.*s", (int)length, text);
	op_xml_close(xml);
}

static int height_of(const struct picture *picture, const struct op_node *node)
{
	int height = 0;

	if ((double)node->total * picture->scale < MIN_WIDTH)
		return 0;
	op_for_each_child(child, &picture->tree, node) {
		int below = height_of(picture, op_tree_node(&picture->tree, child));

		height = MAX(height, below);
	}
	return height + 1;
}

static void draw(struct picture *picture, const struct op_node *node, double x, double y)
{
	const struct op_tree *tree = &picture->tree;
	double width = (double)node->total * picture->scale;
	_cleanup_free_ char *name = width >= MIN_WIDTH ? op_escape(op_node_name(tree, node)) : NULL;
	struct op_xml *xml = &picture->xml;

	if (!name)
		return;
	op_xml_open(xml, "g");
	op_xml_open(xml, "title");
	op_xml_content(xml, "%s (%s%s, %.2f%%)", name,
		       op_amount_text((char[OP_AMOUNT_SIZE]){}, tree->profile, node->total),
		       op_query_is_of_samples(tree->profile->query) ? " samples" : "",
		       op_percent(node->total, op_tree_node(tree, 0)->total));
	op_xml_close(xml);
	put_box(xml, x, y, fmax(width - 0.5, MIN_WIDTH), ROW - 1, colour_of(tree, node));
	if (node->irqs_off)
		put_box(xml, x, y + ROW - 4, (double)node->irqs_off * picture->scale, 3, "#c0182c");
	if (width > 4 * CHARACTER)
		put_text(xml, x + 3, y, name, (size_t)((width - 6) / CHARACTER));
	op_xml_close(xml);
	op_for_each_child(child, tree, node) {
		draw(picture, op_tree_node(tree, child), x, y - ROW);
		x += (double)op_tree_node(tree, child)->total * picture->scale;
	}
}

static void draw_all(struct picture *picture, char *header, FILE *out)
{
	const struct op_node *root = op_tree_node(&picture->tree, 0);
	struct op_xml *xml = &picture->xml;
	int rows, y = MARGIN;
	double height;

	picture->scale = (WIDTH - 2 * MARGIN) / (double)MAX(root->total, 1);
	rows = height_of(picture, root) + 2;
	for (const char *at = header; *at; at++)
		rows += *at == '\n';
	height = rows * ROW + 2 * MARGIN;
	op_xml_begin(xml, out, "svg");
	op_xml_text(xml, "xmlns", "http://www.w3.org/2000/svg");
	put_length(xml, "width", WIDTH);
	put_length(xml, "height", height);
	op_xml_text(xml, "style", "font: 12px monospace; white-space: pre");
	put_box(xml, 0, 0, WIDTH, height, "white");
	for (const char *line; (line = strsep(&header, "\n")); y += ROW)
		put_text(
			xml, MARGIN, y,
			line[0] ?
				line :
				"Orange: kernel. Green: modules and BPF. Blue: user code. Red bar: interrupts off.",
			SIZE_MAX);
	draw(picture, root, MARGIN, height - MARGIN - ROW);
}

struct op_error *op_render_svg(struct op_profile *profile, const struct op_view *view)
{
	struct picture picture = { .tree = { .profile = profile, .shape = OP_TREE_FLAME } };
	_cleanup_free_ char *header = op_header_text(profile);
	struct op_error *err = header ? op_tree_fill(&picture.tree) : op_error_no_memory();

	if (!err) {
		draw_all(&picture, header, view->out);
		err = op_xml_end(&picture.xml);
	}
	op_tree_deinit(&picture.tree);
	return err;
}
