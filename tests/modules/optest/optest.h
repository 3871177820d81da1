/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_TESTS_MODULES_OPTEST_OPTEST_H
#define OP_TESTS_MODULES_OPTEST_OPTEST_H

#include <linux/compiler.h>
#include <linux/types.h>

enum {
	MAX_PARTS = 3
};

/* One round of a load. It adds the nanoseconds of each of its parts to @times. */
typedef void optest_round(u64 *times);

optest_round optest_shares, optest_irqs_off, optest_contend, optest_periodic, optest_sections,
	optest_twins, optest_chain, optest_deep, optest_contexts, optest_mutex;
void optest_other_twin(unsigned long loops);

/* Inlined, so that the samples fall in the function that spins. */
static __always_inline void optest_spin(unsigned long loops)
{
	while (loops--)
		barrier();
}

#endif
