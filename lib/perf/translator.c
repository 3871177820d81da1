// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/placeholder.h"
#include "lib/perf/translator.h"

/* What the kernel's tracepoints have in their raw data. */
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAG_HARDIRQ 0x08
#define TRACE_FLAG_SOFTIRQ 0x10

/* An address of the kernel where it has no code. */
#define NO_KERNEL_CODE 0xffff800000000001ULL
#define MAX_BACKLOG_BYTES (64 << 20)

static const char outside_comm[OP_COMM_SIZE] = "[outside]";

struct op_perf_id {
	u64 key;
	u32 counter;
	u32 cpu; /* of samples that do not tell theirs */
	struct op_throttle throttle;
};

struct last_value {
	struct {
		u64 id;
		u64 tid; /* each thread has counters of its own, if they are inherited */
	} key;
	u64 value;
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

/* @id is the ring's, for samples that have none. Returns NULL for a sample of no known event. */
static _always_inline_ struct op_perf_id *id_of(struct op_perf_translator *translator,
						const struct perf_event_header *record, u64 id)
{
	if (translator->id_offset) {
		if (record->size < translator->id_offset + sizeof(u64))
			return NULL;
		id = op_word_at(record, translator->id_offset);
	}
	if (!translator->last_id || translator->last_id->key != id)
		translator->last_id = op_table_find(&translator->ids, &id);
	return translator->last_id;
}

static _always_inline_ const char *cgroup_of(struct op_perf_translator *translator,
					     const struct op_perf_sample *raw)
{
	const struct op_processes *processes = &translator->code.processes;

	return op_cgroups_find(&translator->cgroups,
			       processes->machine->is_this_one ? &processes->images->strings : NULL,
			       raw->cgroup);
}

static struct op_actor describe_task(struct op_perf_translator *translator,
				     const struct op_perf_sample *raw, struct op_process *process)
{
	struct op_processes *processes = &translator->code.processes;
	bool is_target = translator->all_are_targets || (process && process->is_target);
	bool outside = is_outside(translator, raw);

	return (struct op_actor){
		.flags = (raw->tid || outside ? OP_CONTEXT_TASK : OP_CONTEXT_IDLE) |
			(is_target ? OP_SAMPLE_TARGET : 0),
		.tid = raw->tid,
		.tgid = raw->pid,
		.comm = outside ? outside_comm : op_processes_comm(processes, raw->tid),
		.application = op_processes_application(processes, process),
		.cgroup = cgroup_of(translator, raw),
	};
}

static _noinline_ void look_up_task(struct op_perf_translator *translator,
				    const struct op_perf_sample *raw)
{
	struct op_collector *collector = &translator->recording->collector;
	struct op_processes *processes = &translator->code.processes;
	struct op_process *process = op_processes_find(processes, raw->pid);
	struct op_actor actor = describe_task(translator, raw, process);

	translator->last_task = (struct op_perf_last_task){
		.pid = raw->pid,
		.tid = raw->tid,
		.cgroup = raw->cgroup,
		.changes = processes->changes,
		/* Each such sample has to show by its own stack whether it is the idle task's. */
		.round = !raw->tid && translator->hides_tasks ? 0 : collector->memo->round,
		.number = op_collector_task(collector, &actor),
		.flags = actor.flags,
		.process = process,
	};
	translator->no_memory |= translator->last_task.number == OP_NONE;
}

static _always_inline_ const struct op_perf_last_task *
task_of(struct op_perf_translator *translator, const struct op_perf_sample *raw)
{
	const struct op_perf_last_task *last = &translator->last_task;

	if (last->tid != raw->tid || last->pid != raw->pid || last->cgroup != raw->cgroup ||
	    last->changes != translator->code.processes.changes ||
	    last->round != translator->recording->collector.memo->round)
		look_up_task(translator, raw);
	return last;
}

/* Without a field to weigh by, a period that varies is the weight. */
static _noinline_ void add_detail(struct op_perf_translator *translator,
				  const struct op_perf_sample *raw,
				  const struct op_perf_event *event)
{
	struct op_sample_fields fields =
		op_fields_read(raw->raw, raw->raw_size, event->places.field, event->places.weight);
	/* A tracepoint whose samples have their periods writes a record for each hit. */
	u64 hits = event->attr.freq  ? raw->period :
		event->layout.period ? event->records_per_sample :
				       event->attr.sample_period;
	struct op_sample_detail detail = op_field_values_detail(
		&translator->fields, translator->recording, event->places, &fields, hits);

	if (event->row->is_weighted && !event->places.weight)
		detail.weight = raw->period;
	op_collector_add_detail(&translator->recording->collector, &detail);
}

/* @head and @pieces are from op_collector_begin_sample(). */
static _always_inline_ void end_sample(struct op_perf_translator *translator,
				       const struct op_perf_frames *sample,
				       struct op_log_sample *head, const u32 *pieces, u32 counter,
				       const struct op_perf_event *event)
{
	struct op_recording *recording = translator->recording;
	struct op_event_row *row = event->row;

	*head = (struct op_log_sample){
		.counter = counter,
		.cpu = sample->raw.cpu,
		.flags = translator->last_task.flags | (sample->is_cut ? OP_SAMPLE_CUT : 0),
		.task = translator->last_task.number,
	};
	op_collector_end_sample(&recording->collector, head, pieces, sample->end);
	if (row->is_weighted || event->places.field) {
		head->parts = OP_LOG_HAS_DETAIL;
		add_detail(translator, &sample->raw, event);
	}
	row->interrupts++;
	recording->run.taken++;
}

static void add_sample(struct op_perf_translator *translator, struct op_perf_frames *sample,
		       const u32 *pieces, size_t nr_pieces, u32 counter)
{
	u32 *room;
	struct op_log_sample *head = op_collector_begin_sample(&translator->recording->collector,
							       (s64)sample->raw.time, &room);

	if (!head)
		return;
	sample->end = mempcpy(room, pieces, nr_pieces * sizeof(*pieces));
	end_sample(translator, sample, head, room, counter, &translator->events.items[counter]);
}

/* Only the leader of such a group takes samples. Each counts for all members that have moved on. */
static _noinline_ void add_for_group(struct op_perf_translator *translator,
				     struct op_perf_frames *sample,
				     const struct perf_event_attr *attr, const u32 *found)
{
	struct op_perf_sample *raw = &sample->raw;
	size_t nr_pieces = sample->end - found;
	u32 pieces[OP_MAX_DEPTH + 1];

	memcpy(pieces, found, nr_pieces * sizeof(*pieces));
	for (u64 i = 0; i < raw->nr_values; i++) {
		struct last_value *last, wanted = { .key.tid = attr->inherit ? raw->tid : 0 };
		u64 value = op_perf_sample_value(raw, attr->read_format, i, &wanted.key.id);
		const struct op_perf_id *member = op_table_find(&translator->ids, &wanted.key.id);

		last = op_table_get(&translator->last_values, &wanted.key);
		translator->no_memory |= !last;
		if (!last)
			return;
		raw->period = value - last->value;
		if (member && value > last->value)
			add_sample(translator, sample, pieces, nr_pieces, member->counter);
		last->value = value;
	}
}

static struct op_sighting sighting_of(const struct op_perf_sample *raw)
{
	return (struct op_sighting){ .pid = raw->pid,
				     .tid = raw->tid,
				     .cpu = MIN(raw->cpu, OP_MAX_SAMPLE_CPU),
				     .time = raw->time };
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

struct op_sighting op_perf_translator_sight(struct op_perf_translator *translator,
					    struct op_perf_frames *sample, u32 *pieces)
{
	const struct op_perf_sample *raw = &sample->raw;
	u8 context = (u8)op_perf_raw_field(raw, TRACE_FLAGS_OFFSET, 1);
	struct op_sighting seen = sighting_of(raw);

