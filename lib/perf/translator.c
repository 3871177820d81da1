// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/placeholder.h"
#include "lib/perf/translator.h"

/* What the kernel's tracepoints have in their raw data. */
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAG_HARDIRQ 0x08
#define TRACE_FLAG_SOFTIRQ 0x10
#define STATE_UNINTERRUPTIBLE 2

#define MAX_BACKLOG_BYTES (64 << 20)

static const char outside_comm[OP_COMM_SIZE] = "[outside]";

struct id_entry {
	u64 key;
	u32 counter;
	struct op_throttle throttle;
};

struct last_value {
	struct {
		u64 id;
		u64 tid; /* each thread has counters of its own, if they are inherited */
	} key;
	u64 value;
};

/* The state while one sample is translated. */
struct translation {
	struct op_perf_translator *translator;
	u32 counter;
	struct id_entry *id; /* or NULL */
	struct op_perf_frames sample;
};

/* Whether the sample is of a task outside our PID namespace. */
static bool is_outside(const struct op_perf_translator *translator,
		       const struct op_perf_sample *raw)
{
	if (raw->tid || !translator->hides_tasks)
		return false;
	for (u64 i = 0; i < raw->chain_length; i++) {
		if (raw->chain[i] > translator->idle_start && raw->chain[i] <= translator->idle_end)
			return false;
	}
	return true;
}

/* Sets ->id, and returns the counter, or OP_NONE for a sample of no known event. */
static u32 counter_of(struct translation *translation, struct op_perf_translator *translator,
		      const struct perf_event_header *record)
{
	struct id_entry wanted;

	translation->id = NULL;
	if (!translator->id_offset)
		return 0;
	if (record->size < translator->id_offset + sizeof(u64))
		return OP_NONE;
	wanted.key = op_word_at(record, translator->id_offset);
	translation->id = op_table_look_up(&translator->ids, &wanted);
	return translation->id ? translation->id->counter : OP_NONE;
}

static _always_inline_ const char *cgroup_of(struct op_perf_translator *translator,
					     const struct op_perf_sample *raw)
{
	const struct op_processes *processes = &translator->code.processes;

	return op_cgroups_find(&translator->cgroups,
			       processes->machine->is_this_one ? &processes->images->strings : NULL,
			       raw->cgroup);
}

static _always_inline_ void count_for(const struct translation *translation,
				      struct op_sample *sample, u32 counter, u64 period)
{
	struct op_perf_translator *translator = translation->translator;
	struct op_event_row *row = translator->events.items[counter].row;
	struct op_sample_detail detail;

	sample->counter = counter;
	sample->detail = NULL;
	if (row->is_weighted) {
		detail = (struct op_sample_detail){ .weight = period };
		sample->detail = &detail;
	}
	row->interrupts++;
	translator->no_memory |= !op_recording_add(translator->recording, sample);
	sample->detail = NULL;
}

/* Only the leader of such a group takes samples. Each counts for all members that have moved on. */
static _noinline_ void count_for_group(struct translation *translation, struct op_sample *sample)
{
	struct op_perf_translator *translator = translation->translator;
	const struct perf_event_attr *attr = &translator->events.items[translation->counter].attr;
	const struct op_perf_sample *raw = &translation->sample.raw;

	for (u64 i = 0; i < raw->nr_values; i++) {
		struct last_value *last, wanted = { .key.tid = attr->inherit ? raw->tid : 0 };
		u64 value = op_perf_sample_value(raw, attr->read_format, i, &wanted.key.id);
		const struct id_entry *member = op_table_find(&translator->ids, &wanted.key.id);

		last = op_table_get(&translator->last_values, &wanted.key);
		translator->no_memory |= !last;
		if (last && member && value > last->value)
			count_for(translation, sample, member->counter, value - last->value);
		if (last)
			last->value = value;
	}
}

