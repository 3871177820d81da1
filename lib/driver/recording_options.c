// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <limits.h>
#include <oprofile/memory.h>

#include "lib/driver/driver.h"
#include "lib/driver/recording_options.h"

#define ONE_PID_IS_ENOUGH "sample the whole system, and choose in the report with tgid:PID,PID"
#define ONE_CGROUP_IS_ENOUGH "give one that holds both, and choose in the report with --cgroup"

static struct op_error *parse_step(const char *text, u64 *ret)
{
	static const char *const units[] = { "",   "k",	 "m", "g",   "b",   "kb",
					     "mb", "gb", "",  "kib", "mib", "gib" };
	char *end;
	u64 number = strtoull(text, &end, 10);

	for (size_t i = 0; isdigit(text[0]) && i < ARRAY_SIZE(units); i++) {
		unsigned int shift = i % 4 * 10;

		*ret = number << shift;
		if (number && number <= (u64)OP_MAX_MEMORY_STEP >> shift &&
		    !strcasecmp(end + strspn(end, " "), units[i]))
			return NULL;
	}
	return op_error_hint(op_error_new("--memory needs bytes from 1 to 1G, not '%s'", text),
			     "write --memory=16K for finer figures, or --memory for the default");
}

struct op_error *op_recording_option(struct op_recording_options *options,
				     enum op_recording_option which,
				     const struct op_argument *argument)
{
	switch (which) {
	case OP_RECORD_PID:
		return op_argument_once(argument, options->pid, ONE_PID_IS_ENOUGH) ?:
			op_argument_number(argument, 1, INT_MAX, &options->pid);
	case OP_RECORD_CGROUP:
		return op_argument_text_once(argument, &options->cgroup, ONE_CGROUP_IS_ENOUGH);
	case OP_RECORD_OFF_CPU:
		options->off_cpu = true;
		return NULL;
	case OP_RECORD_CALLS:
		options->off_cpu = true;
		return op_argument_text_once(argument, &options->calls,
					     "give one list, as in --calls=syscalls,vfs_write");
	case OP_RECORD_DEFERRED:
		options->off_cpu = options->deferred = true;
		return NULL;
	case OP_RECORD_MEMORY:
		options->memory = OP_DEFAULT_MEMORY_STEP;
		return argument->value ? parse_step(argument->value, &options->memory) : NULL;
	case OP_RECORD_FIELD:
		return op_argument_text_once(argument, &options->field, "give one");
	case OP_RECORD_WEIGHT:
		return op_argument_text_once(argument, &options->weight, "give one");
	case OP_RECORD_LOCKS:
		options->locks = true;
		return NULL;
	case OP_RECORD_SAMPLER:
		return op_argument_choice(argument, op_sampler_names, OP_NR_SAMPLERS,
					  &options->sampler);
	case OP_RECORD_FREQUENCY:
		return op_argument_number(argument, 1, OP_MAX_FREQUENCY, &options->frequency);
	default:
		return op_argument_choice(argument, OP_UNWINDER_NAMES, OP_NR_UNWINDERS,
					  &options->unwinder);
	}
}
