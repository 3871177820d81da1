// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/driver/decoder.h"
#include "tests/fuzz/fuzz.h"

/* The sanitizer stops the run if a frame lies outside the words. */
static struct op_error *on_sample(void *context _unused_, const struct op_sample_record *sample)
{
	const volatile __u64 *words = sample->frames;
	size_t used = sample->nr_kernel;

	if (!op_sample_record_is_whole(sample))
		return NULL;
	for (unsigned int i = 0; i < sample->nr_groups; i++)
		used += 1 + OP_GROUP_COUNT(words[used]);
	if (!used || used - sample->nr_groups > OP_MAX_DEPTH + 1)
		abort();
	(void)words[used - 1];
	return NULL;
}

static struct op_error *on_samples(void *context, struct op_records *rest)
{
	return on_sample(context, op_records_take_sample(rest));
}

static struct op_error *on_wait(void *context, const struct op_wait_record *wait,
				const struct op_sample_record *sleeper,
				const struct op_sample_record *waker)
{
	if (wait->state >= OP_NR_STATES)
		abort();
	return on_sample(context, sleeper) ?: waker ? on_sample(context, waker) : NULL;
}

static struct op_error *on_lock(void *context, const struct op_lock_record *lock,
				const struct op_sample_record *sample)
{
	if (lock->type >= OP_NR_LOCK_TYPES || lock->home >= OP_NR_LOCK_HOMES)
		abort();
	return sample ? on_sample(context, sample) : NULL;
}

static struct op_error *on_image(void *context _unused_,
				 const struct op_image_record *record _unused_)
{
	return NULL;
}

static struct op_error *on_module(void *context _unused_)
{
	return NULL;
}

static void on_loss(void *context _unused_, enum op_loss cause, u64 samples _unused_)
{
	if (cause >= OP_NR_LOSSES)
		abort();
}

static void on_malformed(void *context _unused_)
{
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static const struct op_decoder_handlers handlers = {
		.samples = on_samples,
		.wait = on_wait,
		.lock = on_lock,
		.image = on_image,
		.module = on_module,
		.loss = on_loss,
		.malformed = on_malformed,
	};
	size_t count = size / sizeof(u64);
	_cleanup_free_ u64 *words = malloc(MAX(count * sizeof(u64), 1));

	memcpy(words, bytes, count * sizeof(u64));
	op_error_destroy(op_decode(words, count, &handlers, NULL));
	return 0;
}
