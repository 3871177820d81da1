// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/collect/host.h"
#include "lib/driver/control.h"
#include "lib/driver/driver.h"
#include "lib/driver/temporary_profile.h"
#include "tools/opcontrol/check.h"
#include "tools/opcontrol/trial.h"

#define FREQUENCY 2000
#define MIN_SAMPLES 100
/* A share may be off by this much, and by three standard deviations of the sampling's noise. */
#define ALLOWED_BIAS 0.02

static const struct candidate {
	enum op_sampler_id sampler;
	enum op_nmi_clock clock;
} candidates[] = {
	{ OP_SAMPLER_PMU, OP_NMI_CLOCK_AUTO },
	{ OP_SAMPLER_NMI_TIMER, OP_NMI_CLOCK_HPET },
	{ OP_SAMPLER_NMI_TIMER, OP_NMI_CLOCK_PIT },
	{ OP_SAMPLER_NMI_TIMER, OP_NMI_CLOCK_COUNTER },
	{ OP_SAMPLER_NMI_TIMER, OP_NMI_CLOCK_PACER },
	{ OP_SAMPLER_TIMER, OP_NMI_CLOCK_AUTO },
};

struct share {
	double found;
	double truth;
};

static struct share share_of(const struct op_trial *trial, u64 samples, u64 ns)
{
	return (struct share){ (double)samples / (double)MAX(trial->samples, 1),
			       (double)ns / (double)MAX(trial->truth.total_ns, 1) };
}

static bool is_right(struct share share, const struct op_trial *trial)
{
	double deviation = sqrt(share.truth * (1 - share.truth) / (double)trial->samples);

	return fabs(share.found - share.truth) <= ALLOWED_BIAS + 3 * deviation;
}

/* Only x86 promises that a counter's interrupt is an NMI. */
static bool may_be_blind(const struct candidate *candidate, const struct op_run *host)
{
	return candidate->sampler == OP_SAMPLER_TIMER ||
		(candidate->sampler == OP_SAMPLER_PMU && strcmp(host->machine, "x86_64") != 0);
}

/* Prints the rest of the line. Returns whether the sampler did what it promises. */
static bool judge(const struct op_trial *trial, bool blind_is_right)
{
	struct share off = share_of(trial, trial->irqs_off, trial->truth.irqs_off_ns);
	struct share on = share_of(trial, trial->irqs_on, trial->truth.irqs_on_ns);
	bool enough = trial->samples >= MIN_SAMPLES;
	bool right = enough && is_right(off, trial) && is_right(on, trial);
	bool blind = enough && blind_is_right && !trial->irqs_off;

	printf("%5.0f Hz  %5.1f%% %5.1f%%  %5.1f%% %5.1f%%  ",
	       (double)trial->samples * NSEC_PER_SEC / (double)MAX(trial->truth.total_ns, 1),
	       100 * off.found, 100 * off.truth, 100 * on.found, 100 * on.truth);
	if (right || blind)
		puts(right ? "right" : "blind with interrupts off, as expected");
	else
		puts(enough ? "WRONG" : "WRONG: too few samples");
	return right || blind;
}

/* Leaves out "cannot start profiling: ". */
static const char *cause_of(const struct op_error *error)
{
	const char *colon = strstr(error->message, ": ");

	return colon ? colon + 2 : error->message;
}

static struct op_error *try_candidate(const struct candidate *candidate, const struct op_run *host,
				      unsigned int *nr_wrong)
{
	struct op_setup setup = { .options.sampler = candidate->sampler,
				  .nmi_clock = candidate->clock,
				  .options.frequency = FREQUENCY,
				  .callgraph = OP_MAX_DEPTH,
				  .pacer_cpu = -1 };
	struct op_trial trial;
	struct op_error *err = op_trial_run(&trial, &setup);

	if (err && !trial.refused)
		return err;
	printf("%-10s %-7s ", op_sampler_names[candidate->sampler],
	       candidate->clock ? op_nmi_clock_names[candidate->clock] : "-");
	if (err)
		printf("not available: %s\n", cause_of(err));
	else
		*nr_wrong += !judge(&trial, may_be_blind(candidate, host));
	op_error_destroy(err);
	fflush(stdout);
	return NULL;
}

static void print_machine(const struct op_run *host)
{
	char vendor[64], product[64];

	printf("oprofile-ng " OP_VERSION " on Linux %s (%s)\n%ld x ", host->kernel, host->machine,
	       sysconf(_SC_NPROCESSORS_ONLN));
	op_print_text(stdout, host->cpu_model);
	if (op_read_line("/sys/class/dmi/id/sys_vendor", vendor, sizeof(vendor)) > 0 &&
	    op_read_line("/sys/class/dmi/id/product_name", product, sizeof(product)) > 0) {
		fputs(" in ", stdout);
		op_print_text(stdout, vendor);
		putchar(' ');
		op_print_text(stdout, product);
	}
	printf("\n\n%29s%-15s%s\n", "", "irqs off", "irqs on");
	puts("sampler    clock       rate   found   true   found   true  verdict");
}

static struct op_error *try_all(void)
{
	_cleanup_(op_strings_deinit) struct op_strings strings = {};
	struct op_error *err = NULL;
	unsigned int nr_wrong = 0;
	struct op_run host = {};

	if (!op_host_describe(&host, &strings))
		return op_error_no_memory();
	print_machine(&host);
	for (size_t i = 0; !err && i < ARRAY_SIZE(candidates); i++)
		err = try_candidate(&candidates[i], &host, &nr_wrong);
	if (err || !nr_wrong)
		return err;
	return op_error_hint(
		op_error_new("%u of the samplers and clocks got the shares wrong", nr_wrong),
		"other work on this machine or its host can cause that; if it stays so on a quiet one, report these lines");
}

struct op_error *op_check(void)
{
	struct op_temporary_profile temporary;
	_cleanup_close_ int lock = -1;
	struct op_error *err = op_control_lock_commands(&lock);

	err = err ?: op_temporary_module_begin(&temporary);
	if (err)
		return err;
	err = try_all();
	return op_error_first(err, op_temporary_module_end(&temporary));
}
