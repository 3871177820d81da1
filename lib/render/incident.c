// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/common_frame.h"
#include "lib/profile/contexts.h"
#include "lib/profile/names.h"
#include "lib/profile/select.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_sample.h"
#include "lib/render/amount.h"
#include "lib/render/incident.h"
#include "lib/render/markers.h"

/* For a trigger that has no length of its own. */
#define LEAD_NS NSEC_PER_SEC
#define SHARED_PART 0.8
#define MAX_CPUS 16
#define MAX_LINES 5
#define SHOWN_FRAMES 4
#define MIN_PERCENT 1

/* What one CPU did, or one task in one state. */
struct doing {
	u64 key;
	double weight;
	op_weighted_frames frames;
	const struct op_sample_row *heaviest;
	double with_irqs_off;
	double idle; /* is no part of the weight */
};

static bool add_row(struct op_table *doings, u64 key, const struct op_sample_row *row)
{
	struct doing *doing = op_table_get(doings, &key);
	double weight = (double)op_sample_weight(row);

	if (!doing)
		return false;
	if ((row->flags & OP_CONTEXT_MASK) == OP_CONTEXT_IDLE) {
		doing->idle += weight;
		return true;
	}
	doing->weight += weight;
	doing->with_irqs_off += row->flags & OP_SAMPLE_IRQS_OFF ? weight : 0;
	if (!doing->heaviest || op_sample_weight(row) > op_sample_weight(doing->heaviest))
		doing->heaviest = row;
	return op_array_push(&doing->frames, ((struct op_weighted_frame){ row->frame, weight }));
}

static int by_weight(const void *left, const void *right)
{
	const struct doing *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->key, b->key);
}

/* The table is then only good for this and for end_doings(). */
static const struct doing *sorted(struct op_table *doings)
{
	if (doings->count)
		qsort(doings->entries, doings->count, sizeof(struct doing), by_weight);
	return doings->entries;
}

static void end_doings(struct op_table *doings)
{
	for (u32 i = 0; i < doings->count; i++)
		free(((struct doing *)op_table_at(doings, i))->frames.items);
	op_table_clear(doings);
}

/* Prints the place that most of it shares, and how much that is. */
static void print_place(struct op_profile *profile, const struct doing *doing, FILE *out)
{
	struct op_weighted_frame common =
		op_common_frame(profile, &doing->frames, SHARED_PART * doing->weight);
	u32 frame = common.frame;

	if (2 * common.weight < doing->weight) {
		fputs("      in many places\n", out);
		return;
	}
	fprintf(out, "%4.0f%% in ", 100 * common.weight / doing->weight);
	for (int i = 0; i < SHOWN_FRAMES && frame != OP_NONE; i++) {
		fputs(i ? " <- " : "", out);
		op_print_text(out, op_function_label(profile, op_frame_function(profile, frame)));
		frame = op_frame_caller(profile, frame);
	}
	fputc('\n', out);
}

static bool is_tick(const struct op_profile *profile, const struct op_sample_row *row)
{
	return row->cpu != OP_NONE && !profile->event_classes.items[row->event];
}

static const char *main_command(struct op_profile *profile, u32 cpu)
{
	struct command {
		const char *key;
		u64 weight;
	} best = { "", 0 };
	_cleanup_table_ struct op_table commands = OP_TABLE(struct command);

	op_array_for_each(row, &profile->selection.samples) {
		struct command *command = is_tick(profile, row) && row->cpu == cpu &&
				(row->flags & OP_CONTEXT_MASK) != OP_CONTEXT_IDLE ?
			op_table_get(&commands, &profile->session.tasks.items[row->task].command) :
			NULL;

		if (command)
			command->weight += op_sample_weight(row);
		if (command && command->weight > best.weight)
			best = *command;
	}
	return best.key;
}

static void print_cpu(struct op_profile *profile, const struct doing *cpu, double percent,
		      FILE *out)
{
	fprintf(out, "%4" PRIu64 " %4.0f%% %8.0f%%  ", cpu->key, MIN(percent, 100),
		100 * cpu->with_irqs_off / cpu->weight);
	op_print_padded(out, main_command(profile, (u32)cpu->key), OP_COMM_SIZE);
	print_place(profile, cpu, out);
}

/* Returns 0 if the samples are of something other than time. */
static double ns_of_weight(const struct op_profile *profile)
{
	return profile->session.events.count ? op_event_ns(profile, profile->session.events.items) :
					       0;
}

/* A timer ticks on an idle CPU too, and cycles tell how long it was busy. */
static double busy_percent(const struct op_profile *profile, const struct doing *cpu)
{
	struct op_slice slice = op_timeline_slice(profile);

	if (profile->session.events.items[0].unit != OP_UNIT_CYCLES)
		return 100 * cpu->weight / (cpu->weight + cpu->idle);
	return 100 * cpu->weight * ns_of_weight(profile) / (double)MAX(slice.to - slice.from, 1);
}

