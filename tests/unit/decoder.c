// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/driver/decoder.h"

struct seen {
	const struct op_sample_record *last_sample;
	int samples, modules, malformed;
	u64 cookie;
	u64 lost;
};

static u64 words[1024];
static size_t nr_words;

/* Appends a zeroed record. */
static void *put(u16 type, size_t size)
{
	struct op_record_header *header = (void *)&words[nr_words];

	*header = (struct op_record_header){ type, size };
	nr_words += size / sizeof(u64);
	return header;
}

static struct op_sample_record *put_sample(u8 nr_kernel, u8 nr_user, size_t frame_words)
{
	struct op_sample_record *sample =
		put(OP_RECORD_SAMPLE, sizeof(*sample) + frame_words * sizeof(u64));

	sample->nr_kernel = nr_kernel;
	sample->nr_groups = nr_user > 0;
	if (nr_user)
		sample->frames[nr_kernel] = OP_GROUP_WORD(17, nr_user);
	return sample;
}

static struct op_error *on_sample(void *context, struct op_records *rest)
{
	const struct op_sample_record *sample = op_records_take_sample(rest);
	struct seen *seen = context;

	if (!op_sample_record_is_whole(sample)) {
		seen->malformed++;
		return NULL;
	}
	seen->last_sample = sample;
	seen->samples++;
	return NULL;
}

static struct op_error *on_image(void *context, const struct op_image_record *record)
{
	((struct seen *)context)->cookie = record->cookie;
	return NULL;
}

static struct op_error *on_module(void *context)
{
	((struct seen *)context)->modules++;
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

static struct seen decode(void)
{
	static const struct op_decoder_handlers handlers = {
		.samples = on_sample,
		.image = on_image,
		.module = on_module,
		.loss = on_loss,
		.malformed = on_malformed,
	};
	struct seen seen = {};

	cr_assert_null(op_decode(words, nr_words, &handlers, &seen));
	return seen;
}

Test(decoder, each_type_reaches_its_handler)
{
	struct op_image_record *image = put(OP_RECORD_IMAGE, sizeof(*image));
	struct op_sample_record *sample = put_sample(2, 1, 4);
	struct op_loss_record *loss = put(OP_RECORD_LOSS, sizeof(*loss));
	struct seen seen;

	put(OP_RECORD_MODULE, sizeof(struct op_module_record));
	image->cookie = 17;
	loss->samples = 9;
	seen = decode();
	cr_assert(seen.samples == 1 && seen.last_sample == sample);
	cr_assert(seen.cookie == 17 && seen.lost == 9 && seen.modules == 1 && !seen.malformed);
}

Test(decoder, new_types_and_new_fields_are_skipped)
{
	struct seen seen;

	put(99, 3 * sizeof(u64));
	put_sample(1, 0, 5);
	put_sample(0, 1, 2);
	seen = decode();
	cr_assert(seen.samples == 2 && !seen.malformed);
}

Test(decoder, a_sample_that_makes_no_sense_costs_only_itself)
{
	struct op_sample_record *deepest;
	struct seen seen;

	put_sample(0, 0, 0);
	put_sample(1, 1, 2);
	put_sample(1, 0, 3)->nr_groups = 1;
	put(OP_RECORD_SAMPLE, sizeof(u64));
	put_sample(1, 0, 1)->counter = OP_MAX_COUNTERS;
	put_sample(OP_MAX_DEPTH + 1, 1, OP_MAX_DEPTH + 3);
	deepest = put_sample(OP_MAX_DEPTH, 1, OP_MAX_DEPTH + 2);
	seen = decode();
	cr_assert(seen.malformed == 6 && seen.samples == 1 && seen.last_sample == deepest);
}

Test(decoder, a_wrong_size_ends_the_read)
{
	static const u16 sizes[] = { 0, 12, 4096 };
	struct op_sample_record *second;

	put_sample(1, 0, 1);
	second = put_sample(1, 0, 1);
	put_sample(1, 0, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct seen seen;

		second->header.size = sizes[i];
		seen = decode();
		cr_assert(seen.samples == 1 && seen.malformed == 1);
	}
}
