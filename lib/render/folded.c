// SPDX-License-Identifier: GPL-2.0-or-later
/* One line for each stack, outermost first, as the flame graph tools read it. */
#include "lib/base/text.h"
#include "lib/profile/tree.h"
#include "lib/render/view.h"

struct folder {
	const struct op_tree *tree;
	FILE *out;
	FILE *path; /* the names so far, escaped once for all the lines that share them */
	char *text;
	size_t size;
};

static void print_below(struct folder *folder, const struct op_node *parent)
{
	long start = ftell(folder->path);

	op_for_each_child(number, folder->tree, parent) {
		const struct op_node *node = op_tree_node(folder->tree, number);
		const char *name = op_node_name(folder->tree, node);

		fseek(folder->path, start, SEEK_SET);
		if (start)
			fputc(';', folder->path);
		op_print_bytes(folder->path, name, strlen(name), ";");
		if (node->self && fflush(folder->path) == 0) {
			fwrite(folder->text, 1, folder->size, folder->out);
			fprintf(folder->out, " %" PRIu64 "\n", node->self);
		}
		print_below(folder, node);
	}
}

struct op_error *op_render_folded(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_tree_ struct op_tree tree = { .profile = profile, .shape = OP_TREE_FLAME };
	struct folder folder = { .tree = &tree, .out = view->out };
	struct op_error *err = op_tree_fill(&tree);

	if (err)
		return err;
	folder.path = open_memstream(&folder.text, &folder.size);
	if (!folder.path)
		return op_error_no_memory();
	print_below(&folder, op_tree_node(&tree, 0));
	profile->no_memory |= ferror(folder.path) != 0;
	fclose(folder.path);
	free(folder.text);
	return NULL;
}
