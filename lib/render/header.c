// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/events/sources.h"
#include "lib/profile/contexts.h"
#include "lib/profile/memory.h"
#include "lib/profile/overview.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_sample.h"
#include "lib/profile/warnings.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"

#define MAX_SESSIONS_SHOWN 8
#define MAX_EVENTS_SHOWN 8
#define MAX_COMMAND_SHOWN 300

static void print_age(s64 seconds, FILE *out)
{
	static const struct {
		s64 seconds;
		const char *name;
	} units[] = { { 86400, "days" }, { 3600, "hours" }, { 60, "minutes" }, { 1, "seconds" } };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (seconds >= 2 * units[i].seconds) {
			fprintf(out, "%" PRId64 " %s ago", seconds / units[i].seconds,
				units[i].name);
			return;
		}
	}
	fputs("just now", out);
}

void op_print_date(s64 seconds, FILE *out)
{
	time_t when = seconds;
	char text[64] = "?";
	struct tm parts;

	if (localtime_r(&when, &parts))
		strftime(text, sizeof(text), "%F %T %Z", &parts);
	fputs(text, out);
}

static void print_session(const struct op_profile *profile, const struct op_run *run, size_t runs,
			  const char *prefix, FILE *out)
{
	size_t length = strlen(run->command);

	fprintf(out, "%sSession:  ", prefix);
	op_print_text(out, run->path);
	fputs(run->in_progress ? ", still being recorded; last written " : ", recorded ", out);
	if (op_query_has(profile->query, OP_REPORT_KEPT))
		op_print_date(run->updated, out);
	else
		print_age(time(NULL) - run->updated, out);
	if (runs > 1)
		fprintf(out, ", %zu runs", runs);
	fprintf(out, "\n%sCommand:  ", prefix);
	op_print_bytes(out, run->command, MIN(length, MAX_COMMAND_SHOWN), "");
	fprintf(out, "%s\n%sKernel:   ",
		!length				   ? "none was recorded" :
			length > MAX_COMMAND_SHOWN ? "..." :
						     "",
		prefix);
	op_print_text(out, run->kernel[0] ? run->kernel : "not recorded");
	if (run->host[0]) {
		fputs(" (", out);
		op_print_text(out, run->machine);
		fputs(") on ", out);
		op_print_text(out, run->host);
	}
	fputc('\n', out);
}

static void print_sessions(const struct op_profile *profile, const char *prefix, FILE *out)
{
	const struct op_run *last = op_profile_last_run(profile);
	size_t runs = 0, sessions = 0;

	op_array_for_each(run, &profile->session.runs) {
		runs++;
		if (run < last && run[1].path == run->path)
			continue;
		if (sessions++ < MAX_SESSIONS_SHOWN)
			print_session(profile, run, runs, prefix, out);
		runs = 0;
	}
	if (sessions > MAX_SESSIONS_SHOWN)
		fprintf(out, "%sSession:  and %zu more\n", prefix, sessions - MAX_SESSIONS_SHOWN);
}

static void print_event(struct op_profile *profile, u32 event_class, const char *prefix, FILE *out)
{
	const struct op_event_row *event = &profile->session.events.items[event_class];
	const struct op_run *run = &profile->session.runs.items[event->run];
	double rate = op_event_rate(profile, event_class);

	fprintf(out, "%sSampler:  ", prefix);
	op_print_text(out, run->sampler);
	if (event->count || event->is_hardware || event->is_weighted || !run->frequency) {
		fputs(", ", out);
		op_print_text(out, event->name);
	}
	if (event->count)
		fprintf(out, " every %" PRId64, event->count);
	else if (run->frequency)
		fprintf(out, ", %" PRId64 " Hz asked", run->frequency);
	if (run->cpu_ns && run->duration_ns) {
		double cpus = (double)run->cpu_ns / (double)run->duration_ns;

		fprintf(out, ", %.0f Hz reached%s on %.3g CPU%s", rate,
			profile->event_totals.items[event_class].busy_ns ? " while busy" : "", cpus,
			cpus >= 0.9995 && cpus < 1.005 ? "" : "s");
	}
	if (run->cpus[0]) {
		fputs(" (", out);
		op_print_text(out, run->cpus);
		fputc(')', out);
	}
	if (run->duration_ns)
		fprintf(out, ", for %.2f s", profile->overview.seconds);
	if (run->only_pid)
		fprintf(out, ", only process %" PRId64, run->only_pid);
	fputc('\n', out);
}

