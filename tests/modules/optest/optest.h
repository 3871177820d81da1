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
	optest_twins, optest_chain, optest_deep, optest_contexts, optest_mutex, optest_naps;
optest_round optest_stall_irqs, optest_stall_preempt, optest_short_sections, optest_lost_cpu;
optest_round optest_stall_bh, optest_stall_softirq, optest_stall_hardirq, optest_fight, optest_herd,
	optest_deadlock;
void optest_other_twin(unsigned long loops);

/* Runs rounds of that load until the time @end. Returns 0, or -EINVAL if there is none. */
int optest_lock_load(const char *name, u64 end, u64 *times);
int optest_locks_init(void);
void optest_locks_exit(void);
void optest_scene_init(void);
void optest_scene_exit(void);
void optest_calls_init(void);
void optest_calls_exit(void);
void optest_deferred_init(void);
void optest_deferred_exit(void);
void optest_memory_init(void);
void optest_memory_exit(void);
/* Spins for so long. */
void optest_stay(u64 ns);

optest_round optest_second_sender, optest_stray_nmi;
void optest_nmis_init(void);
void optest_nmis_exit(void);
/* Returns 0, or an error if there is no such setting. */
int optest_set_hardware(const char *name, unsigned int value);
/* Stops halfway in giving the IO-APIC's @pin to a device: only the destination has changed. */
int optest_half_take_pin(unsigned int pin);

struct seq_file;
int optest_show_registers(struct seq_file *file, void *unused);

/* Set where the guest's clock counts instructions. */
extern bool optest_coasts;

/*
 * Inlined, so that the samples fall in the function that spins. A loop has two instructions. As
 * many NOPs take as long on a clock that counts them, and cost the emulator nothing.
 */
static __always_inline void optest_spin(unsigned long loops)
{
	for (; loops >= 40 && optest_coasts; loops -= 40)
		asm volatile(".rept 75\n\tnop\n\t.endr");
	while (loops--)
		barrier();
}

#endif
