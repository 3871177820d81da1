// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/contexts.h"
#include "lib/profile/event_classes.h"
#include "lib/profile/overhead.h"
#include "lib/profile/overview.h"
#include "lib/profile/tally.h"
#include "lib/profile/warnings.h"

/*
 * A pacer that is not held up has 5% or less of its samples just after interrupts came back on. One
 * that contends for locks has 60% or more there.
 */
#define MAX_PACER_DELAYED_SHARE 0.15
#define MIN_PACER_SAMPLES 20
#define MIN_RATE_SHARE 0.25
#define MAX_UNEVEN_PERCENT 3
#define MAX_MISPLACED_PERCENT 3
#define MIN_MISPLACED_SAMPLES 20

struct pacing {
	u64 own; /* the pacer's samples of itself */
	u64 busy;
	u64 delayed; /* those just after interrupts came back on */
	u64 others;
	u64 others_irqs_off;
};

struct named_sum {
	const char *key; /* compared by address */
	u64 samples;
};

static void add_to_sum(struct op_profile *profile, struct op_table *sums, const char *name,
		       u64 samples)
{
	struct named_sum *sum = op_table_get(sums, &name);

	profile->no_memory |= !sum;
	if (sum)
		sum->samples += samples;
}

static bool enables_interrupts(const char *name)
{
	return name &&
		(strstr(name, "unlock_irq") || strstr(name, "irq_restore") ||
		 strstr(name, "irq_enable") || op_starts_with(name, "finish_task_switch"));
}

static void count_pacing(struct pacing *pacing, const struct op_profile *profile,
			 const struct op_sample_row *sample)
{
	bool busy = (sample->flags & OP_CONTEXT_MASK) != OP_CONTEXT_IDLE;

	if (!(sample->flags & OP_SAMPLE_PACER)) {
		pacing->others += sample->count;
		pacing->others_irqs_off += sample->flags & OP_SAMPLE_IRQS_OFF ? sample->count : 0;
		return;
	}
	pacing->own += sample->count;
	pacing->busy += busy ? sample->count : 0;
	if (busy && enables_interrupts(op_frame_function(profile, sample->frame)->symbol.name))
		pacing->delayed += sample->count;
}

/* Beside another clock, the pacer only stands in for moments. Returns NULL if it did no more. */
static const struct op_run *paced_run(const struct op_profile *profile)
{
	op_array_for_each(run, &profile->session.runs) {
		if (!strcmp(run->nmi_clock, "pacer"))
			return run;
	}
	return NULL;
}

/* The module's reason has a counter in it only if the machine has any. */
static const char *cure_for_pacing(const struct op_run *run)
{
	if (!run->fallback_reason[0])
		return "let --nmi-clock=auto choose the clock";
	return strstr(run->fallback_reason, "the counter") ?
		"a hardware counter would be right, and the line Clock says why there was none" :
		"leave one CPU idle";
}

/* Code that enables interrupts inline has no name to tell by, but shows on the other CPUs. */
static void judge_pacing(struct op_profile *profile, const struct pacing *pacing)
{
	double delayed = (double)pacing->delayed / (double)MAX(pacing->own, 1);
	double busy = (double)pacing->busy / (double)MAX(pacing->own, 1);
	double irqs_off = (double)pacing->others_irqs_off / (double)MAX(pacing->others, 1);

	if (pacing->own >= MIN_PACER_SAMPLES &&
	    (delayed > MAX_PACER_DELAYED_SHARE ||
	     (busy > 0.5 && busy * irqs_off > MAX_PACER_DELAYED_SHARE)))
		op_profile_warn(
			profile,
			"the pacer CPU was busy for %.0f%% of its samples and was itself delayed by code with interrupts off, so the shares of such code are not reliable; %s",
			100 * busy, cure_for_pacing(paced_run(profile)));
}

static void judge_pacer(struct op_profile *profile)
{
	struct pacing pacing = {};

	if (!paced_run(profile))
		return;
	op_array_for_each(sample, &profile->session.samples) {
		if (!profile->event_classes.items[sample->event])
			count_pacing(&pacing, profile, sample);
	}
	judge_pacing(profile, &pacing);
}

