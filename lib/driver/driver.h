/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The control files of oprofilefs, as opcontrol and the daemon use them. */
#ifndef OP_DRIVER_DRIVER_H
#define OP_DRIVER_DRIVER_H

#include <oprofile/ioctl.h>

#include "lib/base/error.h"

#define OP_MOUNT_POINT "/dev/oprofile"

extern const char *const op_sampler_names[OP_NR_SAMPLERS];

bool op_driver_mounted(void);
/* Whether someone has the buffer open, and whether samples are being taken. */
bool op_driver_in_use(void);
bool op_driver_enabled(void);
struct op_error *op_driver_read(const char *name, char *text, size_t size);
struct op_error *op_driver_write(const char *name, const char *text);
struct op_error *op_driver_write_number(const char *name, u64 value);
struct op_error *op_driver_enable(bool enable);
/* Why the open of the buffer, or a start, failed with @errnum. */
_error_ struct op_error *op_driver_explain(int errnum);
_error_ struct op_error *op_driver_busy(void);

#endif
