/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_MAIN_H
#define OP_MAIN_H

#include <linux/workqueue.h>

/* Bound to CPUs, so that work stays on the sampled CPU that asked for it. */
extern struct workqueue_struct *op_workqueue;

#endif
