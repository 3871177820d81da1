// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/import/perf_off_cpu.h"
#include "lib/import/perf_waits.h"

/* Without any of these bits in its state, a thread has been preempted. */
#define STATES_OF_SLEEP 0xff

struct inner_id {
	u64 key;
	u32 tid;
};

static bool follows(const struct op_perf_waits *waits, enum op_event_role role)
{
	return waits->roles & 1U << role;
}

static bool follows_threads(const struct op_perf_waits *waits)
{
	return waits->records->has_switches || follows(waits, OP_ROLE_SWITCH);
}

static void drop_unless(struct op_perf_waits *waits, enum op_event_role role, bool is_of_use)
{
	waits->roles &= ~((unsigned int)!is_of_use << role);
}

static void choose_roles(struct op_perf_waits *waits)
{
	const struct op_perf_header *header = waits->records->header;
	bool is_of_some_tasks = false;

	op_array_for_each(event, &header->events) {
		waits->roles |= (event->samples && waits->records->follows_roles) << event->role;
		is_of_some_tasks |= event->samples && event->attr.enable_on_exec;
		if (event->attr.context_switch && waits->records->has_switches)
			waits->translator->switch_sample_type = event->attr.sample_type;
	}
	waits->leaving = op_perf_header_field(header, "sched_switch", "prev_pid");
	waits->state = op_perf_header_field(header, "sched_switch", "prev_state");
	waits->coming = op_perf_header_field(header, "sched_switch", "next_pid");
	waits->woken = op_perf_header_field(
		header, follows(waits, OP_ROLE_WAKING) ? "sched_waking" : "sched_wakeup", "pid");
	drop_unless(waits, OP_ROLE_NONE, false);
	drop_unless(waits, OP_ROLE_SWITCH, waits->leaving && waits->state && waits->coming);
	/* A switch to a task is a sample of the task before it. */
	drop_unless(waits, OP_ROLE_SWITCH, waits->records->has_switches || !is_of_some_tasks);
	drop_unless(waits, OP_ROLE_LEAVING,
		    waits->records->has_switches && !follows(waits, OP_ROLE_SWITCH));
	drop_unless(waits, OP_ROLE_WAKEUP, waits->woken && !follows(waits, OP_ROLE_WAKING));
	drop_unless(waits, OP_ROLE_WAKING, waits->woken);
	drop_unless(waits, OP_ROLE_OFF_CPU, !follows_threads(waits));
	if (!follows(waits, OP_ROLE_CONTENTION_BEGIN) || !follows(waits, OP_ROLE_CONTENTION_END) ||
	    !op_perf_locks_init(&waits->locks, waits->translator, header)) {
		drop_unless(waits, OP_ROLE_CONTENTION_BEGIN, false);
		drop_unless(waits, OP_ROLE_CONTENTION_END, false);
	}
}

/* Returns 0 for a thread that cannot be told. */
static u32 thread_at(struct op_perf_waits *waits, const struct op_perf_sample *raw, u32 offset)
{
	u64 outer = op_perf_raw_field(raw, offset, sizeof(u32));
	const struct inner_id *id =
		waits->is_in_namespace ? op_table_find(&waits->inner_ids, &outer) : NULL;

	return id ? id->tid : waits->is_in_namespace ? 0 : (u32)outer;
}

static void note_inner_id(struct op_perf_waits *waits, const struct op_perf_sample *raw)
{
	u64 outer = op_perf_raw_field(raw, waits->leaving, sizeof(u32));
	struct inner_id *id;

	/* A thread that has been reaped has no ID in any namespace. */
	waits->is_in_namespace |= outer != raw->tid && raw->tid != UINT32_MAX;
	id = waits->is_in_namespace ? op_table_get(&waits->inner_ids, &outer) : NULL;
	if (id)
		id->tid = raw->tid;
}

static void follow_switch(struct op_perf_waits *waits, const struct op_perf_sample *raw,
			  struct op_sighting seen)
{
	struct op_switches *switches = &waits->translator->switches;
	u64 state = op_perf_raw_field(raw, waits->state, sizeof(u32)) & STATES_OF_SLEEP;

	note_inner_id(waits, raw);
	op_switches_note_stack(switches, &seen, state == OP_TASK_UNINTERRUPTIBLE);
	if (waits->records->has_switches)
		return;
	op_switches_out(switches, &seen, !state);
	seen.tid = thread_at(waits, raw, waits->coming);
	seen.pid = op_processes_pid_of(switches->processes, seen.tid);
	op_switches_in(switches, &seen);
}

static void add_off_cpu_wait(struct op_perf_waits *waits, const struct op_perf_sample *raw,
			     struct op_sighting seen)
{
	struct op_perf_translator *translator = waits->translator;
	struct op_wait wait = { .state = OP_STATE_ASLEEP,
				.ns = MIN(raw->period, OP_MAX_TOTAL),
				.cpu = seen.cpu,
				.end = (s64)seen.time };

