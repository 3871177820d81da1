// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/profile/common_frame.h"
#include "lib/profile/wait_chain.h"
#include "lib/profile/wall_sample.h"

/* A link's stack is the part that so much of its time has in common. */
#define SHARED_BY_WAITS 0.9
#define SHARED_BY_RUNNING 0.51

/* A part of a sleep, and the row that says who has ended it. */
struct stretch {
	const struct op_detail_row *detail;
	s64 start;
	s64 end;
	double weight;
};

typedef OP_ARRAY(struct stretch) stretches;

/* One answer to what the wakers did. */
struct answer {
	struct answer_key {
		const char *command;
		const char *waker;
		u32 state;
		u32 function; /* of an interrupt that is the answer; or OP_NONE */
		const char *requester;
	} key;
	double weight;
};

/* Some of the weight of an answer, with one stack. */
struct evidence {
	struct answer_key key;
	struct op_weighted_frame at;
};

struct step {
	struct op_wait_chains *chains;
	const stretches *asked;
	OP_ARRAY(u32) rows; /* of wall time, that have a weight */
	OP_ARRAY(struct evidence) evidence;
	struct answer best;
	stretches next;
};

static bool has_own_length(const struct op_profile *profile, const struct op_sample_row *row)
{
	return row->detail != OP_NONE && !(row->flags & OP_WALL_ESTIMATED) &&
		op_sample_detail(profile, row)->longest;
}

static int compare_spans(const void *left, const void *right, void *context _unused_)
{
	const struct op_thread_span *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->end, b->end);
}

static bool make_spans(struct op_wait_chains *chains)
{
	const struct op_profile *profile = chains->profile;
	const op_sample_rows *rows = &profile->wall.samples;
	op_occurrences occurrences = {};
	bool whole;

	chains->weights = calloc(rows->count + 1, sizeof(*chains->weights));
	whole = chains->weights;
	for (u32 i = 0; whole && i < rows->count; i++) {
		const struct op_sample_row *row = &rows->items[i];

		/* What is left of a thread's total has no time. */
		if (row->detail != OP_NONE && !op_sample_detail(profile, row)->longest)
			continue;
		whole = op_timeline_part_in_slice(profile, row, &occurrences);
		op_array_for_each(at, &occurrences) {
			struct op_thread_span span = { profile->session.tasks.items[row->task].tid,
						       i,
						       has_own_length(profile, row) ? at->start :
										      at->end,
						       at->end, at->weight };

			whole = whole && op_array_push(&chains->spans, span);
		}
	}
	free(occurrences.items);
	op_array_sort(&chains->spans, compare_spans, NULL);
	return whole;
}

