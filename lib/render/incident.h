/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_INCIDENT_H
#define OP_RENDER_INCIDENT_H

#include "lib/render/view.h"

/*
 * Prints what set off an incident, and what each CPU and the task concerned did just before. Prints
 * nothing for other sessions. @query is the profile's, which has times. Both end as they were.
 */
struct op_error *op_incident_print(struct op_profile *profile, struct op_query *query, FILE *out);

#endif