	seen.flags =
		(seen.flags & OP_SAMPLE_CUT) | (translator->all_are_targets ? OP_SAMPLE_TARGET : 0);
	wait.weight = wait.ns;
	wait.sleeper = op_switches_actor(&translator->switches, &seen);
	translator->no_memory |= !op_recording_add_wait(translator->recording, &wait);
}

static void follow(struct op_perf_waits *waits, const struct perf_event_header *record,
		   enum op_event_role role)
{
	struct op_perf_translator *translator = waits->translator;
	u32 pieces[OP_MAX_DEPTH + 1], woken;
	struct op_perf_frames sample;
	struct op_sighting seen;

	if (op_perf_translator_parse(translator, record, &sample) == OP_NONE)
		return;
	seen = op_perf_translator_sight(translator, &sample, pieces);
	woken = thread_at(waits, &sample.raw, waits->woken);
	if (role == OP_ROLE_OFF_CPU)
		add_off_cpu_wait(waits, &sample.raw, seen);
	else if (role == OP_ROLE_LEAVING)
		op_switches_note_stack(&translator->switches, &seen, false);
	else if (role == OP_ROLE_SWITCH)
		follow_switch(waits, &sample.raw, seen);
	else if (role == OP_ROLE_CONTENTION_BEGIN)
		op_perf_locks_begin(&waits->locks, &sample.raw, &seen);
	else if (role == OP_ROLE_CONTENTION_END)
		op_perf_locks_end(&waits->locks, &sample.raw, &seen);
	else if (op_switches_awaits_waker(&translator->switches, woken))
		op_switches_wake(&translator->switches, woken, seen.time,
				 role == OP_ROLE_WAKING ? &seen : NULL);
}

static void on_sample(void *context, const struct perf_event_header *record, u64 ring_id)
{
	struct op_perf_translator *translator = ((struct op_perf_waits *)context)->translator;

	translator->handlers.sample(translator, record, ring_id);
}

static void on_change(void *context, const struct perf_event_header *record, u64 time)
{
	struct op_perf_waits *waits = context;
	struct op_perf_translator *translator = waits->translator;
	const struct op_perf_header *header = waits->records->header;
	const struct op_recorded_event *event = header->events.items;

	if (record->type != PERF_RECORD_SAMPLE) {
		translator->handlers.change(translator, record, time);
		return;
	}
	if (translator->id_offset)
		event = op_perf_header_event(header,
					     record->size >= translator->id_offset + sizeof(u64) ?
						     op_word_at(record, translator->id_offset) :
						     0);
	if (!event ||
	    (event->role == OP_ROLE_OFF_CPU &&
	     !op_off_cpu_make_plain(record, &event->attr, waits->records->last_time,
				    waits->plain))) {
		op_recording_lose(translator->recording, OP_LOSS_MALFORMED, 1);
		return;
	}
	record = event->role == OP_ROLE_OFF_CPU ? (const void *)waits->plain : record;
	on_sample(waits, record, 0);
	if (follows(waits, event->role))
		follow(waits, record, event->role);
}

static void note_what_is_missing(const struct op_perf_waits *waits)
{
	struct op_recording *recording = waits->translator->recording;

	if (follows(waits, OP_ROLE_OFF_CPU))
		op_recording_note(
			recording,
			"perf adds up the waits of each stack, so their counts, longest ones and times are those of sums; they have no wakers, and include the time on run queues");
	else if (follows_threads(waits) && !follows(waits, OP_ROLE_WAKING))
		op_recording_note(
			recording,
			"waits have no wakers, and 'asleep' may include blocked time and the delay after a wake-up; 'perf sched record -g' has those");
	if (waits->translator->switches.unseen_returns)
		op_recording_note(
			recording,
			"some waits are left out, as the recording lacks their ends; record with -a or --switch-events, and without losses");
}

bool op_perf_waits_replay(struct op_perf_waits *waits)
{
	const struct op_perf_handlers handlers = { .sample = on_sample, .change = on_change };
	struct op_perf_translator *translator = waits->translator;
	bool whole;

	waits->inner_ids = OP_TABLE(struct inner_id);
	choose_roles(waits);
	if (follows_threads(waits) || follows(waits, OP_ROLE_OFF_CPU))
		op_recording_keep_waits(translator->recording);
	/* Forks and exits matter as soon as threads are followed. */
	if (follows_threads(waits) && !translator->switch_sample_type)
		translator->switch_sample_type =
			waits->records->header->events.items->attr.sample_type;
	translator->switches.all_are_targets = translator->all_are_targets;
	whole = op_perf_records_replay(waits->records, &handlers, waits);
	op_switches_finish(&translator->switches, waits->records->last_time);
	note_what_is_missing(waits);
	op_perf_locks_deinit(&waits->locks);
	op_table_clear(&waits->inner_ids);
	return whole && !translator->switches.no_memory;
}
