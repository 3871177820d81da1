// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bpf_load NAME SECONDS [fentry]: keeps a slow BPF program of that name busy, as the filter of a
 * socket or, through a trampoline, at the entry of a system call.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#define STEPS 1000

static int load(enum bpf_prog_type type, const char *name, struct bpf_prog_load_opts *options)
{
	static struct bpf_insn code[STEPS + 2];
	int fd;

	for (int i = 0; i < STEPS; i++)
		code[i] = (struct bpf_insn){ .code = BPF_JMP | BPF_CALL,
					     .imm = BPF_FUNC_get_prandom_u32 };
	code[STEPS] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K };
	code[STEPS + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	fd = bpf_prog_load(type, name, "GPL", code, STEPS + 2, options);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot load the program");
	return fd;
}

static void filter_packets(const char *name, double seconds)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(9),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int program = load(BPF_PROG_TYPE_SOCKET_FILTER, name, NULL),
	    fd = socket(AF_INET, SOCK_DGRAM, 0);
	double end = seconds_of(CLOCK_MONOTONIC) + seconds;

	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) < 0)
		err(EXIT_FAILURE, "cannot attach the filter");
	while (seconds_of(CLOCK_MONOTONIC) < end)
		sendto(fd, "", 1, 0, (struct sockaddr *)&address, sizeof(address));
}

static void trace_calls(const char *name, double seconds)
{
	struct bpf_prog_load_opts options = { .sz = sizeof(options),
					      .expected_attach_type = BPF_TRACE_FENTRY,
					      .attach_btf_id = libbpf_find_vmlinux_btf_id(
						      "__task_pid_nr_ns", BPF_TRACE_FENTRY) };
	double end;

	if (bpf_raw_tracepoint_open(NULL, load(BPF_PROG_TYPE_TRACING, name, &options)) < 0)
		err(EXIT_FAILURE, "cannot attach the program");
	end = seconds_of(CLOCK_MONOTONIC) + seconds;
	while (seconds_of(CLOCK_MONOTONIC) < end)
		syscall(SYS_getppid);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(EXIT_FAILURE, "usage: bpf_load NAME SECONDS [fentry]");
	if (argc > 3)
		trace_calls(argv[1], strtod(argv[2], NULL));
	else
		filter_packets(argv[1], strtod(argv[2], NULL));
	return EXIT_SUCCESS;
}