	sample->process = op_processes_find(&translator->code.processes, raw->pid);
	op_perf_frames_find(sample, &translator->code, OP_PERF_ONLY_CHAIN, pieces);
	seen.comm = is_outside(translator, raw) ? outside_comm : NULL;
	seen.pieces = pieces;
	seen.nr_pieces = (u32)(sample->end - pieces);
	seen.flags = (sample->is_cut ? OP_SAMPLE_CUT : 0) |
		(context & TRACE_FLAG_HARDIRQ	      ? OP_CONTEXT_HARDIRQ :
			 context & TRACE_FLAG_SOFTIRQ ? OP_CONTEXT_SOFTIRQ :
							OP_CONTEXT_TASK);
	return seen;
}

/* Returns false, and counts nothing, if the record has to wait for a table. */
static _noinline_ bool follow_scheduler(struct op_perf_translator *translator,
					struct op_perf_frames *sample, bool is_switch)
{
	const struct op_perf_sample *raw = &sample->raw;
	u32 woken = (u32)op_perf_raw_field(raw, translator->woken_offset, sizeof(u32)),
	    pieces[OP_MAX_DEPTH + 1];
	struct op_sighting seen;

	op_processes_set_cgroup(&translator->code.processes, raw->tid, cgroup_of(translator, raw));
	if (!is_switch && !op_switches_awaits_waker(&translator->switches, woken))
		return true;
	seen = op_perf_translator_sight(translator, sample, pieces);
	if (has_to_wait(translator, sample))
		return false;
	if (is_switch)
		op_switches_note_stack(&translator->switches, &seen,
				       op_perf_raw_field(raw, translator->state_offset,
							 sizeof(u32)) == OP_TASK_UNINTERRUPTIBLE);
	else
		op_switches_wake(&translator->switches, woken, seen.time, &seen);
	return true;
}

static _always_inline_ bool parse(struct op_perf_frames *sample, const struct op_perf_event *event,
				  const struct perf_event_header *record)
{
	sample->copy.abi = sample->copy.size = 0;
	sample->lacks_user_chain = event->attr.exclude_callchain_user;
	return op_perf_parse_sample(record, &event->layout, &sample->raw) &&
		sample->raw.cpu <= OP_MAX_SAMPLE_CPU &&
		(!(event->attr.sample_type & OP_PERF_LATE_FIELDS) ||
		 op_perf_parse_rest(record, &event->attr, &sample->raw, &sample->copy));
}

u32 op_perf_translator_parse(struct op_perf_translator *translator,
			     const struct perf_event_header *record, struct op_perf_frames *ret)
{
	const struct op_perf_id *id = id_of(translator, record, 0);

	return id && parse(ret, &translator->events.items[id->counter], record) ? id->counter :
										  OP_NONE;
}

/* Puts an unknown frame after the chain's mark of the kernel and its first address. */
static _noinline_ void mark_skipped_caller(struct op_perf_translator *translator,
					   struct op_perf_sample *raw)
{
	u64 *chain = translator->mended_chain;

