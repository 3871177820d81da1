// SPDX-License-Identifier: GPL-2.0-or-later
/* --callers and --callees: trees in plain ASCII, to be pasted into a mail. */
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/stacks.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/trees.h"

/* Unless a threshold is given, paths below this percentage of the tree's samples are hidden. */
#define DEFAULT_THRESHOLD 1.0

struct printer {
	const struct op_tree *tree;
	FILE *out;
	u64 whole;
	double least;
	OP_ARRAY(char) indent;
};

static void start_line(const struct printer *printer, u64 samples)
{
	char text[OP_AMOUNT_SIZE];

	fprintf(printer->out, "%7.2f%% %8s  %.*s", op_percent(samples, printer->whole),
		op_amount_text(text, printer->tree->profile, samples), (int)printer->indent.count,
		printer->indent.items ?: "");
}

static bool indent_by(struct printer *printer, const char *text)
{
	char *room = op_array_extend(&printer->indent, strlen(text));

	for (size_t i = 0; room && text[i]; i++)
		room[i] = text[i];
	return room;
}

/* A chain without branches is not indented further, which keeps deep stacks narrow. */
static bool print_node(struct printer *printer, const struct op_node *node, const char *branch,
		       const char *below)
{
	const struct op_tree *tree = printer->tree;
	const struct op_function *function = &tree->profile->functions.items[node->key.function];
	const struct op_profile_image *image = op_function_image(tree->profile, function);
	size_t depth = printer->indent.count;
	u64 hidden = 0;
	bool whole;

	start_line(printer, node->total);
	fputs(branch, printer->out);
	op_print_text(printer->out, op_node_name(tree, node));
	if (function->symbol.name && image->row.kind != OP_IMAGE_KERNEL) {
		fputs(" [", printer->out);
		op_print_text(printer->out, image->name + (image->name[0] == '['));
		fputs(image->name[0] == '[' ? "" : "]", printer->out);
	}
	fputc('\n', printer->out);
	whole = indent_by(printer, below);
	op_for_each_child(number, tree, node) {
		const struct op_node *child = op_tree_node(tree, number);

		if ((double)child->total < printer->least)
			hidden += child->total;
		else if (!child->next_sibling && number == node->first_child && node->key.parent)
			whole = whole && print_node(printer, child, "", "");
		else
			whole = whole &&
				print_node(printer, child, child->next_sibling ? "|- " : "`- ",
					   child->next_sibling ? "|  " : "   ");
	}
	if (hidden) {
		start_line(printer, hidden);
		fputs("`- (smaller paths)\n", printer->out);
	}
	printer->indent.count = depth;
	return whole;
}

/* The session knows the function, so something else than these samples has it. */
static void explain_empty_tree(const struct op_profile *profile, FILE *out)
{
	const char *others[] = { profile->wall.is_recorded ? "--waits" : NULL,
				 profile->locks.is_recorded ? "--locks" : NULL,
				 profile->memory.step ? "--memory" : NULL };
	bool has_other = false;

	fputs("No sample shown has it on its stack.", out);
	for (size_t i = 0; op_query_is_of_samples(profile->query) && i < ARRAY_SIZE(others); i++) {
		if (others[i])
			fprintf(out, "%s %s", has_other ? " or" : " It may not have run; add",
				others[i]);
		has_other |= others[i] != NULL;
	}
	fputs(has_other ? ".\n" : "\n", out);
}

struct op_error *op_tree_print(struct op_profile *profile, const struct op_view *view,
			       const struct op_column *event, enum op_tree_shape shape,
			       const bool *chosen)
{
	_cleanup_tree_ struct op_tree tree = {
		.profile = profile, .shape = shape, .chosen = chosen, .event = event->key.event
	};
	struct printer printer = { .tree = &tree, .out = view->out, .whole = event->samples };
	struct op_error *err = op_tree_fill(&tree);
	const struct op_node *root;
	u64 hidden = 0;

	if (err)
		return err;
	root = op_tree_node(&tree, 0);
	if (chosen && !root->total && !view->no_header)
		explain_empty_tree(profile, view->out);
	printer.least = view->has_threshold || view->threshold > 0 ?
		view->threshold * (double)event->samples / 100 :
		DEFAULT_THRESHOLD * (double)root->total / 100;
	op_for_each_child(child, &tree, root) {
		const struct op_node *node = op_tree_node(&tree, child);

		/* A function that was asked for is shown, however small it is. */
		if (!chosen && (double)node->total < printer.least)
			hidden += node->total;
		else if (!err && !print_node(&printer, node, "", ""))
			err = op_error_no_memory();
	}
	if (hidden) {
		start_line(&printer, hidden);
		fputs("(smaller paths)\n", printer.out);
	}
	free(printer.indent.items);
	return err;
}

static void print_title(struct op_profile *profile, const struct op_view *view,
			const struct op_tally *events, const struct op_column *event)
{
	fprintf(view->out, "\n   share %8s  %s of ", op_amount_title(profile),
		view->callers ? "callers" : "callees");
	op_print_text(view->out, view->callers ?: view->callees);
	if (events->columns.count > 1 || !op_query_is_of_samples(profile->query)) {
		fputs(", in ", view->out);
		op_print_text(view->out, op_key_text(profile, &event->key, OP_BY_EVENT, false));
	}
	fputc('\n', view->out);
}

struct op_error *op_render_trees(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_tally_ struct op_tally events = { .profile = profile,
						   .column_axes = OP_AXIS(EVENT) };
	struct op_error *err =
		op_stacks_require(profile, view->callers ? "--callers" : "--callees");
	_cleanup_free_ bool *chosen = NULL;

	err = err ?: op_functions_find(profile, view->callers ?: view->callees, &chosen);
	err = err ?: op_tally_fill(&events);
	if (!err && !view->no_header) {
		op_header_print(profile, "", view->out);
		op_warnings_print(profile, "", view->out);
	}
	op_array_for_each(event, &events.columns) {
		if (!err && !view->no_header)
			print_title(profile, view, &events, event);
		err = err ?:
			    op_tree_print(profile, view, event,
					  view->callers ? OP_TREE_CALLERS : OP_TREE_CALLEES, chosen);
	}
	return err;
}