static bool is_interrupt(const struct op_detail_row *detail)
{
	return (detail->cause_flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK;
}

static bool has_waker(const struct op_detail_row *detail)
{
	return detail && detail->cause_task != OP_NONE;
}

/* Returns the first span of @tid that ends after @start, or the place for one. */
static const struct op_thread_span *first_span(const op_thread_spans *spans, u32 tid, s64 start)
{
	const struct op_thread_span wanted = { .tid = tid, .end = start };
	size_t low = 0, high = spans->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_spans(&spans->items[middle], &wanted, NULL) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return spans->items + low;
}

/* Calls @visit for all that the waking tasks did during the stretches. False without memory. */
static bool walk(struct step *step, bool (*visit)(struct step *step, u32 row, struct stretch part))
{
	const struct op_profile *profile = step->chains->profile;
	const op_thread_spans *spans = &step->chains->spans;

	op_array_for_each(asked, step->asked) {
		u32 tid = profile->session.tasks.items[asked->detail->cause_task].tid;

		if (is_interrupt(asked->detail) || !spans->count)
			continue;
		for (const struct op_thread_span *span = first_span(spans, tid, asked->start);
		     span < spans->items + spans->count && span->tid == tid &&
		     span->end <= asked->end;
		     span++) {
			struct stretch part = {
				op_sample_detail(profile, &profile->wall.samples.items[span->row]),
				MAX(span->start, asked->start), span->end, span->weight
			};

			if (span->start < span->end)
				part.weight = (double)(part.end - part.start);
			if (part.weight > 0 && !visit(step, span->row, part))
				return false;
		}
	}
	return true;
}

static struct answer_key key_of_row(const struct op_profile *profile, u32 number)
{
	const struct op_sample_row *row = &profile->wall.samples.items[number];
	const struct op_detail_row *detail = op_sample_detail(profile, row);

	return (struct answer_key){ profile->session.tasks.items[row->task].command,
				    has_waker(detail) ? op_waker_command(profile, detail) : NULL,
				    op_sample_state(profile, row), OP_NONE,
				    profile->session.tasks.items[row->task].requester };
}

static bool weigh(struct step *step, u32 row, struct stretch part)
{
	bool is_new = !(step->chains->weights[row] > 0);

	step->chains->weights[row] += part.weight;
	return !is_new || op_array_push(&step->rows, row);
}

static bool collect_evidence(struct step *step)
{
	struct op_profile *profile = step->chains->profile;
	bool whole = walk(step, weigh);

	op_array_for_each(row, &step->rows) {
		struct evidence evidence = { key_of_row(profile, *row),
					     { profile->wall.samples.items[*row].frame,
					       step->chains->weights[*row] } };

		step->chains->weights[*row] = 0;
		whole = whole && op_array_push(&step->evidence, evidence);
	}
	op_array_for_each(asked, step->asked) {
		u32 frame = asked->detail->cause_frame;
		struct evidence evidence = {
			{ op_waker_command(profile, asked->detail), NULL, OP_NR_STATES,
			  frame == OP_NONE ? OP_NONE : op_frame_site(profile, frame)->function,
			  NULL },
			{ frame, asked->weight }
		};

		whole = whole &&
			(!is_interrupt(asked->detail) || op_array_push(&step->evidence, evidence));
	}
	return whole;
}

static bool choose(struct step *step)
{
	_cleanup_table_ struct op_table answers = OP_TABLE(struct answer);

	op_array_for_each(evidence, &step->evidence) {
		struct answer *answer = op_table_get(&answers, &evidence->key);

		if (!answer)
			return false;
		answer->weight += evidence->at.weight;
		if (answer->weight > step->best.weight)
			step->best = *answer;
	}
	return true;
}

static bool is_best(const struct step *step, struct answer_key key)
{
	return !memcmp(&key, &step->best.key, sizeof(key));
}

static bool describe_best(struct step *step, struct op_wait_link *ret)
{
	const struct answer *best = &step->best;
	struct op_weighted_frame common = { OP_NONE, best->weight };
	op_weighted_frames frames = {};
	bool whole = true;

	op_array_for_each(evidence, &step->evidence) {
		if (is_best(step, evidence->key) && evidence->at.frame != OP_NONE)
			whole = whole && op_array_push(&frames, evidence->at);
	}
	if (frames.count)
		common = op_common_frame(
			step->chains->profile, &frames,
			best->weight * (best->key.waker ? SHARED_BY_WAITS : SHARED_BY_RUNNING));
	free(frames.items);
	/* All these interrupts woke from one function, whichever way they came. */
	if (best->key.state == OP_NR_STATES)
		common.weight = best->weight;
	*ret = (struct op_wait_link){
		best->key.command, best->key.state % OP_NR_STATES, best->key.state == OP_NR_STATES,
		common.frame,	   llround(common.weight),	   best->key.requester
	};
	return whole;
}

static bool keep_sleep(struct step *step, u32 row, struct stretch part)
{
	return !is_best(step, key_of_row(step->chains->profile, row)) ||
		(part.start == part.end && !is_interrupt(part.detail)) ||
		op_array_push(&step->next, part);
}

/* Adds a link if there is one, and replaces @asked with the sleeps in it. */
static bool take_step(struct op_wait_chains *chains, stretches *asked, struct op_wait_chain *chain)
{
	struct step step = { .chains = chains, .asked = asked };
	bool whole = collect_evidence(&step) && choose(&step);

	if (whole && step.best.weight > 0)
		whole = describe_best(&step, &chain->links[chain->count++]);
	if (whole && step.best.key.waker)
		whole = walk(&step, keep_sleep);
	free(step.rows.items);
	free(step.evidence.items);
	free(asked->items);
	*asked = step.next;
	return whole;
}

/* When a sampled wait began is not known, so only an interrupt can be said to have caused it. */
static bool add_stretches(const struct op_profile *profile, const struct op_sample_row *row,
			  op_occurrences *occurrences, stretches *ret)
{
	const struct op_detail_row *detail = op_sample_detail(profile, row);

	if (!has_waker(detail) || (!has_own_length(profile, row) && !is_interrupt(detail)))
		return true;
	if (!op_timeline_occurrences(profile, row, occurrences))
		return false;
	op_array_for_each(at, occurrences) {
		if (!op_array_push(ret,
				   ((struct stretch){ detail, at->start, at->end, at->weight })))
			return false;
	}
	return true;
}

bool op_wait_chain_find(struct op_wait_chains *chains, const u32 *rows, size_t count,
			struct op_wait_chain *ret)
{
	const struct op_profile *profile = chains->profile;
	op_occurrences occurrences = {};
	stretches asked = {};
	bool whole = true;
	u64 most = 0;

	ret->count = 0;
	for (size_t i = 0; whole && profile->timeline.firsts && i < count; i++) {
		most += op_sample_weight(&profile->selection.samples.items[rows[i]]);
		whole = add_stretches(profile, &profile->selection.samples.items[rows[i]],
				      &occurrences, &asked);
	}
	whole = whole && (!asked.count || chains->weights || make_spans(chains));
	while (whole && asked.count && ret->count < OP_MAX_LINKS)
		whole = take_step(chains, &asked, ret);
	/* Samples can make a part seem longer than the whole. */
	for (size_t i = 0; i < ret->count; i++)
		ret->links[i].ns = most = MIN(ret->links[i].ns, most);
	free(occurrences.items);
	free(asked.items);
	return whole;
}

void op_wait_chains_deinit(struct op_wait_chains *chains)
{
	free(chains->spans.items);
	free(chains->weights);
}