static void add_sample(struct translation *translation, const struct op_perf_event *event)
{
	struct op_perf_translator *translator = translation->translator;
	struct op_processes *processes = &translator->code.processes;
	const struct op_perf_frames *found = &translation->sample;
	const struct op_perf_sample *raw = &found->raw;
	struct op_sample sample = { .cpu = raw->cpu, .time = (s64)raw->time };
	u32 pieces[OP_MAX_DEPTH + 1];
	bool outside = is_outside(translator, raw);
	bool is_target =
		translator->all_are_targets || (found->process && found->process->is_target);

	sample.actor = (struct op_actor){
		.flags = (raw->tid || outside ? OP_CONTEXT_TASK : OP_CONTEXT_IDLE) |
			(is_target ? OP_SAMPLE_TARGET : 0) | (found->is_cut ? OP_SAMPLE_CUT : 0),
		.tid = raw->tid,
		.tgid = raw->pid,
		.comm = outside ? outside_comm : op_processes_comm(processes, raw->tid),
		.application = op_processes_application(processes, found->process),
		.cgroup = cgroup_of(translator, raw),
		.pieces = pieces,
		.nr_pieces = op_collector_pieces(&translator->recording->collector, found->frames,
						 found->count, pieces),
	};
	if (!sample.actor.nr_pieces)
		translator->no_memory = true;
	else if (op_perf_event_reads_counters(&event->attr))
		count_for_group(translation, &sample);
	else
		count_for(translation, &sample, translation->counter, raw->period);
}

/* Returns 0 for a field that is not there. */
static u32 raw_field(const struct op_perf_sample *raw, u32 offset)
{
	u32 value = 0;

	if (raw->raw_size >= sizeof(value) && offset <= raw->raw_size - sizeof(value))
		memcpy(&value, raw->raw + offset, sizeof(value));
	return value;
}

static struct op_sighting sighting_of(const struct op_perf_sample *raw)
{
	return (struct op_sighting){ .pid = raw->pid,
				     .tid = raw->tid,
				     .cpu = MIN(raw->cpu, OP_MAX_SAMPLE_CPU),
				     .time = raw->time };
}

static _noinline_ void follow_scheduler(struct translation *translation, u32 counter)
{
	struct op_perf_translator *translator = translation->translator;
	const struct op_perf_sample *raw = &translation->sample.raw;
	struct op_sighting seen = sighting_of(raw);
	u8 context = raw->raw_size > TRACE_FLAGS_OFFSET ? raw->raw[TRACE_FLAGS_OFFSET] : 0;

	seen.comm = is_outside(translator, raw) ? outside_comm : NULL;
	op_processes_set_cgroup(&translator->code.processes, raw->tid, cgroup_of(translator, raw));
	seen.frames = translation->sample.frames;
	seen.nr_frames = translation->sample.count;
	seen.flags = translation->sample.is_cut ? OP_SAMPLE_CUT : 0;
	if (counter == OP_PERF_SWITCHING) {
		op_switches_note_stack(&translator->switches, &seen,
				       raw_field(raw, translator->state_offset) ==
					       STATE_UNINTERRUPTIBLE);
		return;
	}
	seen.flags |= context & TRACE_FLAG_HARDIRQ ? OP_CONTEXT_HARDIRQ :
		context & TRACE_FLAG_SOFTIRQ	   ? OP_CONTEXT_SOFTIRQ :
						     OP_CONTEXT_TASK;
	op_switches_wake(&translator->switches, raw_field(raw, translator->woken_offset), &seen);
}

/* Counts a malformed sample as lost, and returns false for it. */
static _always_inline_ bool parse(struct translation *translation,
				  struct op_perf_translator *translator,
				  const struct perf_event_header *record)
{
	u32 counter = counter_of(translation, translator, record);
	const struct perf_event_attr *attr =
		counter == OP_NONE ? NULL : &translator->events.items[counter].attr;
	struct op_perf_frames *sample = &translation->sample;

	translation->translator = translator;
	translation->counter = counter;
	sample->copy.abi = sample->copy.size = 0;
	if (attr &&
	    op_perf_parse_sample(record, attr->sample_type, attr->read_format, &sample->raw) &&
	    sample->raw.cpu <= OP_MAX_SAMPLE_CPU &&
	    (!(attr->sample_type & OP_PERF_LATE_FIELDS) ||
	     op_perf_parse_rest(record, attr, &sample->raw, &sample->copy)))
		return true;
	op_recording_lose(translator->recording, OP_LOSS_MALFORMED, 1);
	return false;
}

