/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of this machine that sampled processes have mapped. */
#ifndef OP_OPERF_HOST_FILES_H
#define OP_OPERF_HOST_FILES_H

#include "lib/collect/recording.h"
#include "lib/perf/machine.h"
#include "lib/sandbox/unwind_job.h"

struct op_host_files {
	struct op_machine machine; /* first, as its functions are called with its address */
	struct op_recording *recording;
	struct op_table files;
	struct op_image *vdso;
	struct op_job_queue *unwind_jobs; /* NULL unless images get unwind tables */
	size_t table_bytes;
	bool are_of_workload; /* only the tasks that the user has named are sampled */
	struct op_error *error; /* the first failure to submit a file, until the source takes it */
};

/* Deinit must follow in any case. */
struct op_error *op_host_files_init(struct op_host_files *host, struct op_recording *recording,
				    bool with_unwind_tables);
void op_host_files_deinit(struct op_host_files *host);

#endif
