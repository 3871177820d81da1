// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes the frames of each sample's stack, and counts equal samples in one row. */
#include <oprofile/spans.h>

#include "libdb/builder_state.h"

/* In the key of a sample, this marks the number of a detail in place of the event's index. */
#define DETAILED (1U << 31)

struct stack {
	u32 frame; /* the innermost one */
	u32 depth;
};

/* The stack that results if a frame calls a piece. */
struct step {
	struct {
		u32 caller;
		u32 piece;
	} key;
	struct stack stack;
};

struct known_detail {
	struct {
		u32 event;
		u32 object;
		u32 cause_task;
		u32 cause_frame;
		u32 cause_flags;
		u16 state;
		u16 length_class;
	} key;
};

struct known_sample {
	struct {
		u32 frame;
		u32 task;
		u32 kind;
		u16 cpu;
		u16 flags;
	} key;
};

void op_builder_init_counts(struct op_builder *builder)
{
	builder->frames = op_frame_tree_of(builder->session);
	builder->steps = OP_TABLE(struct step);
	builder->details = OP_TABLE(struct known_detail);
	builder->samples = OP_TABLE(struct known_sample);
	builder->first_sample = (u32)builder->session->samples.count;
}

static _always_inline_ struct stack add_location(struct op_builder *builder, struct stack stack,
						 u32 number)
{
	u32 location = number < builder->location_indexes.count ?
		builder->location_indexes.items[number] :
		OP_NONE;

	if (location == OP_NONE)
		location = op_builder_new_location(builder, number);
	stack.frame = op_frame_tree_add(&builder->frames, stack.frame, location);
	builder->no_memory |= stack.frame == OP_NONE;
	stack.depth++;
	return stack;
}

static _noinline_ struct stack add_piece(struct op_builder *builder, struct stack stack, u32 number)
{
	const u32 *locations;

	if (number >= builder->pieces.count) {
		op_builder_refuse(builder);
		return stack;
	}
	locations = builder->pieces.items[number].locations;
	for (int i = OP_PIECE_FRAMES; i--;) {
		if (locations[i] != OP_NONE || !i)
			stack = add_location(builder, stack, locations[i]);
	}
	return stack;
}

static _always_inline_ struct stack take_step(struct op_builder *builder, struct stack stack,
					      u32 piece)
{
	struct step *step, wanted = { .key = { stack.frame, piece } };
	u32 number = op_table_intern(&builder->steps, &wanted);

	if (number == OP_NONE) {
		builder->no_memory = true;
		return stack;
	}
	step = (struct step *)builder->steps.entries + number;
	if (!step->stack.depth)
		step->stack = add_piece(builder, stack, piece & ~OP_LOG_PIECE);
	return step->stack;
}

/* Returns OP_NONE for a stack without pieces. */
static _always_inline_ u32 frame_of(struct op_builder *builder, const u32 *pieces, u32 count)
{
	struct stack stack = { OP_NONE, 0 };

	while (count--)
		stack = pieces[count] & OP_LOG_PIECE ? take_step(builder, stack, pieces[count]) :
						       add_location(builder, stack, pieces[count]);
	if (stack.depth > OP_MAX_STORED_FRAMES)
		builder->damage = "a stack is too deep";
	return stack.frame;
}

static u64 length_of(const struct op_log_detail *detail)
{
	return detail->length ?: detail->weight;
}

/* Fills in all of @ret but its longest weight, and returns the number of that kind of detail. */
static _noinline_ u32 describe_detail(struct op_builder *builder,
				      const struct op_logged_sample *sample, u32 event,
				      struct op_detail_row *ret)
{
	const struct op_log_detail *detail = sample->detail;
	struct known_detail wanted;
	u32 number;

