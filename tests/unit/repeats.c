// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/collect/repeats.h"

#define NR_CPUS 3
#define NR_SPACES 2
#define NR_ADDRESSES 40
/* Every fourth address has the same slot. */
#define STEP (OP_NR_REPEATS / 4ULL)

static u64 truth[NR_CPUS][NR_SPACES][NR_ADDRESSES];

static u32 below(u32 limit)
{
	static unsigned int seed = 1;

	return rand_r(&seed) % limit;
}

static void check_and_clear(struct op_collector *collector)
{
	static const u64 none[NR_CPUS][NR_SPACES][NR_ADDRESSES];

	for (u32 i = 0; i < collector->counts.count; i++) {
		struct op_stack_count *count = op_table_at(&collector->counts, i);
		struct op_stack_node *node = op_table_at(&collector->nodes, count->key.node);
		struct op_count_group *group = op_table_at(&collector->groups, count->key.group);

		truth[group->key.cpu][node->key.image][node->key.address / STEP] -= count->samples;
	}
	cr_assert_arr_eq(truth, none, sizeof(truth));
	op_collector_clear_counts(collector);
}

Test(repeats, the_short_way_counts_what_the_long_way_would)
{
	static struct op_collector collector;
	struct op_image images[NR_SPACES] = { { .number = 0 }, { .number = 1 } };
	struct op_frame frame;
	struct op_sample sample = { .comm = "load", .nr_frames = 1, .frames = &frame };
	int short_ways = 0;

	op_collector_init(&collector, NULL, OP_SEPARATE_CPU);
	for (int i = 0; i < 20000; i++) {
		u32 space = below(NR_SPACES), place = below(1 + below(NR_ADDRESSES));

		sample.like_the_last = i && below(8);
		if (!sample.like_the_last)
			sample.cpu = below(NR_CPUS);
		frame = (struct op_frame){ &images[space], place * STEP };
		truth[sample.cpu][space][place]++;
		if (sample.like_the_last && op_repeat_count(&collector, space, frame.address)) {
			short_ways++;
		} else {
			cr_assert(op_collector_add(&collector, &sample));
			op_repeat_remember(&collector, space, frame.address);
		}
		if (!below(200))
			check_and_clear(&collector);
	}
	check_and_clear(&collector);
	op_collector_deinit(&collector);
	cr_assert_gt(short_ways, 1000);
}
