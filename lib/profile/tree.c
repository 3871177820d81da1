// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/lock_time.h"
#include "lib/profile/names.h"
#include "lib/profile/tally.h"
#include "lib/profile/tree.h"

typedef OP_ARRAY(u32) numbers;

static bool step(struct op_tree *tree, u32 *at, const char *label, u32 function,
		 const struct op_sample_row *sample)
{
	struct op_node *node, wanted = { .key = { label, *at, function } };

	node = op_table_get(&tree->nodes, &wanted.key);
	if (!node)
		return false;
	*at = op_table_number(&tree->nodes, node);
	node->total += op_sample_weight(sample);
	node->irqs_off += sample->flags & OP_SAMPLE_IRQS_OFF ? op_sample_weight(sample) : 0;
	return true;
}

/* Narrows @stack, which is innermost first, to the part that the tree shows. */
static bool cut_stack(const struct op_tree *tree, const numbers *stack, size_t *first, size_t *end)
{
	*first = 0;
	*end = stack->count;
	if (!tree->chosen)
		return stack->count;
	while (tree->shape == OP_TREE_CALLERS && *first < *end &&
	       !tree->chosen[stack->items[*first]])
		++*first;
	while (tree->shape == OP_TREE_CALLEES && *first < *end &&
	       !tree->chosen[stack->items[*end - 1]])
		--*end;
	return *first < *end;
}

static bool add_sample(struct op_tree *tree, const struct op_sample_row *sample, numbers *stack,
		       bool several_events)
{
	struct op_profile *profile = tree->profile;
	struct op_key key = { .event = profile->event_classes.items[sample->event] };
	bool whole = true, is_flame = tree->shape == OP_TREE_FLAME;
	size_t first, end;
	u32 at = OP_NONE;

	stack->count = 0;
	op_for_each_frame(frame, profile, sample)
		whole = whole && op_array_push(stack, op_frame_site(profile, frame)->function);
	if ((!is_flame && key.event != tree->event) || !cut_stack(tree, stack, &first, &end))
		return whole;
	whole = whole && step(tree, &at, NULL, OP_NONE, sample);
	if (is_flame && several_events)
		whole = whole &&
			step(tree, &at, op_key_text(profile, &key, OP_BY_EVENT, false), OP_NONE,
			     sample);
	if (is_flame && op_sample_lock(profile, sample))
		whole = whole &&
			step(tree, &at, op_sample_lock(profile, sample)->label, OP_NONE, sample);
	if (is_flame && !(profile->session.events.items[sample->event].sees & OP_SEES_ONLY_NAMES))
		whole = whole &&
			step(tree, &at, profile->session.tasks.items[sample->task].command, OP_NONE,
			     sample);
	while (whole && stack->items && first < end)
		whole = step(tree, &at, NULL,
			     stack->items[tree->shape == OP_TREE_CALLERS ? first++ : --end],
			     sample);
	if (whole)
		op_tree_node(tree, at)->self += op_sample_weight(sample);
	return whole;
}

const char *op_node_name(const struct op_tree *tree, const struct op_node *node)
{
	if (node->key.function != OP_NONE)
		return op_function_label(tree->profile,
					 &tree->profile->functions.items[node->key.function]);
	return !node->key.label ? "all" : node->key.label[0] ? node->key.label : OP_UNKNOWN_NAME;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct op_tree *tree = context;
	const struct op_node *a = op_tree_node(tree, *(const u32 *)left),
			     *b = op_tree_node(tree, *(const u32 *)right);
	int order = COMPARE(a->key.parent, b->key.parent);

	if (!order && tree->shape != OP_TREE_FLAME)
		order = COMPARE(b->total, a->total);
	return order ?: strcmp(op_node_name(tree, a), op_node_name(tree, b)) ?: COMPARE(a, b);
}

static bool link_children(struct op_tree *tree, numbers *order)
{
	order->count = 0;
	for (u32 i = 1; i < tree->nodes.count; i++) {
		if (!op_array_push(order, i))
			return false;
	}
	op_array_sort(order, compare_nodes, tree);
	for (size_t i = order->count; i--;) {
		struct op_node *node = op_tree_node(tree, order->items[i]),
			       *parent = op_tree_node(tree, node->key.parent);

		node->next_sibling = parent->first_child;
		parent->first_child = order->items[i];
	}
	return true;
}

struct op_error *op_tree_fill(struct op_tree *tree)
{
	const struct op_profile *profile = tree->profile;
	const op_sample_rows *samples = &profile->selection.samples;
	bool whole, several_events = false;
	numbers scratch = {};
	u32 root = OP_NONE;

	tree->nodes = OP_TABLE(struct op_node);
	whole = step(tree, &root, NULL, OP_NONE, &(struct op_sample_row){});
	op_array_for_each(sample, samples)
		several_events |= profile->event_classes.items[sample->event] !=
			profile->event_classes.items[samples->items[0].event];
	op_array_for_each(sample, samples)
		whole = whole && add_sample(tree, sample, &scratch, several_events);
	whole = whole && link_children(tree, &scratch);
	free(scratch.items);
	return whole ? NULL : op_error_no_memory();
}

void op_tree_deinit(struct op_tree *tree)
{
	op_table_clear(&tree->nodes);
}
