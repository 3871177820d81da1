/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which of the things that happen are worth an incident. */
#ifndef OP_DAEMON_TRIGGERS_H
#define OP_DAEMON_TRIGGERS_H

#include "lib/collect/recording.h"
#include "lib/driver/trigger.h"

/* An incident also has what came in this time after its trigger. */
#define OP_AFTERMATH_NS NSEC_PER_SEC

/* Its times are those of op_now(). */
struct op_happening {
	enum op_trigger_kind kind;
	s64 start;
	s64 ns;
	s64 cpu; /* this and the next may be -1 */
	s64 tid;
	const char *text; /* the task's command, or the line of the log */
	const char *subject; /* the name of the call, or the line without its time */
	bool is_under_way;
};

/* An incident that is yet to be saved. A zeroed one is none. */
struct op_wish {
	s64 time; /* of its first trigger */
	struct op_bytes markers;
	unsigned int nr_markers;
};

struct op_armed_trigger {
	struct op_trigger rule;
	s64 newest_start; /* of those that it has saved while they were under way */
	s64 pause; /* after its last incident */
	s64 end_of_pause;
	s64 saved_ns; /* the length of what set off that incident */
	u64 skipped;
};

/* A zeroed one has none. */
struct op_triggers {
	struct op_recording *recording;
	struct op_armed_trigger armed[OP_MAX_TRIGGERS];
	unsigned int count;
	unsigned int kinds; /* a bit for each that is there */
	struct op_wish wish;
	u64 skipped; /* since the last incident */
};

/* Deinit must follow in any case. */
struct op_error *op_triggers_init(struct op_triggers *triggers, struct op_recording *recording,
				  const struct op_flight_options *options);
void op_triggers_deinit(struct op_triggers *triggers);

static inline bool op_triggers_want(const struct op_triggers *triggers, enum op_trigger_kind kind)
{
	return triggers->kinds & 1U << kind;
}

/* Shows @happening to all triggers, or to one. */
void op_triggers_note(struct op_triggers *triggers, const struct op_happening *happening);
void op_trigger_note(struct op_triggers *triggers, struct op_armed_trigger *trigger,
		     const struct op_happening *happening);
/* Adds a trigger's marker to @wish. @marker has a time of op_now(). */
void op_wish_add(struct op_wish *wish, const struct op_recording *recording,
		 struct op_marker_row marker);
void op_wish_clear(struct op_wish *wish);

#endif