static void print_clock(const struct op_run *run, const char *prefix, FILE *out)
{
	if (!run->nmi_clock[0] && !run->fallback_reason[0])
		return;
	fprintf(out, "%sClock:    ", prefix);
	op_print_text(out, run->nmi_clock[0] ? run->nmi_clock : "none for NMIs");
	if (run->fallback_reason[0]) {
		fputs(", as ", out);
		op_print_text(out, run->fallback_reason);
	}
	fputc('\n', out);
}

static bool is_shown_class(const struct op_profile *profile, u32 event)
{
	return profile->event_classes.items[event] == event &&
		!op_event_is_of_waits(&profile->session.events.items[event]);
}

static void print_contexts(const struct op_profile *profile, u32 event_class, bool with_name,
			   const char *prefix, FILE *out)
{
	const struct op_event_total *total = &profile->event_totals.items[event_class];
	const struct op_contexts *contexts = &total->contexts;
	bool sees_interrupts = profile->overview.sees & OP_SEES_INTERRUPTS;
	double idle = op_idle_share(total);

	if (!(profile->overview.sees & OP_SEES_IDLE) || !contexts->all)
		return;
	fprintf(out, "%sContext:  ", prefix);
	if (with_name) {
		op_print_text(out, total->label);
		fputs(": ", out);
	}
	fprintf(out, "%s %.1f%% (user %.1f%%)",
		sees_interrupts ? op_context_names[OP_CONTEXT_TASK] : "busy",
		op_context_percent(total, contexts->in[OP_CONTEXT_TASK]),
		op_context_percent(total, contexts->in_user));
	for (int context = OP_CONTEXT_SOFTIRQ; sees_interrupts && context <= OP_CONTEXT_HARDIRQ;
	     context++)
		fprintf(out, ", %s %.1f%%", op_context_names[context],
			op_context_percent(total, contexts->in[context]));
	fprintf(out, ", %s %.1f%%", op_context_names[OP_CONTEXT_IDLE],
		idle < 0 ? op_context_percent(total, contexts->in[OP_CONTEXT_IDLE]) : 100 * idle);
	if (contexts->irqs_off)
		fprintf(out, "; irqs-off %.1f%%", op_context_percent(total, contexts->irqs_off));
	else if (op_event_is_blind(profile, &profile->session.events.items[event_class]))
		fputs("; irqs-off unknown", out);
	if (profile->session.events.items[event_class].unit == OP_UNIT_CYCLES && idle < 0)
		fputs("; of cycles, which a halted CPU does not count", out);
	fputc('\n', out);
}

static void print_states(const struct op_profile *profile, const char *prefix, FILE *out)
{
	u64 ns[OP_NR_STATES] = {}, estimated = 0;
	const char *between = "States:   ";
	char text[OP_AMOUNT_SIZE];

	op_array_for_each(sample, &profile->selection.samples) {
		ns[op_sample_state(profile, sample)] += op_sample_weight(sample);
		estimated += sample->flags & OP_WALL_ESTIMATED ? op_sample_weight(sample) : 0;
	}
	fputs(prefix, out);
	for (int state = 0; state < OP_NR_STATES; state++) {
		if (!(profile->query->states & 1U << state))
			continue;
		fprintf(out, "%s%s %s", between, op_state_names[state],
			op_duration_text(text, ns[state]));
		between = ", ";
	}
	if (estimated)
		fprintf(out, "; %s of that is in short waits, which were sampled",
			op_duration_text(text, estimated));
	fputc('\n', out);
}

