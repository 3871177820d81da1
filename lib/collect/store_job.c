// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/collect/store_job.h"
#include "lib/driver/control.h"

#define LOWEST_PRIORITY 19

static void work(const struct op_session_folder *folder, struct op_store store, bool is_urgent,
		 int result, pid_t recorder)
{
	char packet[OP_MAX_PACKET];

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != recorder)
		return;
	/* The module's buffer and the counters must close when the recorder closes them. */
	op_close_others(folder->dir, result);
	/* The terminal is the workload's, so we show no progress there. */
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	setpriority(PRIO_PROCESS, 0,
		    is_urgent ? MAX(getpriority(PRIO_PROCESS, 0), 0) : LOWEST_PRIORITY);
	op_write_all(result, packet, op_control_pack(op_store_log(folder, &store), packet));
}

struct op_error *op_store_job_start(struct op_store_job *job,
				    const struct op_session_folder *folder,
				    const struct op_store *store, bool is_urgent)
{
	pid_t recorder = getpid(), child;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return op_error_os(errno, "cannot start to store %s", folder->shown);
	child = fork();
	if (!child) {
		work(folder, *store, is_urgent, ends[1], recorder);
		_exit(EXIT_SUCCESS);
	}
	op_close_at(&ends[1]);
	if (child < 0) {
		op_close_at(&ends[0]);
		return op_error_os(errno, "cannot start to store %s", folder->shown);
	}
	*job = (struct op_store_job){ ends[0], child, pidfd_open(child, 0), is_urgent,
				      store->moment };
	return NULL;
}

/* The pipe closes only as the child ends, so its locks are gone by then, or soon after. */
struct op_error *op_store_job_finish(struct op_store_job *job)
{
	char packet[OP_MAX_PACKET] = "";
	size_t size = 0;
	siginfo_t end;
	ssize_t got;

	/* At the lowest priority, even its exit could keep us from the samples for seconds. */
	if (op_wait_readable(job->pidfd, 0) == 0)
		setpriority(PRIO_PROCESS, job->pid, getpriority(PRIO_PROCESS, 0));
	while ((got = TEMP_FAILURE_RETRY(
			read(job->result, packet + size, sizeof(packet) - 1 - size))) > 0)
		size += got;
	/* operf may have reaped the child already, along with those of its command. */
	TEMP_FAILURE_RETRY(waitid(P_PIDFD, job->pidfd, &end, WEXITED));
	op_close_at(&job->pidfd);
	op_close_at(&job->result);
	return size ? op_control_unpack(packet) :
		      op_error_new("the process that stored the samples has died");
}

void op_store_job_cancel(struct op_store_job *job)
{
	if (!op_store_job_runs(job))
		return;
	pidfd_send_signal(job->pidfd, SIGKILL, NULL, 0);
	op_error_destroy(op_store_job_finish(job));
}