	if (raw->chain_length < 3)
		return;
	raw->chain_length = MIN(raw->chain_length + 1, ARRAY_SIZE(translator->mended_chain));
	memcpy(chain, raw->chain, 2 * sizeof(u64));
	chain[2] = NO_KERNEL_CODE;
	memcpy(chain + 3, raw->chain + 2, (raw->chain_length - 3) * sizeof(u64));
	raw->chain = chain;
}

/* Returns false, and counts nothing, if the sample has to wait for a table. */
static _always_inline_ bool translate(struct op_perf_translator *translator,
				      struct op_perf_frames *sample,
				      const struct perf_event_header *record, u64 ring_id)
{
	struct op_perf_id *id = id_of(translator, record, ring_id);
	struct op_perf_event *event = id ? &translator->events.items[id->counter] : NULL;
	struct op_log_sample *head;
	u32 *pieces;

	if (!event || !parse(sample, event, record)) {
		op_recording_lose(translator->recording, OP_LOSS_MALFORMED, 1);
		return true;
	}
	if (translator->awaited)
		return false;
	if (event->skipped + 1 < event->records_per_sample) {
		event->skipped++;
		return true;
	}
	if (!event->row)
		return follow_scheduler(translator, sample, id->counter == OP_PERF_SWITCHING);
	if (!event->layout.cpu)
		sample->raw.cpu = id->cpu;
	sample->process = task_of(translator, &sample->raw)->process;
	head = op_collector_begin_sample(&translator->recording->collector, (s64)sample->raw.time,
					 &pieces);
	if (!head)
		return true;
	if (translator->drops_chains)
		sample->raw.chain_length = 0;
	else if (event->skips_caller)
		mark_skipped_caller(translator, &sample->raw);
	op_perf_frames_find(sample, &translator->code, record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
			    pieces);
	if (has_to_wait(translator, sample))
		return false;
	event->skipped = 0;
	id->throttle.last_sample = sample->raw.time;
	if (op_perf_event_reads_counters(&event->attr))
		add_for_group(translator, sample, &event->attr, pieces);
	else
		end_sample(translator, sample, head, pieces, id->counter, event);
	return true;
}

static void on_mmap(struct op_perf_translator *translator, const struct perf_event_header *record,
		    u64 time)
{
	struct op_processes *processes = &translator->code.processes;
	struct op_build_id build_id;
	struct op_mapping mapping;
	u32 pid = op_perf_parse_mapping(record, &build_id, &mapping);

	/* All processes outside our PID namespace have the ID 0, and cannot be told apart. */
	if (!pid || (record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK & ~PERF_RECORD_MISC_USER))
		return;
	mapping.time = time;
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
static void add_missed_samples(struct op_perf_translator *translator, const struct op_perf_id *id,
			       const struct op_perf_throttle_record *record, u64 ns)
{
	const struct op_perf_event *event = &translator->events.items[id->counter];
	u64 missed = op_throttle_missed(&id->throttle, ns, &translator->throttle_limit);
	struct op_perf_frames missing = {}, *sample = &missing;
	struct op_frame frame = {};
	u32 piece;

	if (!missed || event->row->unit == OP_UNIT_EVENTS || event->row->is_weighted ||
	    !op_perf_parse_trailer(&record->header, event->attr.sample_type, &sample->raw))
		return;
	sample->raw.cpu = event->layout.cpu ? sample->raw.cpu : id->cpu;
	look_up_task(translator, &sample->raw);
	frame.image = op_image_placeholder(&translator->recording->images, OP_THROTTLED_NAME);
	translator->no_memory |= !frame.image ||
		!op_collector_pieces(&translator->recording->collector, &frame, 1, &piece);
	for (u64 i = missed; i && !translator->no_memory; i--) {
		sample->raw.time = record->time - (i - 1) * (ns / missed);
		add_sample(translator, sample, &piece, 1, id->counter);
	}
}

static void on_throttle(struct op_perf_translator *translator,
			const struct op_perf_throttle_record *record)
{
	struct op_perf_id *id = op_table_find(&translator->ids, &record->id);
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
		on_mmap(translator, record, time);
		break;
	case PERF_RECORD_CGROUP:
		op_cgroups_add(
			&translator->cgroups, cgroup->id,
			op_strings_add(&translator->recording->images.strings, cgroup->path));
		translator->last_task.round = 0;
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
		translator->code.kernel_version++;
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
	struct op_perf_frames sample;
	u64 label;

	if (!translator->awaited ||
	    (translator->awaited->awaits_unwind_table &&
	     op_now() - translator->awaited_since < patience))
		return;
	translator->awaited->awaits_unwind_table = false;
	translator->awaited = NULL;
	while ((record = op_perf_backlog_first(&translator->backlog, &label))) {
		if (record->type != PERF_RECORD_SAMPLE)
			apply_change(translator, record, label);
		else if (!translate(translator, &sample, record, label))
			return;
		op_perf_backlog_drop_first(&translator->backlog);
	}
}

/* @label is the time of a change, or the ID of a sample's ring. */
static _noinline_ void put_off(struct op_perf_translator *translator,
			       const struct perf_event_header *record, u64 label,
			       const struct op_perf_user_stack *stack)
{
	translator->no_memory |= !op_perf_backlog_push(&translator->backlog, record, label, stack);
	while (op_perf_backlog_bytes(&translator->backlog) > MAX_BACKLOG_BYTES)
		op_perf_translator_catch_up(translator, 0);
}

static void on_sample(void *context, const struct perf_event_header *record, u64 ring_id)
{
	struct op_perf_translator *translator = context;
	struct op_perf_frames sample;

	if (!translate(translator, &sample, record, ring_id))
		put_off(translator, record, ring_id, &sample.copy);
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
		.ids = OP_TABLE(struct op_perf_id),
		.last_values = OP_TABLE(struct last_value),
	};
	op_perf_code_init(&translator->code, &recording->collector, machine);
	op_switches_init(&translator->switches, recording, &translator->code.processes);
}

void op_perf_translator_deinit(struct op_perf_translator *translator)
{
	op_switches_deinit(&translator->switches);
	op_perf_code_deinit(&translator->code);
	op_field_values_deinit(&translator->fields);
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
	translator->events.items[counter].layout = op_perf_layout_of(&event->attr);
	op_field_values_describe(&translator->fields, event->places, event->row);
	if (!event->row && counter == OP_PERF_SWITCHING)
		translator->switch_sample_type = sample_type;
	translator->id_offset = op_perf_sample_id_offset(sample_type);
	translator->handlers.sample_time = op_perf_sample_time_offset(sample_type);
	translator->handlers.change_time = op_perf_change_time_offset(sample_type);
	return true;
}

bool op_perf_translator_add_id(struct op_perf_translator *translator, u64 id, u32 counter, u32 cpu)
{
	struct op_perf_id *entry = op_table_get(&translator->ids, &id);

	translator->last_id = entry;
	if (!entry)
		return false;
	entry->counter = counter;
	entry->cpu = cpu;
	return true;
}