/* Says which groups the figures are of, as they are not to be added up. */
static void print_memory(const struct op_profile *profile, const char *prefix, FILE *out)
{
	bool is_live = !profile->query->by_allocated && profile->memory.knows_live;
	const char *between = is_live ? "; live: " : "; allocated: ";
	u64 bytes[OP_NR_MEMORY_GROUPS] = {};
	char text[OP_AMOUNT_SIZE];

	op_array_for_each(sample, &profile->selection.samples) {
		if (op_sample_measure(profile, sample) ==
		    (is_live ? OP_SEES_LIVE : OP_SEES_ALLOCATED))
			bytes[op_sample_memory_group(profile, sample)] += op_sample_weight(sample);
	}
	fprintf(out, "%sMemory:   %s%s", prefix,
		profile->memory.step > 1 ? "a sample every " : "every allocation",
		profile->memory.step > 1 ? op_bytes_text(text, profile->memory.step) : "");
	for (int group = 0; group < OP_NR_MEMORY_GROUPS; group++) {
		if (!(profile->query->memory_groups & 1U << group) ||
		    (group == OP_GROUP_UNKNOWN_MEMORY && !bytes[group]))
			continue;
		fprintf(out, "%s%s %s", between, op_memory_group_names[group],
			op_bytes_text(text, bytes[group]));
		between = ", ";
	}
	fputs(profile->query->memory_groups == OP_ALL_MEMORY_GROUPS ?
		      "\n" :
		      "; --memory=all adds the other groups\n",
	      out);
}

static const char *weight_of(const struct op_profile *profile)
{
	op_array_for_each(event, &profile->session.events) {
		if (event->weight && event->weight[0])
			return event->weight;
	}
	return NULL;
}

static void print_weight(const struct op_profile *profile, const char *prefix, FILE *out)
{
	fprintf(out, "%sWeights:  shares and amounts are of the field ", prefix);
	op_print_text(out, weight_of(profile));
	fputs(", where an event has it\n", out);
}

void op_header_print(struct op_profile *profile, const char *prefix, FILE *out)
{
	const struct op_selection *selection = &profile->selection;
	const struct op_overview *overview = &profile->overview;
	size_t nr_classes = 0;

	op_progress_clear();
	print_sessions(profile, prefix, out);
	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (is_shown_class(profile, i) && nr_classes++ < MAX_EVENTS_SHOWN)
			print_event(profile, i, prefix, out);
	}
	if (nr_classes > MAX_EVENTS_SHOWN)
		fprintf(out, "%sSampler:  and %zu more events; --by=event lists them\n", prefix,
			nr_classes - MAX_EVENTS_SHOWN);
	print_clock(op_profile_last_run(profile), prefix, out);
	if (op_query_has_slice(profile->query))
		fprintf(out, "%sTime:     from %.3f to %.3f s, of %.3f s\n", prefix,
			(double)op_timeline_slice(profile).from / NSEC_PER_SEC,
			(double)op_timeline_slice(profile).to / NSEC_PER_SEC,
			(double)profile->timeline.length / NSEC_PER_SEC);
	fprintf(out, "%sSamples:  %" PRIu64 " stored, %" PRIu64 " lost", prefix, overview->stored,
		overview->lost);
	if (profile->selection.count != overview->stored && op_query_is_of_samples(profile->query))
		fprintf(out, "; %" PRIu64 " selected (%.1f%%)", profile->selection.count,
			op_percent(profile->selection.count, overview->stored));
	fputc('\n', out);
	if (weight_of(profile))
		print_weight(profile, prefix, out);
	else if (overview->has_periods)
		fprintf(out,
			"%sWeights:  the samples' periods vary, so shares and amounts are of %s\n",
			prefix,
			nr_classes > 1 ? "events" :
					 op_unit_names[profile->session.events.items[0].unit]);
	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (is_shown_class(profile, i) && nr_classes <= MAX_EVENTS_SHOWN)
			print_contexts(profile, i, nr_classes > 1, prefix, out);
	}
	if (selection->user_stacks)
		fprintf(out, "%sStacks:   %.1f%% of user stacks are whole%s\n", prefix,
			MIN(100 - op_percent(selection->cut_user_stacks, selection->user_stacks),
			    selection->cut_user_stacks ? 99.9 : 100),
			selection->cut_user_stacks ? "; the others start with [cut]" : "");
	if (profile->query->states)
		print_states(profile, prefix, out);
	if (profile->query->memory_measures && profile->memory.step)
		print_memory(profile, prefix, out);
}

