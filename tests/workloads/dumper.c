// SPDX-License-Identifier: GPL-2.0-or-later
/* A JIT that puts two functions at one address in turn, and writes a jitdump. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
/* 1: dec %rdi; jnz 1b; ret */
static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3, 0, 0 };
#define MACHINE 62
#else
/* 1: subs x0, x0, #1; b.ne 1b; ret */
static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0, 0 };
#define MACHINE 183
#endif

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static int run(int dump, char *code, uint64_t index)
{
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address[2], length, index;
		char name[16], code[sizeof(loop)];
	} load = { .size = sizeof(load),
		   .time = now(CLOCK_MONOTONIC),
		   .pid = getpid(),
		   .tid = getpid(),
		   .address = { (uintptr_t)code, (uintptr_t)code },
		   .length = sizeof(loop),
		   .index = index };
	uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 100000000;

	snprintf(load.name, sizeof(load.name), index % 2 ? "jitted_second" : "jitted_first");
	memcpy(load.code, loop, sizeof(loop));
	if (write(dump, &load, sizeof(load)) != sizeof(load))
		return 1;
	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(long))code)(1000000);
	return 0;
}

int main(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), MACHINE, 0, getpid() };
	char path[32],
		*code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int dump, failed;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
	failed = code == MAP_FAILED || write(dump, header, sizeof(header)) != sizeof(header) ||
		mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED;
	if (!failed)
		__builtin___clear_cache(code,
					(char *)memcpy(code, loop, sizeof(loop)) + sizeof(loop));
	for (uint64_t index = 0; !failed && index < 6; index++)
		failed = run(dump, code, index);
	return failed;
}
