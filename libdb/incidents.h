/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sessions that a flight recorder has saved under names of its own. */
#ifndef OP_LIBDB_INCIDENTS_H
#define OP_LIBDB_INCIDENTS_H

#include "lib/base/array.h"

#define OP_INCIDENT_PREFIX "incident-"

struct op_incident_folder {
	u32 number;
	u64 bytes;
};

typedef OP_ARRAY(struct op_incident_folder) op_incident_folders;

/* Returns the N of "incident-N", or 0 for any other name. */
u32 op_incident_number(const char *name);
/* Lists those in the folder @samples, oldest first. The caller frees the items. */
op_incident_folders op_incidents_list(int samples);
/* Writes a name that comes after all that are there, and returns the bytes that those take. */
u64 op_incidents_next_name(int samples, char *name, size_t size);

#endif