static _always_inline_ bool has_to_wait(struct op_perf_translator *translator,
					const struct op_perf_frames *sample)
{
	if (!sample->awaited)
		return false;
	translator->awaited = sample->awaited;
	translator->awaited_since = op_now();
	return true;
}

/* Returns false, and counts nothing, if the sample has to wait for a table. */
static _always_inline_ bool translate(struct translation *translation,
				      const struct perf_event_header *record)
{
	struct op_perf_translator *translator = translation->translator;
	struct op_perf_event *event = &translator->events.items[translation->counter];
	struct op_perf_frames *sample = &translation->sample;
	u64 chain_length = sample->raw.chain_length;

	if (event->skipped + 1 < event->records_per_sample) {
		event->skipped++;
		return true;
	}
	sample->process = op_processes_find(&translator->code.processes, sample->raw.pid);
	sample->lacks_user_chain = event->attr.exclude_callchain_user;
	if (!event->row) {
		op_perf_frames_of_stack(sample, &translator->code);
		if (has_to_wait(translator, sample))
			return false;
		follow_scheduler(translation, translation->counter);
		return true;
	}
	sample->raw.chain_length = translator->drops_chains ? 0 : chain_length;
	op_perf_frames_of_sample(sample, &translator->code,
				 record->misc & PERF_RECORD_MISC_CPUMODE_MASK);
	sample->raw.chain_length = chain_length;
	if (has_to_wait(translator, sample))
		return false;
	event->skipped = 0;
	if (translation->id)
		translation->id->throttle.last_sample = sample->raw.time;
	add_sample(translation, event);
	return true;
}

static void on_mmap(struct op_perf_translator *translator, const struct perf_event_header *record)
{
	struct op_processes *processes = &translator->code.processes;
	struct op_build_id build_id;
	struct op_mapping mapping;
	u32 pid = op_perf_parse_mapping(record, &build_id, &mapping);

	/* All processes outside our PID namespace have the ID 0, and cannot be told apart. */
	if (!pid || (record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK & ~PERF_RECORD_MISC_USER))
		return;
	mapping.is_program = translator->misses_execs &&
		!strncmp(op_base_name(mapping.path), op_processes_comm(processes, pid),
			 OP_COMM_SIZE - 1);
	op_processes_map(processes, pid, mapping);
}

static void on_fork(struct op_perf_translator *translator, const struct op_perf_fork_record *record)
{
	struct op_processes *processes = &translator->code.processes;

	op_processes_fork(processes, record->pid, record->tid, record->parent_pid,
			  record->parent_tid);
	/* perf makes this record up for a process that is running, and its own mappings follow. */
	if ((record->header.misc & PERF_RECORD_MISC_FORK_EXEC) && record->pid == record->tid)
		op_processes_name(processes, record->pid, record->tid, "", true);
}

/* Spreads the samples that the kernel did not take over the @ns before @record. */
static void add_missed_samples(struct op_perf_translator *translator, const struct id_entry *id,
			       const struct op_perf_throttle_record *record, u64 ns)
{
	const struct op_perf_event *event = &translator->events.items[id->counter];
	u64 missed = op_throttle_missed(&id->throttle, ns, &translator->throttle_limit);
	struct translation translation = { .translator = translator, .counter = id->counter };
	struct op_perf_frames *sample = &translation.sample;

	if (!missed || event->row->unit == OP_UNIT_EVENTS || event->row->is_weighted ||
	    !op_perf_parse_trailer(&record->header, event->attr.sample_type, &sample->raw))
		return;
	sample->process = op_processes_find(&translator->code.processes, sample->raw.pid);
	sample->frames[0].image =
		op_image_placeholder(&translator->recording->images, OP_THROTTLED_NAME);
	sample->count = 1;
	translator->no_memory |= !sample->frames[0].image;
	for (u64 i = missed; i && !translator->no_memory; i--) {
		sample->raw.time = record->time - (i - 1) * (ns / missed);
		add_sample(&translation, event);
	}
}

