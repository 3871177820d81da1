/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the reader of /dev/oprofile/buffer can ask the module. flight.h, memory.h and spans.h have
 * further ioctls.
 */
#ifndef OPROFILE_IOCTL_H
#define OPROFILE_IOCTL_H

#include <linux/ioctl.h>
#include <oprofile/stream.h>

#define OPROFILEFS_MAGIC 0x6f70726f
#define OP_BUILD_ID_SIZE 32
#define OP_MODULE_NAME_SIZE 64

enum op_sampler_id {
	OP_SAMPLER_AUTO,
	OP_SAMPLER_PMU,
	OP_SAMPLER_NMI_TIMER,
	OP_SAMPLER_TIMER,
	OP_NR_SAMPLERS
};

#define OP_SAMPLER_NAMES                            \
	{                                           \
		"auto", "pmu", "nmi-timer", "timer" \
	}

/* What sets off the ticks of nmi-timer. */
enum op_nmi_clock {
	OP_NMI_CLOCK_AUTO,
	OP_NMI_CLOCK_HPET,
	OP_NMI_CLOCK_PIT,
	OP_NMI_CLOCK_PACER,
	OP_NMI_CLOCK_COUNTER,
	OP_NR_NMI_CLOCKS
};

#define OP_NMI_CLOCK_NAMES                                \
	{                                                 \
		"auto", "hpet", "pit", "pacer", "counter" \
	}

/* The status of one counter. Its times are summed over the CPUs. */
struct op_counter_status {
	__u64 period; /* the mean of the events between two samples; nanoseconds for a timer */
	__u64 interrupts; /* including those that target_only did not record */
	__u64 throttled_ns;
	__u64 starved_ns; /* time in which another user had the hardware counter */
	__u64 unsupported_cpus; /* how many CPUs do not have this event */
	__u64 is_hardware;
};

/*
 * The status of the session. All counts start when the buffer is opened. The reader gets as many
 * counters as fit in the size that its number for OP_IOC_STATUS encodes.
 */
struct op_status {
	__u32 sampler; /* enum op_sampler_id, never OP_SAMPLER_AUTO */
	__u32 enabled;
	__u32 frequency; /* as requested; 0 if counters with their own periods are in use */
	__u32 depth;
	__u64 dump_requests;
	__u64 enabled_ns;
	__u64 cpu_ns; /* enabled time, summed over the sampled CPUs */
	__u64 ring_words; /* capacity of all per-CPU rings */
	__u64 absorbed_nmis;
	__u64 kernel_address; /* some address in the kernel's own text */
	struct op_counter_status counters[OP_MAX_COUNTERS];
};

#define OP_REASON_SIZE 376
#define OP_NR_RATE_CLASSES 64

/* Adds up stretches of one CPU's time in which a timer ticked at about the same rate. */
struct op_rate_class {
	__u64 ticks;
	__u64 ns;
};

/* How the timers have kept their pace since the buffer was opened. */
struct op_pace_status {
	__u32 nmi_clock; /* enum op_nmi_clock; OP_NMI_CLOCK_AUTO unless the sampler is nmi-timer */
	__u32 reserved;
	__u64 started; /* CLOCK_MONOTONIC of the latest start, or 0 */
	char fallback_reason[OP_REASON_SIZE]; /* why only the pacer is left, or empty */
	struct op_rate_class rates[OP_NR_RATE_CLASSES]; /* from the highest rate to the lowest */
};

/*
 * The times of a load that spins in the caller for 50 ms. All of it is spent in op_check_round(),
 * and the first two parts in op_check_irqs_off() and op_check_irqs_on().
 * "opcontrol --check" compares a profile with these times.
 */
struct op_check_load {
	__u64 irqs_off_ns;
	__u64 irqs_on_ns;
	__u64 total_ns;
};

#define OP_IMAGE_DELETED 1
/*
 * With records, a program on an overlay has two cookies. The one with this flag only names the
 * executable, and needs no unwind table. The file's code has the other one.
 */
#define OP_IMAGE_NO_CODE 2

/*
 * Asks which file a cookie stands for. The module fills in all but the cookie.
 *
 * The module lets go of a file after a second, whether the reader has asked or not. If it has not,
 * the next sample in the file announces the cookie again. Two announcements may thus come before
 * one question. A reader of records then gets an answer only once, and EINVAL the second time.
 */