void op_warnings_print(struct op_profile *profile, const char *prefix, FILE *out)
{
	op_progress_clear();
	op_warnings_sum_up(profile);
	while (profile->warnings_shown < profile->warnings.count) {
		fprintf(out, "%swarning: ", prefix);
		op_print_text(out, profile->warnings.items[profile->warnings_shown++]);
		fputc('\n', out);
	}
}

char *op_header_text(struct op_profile *profile)
{
	struct op_text text;

	if (op_text_open(&text)) {
		op_header_print(profile, "", text.out);
		op_warnings_print(profile, "", text.out);
	}
	return op_text_close(&text);
}

#define SET_OF_NUMBERS ((struct op_table){ .key_size = sizeof(u64), .entry_size = sizeof(u64) })

/* Whether no column before this one has added its class on @axis to @seen. */
static bool is_first_with(const struct op_tally *tally, const struct op_column *column,
			  enum op_axis axis, struct op_table *seen)
{
	u64 class = op_key_class(&column->key, axis);
	u32 known = seen->count;

	tally->profile->no_memory |= !op_table_get(seen, &class);
	return seen->count > known;
}

static void print_legacy_event(const struct op_event_row *event, const char *prefix, FILE *out)
{
	if (op_event_is_timer(event)) {
		fprintf(out, "%sProfiling through timer interrupt\n", prefix);
		return;
	}
	fprintf(out, "%sCounted ", prefix);
	op_print_text(out, event->name);
	fputs(" events (", out);
	op_print_text(out, op_generic_event_description(event->name));
	fprintf(out, ") with a unit mask of 0x%02" PRIx64 " (%s) count %" PRId64 "\n",
		event->unit_mask, event->unit_mask ? "As given" : "No unit mask",
		event->count ?: event->period);
}

static void print_classes(const struct op_tally *tally, enum op_axis axis, const char *label,
			  const char *prefix, FILE *out)
{
	_cleanup_table_ struct op_table seen = SET_OF_NUMBERS;

	if (!op_tally_columns_differ(tally, axis))
		return;
	op_array_for_each(column, &tally->columns) {
		if (is_first_with(tally, column, axis, &seen))
			fprintf(out, "%s%s %s\n", prefix, label,
				op_key_text(tally->profile, &column->key, axis, false));
	}
}

void op_legacy_header_print(const struct op_tally *tally, const char *prefix, FILE *out)
{
	const struct op_session *session = &tally->profile->session;
	const struct op_run *run = op_profile_last_run(tally->profile);
	const struct op_event_row *events = session->events.items;
	_cleanup_table_ struct op_table seen = SET_OF_NUMBERS;

	fprintf(out, "%sCPU: ", prefix);
	op_print_text(out,
		      events && op_event_is_timer(&events[tally->columns.items[0].key.event]) ?
			      "CPU with timer interrupt" :
			      run->cpu_model);
	if (run->cpu_khz)
		fprintf(out, ", speed %g MHz (estimated)", (double)run->cpu_khz / 1000);
	fputc('\n', out);
	op_array_for_each(column, &tally->columns) {
		if (events && is_first_with(tally, column, OP_BY_EVENT, &seen))
			print_legacy_event(&events[column->key.event], prefix, out);
	}
	print_classes(tally, OP_BY_CPU, "Samples on CPU", prefix, out);
	if (op_tally_columns_differ(tally, OP_BY_TID))
		print_classes(tally, OP_BY_TID, "Processes with a thread ID of", prefix, out);
	else
		print_classes(tally, OP_BY_TGID, "Processes with a thread group ID of", prefix,
			      out);
}

const char *op_legacy_percent(char text[16], double percent)
{
	if (percent == 0)
		return "      0";
	snprintf(text, 16,
		 percent >= 99.99995	  ? "%7.3f" :
			 percent <= 0.001 ? "%7.1e" :
					    "%7.4f",
		 percent);
	return text;
}
