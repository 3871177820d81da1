/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine that a perf.data is from, and where its files may be found on this one. */
#ifndef OP_IMPORT_PROVENANCE_H
#define OP_IMPORT_PROVENANCE_H

#include "lib/collect/recording.h"
#include "lib/import/perf_header.h"
#include "lib/symbols/finder.h"

struct op_provenance {
	const struct op_perf_header *header;
	struct op_recording *recording; /* for its images and notes */
	const struct op_search *search;
	const char *file; /* the path of the file with the header */
	s64 ended_ns; /* since 1970, as far as the file's time tells */
	u64 first_time; /* these two are by the clock of the records */
	u64 last_time;
	bool wants_names;
	/* Its name and its kernel's release are this machine's. Neither is set without a name. */
	bool is_this_machine;
	bool is_other_machine;
	bool is_this_boot;
};

#endif
