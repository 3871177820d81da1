/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much a quantity changed between two sets of runs, and how well that is known. */
#ifndef OP_PROFILE_STATISTICS_H
#define OP_PROFILE_STATISTICS_H

#include "lib/base/util.h"

/* A zeroed one has seen no run. */
struct op_estimate {
	double sum; /* of each run's amount */
	double squares;
	double sampling; /* the variances of the runs' amounts, by the counts alone */
	double weights; /* what one sample stands for, over all runs, also those without any */
	u32 runs;
};

/* The change lies within this, with the confidence that was asked for. */
struct op_interval {
	double middle;
	double low;
	double high;
};

/* Adds a run that had @samples, each of which stands for @weight. */
void op_estimate_add(struct op_estimate *estimate, u64 samples, double weight);
/* Adds the runs of @whole in which @part had no samples, and which it has therefore skipped. */
void op_estimate_add_empty_runs(struct op_estimate *part, const struct op_estimate *whole);
/* Returns the mean amount of a run. There must be at least one run. */
double op_estimate_mean(const struct op_estimate *estimate);

/* The quantiles for one risk of error, which are costly to find. Zero all but ->risk. */
struct op_quantiles {
	double risk;
	double known[64];
};

/* Student's t that is exceeded, on either side, with ->risk. With 0 @degrees, the normal one. */
double op_quantile(struct op_quantiles *quantiles, unsigned int degrees);
/* Returns half of Welch's interval, which goes only by how runs differ. Single runs give 0. */
double op_margin_by_spread(const struct op_estimate *before, const struct op_estimate *after,
			   double factor, struct op_quantiles *quantiles);
/* Returns the interval for the mean of @after less @factor times the mean of @before. */
struct op_interval op_estimate_change(const struct op_estimate *before,
				      const struct op_estimate *after, double factor,
				      struct op_quantiles *quantiles);

#endif
