// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/profile/statistics.h"

void op_estimate_add(struct op_estimate *estimate, u64 samples, double weight)
{
	double amount = (double)samples * weight;

	estimate->sum += amount;
	estimate->squares += amount * amount;
	estimate->sampling += amount * weight;
	estimate->weights += weight;
	estimate->runs++;
}

void op_estimate_add_empty_runs(struct op_estimate *part, const struct op_estimate *whole)
{
	part->weights = whole->weights;
	part->runs = whole->runs;
}

double op_estimate_mean(const struct op_estimate *estimate)
{
	return estimate->sum / estimate->runs;
}

/* P(|T| > t). For whole degrees of freedom it is a finite series in the cosine of one angle. */
static double tail(double t, unsigned int degrees)
{
	double angle = atan(t / sqrt(MAX(degrees, 1))), cosine = cos(angle), sum = 0;
	double term = degrees % 2 ? cosine : 1;

	if (!degrees)
		return erfc(t / M_SQRT2);
	for (unsigned int power = degrees % 2; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return 1 - (degrees % 2 ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum);
}

double op_quantile(struct op_quantiles *quantiles, unsigned int degrees)
{
	double low = 0, high = 1e12;

	/* Fewer degrees only widen an interval. */
	degrees = MIN(degrees, ARRAY_SIZE(quantiles->known) - 1);
	for (int step = 0; !quantiles->known[degrees] && step < 64; step++) {
		double middle = (low + high) / 2;

		*(tail(middle, degrees) > quantiles->risk ? &low : &high) = middle;
	}
	if (!quantiles->known[degrees])
		quantiles->known[degrees] = high;
	return quantiles->known[degrees];
}

/* The variance of the mean, by how the runs differ. */
static double spread(const struct op_estimate *side)
{
	if (side->runs < 2)
		return 0;
	return fmax(side->squares - side->sum * side->sum / side->runs, 0) / (side->runs - 1) /
		side->runs;
}

double op_margin_by_spread(const struct op_estimate *before, const struct op_estimate *after,
			   double factor, struct op_quantiles *quantiles)
{
	double a = spread(before) * factor * factor, b = spread(after);
	double parts = a * a / MAX(before->runs - 1, 1) + b * b / MAX(after->runs - 1, 1);

	return parts > 0 ?
		op_quantile(quantiles, (unsigned int)fmax((a + b) * (a + b) / parts, 1)) *
			sqrt(a + b) :
		0;
}

/*
 * Counts are taken as Poisson's. A side with few samples says little of its own variance, so the
 * one that both would have if nothing had changed is the least that is assumed.
 */
static double margin_by_counts(const struct op_estimate *before, const struct op_estimate *after,
			       double factor, struct op_quantiles *quantiles)
{
	double runs[] = { before->runs, after->runs };
	double a = factor * before->weights / runs[0] / runs[0],
	       b = after->weights / runs[1] / runs[1];
	double own = factor * factor * before->sampling / runs[0] / runs[0] +
		after->sampling / runs[1] / runs[1];
	double pooled = factor * op_estimate_mean(before) * b + op_estimate_mean(after) * a;

	return op_quantile(quantiles, 0) * sqrt(fmax(own, pooled));
}

struct op_interval op_estimate_change(const struct op_estimate *before,
				      const struct op_estimate *after, double factor,
				      struct op_quantiles *quantiles)
{
	double middle = op_estimate_mean(after) - factor * op_estimate_mean(before);
	double margin = fmax(margin_by_counts(before, after, factor, quantiles),
			     op_margin_by_spread(before, after, factor, quantiles));

	return (struct op_interval){ middle, middle - margin, middle + margin };
}
