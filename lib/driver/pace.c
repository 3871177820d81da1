// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/driver/pace.h"

const char *op_pace_clock_name(const struct op_pace_status *status)
{
	if (status->nmi_clock == OP_NMI_CLOCK_AUTO || status->nmi_clock >= OP_NR_NMI_CLOCKS)
		return "";
	return op_nmi_clock_names[status->nmi_clock];
}

u64 op_pace_uneven_ticks(const struct op_pace_status *now, const struct op_pace_status *then)
{
	double all_ticks = 0, all_ns = 0, missing = 0;

	for (int i = 0; i < OP_NR_RATE_CLASSES; i++) {
		all_ticks += (double)(now->rates[i].ticks - then->rates[i].ticks);
		all_ns += (double)(now->rates[i].ns - then->rates[i].ns);
	}
	for (int i = 0; all_ns > 0 && i < OP_NR_RATE_CLASSES; i++) {
		double due = all_ticks * (double)(now->rates[i].ns - then->rates[i].ns) / all_ns;

		missing += MAX(due - (double)(now->rates[i].ticks - then->rates[i].ticks), 0);
	}
	return (u64)(missing + 0.5);
}
