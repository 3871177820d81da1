// SPDX-License-Identifier: GPL-2.0-or-later
#include <oprofile/records.h>

#include "lib/base/text.h"
#include "lib/driver/trigger.h"

#define MIN_KEEP_NS (10 * NSEC_PER_MSEC)
#define MAX_KEEP_NS (3600 * NSEC_PER_SEC)
#define MAX_SPACE_MIB (1 << 24)

static const char *const prefixes[OP_NR_TRIGGER_KINDS] = { "stall:", "wait:", "call:", "log:" };

static struct op_error *refuse(const struct op_trigger *trigger, const char *why)
{
	return op_error_hint(
		op_error_new("the trigger '%s' %s", trigger->text, why),
		"write stall:25ms, wait:2s, call:fsync:100ms or 'log:hung task|soft lockup'");
}

static struct op_error *take_pattern(struct op_trigger *trigger, const char *pattern)
{
	int result = regcomp(&trigger->pattern, pattern, REG_EXTENDED | REG_NOSUB);
	char why[128] = "has a bad regular expression: ";

	trigger->has_pattern = !result;
	if (!result)
		return pattern[0] ? NULL : refuse(trigger, "has no regular expression");
	regerror(result, &trigger->pattern, why + strlen(why), sizeof(why) - strlen(why));
	return refuse(trigger, why);
}

struct op_error *op_trigger_init(struct op_trigger *trigger, const char *text)
{
	const char *rest, *colon;

	*trigger = (struct op_trigger){ .text = text };
	while (trigger->kind < OP_NR_TRIGGER_KINDS &&
	       !op_starts_with(text, prefixes[trigger->kind]))
		trigger->kind++;
	if (trigger->kind == OP_NR_TRIGGER_KINDS)
		return refuse(trigger, "is of no known kind");
	rest = text + strlen(prefixes[trigger->kind]);
	if (trigger->kind == OP_ON_LOG)
		return take_pattern(trigger, rest);
	if (trigger->kind == OP_ON_CALL) {
		colon = strrchr(rest, ':');
		if (!colon || colon == rest || (size_t)(colon - rest) >= sizeof(trigger->call))
			return refuse(trigger, "needs a name and a duration");
		memcpy(trigger->call, rest, colon - rest);
		rest = colon + 1;
	}
	if (!op_parse_seconds(rest, &trigger->min_ns))
		return refuse(trigger, "has no duration");
	/* Shorter waits and calls are only sampled. */
	return trigger->min_ns < OP_LONG_WAIT_NS ? refuse(trigger, "is for less than 1 ms") : NULL;
}

void op_trigger_deinit(struct op_trigger *trigger)
{
	if (trigger->has_pattern)
		regfree(&trigger->pattern);
	trigger->has_pattern = false;
}

static struct op_error *add_trigger(struct op_flight_options *options, const char *text)
{
	_cleanup_(op_trigger_deinit) struct op_trigger trigger;
	struct op_error *err = op_trigger_init(&trigger, text);

	if (!err && options->nr_triggers == OP_MAX_TRIGGERS)
		return op_error_hint(
			op_error_new("there are more than %d triggers", OP_MAX_TRIGGERS),
			"join those of the log with |");
	if (!err)
		options->triggers[options->nr_triggers++] = text;
	return err;
}

struct op_error *op_flight_option(struct op_flight_options *options,
				  const struct op_argument *argument)
{
	if (argument->key == OP_FLIGHT_SAVE_ON)
		return add_trigger(options, argument->value);
	if (argument->key == OP_FLIGHT_SPACE)
		return op_argument_number(argument, 1, MAX_SPACE_MIB, &options->space_mib);
	if (op_parse_seconds(argument->value, &options->keep_ns) &&
	    options->keep_ns >= MIN_KEEP_NS && options->keep_ns <= MAX_KEEP_NS)
		return NULL;
	return op_error_hint(
		op_error_new("--keep needs from 0.01 to 3600 seconds, not '%s'", argument->value),
		"write --keep=30");
}