struct op_image_query {
	__u64 cookie; /* in */
	__s32 fd; /* an O_PATH descriptor, or -1 if the module has let the file go */
	__u32 flags;
	__u64 inode;
	__u64 size;
	__s64 mtime_ns;
	char path[4096];
};

/* Asks for the name of a kernel address. This also works under kptr_restrict=2. */
struct op_symbol_query {
	__u64 address; /* in */
	__u64 epoch; /* the epoch at which the answer was given */
	char text[1024]; /* "name+0xOFFSET/0xSIZE [module]", or "0xADDRESS" */
};

enum op_module_change_type {
	OP_MODULE_COMING,
	OP_MODULE_LIVE, /* its init text is gone */
	OP_MODULE_GOING,
};

struct op_module_symbol {
	__u64 address;
	__u32 size; /* 0 if the module does not say */
	__u32 name; /* offset in the strings */
	__u32 global;
	__u32 reserved;
};

/*
 * One change of a module. The symbols and then their strings follow this structure, but only in the
 * first change that is reported for each module.
 */
struct op_module_change {
	__u32 type;
	__u32 build_id_size;
	__u64 text;
	__u64 text_size;
	__u64 init_text;
	__u64 init_text_size;
	__u32 nr_symbols;
	__u32 strings_size;
	__u8 build_id[OP_BUILD_ID_SIZE];
	char name[OP_MODULE_NAME_SIZE];
};

/* Fetches the module change that began an epoch. Each change can be fetched once. */
struct op_module_query {
	__u64 epoch; /* in: which change, counting from 1 */
	__u64 buffer; /* in: where to put the struct op_module_change */
	__u64 size; /* in: the size of that buffer; out: the size that is needed */
};

/*
 * Gives a cookie its unwind table, or with a size of 0 takes that away. See unwind_table.h. Stacks
 * through a file without a table are cut.
 *
 * An unsound table gives EINVAL, and one that is larger than unwind_memory E2BIG. One that would
 * fit without the other tables gives ENOSPC.
 */
struct op_table_upload {
	__u64 cookie; /* of a file, or OP_COOKIE_VDSO */
	__u64 table; /* its address */
	__u64 size;
};

/* Asks for the next file that a process has mapped as private code, sampled yet or not. */
struct op_mapped_file_query {
	__u64 address; /* in: where to start the search; out: the end of the mapping */
	__u32 pid; /* in */
	__s32 fd; /* an O_PATH descriptor */
	__u64 cookie;
	__u64 size;
	__s64 mtime_ns;
	__u64 pages; /* of the mapping */
};

/*
 * Tells the module where the slab allocator keeps its sizes, so that records can place a lock in
 * its object. Each field is an offset in bytes.
 */
struct op_slab_layout {
	__u16 cache; /* of slab_cache in struct slab */
	/* Of size, object_size, red_left_pad and name in struct kmem_cache. */
	__u16 stride;
	__u16 object_size;
	__u16 left_padding;
	__u16 name;
};

#define OP_IOC_STATUS _IOR('o', 0xc0, struct op_status)
#define OP_IOC_IMAGE _IOWR('o', 0xc1, struct op_image_query)
#define OP_IOC_SYMBOL _IOWR('o', 0xc2, struct op_symbol_query)
#define OP_IOC_MODULE _IOWR('o', 0xc3, struct op_module_query)
/*
 * Takes a cookie. The next sample in its file makes the module announce it again, so a reader may
 * forget idle files.
 */
#define OP_IOC_ANNOUNCE _IOW('o', 0xc4, __u64)
#define OP_IOC_PACE _IOR('o', 0xc5, struct op_pace_status)
#define OP_IOC_CHECK_LOAD _IOR('o', 0xc6, struct op_check_load)
#define OP_IOC_UNWIND_TABLE _IOW('o', 0xc7, struct op_table_upload)
#define OP_IOC_MAPPED_FILE _IOWR('o', 0xc8, struct op_mapped_file_query)
/* Gives the part of cpu_ns in struct op_status in which the CPUs were not idle. */
#define OP_IOC_BUSY_TIME _IOR('o', 0xc9, __u64)
#define OP_IOC_SLAB_LAYOUT _IOW('o', 0xca, struct op_slab_layout)

#endif
