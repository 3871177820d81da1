// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/decoder.h"
#include "tests/fuzz/fuzz.h"

static struct op_error *on_sample(void *context _unused_, const struct op_raw_sample *sample)
{
	if (!sample->nr_frames || sample->nr_frames > ARRAY_SIZE(sample->frames))
		abort();
	return NULL;
}

static struct op_error *on_image(void *context _unused_, u64 cookie _unused_)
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

/* Each byte is a word, which gives the fuzzer a fair chance of an escape and a code. */
int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static const struct op_decoder_handlers handlers = { on_sample, on_image, on_module,
							     on_loss, on_malformed };
	_cleanup_free_ u64 *words = malloc(MAX(size * sizeof(u64), 1));

	for (size_t i = 0; i < size; i++)
		words[i] = bytes[i] == UINT8_MAX ? OP_ESCAPE : bytes[i];
	op_error_destroy(op_decode(words, size, &handlers, NULL));
	return 0;
}
