// SPDX-License-Identifier: GPL-2.0-or-later
/* The classic call graph: a block for each function, with its callers above and callees below. */
#include "lib/profile/warnings.h"
#include "lib/render/calls.h"
#include "lib/render/columns.h"

#define RULE "-------------------------------------------------------------------------------\n"

struct graph {
	struct op_columns columns;
	struct op_calls calls;
	u64 *wholes; /* for each column, what the lines being printed are shares of */
};

static void print_line(const struct graph *graph, const struct op_row *row, bool is_call,
		       u32 function, u32 owner)
{
	const struct op_columns *columns = &graph->columns;

	if (columns->view->show_address)
		op_columns_print_address(columns, op_columns_address(columns, function));
	for (size_t i = 0; i < columns->tally.columns.count; i++)
		op_columns_print_count(
			columns, is_call ? op_row_cell(row, i)->total : op_row_cell(row, i)->self,
			graph->wholes[i], NULL, true);
	op_columns_print_names(columns, function, owner);
}

static void print_neighbour(const struct graph *graph, const struct op_row *row, bool is_call,
			    u32 function, u32 owner)
{
	fputs("  ", graph->columns.view->out);
	print_line(graph, row, is_call, function, owner);
	fputs(is_call ? "\n" : " [self]\n", graph->columns.view->out);
}

/* With no @calls, or with --global-percent, shares are of all samples. */
static void set_wholes(const struct graph *graph, const struct op_tally *calls,
		       const struct op_row *block, bool with_self)
{
	const struct op_tally *tally = &graph->columns.tally;
	bool global = !calls || graph->columns.view->global_percent;

	for (size_t i = 0; i < tally->columns.count; i++) {
		graph->wholes[i] = global ? tally->columns.items[i].samples :
			with_self	  ? op_row_cell(block, i)->self :
					    0;
		if (global)
			continue;
		op_for_each_in_group(call, calls, block->key.function, block->key.owner)
			graph->wholes[i] += op_row_cell(*call, i)->total;
	}
}

static void print_block(const struct graph *graph, const struct op_row *block)
{
	const struct op_key *key = &block->key;
	struct op_group callers =
		op_tally_find_group(&graph->calls.by_callee, key->function, key->owner);
	bool self_printed = false;

	set_wholes(graph, &graph->calls.by_callee, block, false);
	for (struct op_row **call = callers.end; call != callers.first; call--)
		print_neighbour(graph, call[-1], true, call[-1]->key.caller,
				call[-1]->key.caller_owner);
	set_wholes(graph, NULL, block, false);
	print_line(graph, block, false, key->function, key->owner);
	fputc('\n', graph->columns.view->out);
	set_wholes(graph, &graph->calls.by_caller, block, true);
	op_for_each_in_group(call, &graph->calls.by_caller, key->function, key->owner) {
		if (!self_printed && op_row_cell(block, 0)->self > op_row_cell(*call, 0)->total) {
			print_neighbour(graph, block, false, key->function, key->owner);
			self_printed = true;
		}
		print_neighbour(graph, *call, true, (*call)->key.function, (*call)->key.owner);
	}
	if (!self_printed)
		print_neighbour(graph, block, false, key->function, key->owner);
	fputs(RULE, graph->columns.view->out);
}

struct op_error *op_render_callgraph(struct op_profile *profile, const struct op_view *view)
{
	struct graph graph = {};
	struct op_error *err = op_columns_init(&graph.columns, profile, view, true);

	err = err ?: op_calls_init(&graph.calls, &graph.columns.tally);
	graph.wholes = calloc(graph.columns.tally.columns.count + 1, sizeof(u64));
	if (!err && graph.wholes) {
		if (!graph.calls.by_callee.rows.count)
			op_profile_warn(
				profile,
				"this session has no calls; record with 'opcontrol --run', 'opcontrol --callgraph=32' or 'operf -g'");
		op_columns_print_titles(&graph.columns);
		fputs(RULE, view->out);
		op_array_for_each(row, &graph.columns.tally.rows) {
			if (!op_columns_hide(&graph.columns, *row))
				print_block(&graph, *row);
		}
	} else if (!err) {
		err = op_error_no_memory();
	}
	free(graph.wholes);
	op_calls_deinit(&graph.calls);
	op_columns_deinit(&graph.columns);
	return err;
}
