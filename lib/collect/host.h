/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_COLLECT_HOST_H
#define OP_COLLECT_HOST_H

#include "libdb/session.h"

/* Fills in what @run says about this machine. Returns false without memory. */
bool op_host_describe(struct op_run *run, struct op_strings *strings);

#endif
