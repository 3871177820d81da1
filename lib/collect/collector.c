// SPDX-License-Identifier: GPL-2.0-or-later
/* Every sample comes through here. flush.c has the rest of collector.h. */
#include "lib/collect/collector_tables.h"

void op_collector_init(struct op_collector *collector, struct op_images *images, unsigned int keep)
{
	*collector = (struct op_collector){
		.images = images,
		.keep = keep,
		.group = OP_NONE,
		.nodes = OP_TABLE(struct op_stack_node),
		.locations = OP_TABLE(struct op_stored_location),
		.tasks = OP_TABLE(struct op_sampled_task),
		.groups = OP_TABLE(struct op_count_group),
		.counts = OP_TABLE(struct op_stack_count),
	};
}

void op_collector_clear_counts(struct op_collector *collector)
{
	if (collector->counts.count)
		memset(collector->repeats, 0, sizeof(collector->repeats));
	collector->group = OP_NONE;
	op_table_clear(&collector->groups);
	op_table_clear(&collector->counts);
}

void op_collector_deinit(struct op_collector *collector)
{
	collector->knows_all = false;
	op_collector_clear_counts(collector);
	op_table_clear(&collector->nodes);
	op_table_clear(&collector->locations);
	op_table_clear(&collector->tasks);
}

static u32 find_task(struct op_collector *collector, const struct op_sample *sample)
{
	bool threads = collector->keep & OP_SEPARATE_THREAD;
	struct op_sampled_task wanted;

	memset(&wanted.key, 0, sizeof(wanted.key));
	memcpy(wanted.key.comm, sample->comm, strnlen(sample->comm, OP_COMM_SIZE - 1));
	wanted.key.application = sample->application ? sample->application->number : OP_NONE;
	wanted.key.tgid = threads ? sample->tgid : OP_NONE;
	wanted.key.tid = threads ? sample->tid : OP_NONE;
	wanted.key.is_target = !!(sample->flags & OP_SAMPLE_TARGET);
	return op_table_intern(&collector->tasks, &wanted);
}

static _noinline_ u32 find_group(struct op_collector *collector, const struct op_sample *sample)
{
	struct op_count_group wanted, *groups;
	u32 number;

	wanted.key.task = find_task(collector, sample);
	wanted.key.cpu = collector->keep & OP_SEPARATE_CPU ? sample->cpu : OP_NONE;
	wanted.key.counter = sample->counter;
	wanted.key.flags = sample->flags & OP_STORED_FLAGS;
	if (wanted.key.task == OP_NONE)
		return OP_NONE;
	number = op_table_intern(&collector->groups, &wanted);
	groups = collector->groups.entries;
	if (number != OP_NONE)
		groups[number].changed = true;
	return number;
}

static inline __attribute__((always_inline)) u32 find_node(struct op_collector *collector,
							   u32 caller, u32 image, u64 address)
{
	struct op_stack_node wanted;

	wanted.key.caller = caller;
	wanted.key.image = image;
	wanted.key.address = address;
	return op_table_intern(&collector->nodes, &wanted);
}

static u32 find_stack(struct op_collector *collector, const struct op_sample *sample)
{
	const struct op_frame *frame = sample->frames + sample->nr_frames;
	const struct op_frame *root;
	struct op_stack_node *nodes;
	struct op_frame cut;
	u32 node;

	if (sample->flags & OP_SAMPLE_CUT) {
		cut = (struct op_frame){ op_image_special(collector->images, OP_IMAGE_CUT), 0 };
		if (!cut.image)
			return OP_NONE;
		root = &cut;
	} else {
		root = --frame;
	}
	node = find_node(collector, OP_NONE, root->image->number, root->address);
	nodes = collector->nodes.entries;
	while (node != OP_NONE && frame != sample->frames) {
		u32 caller = node;

		frame--;
		node = nodes[caller].last_callee;
		if (nodes[node].key.address == frame->address && nodes[node].key.caller == caller &&
		    nodes[node].key.image == frame->image->number)
			continue;
		node = find_node(collector, caller, frame->image->number, frame->address);
		nodes = collector->nodes.entries;
		if (node != OP_NONE)
			nodes[caller].last_callee = node;
	}
	return node;
}

static _noinline_ u32 find_count(struct op_collector *collector, u32 node)
{
	struct op_count_group *group = op_table_at(&collector->groups, collector->group);
	struct op_stack_count wanted = { .key = { node, collector->group } }, *counts;
	u32 before = collector->counts.count, number = op_table_intern(&collector->counts, &wanted);

	counts = collector->counts.entries;
	if (number == before) {
		counts[number].older = group->newest;
		group->newest = number;
		group->size++;
	}
	return number;
}

bool op_collector_add(struct op_collector *collector, const struct op_sample *sample)
{
	struct op_stack_count *counts = collector->counts.entries;
	u32 stack = find_stack(collector, sample);
	struct op_stack_node *node;

	if (!sample->like_the_last || collector->group == OP_NONE)
		collector->group = find_group(collector, sample);
	if (stack == OP_NONE || collector->group == OP_NONE)
		return false;
	node = (struct op_stack_node *)collector->nodes.entries + stack;
	if (node->last_count >= collector->counts.count ||
	    counts[node->last_count].key.node != stack ||
	    counts[node->last_count].key.group != collector->group) {
		node->last_count = find_count(collector, stack);
		if (node->last_count == OP_NONE)
			return false;
		counts = collector->counts.entries;
	}
	collector->last_count = node->last_count;
	counts[node->last_count].samples++;
	return true;
}
