/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What opcontrol does for a flight recorder. */
#ifndef OP_OPCONTROL_FLIGHT_H
#define OP_OPCONTROL_FLIGHT_H

#include "tools/opcontrol/options.h"

/* If @request has --keep, this adds that to @settings, and all that its triggers need. */
struct op_error *op_flight_set_up(const struct op_request *request, struct op_settings *settings);
/* @daemon may be 0, and @name NULL. */
struct op_error *op_flight_snapshot(pid_t daemon, const char *name);
void op_flight_print_status(pid_t daemon, const char *session_dir, FILE *out);
void op_flight_list_incidents(const char *session_dir, FILE *out);

#endif
