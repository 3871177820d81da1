/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests to the running daemon. They end even if it is stopped or stuck. */
#ifndef OP_DRIVER_CLIENT_H
#define OP_DRIVER_CLIENT_H

#include "lib/base/error.h"

/*
 * Sends @request, and returns the daemon's answer when it has done the work. After "shutdown", it
 * returns when the daemon has gone, and kills one that does not answer.
 */
struct op_error *op_client_request(pid_t daemon, const char *request);
/*
 * The same for a request that has samples stored, with a line of progress if that takes long.
 * *@goes_on, unless that is NULL, tells whether the daemon has answered before it was done.
 */
struct op_error *op_client_request_store(pid_t daemon, const char *request, bool *goes_on);
/* Has a flight recorder save its window as @name, or with NULL as an incident. Free *@ret. */
struct op_error *op_client_snapshot(pid_t daemon, const char *name, char **ret);
/* Returns the error that ended the last daemon, or NULL. Each failure is returned only once. */
struct op_error *op_client_take_failure(void);
/*
 * Has the daemon prepare the unwind tables of running programs, and starts sampling. A daemon that
 * cannot do that only has its first stacks cut.
 */
struct op_error *op_client_start_sampling(pid_t daemon);

#endif