static bool print_cpus(struct op_profile *profile, const struct op_marker_row *trigger, FILE *out)
{
	_cleanup_(end_doings) struct op_table cpus = OP_TABLE(struct doing);
	struct op_slice slice = op_timeline_slice(profile);
	const struct doing *cpu;
	u32 hidden = 0;

	op_array_for_each(row, &profile->selection.samples) {
		if (is_tick(profile, row) && !add_row(&cpus, row->cpu, row))
			return false;
	}
	if (ns_of_weight(profile) <= 0)
		return true;
	fprintf(out, "\nJust before, from %.3f to %.3f s\n cpu  busy  irqs-off  command\n",
		(double)slice.from / NSEC_PER_SEC, (double)slice.to / NSEC_PER_SEC);
	cpu = sorted(&cpus);
	for (u32 i = 0; i < cpus.count; i++, cpu++) {
		bool is_busy = busy_percent(profile, cpu) >= MIN_PERCENT;

		if ((i < MAX_CPUS && is_busy) || ((s64)cpu->key == trigger->cpu && cpu->weight > 0))
			print_cpu(profile, cpu, busy_percent(profile, cpu), out);
		else
			hidden += is_busy;
	}
	if (hidden)
		fprintf(out, "     %u more were less busy.", hidden);
	fputs(hidden ? " Any others were idle.\n" : "     Any others were idle.\n", out);
	return true;
}

static bool print_task(struct op_profile *profile, u32 tid, FILE *out)
{
	_cleanup_(end_doings) struct op_table states = OP_TABLE(struct doing);
	double ns = profile->query->states ? 1 : ns_of_weight(profile);
	const struct doing *state;
	char text[OP_AMOUNT_SIZE];

	op_array_for_each(row, &profile->selection.samples) {
		if (profile->session.tasks.items[row->task].tid == tid &&
		    !add_row(&states, op_sample_state(profile, row), row))
			return false;
	}
	state = sorted(&states);
	for (u32 i = 0; ns > 0 && i < states.count; i++, state++) {
		if (!i) {
			op_print_text(out,
				      profile->session.tasks.items[state->heaviest->task].command);
			fprintf(out, " (%u) meanwhile\n", tid);
		}
		fprintf(out, "%10s %-8s ", op_duration_text(text, (u64)(ns * state->weight)),
			op_state_names[state->key]);
		print_place(profile, state, out);
	}
	return true;
}

static void print_triggers(const struct op_profile *profile, const struct op_marker_row *first,
			   FILE *out)
{
	const char *label = "Trigger:  ";
	bool is_first = true;

	fputs(label, out);
	op_trigger_print(first, true, out);
	fprintf(out, ", at %.3f s\n", (double)op_marker_time(profile, first) / NSEC_PER_SEC);
	op_array_for_each(marker, &profile->session.markers) {
		if (!strcmp(marker->kind, OP_MARKER_SKIPPED)) {
			fputs("Skipped:  ", out);
			op_print_text(out, marker->text);
			fputs(" triggers since the incident before\n", out);
		} else if (op_marker_is_trigger(marker) && !is_first) {
			fputs("Then:     ", out);
			op_trigger_print(marker, true, out);
			fprintf(out, ", at %.3f s\n",
				(double)op_marker_time(profile, marker) / NSEC_PER_SEC);
		}
		is_first &= !op_marker_is_trigger(marker);
	}
}

struct op_error *op_incident_print(struct op_profile *profile, struct op_query *query, FILE *out)
{
	struct op_query before = *query;
	struct op_marker_row trigger;
	struct op_error *err;
	s64 end;

	if (!op_session_trigger(&profile->session, &trigger))
		return NULL;
	print_triggers(profile, &trigger, out);
	op_kernel_log_print(profile, MAX_LINES, "Log:      ", out);
	end = MAX(MIN(op_marker_time(profile, &trigger), profile->timeline.length), 1);
	query->slice = (struct op_slice){ MAX(end - (trigger.ns ?: LEAD_NS), 0), end };
	query->no_idle = false;
	err = op_profile_select(profile);
	profile->no_memory |= !err && !print_cpus(profile, &trigger, out);
	if (!err && trigger.tid > 0) {
		query->states = profile->wall.is_recorded ? OP_ALL_STATES : 0;
		err = op_profile_select(profile);
		profile->no_memory |= !err && !print_task(profile, (u32)trigger.tid, out);
	}
	*query = before;
	return err ?: op_profile_select(profile);
}
