// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/driver/pace.h"

static const struct op_pace_status nothing;

Test(pace, one_rate_is_even_however_low)
{
	struct op_pace_status status = { .rates[20] = { 300, NSEC_PER_SEC } };

	cr_assert_eq(op_pace_uneven_ticks(&status, &nothing), 0);
	cr_assert_eq(op_pace_uneven_ticks(&nothing, &nothing), 0);
}

/* The last fifth of the time is due 940 of the 4700 ticks, and has 700. */
Test(pace, a_slow_phase_lacks_what_its_share_is_off_by)
{
	struct op_pace_status status = { .rates[8] = { 4000, 4 * NSEC_PER_SEC },
					 .rates[11] = { 700, NSEC_PER_SEC } };

	cr_assert_eq(op_pace_uneven_ticks(&status, &nothing), 240);
}

Test(pace, an_earlier_run_does_not_count)
{
	struct op_pace_status then = { .rates[11] = { 700, NSEC_PER_SEC } }, now = then;

	now.rates[8] = (struct op_rate_class){ 4000, 4 * NSEC_PER_SEC };
	cr_assert_eq(op_pace_uneven_ticks(&now, &then), 0);
}