static void on_throttle(struct op_perf_translator *translator,
			const struct op_perf_throttle_record *record)
{
	struct id_entry *id = op_table_find(&translator->ids, &record->id);
	struct op_event_row *row = id ? translator->events.items[id->counter].row : NULL;
	u64 ns;

	if (!row)
		return;
	if (record->header.type == PERF_RECORD_THROTTLE) {
		op_throttle_begin(&id->throttle, record->time);
		return;
	}
	ns = op_throttle_end(&id->throttle, record->time);
	row->throttled_ns += (s64)ns;
	add_missed_samples(translator, id, record, ns);
}

static void lose_samples(struct op_perf_translator *translator, u64 records, u64 per_sample)
{
	if (records)
		op_recording_lose(translator->recording, translator->ring_loss,
				  (s64)(1 + (records - 1) / per_sample));
}

void op_perf_translator_lose(struct op_perf_translator *translator, u64 records)
{
	u64 per_sample = UINT64_MAX;

	translator->lost += records;
	if (translator->is_told_of_losses)
		return;
	/* A ring does not say whose records it lost, so take the event that needs the fewest. */
	op_array_for_each(event, &translator->events)
		per_sample = MIN(per_sample, event->records_per_sample ?: UINT64_MAX);
	lose_samples(translator, records, per_sample);
	op_recording_note(
		translator->recording,
		"news of processes and mappings may have been lost with those samples, so later ones may be unknown or misplaced");
}

void op_perf_translator_lose_of(struct op_perf_translator *translator, u32 counter, u64 records)
{
	if (counter == OP_PERF_NEWS)
		op_recording_note(
			translator->recording,
			"news of processes and mappings was lost in a full ring, so later samples may be unknown or misplaced; raise kernel.perf_event_mlock_kb");
	else if (counter >= OP_PERF_SWITCHING)
		op_recording_lose(translator->recording, OP_LOSS_WAIT_RING, (s64)records);
	else
		lose_samples(translator, records,
			     translator->events.items[counter].records_per_sample);
}

static void follow_thread(struct op_perf_translator *translator,
			  const struct perf_event_header *record)
{
	const struct op_perf_fork_record *fork = (const void *)record;
	struct op_switches *switches = &translator->switches;
	struct op_perf_sample raw;
	struct op_sighting seen;

	if (!op_perf_parse_trailer(record, translator->switch_sample_type, &raw))
		return;
	seen = sighting_of(&raw);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		seen.pid = fork->pid;
		seen.tid = fork->tid;
		if (record->type == PERF_RECORD_EXIT)
			op_switches_exit(switches, &seen);
		else
			op_switches_fork(switches, fork->parent_tid, &seen);
	} else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		op_switches_out(switches, &seen,
				record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	} else {
		op_switches_in(switches, &seen);
	}
}

static void apply_change(struct op_perf_translator *translator,
			 const struct perf_event_header *record, u64 time)
{
	const struct op_perf_comm_record *comm = (const void *)record;
	const struct op_perf_cgroup_record *cgroup = (const void *)record;
	const struct op_perf_lost_record *lost = (const void *)record;
	const struct op_perf_fork_record *fork = (const void *)record;

	if (!op_perf_change_is_whole(record)) {
		op_recording_lose(translator->recording, OP_LOSS_MALFORMED, 1);
		return;
	}
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		on_mmap(translator, record);
		break;
	case PERF_RECORD_CGROUP:
		op_cgroups_add(
			&translator->cgroups, cgroup->id,
			op_strings_add(&translator->recording->images.strings, cgroup->path));
		break;
	case PERF_RECORD_COMM:
		op_processes_name(&translator->code.processes, comm->pid, comm->tid, comm->comm,
				  record->misc & PERF_RECORD_MISC_COMM_EXEC);
		if (comm->tid == translator->launched &&
		    (record->misc & PERF_RECORD_MISC_COMM_EXEC))
			op_switches_begin(&translator->switches,
					  &(struct op_sighting){ .pid = comm->pid,
								 .tid = comm->tid,
								 .time = time },
					  OP_STATE_RUNNING);
		break;
	case PERF_RECORD_FORK:
		on_fork(translator, fork);
		follow_thread(translator, record);
		break;
	case PERF_RECORD_EXIT:
		follow_thread(translator, record);
		op_processes_exit(&translator->code.processes, fork->tid, time);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		follow_thread(translator, record);
		break;
	case PERF_RECORD_KSYMBOL:
		op_perf_apply_ksymbol(&translator->code.kernel.dynamic, record, time);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		on_throttle(translator, (const void *)record);
		break;
	case PERF_RECORD_LOST:
		op_perf_translator_lose(translator, MIN(lost->lost, OP_PERF_MAX_LOST));
		break;
	}
}

