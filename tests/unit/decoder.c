// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "daemon/decoder.h"

#define CODE(name) OP_ESCAPE, OP_CODE_##name

struct seen {
	struct op_raw_sample samples[4];
	int count;
	int malformed;
	u64 lost;
};

static struct op_error *on_sample(void *context, const struct op_raw_sample *sample)
{
	struct seen *seen = context;

	cr_assert_lt(seen->count, 4);
	seen->samples[seen->count++] = *sample;
	return NULL;
}

static void on_loss(void *context, enum op_loss cause _unused_, u64 samples)
{
	((struct seen *)context)->lost += samples;
}

static void on_malformed(void *context)
{
	((struct seen *)context)->malformed++;
}

static const struct op_decoder_handlers handlers = { .sample = on_sample,
						     .loss = on_loss,
						     .malformed = on_malformed };

Test(decoder, a_stack_runs_from_the_kernel_into_a_file)
{
	const u64 words[] = { CODE(CPU),
			      3,
			      CODE(TASK),
			      41,
			      16,
			      CODE(TGID),
			      40,
			      CODE(KERNEL_ENTER),
			      CODE(TRACE_BEGIN),
			      0xa0,
			      1,
			      CODE(KERNEL_EXIT),
			      CODE(COOKIE),
			      17,
			      0x20,
			      0,
			      CODE(LOSS),
			      OP_LOSS_CPU_BUFFER,
			      9 };
	struct seen seen = {};
	const struct op_raw_sample *sample = &seen.samples[0];

	cr_assert_null(op_decode(words, ARRAY_SIZE(words), &handlers, &seen));
	cr_assert(seen.count == 1 && seen.lost == 9 && !seen.malformed);
	cr_assert(sample->task.cpu == 3 && sample->task.tid == 41 && sample->task.tgid == 40);
	cr_assert(sample->counter == 1 && sample->nr_frames == 2);
	cr_assert(sample->frames[0].in_kernel && sample->frames[0].address == 0xa0);
	cr_assert(!sample->frames[1].in_kernel && sample->frames[1].cookie == 17);
}

Test(decoder, an_unknown_code_costs_its_batch_and_no_state_crosses_over)
{
	const u64 words[] = { CODE(CPU), 0,	    CODE(TASK), 41,   16, CODE(COOKIE),
			      17,	 OP_ESCAPE, 99,		0x10, 0,  CODE(CPU),
			      1,	 0x30,	    0 };
	struct seen seen = {};

	cr_assert_null(op_decode(words, ARRAY_SIZE(words), &handlers, &seen));
	cr_assert(seen.count == 1 && seen.malformed == 1);
	cr_assert_eq(seen.samples[0].task.tid, 0);
	cr_assert_eq(seen.samples[0].frames[0].cookie, OP_COOKIE_INVALID);
}

Test(decoder, samples_without_stacks_keep_their_own_time_address_and_counter)
{
	const u64 words[] = { CODE(CPU), 0, CODE(TIME), 100, 0xa0, 0, CODE(TIME), 200,
			      0xb0,	 0, CODE(TIME), 300, 0xc0, 1, CODE(TIME), 400,
			      0xd0,	 1, CODE(TIME), 500, 0xe0 };
	struct seen seen = {};

	cr_assert_null(op_decode(words, ARRAY_SIZE(words), &handlers, &seen));
	cr_assert(seen.count == 4 && seen.malformed == 1);
	for (u64 i = 0; i < 4; i++) {
		const struct op_raw_sample *sample = &seen.samples[i];

		cr_assert(sample->nr_frames == 1 && sample->frames[0].address == 0xa0 + 0x10 * i);
		cr_assert(sample->task.time == 100 * (i + 1) && sample->counter == i / 2);
		cr_assert_eq(sample->like_the_last, i % 2);
	}
}

Test(decoder, a_stack_beyond_the_deepest_is_malformed)
{
	u64 words[5 + 2 * (OP_MAX_DEPTH + 2)] = { CODE(CPU), 0, CODE(TRACE_BEGIN) };
	struct seen deepest = {}, beyond = {};

	cr_assert_null(op_decode(words, ARRAY_SIZE(words) - 2, &handlers, &deepest));
	cr_assert(!deepest.malformed && deepest.samples[0].nr_frames == OP_MAX_DEPTH + 1);
	cr_assert_null(op_decode(words, ARRAY_SIZE(words), &handlers, &beyond));
	cr_assert_eq(beyond.malformed, 1);
}
