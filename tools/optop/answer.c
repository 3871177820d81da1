// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/stacks.h"
#include "lib/profile/tally.h"
#include "lib/profile/tree.h"
#include "lib/render/amount.h"
#include "tools/optop/answer.h"
#include "tools/optop/tables.h"

/* A path with less than one part in so many of its tree gets no line. */
#define SMALLEST_PART 10000
#define NARROW_SCREEN 80

struct grower {
	struct op_sheet *sheet;
	const struct op_tree *tree;
	u64 whole;
	u64 least;
};

static void describe_node(const struct grower *grower, struct op_line *line, const char *name,
			  u64 weight)
{
	char text[OP_AMOUNT_SIZE];

	line->weight = weight;
	line->name = op_sheet_escape(grower->sheet, name);
	line->figures = op_sheet_format(grower->sheet, "%9s %6.2f  ",
					op_amount_text(text, grower->tree->profile, weight),
					op_percent(weight, grower->whole));
}

/* The heaviest path is open. A chain without branches is not indented, as in opreport. */
static void add_node(const struct grower *grower, const struct op_node *node, struct op_line line)
{
	struct op_sheet *sheet = grower->sheet;
	const struct op_tree *tree = grower->tree;
	struct op_line below = { .weight_before = line.weight_before,
				 .depth = line.depth + 1,
				 .is_open = line.is_open };
	u64 hidden = 0;

	describe_node(grower, &line, op_node_name(tree, node), node->total);
	if (node->key.function != OP_NONE)
		line.function = op_sheet_format(sheet, "%s", op_node_name(tree, node));
	below.parent = op_sheet_add(sheet, line);
	below.indent = line.indent +
		(node->first_child && op_tree_node(tree, node->first_child)->next_sibling);
	op_for_each_child(number, tree, node) {
		const struct op_node *child = op_tree_node(tree, number);

		if (child->total < grower->least)
			hidden += child->total;
		else if (!sheet->no_memory)
			add_node(grower, child, below);
		below.weight_before += child->total < grower->least ? 0 : child->total;
		below.is_open = false;
	}
	if (hidden) {
		describe_node(grower, &below, "(smaller paths)", hidden);
		op_sheet_add(sheet, below);
	}
	if (!sheet->no_memory)
		sheet->lines.items[below.parent].end = (u32)sheet->lines.count;
}

static struct op_error *fill_tree(struct op_sheet *sheet, struct op_profile *profile)
{
	const struct op_question *question = &sheet->question;
	_cleanup_tally_ struct op_tally events = { .profile = profile,
						   .column_axes = OP_AXIS(EVENT) };
	_cleanup_tree_ struct op_tree tree = { .profile = profile, .shape = OP_TREE_FLAME };
	struct op_error *err = op_stacks_require(profile, "this view");
	struct grower grower = { sheet, &tree, 0, 0 };
	_cleanup_free_ bool *chosen = NULL;
	const struct op_node *root;

	if (!err && question->kind != OP_SHOW_FLAME) {
		err = op_functions_find(profile, question->function, &chosen) ?:
			op_tally_fill(&events);
		tree.shape = question->kind == OP_SHOW_CALLERS ? OP_TREE_CALLERS : OP_TREE_CALLEES;
		tree.chosen = chosen;
		tree.event = err ? 0 : events.columns.items->key.event;
	}
	err = err ?: op_tree_fill(&tree);
	if (err)
		return err;
	root = op_tree_node(&tree, 0);
	grower.whole = chosen ? events.columns.items->samples : root->total;
	grower.least = root->total / SMALLEST_PART;
	sheet->columns = op_sheet_format(sheet, "%9s      %%  function", op_amount_title(profile));
	if (!chosen) {
		add_node(&grower, root, (struct op_line){});
		return NULL;
	}
	op_for_each_child(child, &tree, root)
		add_node(&grower, op_tree_node(&tree, child), (struct op_line){ .is_open = true });
	return NULL;
}

/* Returns what the program writes to both of its outputs, or NULL. */
static char *output_of(const char *program, char **arguments)
{
	posix_spawn_file_actions_t actions;
	_cleanup_fclose_ FILE *in = NULL;
	char *text = NULL;
	int ends[2], failure;
	size_t size = 0;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	failure = posix_spawn(&child, program, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	in = fdopen(ends[0], "r");
	if (!in)
		close(ends[0]);
	if (in && getdelim(&text, &size, '\0', in) < 0) {
		free(text);
		text = NULL;
	}
	if (!failure)
		waitpid(child, NULL, 0);
	return text;
}

/* Only opannotate has the disassembler. The cursor starts at the hottest instruction. */
static struct op_error *fill_code(struct op_sheet *sheet, char **arguments)
{
	_cleanup_free_ char *program = op_sibling_program(arguments[0]);
	_cleanup_free_ char *text = program ? output_of(program, arguments) : NULL;
	char *label = text ? strstr(text, "\n0000") ?: strstr(text, "\nffff") : NULL;
	u64 most = 0;

	if (!text)
		return op_error_new("cannot run %s", arguments[0]);
	/* The headers before the function's label say nothing new, unless there is no code. */
	if (label && !strstr(label, "/* no code"))
		op_sheet_add_text(sheet, label + 1, SIZE_MAX);
	else
		op_sheet_add_text(sheet, text, NARROW_SCREEN);
	for (u32 i = 0; i < sheet->lines.count; i++) {
		char *rest;
		u64 samples = strtoull(sheet->lines.items[i].name, &rest, 10);

		if (samples > most && strstr(rest, ":\t")) {
			most = samples;
			sheet->cursor = i;
		}
	}
	return NULL;
}

struct op_error *op_sheet_answer(struct op_sheet *sheet, struct op_inquiry *inquiry)
{
	static op_sheet_filler *const fillers[] = {
		[OP_SHOW_ROWS] = op_fill_rows,	 [OP_SHOW_WAITS] = op_fill_waits,
		[OP_SHOW_LOCKS] = op_fill_locks, [OP_SHOW_STALLS] = op_fill_stalls,
		[OP_SHOW_CALLS] = op_fill_calls, [OP_SHOW_MEMORY] = op_fill_memory,
		[OP_SHOW_CALLERS] = fill_tree,	 [OP_SHOW_CALLEES] = fill_tree,
		[OP_SHOW_FLAME] = fill_tree,
	};
	char **arguments =
		op_question_arguments(&sheet->question, &inquiry->source, &sheet->strings);
	_cleanup_free_ char *command = op_shell_quote(arguments);
	struct op_error *err;

	sheet->title = op_sheet_escape(sheet, command ?: "");
	sheet->columns = "";
	if (sheet->question.kind == OP_SHOW_CODE)
		err = fill_code(sheet, arguments);
	else
		err = op_inquiry_ask(inquiry, &sheet->question) ?:
			fillers[sheet->question.kind](sheet, inquiry->profile);
	if (!err && (sheet->no_memory || (inquiry->profile && inquiry->profile->no_memory)))
		return op_error_no_memory();
	return err;
}
