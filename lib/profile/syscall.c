// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/syscall.h"

#define WAYS_IN                                                                                      \
	"entry_SYS* do_syscall_64 do_fast_syscall_32 do_int80_* x64_sys_call ia32_sys_call el0_svc*" \
	" invoke_syscall"

/* Returns what follows the prefix of a system call's function, or NULL. */
static const char *stem_of(const char *name)
{
	static const char *const prefixes[] = { "__x64_sys_",
						"__ia32_sys_",
						"__ia32_compat_sys_",
						"__arm64_sys_",
						"__arm64_compat_sys_",
						"__do_sys_",
						"__do_compat_sys_",
						"__se_sys_",
						"__se_compat_sys_",
						"ksys_",
						"__sys_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (op_starts_with(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	}
	return NULL;
}

static const char *name_of(struct op_profile *profile, const char *stem)
{
	const char *name;

	if (op_function_fits(stem, "newstat newlstat newfstat newuname"))
		stem += strlen("new");
	else if (op_function_fits(stem, "mmap_pgoff"))
		stem = "mmap";
	name = op_strings_format(&profile->session.strings, "%.*s", (int)strcspn(stem, "."), stem);
	profile->no_memory |= !name;
	return name ?: "";
}

const char *op_syscall_text(struct op_profile *profile, const struct op_sample_row *sample)
{
	const char *stem = NULL;

	if ((sample->flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK &&
	    !profile->session.tasks.items[sample->task].requester)
		return "-";
	/* One call may use the function of another, so the outermost counts. */
	op_for_each_frame(frame, profile, sample) {
		const struct op_function *function = op_frame_function(profile, frame);
		enum op_image_kind kind = op_function_image(profile, function)->row.kind;

		if (kind == OP_IMAGE_CUT)
			return stem ? name_of(profile, stem) : OP_UNKNOWN_NAME;
		if (!op_image_kind_is_kernel(kind))
			break;
		if (kind != OP_IMAGE_KERNEL || !function->symbol.name)
			continue;
		stem = stem_of(function->symbol.name) ?: stem;
		if (op_function_fits(function->symbol.name, WAYS_IN))
			return stem ? name_of(profile, stem) : OP_UNKNOWN_NAME;
	}
	return "-";
}
