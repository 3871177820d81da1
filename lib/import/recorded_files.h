/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The programs and libraries of a perf.data. A file here counts only if it has the recorded build
 * ID or, where there is none, if it is provably the file that ran.
 */
#ifndef OP_IMPORT_RECORDED_FILES_H
#define OP_IMPORT_RECORDED_FILES_H

#include "lib/import/provenance.h"
#include "lib/perf/record.h"

struct op_recorded_files {
	struct op_machine machine; /* first, as its functions are called with its address */
	const struct op_provenance *provenance;
	bool unwinds; /* images get their unwind tables at once */
	struct op_table images;
	struct op_table last_versions;
	struct op_image *vdsos[2]; /* of 64-bit and of 32-bit processes */
};

void op_recorded_files_init(struct op_recorded_files *files, const struct op_provenance *provenance,
			    bool unwinds);
void op_recorded_files_deinit(struct op_recorded_files *files);
/* Takes in each PERF_RECORD_MMAP2, before the first sample. Returns false without memory. */
bool op_recorded_files_look_ahead(struct op_recorded_files *files,
				  const struct perf_event_header *record, u64 time);
/* Gives the code of JITs its names, as far as their maps are there. Call it after all samples. */
void op_recorded_files_name_jits(const struct op_recorded_files *files);

#endif