static void judge_lost_waits(struct op_profile *profile, const char *cause, u64 count)
{
	if (!strcmp(cause, "thread_table_full"))
		op_profile_warn(profile,
				"there were too many threads at once, so %" PRIu64
				" switches and wake-ups were not followed",
				count);
	else if (!strcmp(cause, "lock_table_full"))
		op_profile_warn(profile,
				"too many threads waited for locks at once, so %" PRIu64
				" waits are missing",
				count);
	else if (!strcmp(cause, "waker_table_full"))
		op_profile_warn(profile,
				"too many threads were woken at once, so %" PRIu64
				" waits have no waker",
				count);
	else if (!strcmp(cause, "memory_table_full"))
		op_profile_warn(profile,
				"too much memory was live at once, so %" PRIu64
				" samples of it are missing; give --memory a larger step",
				count);
	else if (!strcmp(cause, "allocation_unseen"))
		op_profile_warn(profile,
				"%" PRIu64
				" calls of allocators could not be probed, and are missing",
				count);
	else if (!strcmp(cause, "free_unseen"))
		op_profile_warn(
			profile,
			"%" PRIu64
			" samples of memory were freed where this kernel has no probe, so some live ones may be free too",
			count);
	else
		op_profile_warn(
			profile,
			"%" PRIu64
			" records of waits, locks, calls, memory or threads were lost, so their amounts are missing or lack stacks; raise %s",
			count,
			strcmp(cause, "ring_overflow") != 0 ? "--cpu-buffer-size" :
							      "kernel.perf_event_mlock_kb");
}

static void judge_loss(struct op_profile *profile, const char *cause, u64 samples)
{
	const char *cure = "";

	if (op_starts_with(cause, OP_WAIT_LOSS_PREFIX)) {
		judge_lost_waits(profile, cause + strlen(OP_WAIT_LOSS_PREFIX), samples);
		return;
	}
	profile->overview.lost += samples;
	/* The header has their number in any case. */
	if (samples * 1000 < profile->overview.taken)
		return;
	if (!strcmp(cause, "cpu_buffer_overflow"))
		cure = "; raise --cpu-buffer-size, or lower --frequency or --callgraph";
	else if (!strcmp(cause, "ring_overflow"))
		cure = "; raise kernel.perf_event_mlock_kb, take fewer samples, or give operf --unwind=fp";
	else if (!strcmp(cause, "perf_record_overflow"))
		cure = "; give perf record more --mmap-pages, or a lower rate";
	op_profile_warn_about(
		profile, cause, "%" PRIu64 " samples (%.1f%%) were lost to %s%s", samples,
		100 * (double)samples / (double)MAX(profile->overview.taken, 1), cause, cure);
}

static void judge_losses(struct op_profile *profile)
{
	_cleanup_table_ struct op_table sums = OP_TABLE(struct named_sum);

	op_array_for_each(loss, &profile->session.losses)
		add_to_sum(profile, &sums, loss->cause, loss->samples);
	for (u32 i = 0; i < sums.count; i++) {
		const struct named_sum *sum = op_table_at(&sums, i);

		judge_loss(profile, sum->key, sum->samples);
	}
}

bool op_event_is_blind(const struct op_profile *profile, const struct op_event_row *event)
{
	const struct op_contexts *contexts = &op_event_total_of(profile, event)->contexts;

	/* Of an event without contexts we know too little, and user code has interrupts on. */
	if (!(event->sees & OP_SEES_IDLE) || (event->sees & OP_SEES_IRQS_OFF) ||
	    contexts->in_user == contexts->all)
		return false;
	return !(event->sees & OP_MAY_SEE_IRQS_OFF) || !contexts->irqs_off;
}

/* Some warnings say nothing about a report of waits or of memory. */
static bool is_about_cpu(const struct op_profile *profile)
{
	if (profile->query->of_locks || profile->query->of_memory)
		return false;
	return !(profile->wall.is_recorded || profile->memory.step) ||
		!(profile->query->states || op_query_has(profile->query, OP_REPORT_MARKS_IDLE));
}

static void judge_blind_spot(struct op_profile *profile, const struct op_event_row *event)
{
	const struct op_run *run = &profile->session.runs.items[event->run];
	u32 event_class = profile->event_classes.items[event - profile->session.events.items];
	_cleanup_free_ bool *enables = calloc(profile->functions.count + 1, sizeof(bool));
	u64 busy = 0, misplaced = 0;

	profile->no_memory |= !enables;
	if (!enables)
		return;
	for (size_t i = 0; i < profile->functions.count; i++)
		enables[i] = enables_interrupts(profile->functions.items[i].symbol.name);
	op_array_for_each(sample, &profile->selection.samples) {
		if (profile->event_classes.items[sample->event] != event_class ||
		    (sample->flags & OP_CONTEXT_MASK) == OP_CONTEXT_IDLE)
			continue;
		busy += sample->count;
		if (enables[op_frame_site(profile, sample->frame)->function])
			misplaced += sample->count;
	}
	if (misplaced >= MIN_MISPLACED_SAMPLES &&
	    op_percent(misplaced, busy) > MAX_MISPLACED_PERCENT)
		op_profile_warn(
			profile,
			"blind spot: %.0f%% of the busy samples are where interrupts come back on, as in _raw_spin_unlock_irqrestore. That time belongs to the code before, which %s cannot see%s",
			op_percent(misplaced, busy), event->count ? event->name : run->sampler,
			strcmp(run->machine, "x86_64") != 0 ?
				"" :
				"; opcontrol --sampler=nmi-timer sees it");
}