void op_perf_translator_catch_up(struct op_perf_translator *translator, s64 patience)
{
	const struct perf_event_header *record;
	struct translation translation;
	u64 time;

	if (!translator->awaited ||
	    (translator->awaited->awaits_unwind_table &&
	     op_now() - translator->awaited_since < patience))
		return;
	translator->awaited->awaits_unwind_table = false;
	translator->awaited = NULL;
	while ((record = op_perf_backlog_first(&translator->backlog, &time))) {
		if (record->type != PERF_RECORD_SAMPLE)
			apply_change(translator, record, time);
		else if (parse(&translation, translator, record) &&
			 !translate(&translation, record))
			return;
		op_perf_backlog_drop_first(&translator->backlog);
	}
}

static _noinline_ void put_off(struct op_perf_translator *translator,
			       const struct perf_event_header *record, u64 time,
			       const struct op_perf_user_stack *stack)
{
	translator->no_memory |= !op_perf_backlog_push(&translator->backlog, record, time, stack);
	while (op_perf_backlog_bytes(&translator->backlog) > MAX_BACKLOG_BYTES)
		op_perf_translator_catch_up(translator, 0);
}

static void on_sample(void *context, const struct perf_event_header *record)
{
	struct op_perf_translator *translator = context;
	struct translation translation;

	if (parse(&translation, translator, record) &&
	    (translator->awaited || !translate(&translation, record)))
		put_off(translator, record, 0, &translation.sample.copy);
}

static void on_change(void *context, const struct perf_event_header *record, u64 time)
{
	struct op_perf_translator *translator = context;

	if (translator->awaited)
		put_off(translator, record, time, NULL);
	else
		apply_change(translator, record, time);
}

void op_perf_translator_init(struct op_perf_translator *translator, struct op_recording *recording,
			     struct op_machine *machine)
{
	*translator = (struct op_perf_translator){
		.recording = recording,
		.ring_loss = OP_LOSS_PERF_RING,
		.handlers = { .sample = on_sample, .change = on_change },
		.ids = OP_TABLE(struct id_entry),
		.last_values = OP_TABLE(struct last_value),
	};
	op_perf_code_init(&translator->code, &recording->images, machine);
	op_switches_init(&translator->switches, recording, &translator->code.processes);
}

void op_perf_translator_deinit(struct op_perf_translator *translator)
{
	op_switches_deinit(&translator->switches);
	op_perf_code_deinit(&translator->code);
	op_table_clear(&translator->ids);
	op_table_clear(&translator->last_values);
	op_cgroups_deinit(&translator->cgroups);
	free(translator->events.items);
	free(translator->backlog.words.items);
}

bool op_perf_translator_set_event(struct op_perf_translator *translator, u32 counter,
				  const struct op_perf_event *event)
{
	u64 sample_type = event->attr.sample_type;

	if (counter >= translator->events.count &&
	    !op_array_extend(&translator->events, counter + 1 - translator->events.count))
		return false;
	translator->events.items[counter] = *event;
	if (!event->row && counter == OP_PERF_SWITCHING)
		translator->switch_sample_type = sample_type;
	translator->id_offset = op_perf_sample_id_offset(sample_type);
	translator->handlers.sample_time = op_perf_sample_time_offset(sample_type);
	translator->handlers.change_time = op_perf_change_time_offset(sample_type);
	return true;
}

bool op_perf_translator_add_id(struct op_perf_translator *translator, u64 id, u32 counter)
{
	struct id_entry *entry = op_table_get(&translator->ids, &id);

	if (entry)
		entry->counter = counter;
	return entry;
}
