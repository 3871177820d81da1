/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread that tells the user why a step takes long, while that step waits in the kernel. */
#ifndef OP_OPCONTROL_LOOKOUT_H
#define OP_OPCONTROL_LOOKOUT_H

#include <pthread.h>

#include "lib/base/util.h"

/* A zeroed one is not running. */
struct op_lookout {
	bool running;
	int done; /* an eventfd that ends the thread */
	pthread_t thread;
};

/* Each does nothing if the lookout is in that state already. A failure only costs the notice. */
void op_lookout_begin(struct op_lookout *lookout);
void op_lookout_end(struct op_lookout *lookout);

#endif
