/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's side of the server, which is the process that forks the readers. */
#ifndef OP_COLLECT_READER_SERVER_H
#define OP_COLLECT_READER_SERVER_H

#include "lib/collect/inspection.h"

struct op_reader_server {
	pid_t pid; /* also the ID of the readers' process group */
	int pidfd;
	int requests; /* or -1 if no server runs */
	bool is_awaited;
	bool is_urgent; /* its readers never have low priority */
};

/* Forks the server. op_reader_server_stop() must follow in any case. */
struct op_error *op_reader_server_start(struct op_reader_server *server);
/* Ends the server, which kills all readers. */
void op_reader_server_stop(struct op_reader_server *server);
/*
 * Sends @request with copies of the descriptors @answer and @file, which may be -1. Returns false
 * if the request cannot be sent without blocking. Starts another server if this one has been
 * killed.
 */
bool op_reader_server_send(struct op_reader_server *server, const void *request, size_t size,
			   int answer, int file);
/*
 * Readers run at low priority, to stay out of the workload's way. While the recorder waits for them
 * they get normal priority if it may give that, or a busy machine would hold up every dump.
 */
void op_reader_server_set_awaited(struct op_reader_server *server, bool is_awaited);

#endif
