// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>

#include "lib/perf/mapping_set.h"

/* Those in a tree never overlap, so a search finds any that overlaps its key. */
static int compare(const void *left, const void *right)
{
	const struct op_mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct op_mapping *overlapping(struct op_mapping_set *set, const struct op_mapping *wanted)
{
	struct op_mapping **node = tfind(wanted, &set->tree, compare);

	return node ? *node : NULL;
}

static void insert(struct op_mapping_set *set, const struct op_mapping *mapping)
{
	struct op_mapping *copy = malloc(sizeof(*copy));

	if (copy && !tsearch(memcpy(copy, mapping, sizeof(*copy)), &set->tree, compare))
		free(copy);
}

static void copy_node(const void *node, VISIT visit, void *set)
{
	if (visit == leaf || visit == postorder)
		insert(set, *(const struct op_mapping *const *)node);
}

void op_mapping_set_put(struct op_mapping_set *set)
{
	if (!set || --set->users)
		return;
	tdestroy(set->tree, free);
	free(set);
}

/* Takes over @shared. */
static struct op_mapping_set *own_copy(struct op_mapping_set *shared)
{
	struct op_mapping_set *set;

	if (shared && shared->users == 1)
		return shared;
	set = op_mapping_set_share(calloc(1, sizeof(*set)));
	if (set && shared)
		twalk_r(shared->tree, copy_node, set);
	op_mapping_set_put(shared);
	return set;
}

void op_mapping_set_add(struct op_mapping_set **at, struct op_mapping mapping)
{
	struct op_mapping_set *set = *at = own_copy(*at);
	struct op_mapping *old;

	if (!set || mapping.start >= mapping.end)
		return;
	set->last_found = NULL;
	while ((old = overlapping(set, &mapping))) {
		struct op_mapping above = *old;

		above.offset += mapping.end - above.start;
		above.start = mapping.end;
		if (old->start < mapping.start) {
			old->end = mapping.start;
		} else {
			tdelete(old, &set->tree, compare);
			free(old);
		}
		if (above.start < above.end)
			insert(set, &above);
	}
	insert(set, &mapping);
}

struct op_mapping *op_mapping_set_find(struct op_mapping_set *set, u64 address)
{
	struct op_mapping wanted;

	if (!set || address == UINT64_MAX)
		return NULL;
	wanted.start = address;
	wanted.end = address + 1;
	if (!set->last_found || compare(&wanted, set->last_found))
		set->last_found = overlapping(set, &wanted);
	return set->last_found;
}
