// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A flight recorder drops its oldest segments, while its figures and times count from its start. So
 * the run that is built from the rest gets only what its figures have grown by in those segments,
 * and its times count from the first of them. Each of its segments begins with a write of no
 * samples.
 */
#include "libdb/builder_state.h"

static const size_t sums_of_run[] = {
	offsetof(struct op_run, taken),	       offsetof(struct op_run, duration_ns),
	offsetof(struct op_run, cpu_ns),       offsetof(struct op_run, absorbed_nmis),
	offsetof(struct op_run, uneven_ticks), offsetof(struct op_run, busy_ns),
};

static const size_t sums_of_event[] = {
	offsetof(struct op_event_row, interrupts),
	offsetof(struct op_event_row, throttled_ns),
	offsetof(struct op_event_row, starved_ns),
};

static s64 corrected(s64 figure, u64 correction)
{
	return MIN(MAX((s64)(figure + correction), 0), OP_MAX_TOTAL);
}

/* A segment's first write sets the corrections, and the others have their sums in that order. */
static void correct(struct op_builder *builder, void *row, const void *known, const size_t *sums,
		    size_t count)
{
	struct op_log_window *window = &builder->window;

	for (size_t i = 0; i < count && op_builder_is_sound(builder); i++) {
		s64 *figure = (s64 *)((char *)row + sums[i]);

		if (window->next == window->corrections.count)
			op_builder_push(builder, &window->corrections,
					(known ? op_word_at(known, sums[i]) : 0) - *figure);
		if (op_builder_is_sound(builder))
			*figure = corrected(*figure, window->corrections.items[window->next++]);
	}
}

void op_window_fit_run(struct op_builder *builder, struct op_run *run, const struct op_run *known,
		       u64 start_time)
{
	struct op_log_window *window = &builder->window;

	window->is_open = run->keep_ns;
	window->start = 0;
	window->next = 0;
	if (!window->is_open)
		return;
	correct(builder, run, known, sums_of_run, ARRAY_SIZE(sums_of_run));
	if (known && (known->duration_ns || known->taken))
		run->origin_ns = known->origin_ns;
	window->start = (s64)MIN(run->origin_ns - MIN(start_time, (u64)run->origin_ns),
				 (u64)OP_MAX_STALL_NS);
	run->started = corrected(run->started, window->start / NSEC_PER_SEC);
}

void op_window_fit_event(struct op_builder *builder, struct op_event_row *event,
			 const struct op_event_row *known)
{
	if (builder->window.is_open)
		correct(builder, event, known, sums_of_event, ARRAY_SIZE(sums_of_event));
}

s64 op_window_taken(const struct op_builder *builder, s64 taken)
{
	const struct op_log_window *window = &builder->window;

	return window->corrections.count ? corrected(taken, window->corrections.items[0]) : taken;
}
