/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests to the running daemon. They end even if it is stopped or stuck. */
#ifndef OP_DRIVER_CLIENT_H
#define OP_DRIVER_CLIENT_H

#include "lib/base/error.h"

/* Returns when the daemon has done it; after "shutdown", when it has gone. */
struct op_error *op_client_request(pid_t daemon, const char *request);
/* Why the last daemon ended by itself, if it did. Each failure is returned once. */
struct op_error *op_client_take_failure(void);

#endif
