// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What an NMI prints reaches the console only once some CPU takes interrupts again. So a stuck CPU
 * only asks, and the next CPU that has interrupts on prints. If there is none, an NMI writes to the
 * serial console itself.
 *
 * We take no lock. printk() and the look-up of names need none, and a serial console only tries
 * its own during an oops.
 */
#include <linux/console.h>
#include <linux/irq_work.h>
#include <linux/kexec.h>
#include <linux/panic_notifier.h>

#include "kmod/base/compat.h"
#include "kmod/flight/digest.h"

/* This is well before the kernel's watchdogs may end it all. */
#define STUCK_NS (5 * NSEC_PER_SEC)
#define PATIENCE_NS (2 * NSEC_PER_SEC)
#define MIN_INTERVAL_NS (30 * NSEC_PER_SEC)
#define SPAN_NS ((u64)OP_GLIMPSES * OP_GLIMPSE_GAP_NS)
#define MIN_GLIMPSES (OP_GLIMPSES / 32)
#define MAX_STACKS 3
#define LINE_SIZE 384
/* A serial console takes 0.2 s for the first, with interrupts off. pstore keeps the second. */
#define MAX_BYTES 2048
#define MAX_BYTES_AT_PANIC 8192

static DEFINE_PER_CPU(bool, has_asked); /* in the stall that is under way */
static atomic64_t last_asked;
static int stuck_cpu = -1; /* while a digest is asked for */
static struct console *serial_console; /* or NULL; its driver is built in, so it never goes */

struct printer {
	char text[LINE_SIZE];
	int length;
	struct console *console; /* gets the lines too, or is NULL */
	u64 since;
	int bytes_left;
	unsigned int left_out; /* stacks */
	const struct op_sample_record *last_printed;
};

static __printf(2, 3) void add(struct printer *printer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	printer->length += vscnprintf(printer->text + printer->length, LINE_SIZE - printer->length,
				      format, arguments);
	va_end(arguments);
}

static void end_line(struct printer *printer)
{
	struct console *console = printer->console;

	pr_err("%s\n", printer->text);
	if (console) {
		oops_in_progress++;
		console->write(console, printer->text, printer->length);
		console->write(console, "\n", 1);
		oops_in_progress--;
	}
	printer->bytes_left -= printer->length;
	printer->length = 0;
}

static unsigned int depth_of(const struct op_sample_record *sample)
{
	return min_t(unsigned int, READ_ONCE(sample->nr_kernel), OP_GLIMPSE_FRAMES);
}

/* Samples with the same callers are in the same function. */
static bool have_one_stack(const struct op_sample_record *a, const struct op_sample_record *b)
{
	unsigned int depth = depth_of(a);

	return depth == depth_of(b) &&
		(depth < 2 || !memcmp(a->frames + 1, b->frames + 1, (depth - 1) * sizeof(u64)));
}

/* Returns how many of the glimpses in @left are like the one @number. With @takes, they go. */
static unsigned int count_alike(const struct op_black_box *box, unsigned long *left,
				unsigned int number, bool takes)
{
	const struct op_sample_record *sample = &box->glimpses[number].sample;
	unsigned int i, count = 0;

	for_each_set_bit(i, left, OP_GLIMPSES) {
		const struct op_sample_record *other = &box->glimpses[i].sample;

		if (strncmp(sample->comm, other->comm, OP_COMM_SIZE) != 0 ||
		    !have_one_stack(sample, other))
			continue;
		count++;
		if (takes)
			__clear_bit(i, left);
	}
	return count;
}

static void print_stack(struct printer *printer, const struct op_sample_record *sample, int cpu,
			unsigned int count)
{
	unsigned int i, depth = depth_of(sample);

	add(printer, "oprofile: CPU %d %3u%% %*pE/%u%s:", cpu, 100 * count / OP_GLIMPSES,
	    (int)strnlen(sample->comm, OP_COMM_SIZE), sample->comm, sample->tid,
	    sample->flags & OP_SAMPLE_IRQS_OFF ? " irqs-off" : "");
	if (!depth)
		add(printer, " user space");
	else if (depth > 1 && printer->last_printed &&
		 have_one_stack(sample, printer->last_printed))
		add(printer, " as above");
	else
		/* A return address may be the first one of the next function. */
		for (i = 0; i < depth; i++)
			add(printer, "%s %ps", i ? " <" : "", (void *)(sample->frames[i] - !!i));
	printer->last_printed = sample;
	end_line(printer);
}

