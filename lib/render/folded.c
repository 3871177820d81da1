// SPDX-License-Identifier: GPL-2.0-or-later
/* One line for each stack, outermost first, as the flame graph tools read it. */
#include <ctype.h>

#include "lib/base/text.h"
#include "lib/profile/tree.h"
#include "lib/render/view.h"

struct folder {
	const struct op_tree *tree;
	bool marks_kernel;
	FILE *out;
	FILE *path; /* the names so far, escaped once for all the lines that share them */
	char *text;
	size_t size;
};

static bool ends_with_number(const char *name)
{
	const char *space = strrchr(name, ' ');

	return space && isdigit(space[1]) && !space[1 + strspn(space + 1, "0123456789.eE+-")];
}

/* Beside semicolons, this escapes what readers would take for padding, a count, a mark or a
 * comment. */
static void print_name(FILE *out, const char *name)
{
	size_t length = strlen(name);
	const char *also = strstr(name, "\\x") ? ";\\" : ";";

	for (size_t start = 0, at = 0; at <= length; at++) {
		bool is_misread = (name[at] == ' ' &&
				   (!at || at + 1 == length || (at == 1 && name[0] == '#') ||
				    (name + at == strrchr(name, ' ') && ends_with_number(name)))) ||
			(name[at] == '-' && length == 1) ||
			(name[at] == '_' && at + strlen("_[k]") == length && name[at + 1] == '[');

		if (!is_misread && at < length)
			continue;
		op_print_bytes(out, name + start, at - start, also);
		if (is_misread)
			fprintf(out, "\\x%02x", name[at]);
		start = at + 1;
	}
}

static bool is_in_kernel(const struct op_tree *tree, const struct op_node *node)
{
	const struct op_profile *profile = tree->profile;

	return node->key.function != OP_NONE &&
		op_image_kind_is_kernel(
			op_function_image(profile, &profile->functions.items[node->key.function])
				->row.kind);
}

static void print_below(struct folder *folder, const struct op_node *parent)
{
	long start = ftell(folder->path);

	op_for_each_child(number, folder->tree, parent) {
		const struct op_node *node = op_tree_node(folder->tree, number);
		const char *name = op_node_name(folder->tree, node);

		fseek(folder->path, start, SEEK_SET);
		if (start)
			fputc(';', folder->path);
		print_name(folder->path, name);
		if (folder->marks_kernel && is_in_kernel(folder->tree, node))
			fputs("_[k]", folder->path);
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
	struct folder folder = { .tree = &tree,
				 .marks_kernel = view->marks_kernel,
				 .out = view->out };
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
