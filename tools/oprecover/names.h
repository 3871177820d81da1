/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the functions of the kernel and its modules from a crash dump. */
#ifndef OP_OPRECOVER_NAMES_H
#define OP_OPRECOVER_NAMES_H

#include <oprofile/flight.h>

#include "lib/collect/kernel_map.h"
#include "tools/oprecover/dump.h"

/* Fills in @map. Its kernel is the image @known of the session. */
struct op_error *op_names_from_dump(struct op_kernel_map *map, const struct op_dump *dump,
				    const struct op_crash_index *index,
				    const struct op_image_row *known);

#endif
