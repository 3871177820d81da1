// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/render/amount.h"

const char *op_duration_text(char text[OP_AMOUNT_SIZE], u64 ns)
{
	double ms = (double)ns / NSEC_PER_MSEC;

	if (ms >= 100)
		snprintf(text, OP_AMOUNT_SIZE, "%.2f s", ms / 1000);
	else if (ms >= 0.1)
		snprintf(text, OP_AMOUNT_SIZE, "%.1f ms", ms);
	else
		snprintf(text, OP_AMOUNT_SIZE, ns ? "%.0f us" : "0", ceil(ms * 1000));
	return text;
}

const char *op_latency_text(char text[OP_AMOUNT_SIZE], u64 ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1000;
	snprintf(text, OP_AMOUNT_SIZE, "%.*f %s", unit ? (value < 99.95) + (value < 9.995) : 0,
		 value, units[unit]);
	return text;
}

const char *op_bytes_text(char text[OP_AMOUNT_SIZE], u64 bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 999.5; unit++)
		value /= 1024;
	snprintf(text, OP_AMOUNT_SIZE, bytes ? "%.*f %s" : "%.*f",
		 unit ? (value < 99.95) + (value < 9.995) : 0, value, units[unit]);
	return text;
}

const char *op_amount_text(char text[OP_AMOUNT_SIZE], const struct op_profile *profile, u64 weight)
{
	int power = (int)log10((double)MAX(weight, 1)) / 3;

	if (op_query_is_of_time(profile->query))
		return op_duration_text(text, weight);
	if (profile->query->of_memory)
		return op_bytes_text(text, weight);
	if (profile->overview.has_periods && weight >= 1000000)
		snprintf(text, OP_AMOUNT_SIZE, "%.2f%c", (double)weight / pow(1000, power),
			 " kMGTPE"[power]);
	else
		snprintf(text, OP_AMOUNT_SIZE, "%" PRIu64, weight);
	return text;
}
