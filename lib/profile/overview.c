// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/overview.h"

/* A pacer that is free has 5% or less of its samples there; one that contends, 60% or more. */
#define MAX_PACER_DELAYED_SHARE 0.15
#define MIN_PACER_SAMPLES 20
#define MIN_RATE_SHARE 0.25

struct pacing {
	u64 own; /* the pacer's samples of itself */
	u64 busy;
	u64 delayed; /* those just after interrupts came back on */
	u64 others;
	u64 others_irqs_off;
};

bool op_event_is_time(const struct op_event_row *event)
{
	return event->period && op_list_has("TIMER,cpu-clock,task-clock", event->name);
}

double op_event_weight(const struct op_profile *profile, const struct op_event_row *event)
{
	const struct op_run *run = &profile->session.runs.items[event->run];

	if (op_event_is_time(event) && event->interrupts && run->cpu_ns)
		return (double)run->cpu_ns / (double)event->interrupts;
	return (double)MAX(event->period, 1);
}

double op_event_rate(const struct op_profile *profile, u32 event_class)
{
	double interrupts = 0, seconds = 0;

	for (size_t i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];

		if (profile->event_classes.items[i] != event_class)
			continue;
		interrupts += (double)event->interrupts;
		seconds += (double)profile->session.runs.items[event->run].cpu_ns / NSEC_PER_SEC;
	}
	return seconds > 0 ? interrupts / seconds : 0;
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
			"the pacer CPU was busy for %.0f%% of its samples and was itself delayed by code with interrupts off, so the shares of such code are not reliable; leave one CPU idle",
			100 * busy);
}

static void count_samples(struct op_profile *profile)
{
	struct op_overview *overview = &profile->overview;
	struct pacing pacing = {};

	op_array_for_each(sample, &profile->session.samples) {
		const struct op_function *function = op_frame_function(profile, sample->frame);

		overview->stored += sample->count;
		if (profile->event_classes.items[sample->event])
			continue;
		overview->counted += sample->count;
		overview->contexts[sample->flags & OP_CONTEXT_MASK] += sample->count;
		overview->irqs_off += sample->flags & OP_SAMPLE_IRQS_OFF ? sample->count : 0;
		overview->in_user +=
			op_image_kind_is_kernel(op_function_image(profile, function)->row.kind) ?
			0 :
			sample->count;
		count_pacing(&pacing, profile, sample);
	}
	judge_pacing(profile, &pacing);
}

static void judge_losses(struct op_profile *profile)
{
	op_array_for_each(loss, &profile->session.losses) {
		const char *cure = "";
		u64 samples = 0;

		profile->overview.lost += loss->samples;
		op_array_for_each(other, &profile->session.losses)
			samples += strcmp(other->cause, loss->cause) != 0 ? 0 : other->samples;
		if (!strcmp(loss->cause, "cpu_buffer_overflow"))
			cure = "; raise --cpu-buffer-size, or lower --frequency or --callgraph";
		else if (!strcmp(loss->cause, "ring_overflow"))
			cure = "; raise kernel.perf_event_mlock_kb, or take fewer samples";
		else if (samples * 1000 < profile->overview.taken)
			continue;
		op_profile_warn(profile, "%" PRIu64 " samples (%.1f%%) were lost to %s%s", samples,
				100 * (double)samples / (double)MAX(profile->overview.taken, 1),
				loss->cause, cure);
	}
}

static bool is_blind(const struct op_profile *profile, const struct op_run *run,
		     const struct op_event_row *event)
{
	if (!strcmp(run->sampler, "nmi-timer") || !strcmp(run->sampler, OP_LEGACY_SAMPLER) ||
	    profile->overview.in_user == profile->overview.counted)
		return false;
	if (op_event_is_time(event))
		return true;
	/* A counter's interrupt is an NMI on x86, and elsewhere only in some kernels. */
	return strcmp(run->machine, "x86_64") != 0 && event->is_hardware &&
		!profile->overview.irqs_off;
}

static void judge_event(struct op_profile *profile, const struct op_event_row *event)
{
	const struct op_run *run = &profile->session.runs.items[event->run];
	double cpu_ns = (double)MAX(run->cpu_ns, 1);

	if (is_blind(profile, run, event))
		op_profile_warn(
			profile,
			"blind spot: %s cannot see code that runs with interrupts off, and charges its time to where they come back on, such as _raw_spin_unlock_irqrestore%s",
			event->count ? event->name : run->sampler,
			strcmp(run->machine, "x86_64") != 0 ?
				"" :
				"; opcontrol --sampler=nmi-timer sees it, given two CPUs");
	if (event->throttled_ns)
		op_profile_warn(
			profile,
			"the kernel throttled %s for %.2f s of CPU time, so its totals are too low; raise its count, or kernel.perf_event_max_sample_rate",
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
	if (op_event_is_time(event) && run->cpu_ns > NSEC_PER_SEC &&
	    (double)event->interrupts * (double)event->period < MIN_RATE_SHARE * cpu_ns)
		op_profile_warn(
			profile,
			"%s reached less than a quarter of the rate asked for; times are by the rate reached",
			event->name);
}

static void judge_run(struct op_profile *profile, const struct op_run *run)
{
	if (run->in_progress)
		op_profile_warn(
			profile,
			"the session is still being recorded; 'opcontrol --dump' brings it up to date");
	else if (!run->finished)
		op_profile_warn(
			profile,
			"the session is incomplete: its recorder ended abruptly, and up to 30 seconds at its end are missing");
	if (run->absorbed_nmis)
		op_profile_warn(profile,
				"something else sends NMIs: %" PRId64
				" unclaimed ones came just after ours, and were absorbed",
				run->absorbed_nmis);
}

void op_overview_compute(struct op_profile *profile)
{
	struct op_overview *overview = &profile->overview;

	overview->has_contexts = true;
	overview->sees_interrupts = true;
	op_array_for_each(run, &profile->session.runs) {
		overview->taken += run->taken;
		overview->seconds += (double)run->duration_ns / NSEC_PER_SEC;
		overview->has_contexts &= strcmp(run->sampler, OP_LEGACY_SAMPLER) != 0;
		overview->sees_interrupts &= strcmp(run->sampler, OP_PERF_SAMPLER) != 0;
		judge_run(profile, run);
	}
	count_samples(profile);
	judge_losses(profile);
	op_array_for_each(event, &profile->session.events)
		judge_event(profile, event);
	op_array_for_each(note, &profile->session.notes)
		op_profile_warn(profile, "%s", *note);
	if (overview->taken != overview->stored + overview->lost)
		op_profile_warn(profile,
				"the session does not add up, so it has been changed or damaged");
	if (!overview->stored)
		op_profile_warn(profile, "the session has no samples");
}