	*ret = (struct op_detail_row){
		.state = detail->state,
		.object = detail->object == OP_NONE ? OP_NONE :
						      op_builder_object(builder, detail->object),
		.cause_task = detail->cause_task == OP_NONE ?
			OP_NONE :
			op_builder_task(builder, detail->cause_task),
		.cause_flags = detail->cause_flags & OP_STORED_FLAGS,
		.cause_frame = frame_of(builder, sample->cause_pieces, detail->nr_cause_pieces),
	};
	if (detail->state >= OP_NR_STATES)
		builder->damage = "a sample is in no known state";
	wanted = (struct known_detail){ { event, ret->object, ret->cause_task, ret->cause_frame,
					  ret->cause_flags, detail->state, 0 } };
	/* Reports show how the lengths of these are spread, by powers of two. */
	if (op_event_is_of_timed_lock_waits(&builder->session->events.items[event]))
		wanted.key.length_class = 64 - __builtin_clzll(detail->length | 1);
	if (builder->session->events.items[event].sees & OP_SEES_CALL_COUNTS)
		wanted.key.length_class = op_length_class(detail->length);
	number = op_table_intern(&builder->details, &wanted);
	builder->no_memory |= number == OP_NONE;
	return number;
}

static _noinline_ void add_row(struct op_builder *builder, const struct known_sample *known,
			       u32 event, const struct op_detail_row *detail)
{
	struct op_session *session = builder->session;
	struct op_sample_row row = {
		.frame = known->key.frame,
		.task = known->key.task,
		.event = event,
		.cpu = known->key.cpu == OP_LOG_NO_CPU ? OP_NONE : known->key.cpu,
		.flags = known->key.flags,
		.detail = detail ? (u32)session->details.count : OP_NONE,
	};

	if (detail)
		op_builder_push(builder, &session->details, *detail);
	op_builder_push(builder, &session->samples, row);
}

/* Returns the index of the row that counts @sample. It is good only if the builder is sound. */
static _always_inline_ u32 find_row(struct op_builder *builder,
				    const struct op_logged_sample *sample, u32 event)
{
	const struct op_log_sample *head = sample->head;
	u32 known = builder->samples.count, number;
	struct op_detail_row detail;
	struct known_sample wanted;

	wanted.key.frame = frame_of(builder, sample->pieces, head->nr_pieces);
	wanted.key.task = op_builder_task(builder, head->task);
	wanted.key.kind = sample->detail ?
		DETAILED | describe_detail(builder, sample, event, &detail) :
		event;
	wanted.key.cpu = builder->keeps_cpus ? head->cpu : OP_LOG_NO_CPU;
	wanted.key.flags = head->flags & OP_STORED_FLAGS;
	number = op_table_intern(&builder->samples, &wanted);
	builder->no_memory |= number == OP_NONE;
	if (number == known)
		add_row(builder, &wanted, event, sample->detail ? &detail : NULL);
	return builder->first_sample + number;
}

/* A sampled wait stands for as many of its length as add up to its weight. */
static u64 count_of(const struct op_logged_sample *sample)
{
	const struct op_log_detail *detail = sample->detail;
	u64 length = detail ? length_of(detail) : 0;

	if (!detail || detail->weight <= length || (sample->head->parts & OP_LOG_HAS_COUNT))
		return sample->count;
	return sample->count + (detail->weight - length / 2) / length;
}

static _always_inline_ void add_sample(struct op_builder *builder,
				       const struct op_logged_sample *sample, u32 event)
{
	u64 count = count_of(sample), weight = sample->detail ? sample->detail->weight : count;
	struct op_session *session = builder->session;
	u32 index = find_row(builder, sample, event);
	struct op_sample_row *row;

	if (count > OP_MAX_TOTAL - builder->total || weight > INT64_MAX - builder->total_weight ||
	    (sample->detail && length_of(sample->detail) > INT64_MAX))
		builder->damage = "its periods are too large";
	if (!op_builder_is_sound(builder))
		return;
	builder->total += count;
	builder->total_weight += weight;
	row = &session->samples.items[index];
	row->count += count;
	row->weight += weight;
	if (sample->detail) {
		u64 *longest = &session->details.items[row->detail].longest;

		*longest = MAX(*longest, length_of(sample->detail));
	}
	/* A thread's total belongs to no CPU and no time. */
	if (builder->tick_ns && session->with_times && sample->head->cpu != OP_LOG_NO_CPU)
		op_builder_push(
			builder, &session->times,
			((struct op_time_row){
				index, sample->head->cpu,
				sample->time_ns / builder->tick_ns * builder->tick_ns, weight }));
}

