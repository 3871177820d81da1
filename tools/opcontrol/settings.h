/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The settings that opcontrol keeps between calls, by the names of their options. */
#ifndef OP_OPCONTROL_SETTINGS_H
#define OP_OPCONTROL_SETTINGS_H

#include "lib/base/options.h"
#include "lib/base/strings.h"
#include "lib/driver/setup.h"

enum op_setting {
	OP_SET_EVENT = 'e',
	OP_SET_SEPARATE = 'p',
	OP_SET_IMAGE = 'i',
	OP_SET_CALLGRAPH = 'c',
	OP_SET_SESSION_DIR = OP_FIRST_LONG_OPTION,
	OP_SET_VMLINUX,
	OP_SET_NO_VMLINUX,
	OP_SET_KERNEL_RANGE,
	OP_SET_IMAGE_PATH,
	OP_SET_BUFFER_SIZE,
	OP_SET_BUFFER_WATERSHED,
	OP_SET_CPU_BUFFER_SIZE,
	OP_SET_NMI_CLOCK,
	OP_SET_PACER_CPU,
	OP_SET_TIMELINE,
	OP_SET_UNWIND_MEMORY,
	OP_SET_CPU,
	OP_SETTINGS_END
};

struct op_settings {
	struct op_setup setup;
	struct op_strings strings;
	bool vmlinux_chosen;
	bool events_replaced; /* the first --event replaces the saved list */
	bool has_lone_default; /* it is listed only once another event joins it */
	const char *kernel_range;
};

void op_settings_init(struct op_settings *settings);
void op_settings_deinit(struct op_settings *settings);
/* Sets a value that was saved. It need not fit this machine as it is now. */
struct op_error *op_settings_restore(struct op_settings *settings,
				     const struct op_argument *argument);
/* Sets a value from the command line. Makes paths absolute, and checks files and events. */
struct op_error *op_settings_change(struct op_settings *settings,
				    const struct op_argument *argument);
/* Prints the settings as --status shows them. */
void op_settings_print(const struct op_settings *settings, FILE *out);

#endif