/* The boxes are written meanwhile. At worst, that mixes two stacks in one line. */
static __no_kcsan void print_cpu(struct printer *printer, int cpu)
{
	const struct op_black_box *box = per_cpu_ptr(op_black_boxes, cpu);
	DECLARE_BITMAP(left, OP_GLIMPSES) = {};
	unsigned int i, stack;

	for (i = 0; i < OP_GLIMPSES; i++) {
		if (box->glimpses[i].sample.time > printer->since)
			__set_bit(i, left);
	}
	for (stack = 0; stack < MAX_STACKS; stack++) {
		unsigned int best = 0, most = 0;

		for_each_set_bit(i, left, OP_GLIMPSES) {
			unsigned int count = count_alike(box, left, i, false);

			best = count > most ? i : best;
			most = max(most, count);
		}
		if (most < MIN_GLIMPSES)
			return;
		count_alike(box, left, best, true);
		if (printer->bytes_left > 0)
			print_stack(printer, &box->glimpses[best].sample, cpu, most);
		else
			printer->left_out++;
	}
}

/* Without a stuck @cpu, the kernel has panicked. */
static void print_digest(int cpu, struct console *console)
{
	struct printer printer = { .console = console,
				   .bytes_left = cpu < 0 ? MAX_BYTES_AT_PANIC : MAX_BYTES };
	int first = cpu < 0 ? raw_smp_processor_id() : cpu;

	printer.since = max(ktime_get_mono_fast_ns(), SPAN_NS) - SPAN_NS;
	if (cpu >= 0)
		add(&printer, "oprofile: CPU %d has been stalled for %lld s.", cpu,
		    (s64)(STUCK_NS / NSEC_PER_SEC));
	else
		add(&printer, "oprofile: the kernel has panicked.");
	add(&printer, " The commonest stacks of the last %llu s:", SPAN_NS / NSEC_PER_SEC);
	end_line(&printer);
	for_each_cpu_wrap(cpu, cpu_possible_mask, first)
		print_cpu(&printer, cpu);
	if (!printer.left_out)
		return;
	add(&printer, "oprofile: %u more stacks are left out", printer.left_out);
	end_line(&printer);
}

static void print_if_asked(struct console *console)
{
	int cpu = READ_ONCE(stuck_cpu) < 0 ? -1 : xchg(&stuck_cpu, -1);

	if (cpu >= 0)
		print_digest(cpu, console);
}

void op_digest_print_if_asked(void)
{
	print_if_asked(NULL);
}

/* Context: hardirq. */
static void print_in_interrupt(struct irq_work *work)
{
	print_if_asked(NULL);
}

static struct irq_work printing = IRQ_WORK_INIT_HARD(print_in_interrupt);

/* Returns false if it is too soon after the last time. */
static bool ask(u64 now)
{
	s64 last = atomic64_read(&last_asked);

	if ((last && (s64)now - last < MIN_INTERVAL_NS) ||
	    !atomic64_try_cmpxchg(&last_asked, &last, now))
		return false;
	/* Pairs with the acquire below, which must see the new time. */
	smp_store_release(&stuck_cpu, smp_processor_id());
	return true;
}

/* A driver's write is not made for NMIs, so this is only for a machine that is dead otherwise. */
static struct console *console_of_last_resort(void)
{
	int cpu;

	for_each_online_cpu(cpu) {
		if (!op_stalls_have_irqs_off(cpu))
			return NULL;
	}
	return serial_console && (READ_ONCE(serial_console->flags) & CON_ENABLED) ? serial_console :
										    NULL;
}

/* Printing to a console resets the kernel's watchdogs on that CPU, so the stuck one comes last. */
static void answer(bool irqs_are_off, u64 now)
{
	/* Pairs with the release above. */
	int cpu = smp_load_acquire(&stuck_cpu);
	bool is_late;

	if (cpu < 0)
		return;
	is_late = (s64)now - atomic64_read(&last_asked) >= PATIENCE_NS;
	if (!irqs_are_off && (is_late || cpu != smp_processor_id()))
		irq_work_queue(&printing);
	else if (is_late)
		print_if_asked(console_of_last_resort());
}

void op_digest_tick(const struct op_tick *tick, u64 now)
{
	bool is_stuck = op_stalls_length_here() >= STUCK_NS;

	op_black_box_add(tick, now);
	__this_cpu_write(has_asked, is_stuck && (__this_cpu_read(has_asked) || ask(now)));
	answer(tick->flags & OP_SAMPLE_IRQS_OFF, now);
}

/* With crash_kexec_post_notifiers, a crash kernel would have to wait for us. */
static int on_panic(struct notifier_block *block, unsigned long action, void *message)
{
	if (!kexec_crash_loaded())
		print_digest(-1, NULL);
	return NOTIFY_DONE;
}

static struct notifier_block panic_notifier = { .notifier_call = on_panic };

static void find_serial_console(void)
{
	struct console *console;

	serial_console = NULL;
	op_console_list_lock();
	for_each_console(console) {
		if (IS_ENABLED(CONFIG_SERIAL_8250_CONSOLE) && !strcmp(console->name, "ttyS") &&
		    console->write && (console->flags & CON_ENABLED))
			serial_console = console;
	}
	op_console_list_unlock();
}

void op_digest_init(void)
{
	atomic64_set(&last_asked, 0);
	stuck_cpu = -1;
	find_serial_console();
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
}

void op_digest_deinit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	irq_work_sync(&printing);
}
