/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_BASE_HEAP_H
#define OP_BASE_HEAP_H

/*
 * For a short-lived program that fills much memory: asks for huge pages under the start of its
 * heap, and has malloc() keep freed memory. Page faults would otherwise take up to a third of its
 * time.
 */
void op_heap_expect_growth(void);

#endif