void op_overview_judge_selection(struct op_profile *profile)
{
	if (!is_about_cpu(profile) || !op_query_is_of_samples(profile->query))
		return;
	op_overhead_judge(profile);
	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (profile->event_classes.items[i] == i &&
		    op_event_is_blind(profile, &profile->session.events.items[i]))
			judge_blind_spot(profile, &profile->session.events.items[i]);
	}
}

static void judge_event(struct op_profile *profile, const struct op_event_row *event)
{
	const struct op_run *run = &profile->session.runs.items[event->run];
	double cpu_ns = (double)MAX(run->cpu_ns, 1);

	if (event->throttled_ns)
		op_profile_warn(
			profile,
			"the kernel throttled %s for %.2f s of CPU time, and that time has no names; raise its count, or kernel.perf_event_max_sample_rate",
			event->name, (double)event->throttled_ns / NSEC_PER_SEC);
	if (event->starved_ns)
		op_profile_warn(
			profile,
			"the counter of %s was taken away for %.2f s of CPU time (%.0f%%), and took no samples then; end other users of the counters",
			event->name, (double)event->starved_ns / NSEC_PER_SEC,
			100 * (double)event->starved_ns / cpu_ns);
	if (event->unsupported_cpus)
		op_profile_warn(profile,
				"%" PRId64 " CPUs do not have the event %s, and are left out",
				event->unsupported_cpus, event->name);
}

/* This goes by all runs together, like the rate in the header. */
static void judge_rate(struct op_profile *profile, u32 event_class)
{
	const struct op_event_row *event = &profile->session.events.items[event_class];
	s64 frequency = event->count ? 0 : profile->session.runs.items[event->run].frequency;
	double asked = frequency ? (double)frequency : NSEC_PER_SEC / (double)MAX(event->period, 1);
	double reached = op_event_rate(profile, event_class);

	if (op_event_is_clock(event) &&
	    profile->event_totals.items[event_class].cpu_ns > NSEC_PER_SEC &&
	    reached < MIN_RATE_SHARE * asked)
		op_profile_warn(
			profile,
			"%s reached less than a quarter of the rate asked for, %.0f of %.0f Hz; times are by the rate reached",
			op_event_is_timer(event) ? "the timer" : event->name, reached, asked);
}

static void judge_run(struct op_profile *profile, const struct op_run *run)
{
	bool is_cut_off = !run->finished && !run->in_progress;

	if (is_cut_off && op_session_has_marker(&profile->session, OP_MARKER_REST))
		op_profile_warn(
			profile,
			"the session is incomplete: it ends where the machine became idle, and its recorder was cut off at some later time");
	else if (is_cut_off)
		op_profile_warn(
			profile,
			"the session is incomplete: its recorder ended abruptly, and up to %s at its end %s missing",
			run->log_key ? "a second" : "30 seconds", run->log_key ? "is" : "are");
	if (run->absorbed_nmis)
		op_profile_warn(profile,
				"something else sends NMIs: %" PRId64
				" unclaimed ones came just after ours, and were absorbed",
				run->absorbed_nmis);
}

static void judge_evenness(struct op_profile *profile)
{
	struct op_overview *overview = &profile->overview;
	double percent;

	op_array_for_each(event, &profile->session.events)
		overview->ticks += op_event_is_clock(event) ? event->interrupts : 0;
	op_array_for_each(run, &profile->session.runs)
		overview->uneven_ticks += run->uneven_ticks;
	percent = op_percent(overview->uneven_ticks, overview->ticks);
	if (percent > MAX_UNEVEN_PERCENT &&
	    (profile->wall.is_recorded || profile->locks.is_recorded || is_about_cpu(profile)))
		op_profile_warn(
			profile,
			"the sampling rate was uneven, so shares may be off by up to %.0f points; lower --frequency, or give a virtual machine's CPUs more of their host",
			percent);
}

void op_overview_compute(struct op_profile *profile)
{
	struct op_overview *overview = &profile->overview;

	overview->sees = ~0U;
	for (u32 i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];

		if (op_event_is_of_waits(event))
			continue;
		overview->sees &= event->sees;
		overview->stored += profile->event_totals.items[i].contexts.samples;
	}
	op_array_for_each(run, &profile->session.runs) {
		overview->taken += run->taken;
		overview->seconds += (double)run->duration_ns / NSEC_PER_SEC;
		judge_run(profile, run);
	}
	judge_pacer(profile);
	judge_losses(profile);
	for (u32 i = 0; i < profile->session.events.count; i++) {
		overview->has_periods |= op_event_has_periods(&profile->session.events.items[i]);
		judge_event(profile, &profile->session.events.items[i]);
		judge_rate(profile, i);
	}
	judge_evenness(profile);
	op_array_for_each(note, &profile->session.notes)
		op_profile_warn_of_note(profile, *note);
	if (overview->taken != overview->stored + overview->lost)
		op_profile_warn(profile,
				"the session does not add up, so it has been changed or damaged");
	if (!overview->stored)
		op_profile_warn(profile, "the session has no samples");
}
