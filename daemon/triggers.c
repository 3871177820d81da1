// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * After an incident, its trigger pauses for one window. The pause doubles for as long as the storm
 * lasts. Something twice as long as the last time is news, and ends the pause.
 */
#include "daemon/triggers.h"
#include "lib/base/text.h"
#include "libdb/fields.h"

#define MIN_PAUSE_NS (2 * NSEC_PER_SEC)
#define MAX_PAUSE_NS (3600 * NSEC_PER_SEC)
#define MAX_MARKERS 8

struct op_error *op_triggers_init(struct op_triggers *triggers, struct op_recording *recording,
				  const struct op_flight_options *options)
{
	struct op_error *err = NULL;

	*triggers = (struct op_triggers){ .recording = recording };
	while (!err && triggers->count < options->nr_triggers) {
		struct op_trigger *rule = &triggers->armed[triggers->count].rule;

		err = op_trigger_init(rule, options->triggers[triggers->count++]);
		triggers->kinds |= 1U << rule->kind;
	}
	return err;
}

void op_triggers_deinit(struct op_triggers *triggers)
{
	while (triggers->count)
		op_trigger_deinit(&triggers->armed[--triggers->count].rule);
	op_wish_clear(&triggers->wish);
}

void op_wish_add(struct op_wish *wish, const struct op_recording *recording,
		 struct op_marker_row marker)
{
	wish->time = wish->time ?: marker.time_ns;
	wish->nr_markers++;
	marker.time_ns = MAX(marker.time_ns - recording->collector.start_time, 0);
	op_fields_encode(op_marker_fields, &marker, &wish->markers);
}

void op_wish_clear(struct op_wish *wish)
{
	free(wish->markers.items);
	*wish = (struct op_wish){};
}

static bool fits(const struct op_trigger *rule, const struct op_happening *happening)
{
	if (rule->kind != happening->kind || happening->ns < rule->min_ns)
		return false;
	if (rule->kind == OP_ON_LOG)
		return regexec(&rule->pattern, happening->subject, 0, NULL, 0) == 0;
	/* Saving an incident has slow calls and waits of its own. */
	if (rule->kind != OP_ON_STALL && !strcmp(happening->text, program_invocation_short_name))
		return false;
	return rule->kind != OP_ON_CALL || op_list_fits(rule->call, happening->subject);
}

static void begin_pause(struct op_armed_trigger *trigger, s64 keep_ns, s64 time)
{
	bool is_storm = trigger->pause && time < trigger->end_of_pause + trigger->pause;

	trigger->pause =
		is_storm ? MIN(2 * trigger->pause, MAX_PAUSE_NS) : MAX(keep_ns, MIN_PAUSE_NS);
	trigger->end_of_pause = time + OP_AFTERMATH_NS + trigger->pause;
}

void op_trigger_note(struct op_triggers *triggers, struct op_armed_trigger *trigger,
		     const struct op_happening *happening)
{
	s64 time = happening->start + happening->ns;
	bool is_wanted = time >= trigger->end_of_pause || happening->ns > 2 * trigger->saved_ns;

	if (!fits(&trigger->rule, happening) || happening->start <= trigger->newest_start)
		return;
	if (triggers->wish.time ? triggers->wish.nr_markers >= MAX_MARKERS : !is_wanted) {
		/* What is under way gets another chance at each look, and at its end. */
		trigger->skipped += !happening->is_under_way;
		triggers->skipped += !happening->is_under_way;
		return;
	}
	if (happening->is_under_way)
		trigger->newest_start = happening->start;
	if (time >= trigger->end_of_pause)
		begin_pause(trigger, triggers->recording->run.keep_ns, time);
	if (is_wanted)
		trigger->saved_ns = happening->ns;
	op_wish_add(&triggers->wish, triggers->recording,
		    (struct op_marker_row){ .time_ns = time,
					    .kind = OP_MARKER_TRIGGER,
					    .rule = trigger->rule.text,
					    .ns = happening->ns,
					    .is_unfinished = happening->is_under_way,
					    .cpu = happening->cpu,
					    .tid = happening->tid,
					    .text = happening->text });
}

void op_triggers_note(struct op_triggers *triggers, const struct op_happening *happening)
{
	for (unsigned int i = 0; i < triggers->count; i++)
		op_trigger_note(triggers, &triggers->armed[i], happening);
}