static u32 event_of(struct op_builder *builder, const struct op_logged_sample *sample)
{
	u32 counter = sample->head->counter;
	u32 event = counter < builder->events.count ? builder->events.items[counter] : OP_NONE;

	return event == OP_NONE || !sample->head->nr_pieces ? op_builder_refuse(builder) : event;
}

static void add_shortened(struct op_builder *builder, struct op_logged_sample sample, u32 event,
			  u64 ns)
{
	struct op_log_detail detail = *sample.detail;

	detail.weight = detail.length = ns;
	sample.detail = &detail;
	if (ns)
		add_sample(builder, &sample, event);
}

/*
 * The shares of its holders follow a wait for a lock. Any of them may have lain in the @cut that
 * the window has taken from @wait, so each keeps only what it has beyond that, unless its hold is
 * still going on. The rest is unknown, as is the cause of @wait itself.
 */
static void clip_holders(struct op_builder *builder, const struct op_logged_sample *wait, u64 cut,
			 struct op_cursor *record)
{
	struct op_logged_sample share;
	struct op_cursor next = *record;
	u32 holders = OP_NONE, event;
	u64 left = wait->time_ns;

	while (op_log_take_sample(&next, true, &share) && share.detail &&
	       (event = event_of(builder, &share)) != OP_NONE &&
	       (builder->session->events.items[event].sees & OP_SEES_HOLDERS)) {
		u64 lost = share.detail->cause_flags & OP_HOLDER_SAMPLED ? 0 : cut;
		u64 ns = MIN(share.detail->weight - MIN(share.detail->weight, lost), left);

		share.time_ns = wait->time_ns;
		add_shortened(builder, share, event, ns);
		left -= ns;
		holders = event;
		*record = next;
	}
	if (holders != OP_NONE)
		add_shortened(builder, *wait, holders, left);
}

/*
 * A wait that began before the window keeps the part that lies in it, and a call keeps its length.
 * Returns what is left of the record.
 */
static _noinline_ struct op_cursor add_in_window(struct op_builder *builder,
						 struct op_logged_sample sample, u32 event,
						 struct op_cursor rest)
{
	const struct op_event_row *row = &builder->session->events.items[event];
	bool is_wait = op_event_is_of_states(row) || op_event_is_of_timed_lock_waits(row);
	u64 length = sample.detail ? length_of(sample.detail) : 0;

	if ((sample.head->parts & OP_LOG_IS_PROVISIONAL) && !builder->is_last_segment)
		return rest;
	sample.time_ns = MAX(sample.time_ns, builder->window.start) - builder->window.start;
	if (!is_wait || length <= (u64)sample.time_ns) {
		add_sample(builder, &sample, event);
		return rest;
	}
	add_shortened(builder, sample, event, sample.time_ns);
	if (op_event_is_of_locks(row))
		clip_holders(builder, &sample, length - sample.time_ns, &rest);
	return rest;
}

u64 op_builder_count(struct op_builder *builder, struct op_cursor record)
{
	struct op_logged_sample sample;
	u64 taken = 0;

	while (op_builder_is_sound(builder) &&
	       op_log_take_sample(&record, builder->tick_ns, &sample)) {
		u32 event = event_of(builder, &sample);

		if (event == OP_NONE)
			return 0;
		if (!op_event_is_of_waits(&builder->session->events.items[event]))
			taken += sample.count;
		if (builder->window.is_open)
			record = add_in_window(builder, sample, event, record);
		else
			add_sample(builder, &sample, event);
	}
	return record.has_overrun ? op_builder_refuse(builder) : taken;
}
