// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/origin.h"

/* These only pass calls on to the kernel. musl is one file with its loader. */
static bool is_c_library(const struct op_profile_image *image)
{
	static const char *const starts[] = { "libc.so", "libc-2.", "libpthread", "ld-linux",
					      "ld-musl" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (op_starts_with(image->name, starts[i]))
			return true;
	}
	return image->row.kind == OP_IMAGE_VDSO;
}

/* A stripped file still names the functions that it exports, and those say more than an address. */
static const struct op_function *named_caller(const struct op_profile *profile, u32 frame)
{
	const struct op_function *first = op_frame_function(profile, frame);

	for (; frame != OP_NONE; frame = op_frame_caller(profile, frame)) {
		const struct op_function *function = op_frame_function(profile, frame);

		if (function->symbol.image != first->symbol.image)
			break;
		if (function->symbol.name && !function->is_stand_in)
			return function;
	}
	return first;
}

const char *op_origin_text(struct op_profile *profile, const struct op_sample_row *sample)
{
	static const char *const without_origin[] = { [OP_CONTEXT_TASK] = "[kernel]",
						      [OP_CONTEXT_SOFTIRQ] = "[softirq]",
						      [OP_CONTEXT_HARDIRQ] = "[hardirq]",
						      [OP_CONTEXT_IDLE] = "[idle]" };
	enum op_context context = sample->flags & OP_CONTEXT_MASK;
	const struct op_function *innermost = NULL;

	if (context != OP_CONTEXT_TASK)
		return without_origin[context];
	op_for_each_frame(frame, profile, sample) {
		const struct op_function *function = op_frame_function(profile, frame);
		const struct op_profile_image *image = op_function_image(profile, function);

		if (op_image_kind_is_kernel(image->row.kind))
			continue;
		if (image->row.kind != OP_IMAGE_CUT && !is_c_library(image))
			return op_function_label(profile, named_caller(profile, frame));
		innermost = innermost ?: function;
	}
	return innermost ? op_function_label(profile, innermost) : without_origin[context];
}
