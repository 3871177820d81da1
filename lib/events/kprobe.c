// SPDX-License-Identifier: GPL-2.0-or-later
/* kprobe:FUNCTION, through perf's own PMU for that. It leaves nothing behind in tracefs. */
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/sources.h"

u32 op_kprobe_type(void)
{
	static u64 type;
	char text[24];

	if (!type &&
	    (op_read_line(OP_PMU_DIR "/kprobe/type", text, sizeof(text)) <= 0 ||
	     !op_parse_number(text, &type)))
		type = UINT32_MAX;
	return (u32)type;
}

/* A compiler may have added a suffix such as ".isra.0". A ".cold" part is no function. */
static bool is_named(const char *symbol, const char *name)
{
	const char *suffix = symbol + strlen(name);

	return op_starts_with(symbol, name) &&
		(!*suffix || (*suffix == '.' && !strstr(suffix, ".cold")));
}

/* Returns how many functions have the name. Also tells whether the kernel unwinds by ORC tables. */
static unsigned int look_up(const char *name, u64 *address, bool *has_orc)
{
	_cleanup_fclose_ FILE *file = fopen("/proc/kallsyms", "re");
	unsigned int count = 0;
	char line[1024], *rest;

	while (file && fgets(line, sizeof(line), file)) {
		u64 start = strtoull(line, &rest, 16);

		if (strlen(rest) < strlen(" t x") || !strchr("tTwW", rest[1]))
			continue;
		rest += strlen(" t ");
		rest[strcspn(rest, "\t\n")] = '\0';
		*has_orc |= !strcmp(rest, "unwind_module_init") || !strcmp(rest, "orc_sort_cmp");
		if (is_named(rest, name) && (!count || start != *address)) {
			*address = start;
			count++;
		}
	}
	return count;
}

struct op_error *op_kprobe_find(struct op_event *event, const char *name)
{
	const char *function = name + strlen(OP_KPROBE_PREFIX);
	bool has_orc = false;
	unsigned int count = look_up(function, &event->config[2], &has_orc);

	if (op_kprobe_type() == UINT32_MAX)
		return op_error_new("%s needs a kernel with CONFIG_KPROBE_EVENTS", name);
	if (!count)
		return op_error_hint(
			op_error_new("the kernel has no function %s", function),
			"it may be inlined, or its module not loaded; see /proc/kallsyms");
	if (count > 1)
		return op_error_hint(
			op_error_new("%u functions are called %s", count, function),
			"give its whole name from /proc/kallsyms, or probe its caller");
	if (!event->config[2])
		return op_error_hint(op_error_new("the address of %s is hidden", function),
				     "run this as root, with kernel.kptr_restrict below 2");
	snprintf(event->name, sizeof(event->name), "%s", name);
	event->type = op_kprobe_type();
	/* At its start a function has no frame yet, so frame pointers lead past its caller. */
	event->skips_caller = !has_orc;
	return NULL;
}
