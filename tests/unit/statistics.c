// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/profile/statistics.h"

Test(statistics, quantiles_are_those_of_the_tables)
{
	static const struct {
		unsigned int degrees;
		double t;
	} table[] = { { 0, 1.960 }, { 1, 12.706 }, { 2, 4.303 },
		      { 5, 2.571 }, { 10, 2.228 }, { 30, 2.042 } };
	struct op_quantiles quantiles = { .risk = 0.05 };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		cr_assert_float_eq(op_quantile(&quantiles, table[i].degrees), table[i].t, 0.001);
}

Test(statistics, a_few_fine_samples_beside_no_coarse_one_are_no_change)
{
	struct op_quantiles quantiles = { .risk = 0.05 };
	struct op_estimate coarse = {}, fine = {};

	op_estimate_add(&coarse, 0, 100);
	op_estimate_add(&fine, 20, 1);
	cr_assert_lt(op_estimate_change(&coarse, &fine, 1, &quantiles).low, 0);
}
