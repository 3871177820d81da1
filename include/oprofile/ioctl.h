/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the reader of /dev/oprofile/buffer can ask the module. See docs/stream.md. */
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

/* Times are summed over the CPUs. */
struct op_counter_status {
	__u64 period; /* events between two samples; nanoseconds for a timer */
	__u64 interrupts; /* also those that target_only passed over */
	__u64 throttled_ns;
	__u64 starved_ns; /* someone else had the hardware counter */
	__u64 unsupported_cpus; /* how many CPUs do not have this event */
	__u64 is_hardware;
};

/* All counts run from the opening of the buffer. */
struct op_status {
	__u32 sampler; /* enum op_sampler_id, never OP_SAMPLER_AUTO */
	__u32 enabled;
	__u32 frequency; /* asked for; 0 if counters with their own periods are in use */
	__u32 depth;
	__u64 dump_requests;
	__u64 enabled_ns;
	__u64 cpu_ns; /* enabled time, summed over the sampled CPUs */
	__u64 ring_words; /* capacity of all per-CPU rings */
	__u64 absorbed_nmis;
	__u64 kernel_address; /* some address in the kernel's own text */
	struct op_counter_status counters[OP_MAX_COUNTERS];
};

#define OP_IMAGE_DELETED 1

struct op_image_query {
	__u64 cookie; /* in */
	__s32 fd; /* an O_PATH descriptor, or -1 if the module has let the file go */
	__u32 flags;
	__u64 inode;
	__u64 size;
	__s64 mtime_ns;
	char path[4096];
};

struct op_symbol_query {
	__u64 address; /* in */
	__u64 epoch; /* no module change later than this affects the answer */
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
 * Followed by the symbols and their strings, which only the first change of each module
 * carries.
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

struct op_module_query {
	__u64 epoch; /* in: which change, counting from 1 */
	__u64 buffer; /* in: where to put the struct op_module_change */
	__u64 size; /* in: room there; out: room needed */
};

#define OP_IOC_STATUS _IOR('o', 0xc0, struct op_status)
#define OP_IOC_IMAGE _IOWR('o', 0xc1, struct op_image_query)
#define OP_IOC_SYMBOL _IOWR('o', 0xc2, struct op_symbol_query)
#define OP_IOC_MODULE _IOWR('o', 0xc3, struct op_module_query)

#endif
