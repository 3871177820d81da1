// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * odd_frames KIND SECONDS: spends that much CPU time in code that is hard to unwind, and is built
 * without frame pointers. Each kind is a function that main() reaches through outer().
 */
#include <alloca.h>
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "spin.h"

#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif
#define ROUNDS 20000

static volatile sig_atomic_t is_handled;
static volatile int sink;
static double seconds;

static bool goes_on(void)
{
	return seconds_of(CLOCK_PROCESS_CPUTIME_ID) < seconds;
}

static FRAME void leaf(void)
{
	for (int i = 0; i < ROUNDS; i++)
		sink = i;
}

static FRAME int tiny(int value)
{
	return value + sink;
}

/* Most of it is prologue and epilogue. */
static FRAME int saves_registers(int a, int b, int c, int d)
{
	return tiny(a) * b + tiny(c) * d + a;
}

static FRAME void prologues(void)
{
	while (goes_on()) {
		for (int i = 0; i < ROUNDS; i++)
			sink = saves_registers(i, 1, 2, 3) & 1;
	}
}

static FRAME void stubs(void)
{
	while (goes_on()) {
		for (int i = 0; i < ROUNDS; i++)
			pthread_testcancel();
	}
}

static FRAME void vdso(void)
{
	while (goes_on()) {
		for (int i = 0; i < ROUNDS / 100; i++)
			seconds_of(CLOCK_MONOTONIC);
	}
}

static FRAME void system_calls(void)
{
	while (goes_on()) {
		for (int i = 0; i < ROUNDS / 100; i++)
			getppid();
	}
}

static FRAME void use(volatile char *a, volatile char *b)
{
	*a = *b = 0;
	leaf();
}

/* With both of these, x86 finds the frame through a word on the stack. */
static FRAME void realigned(void)
{
	_Alignas(128) char aligned[128];
	char *varying = alloca(16 + sink % 16);

	while (goes_on())
		use(aligned, varying);
}

static FRAME void handler(int number __attribute__((unused)))
{
	while (goes_on())
		leaf();
	is_handled = true;
}

static FRAME void interrupted(void)
{
	while (!is_handled)
		;
}

/* With OWN_STACK in the environment, the handler has a stack of its own. */
static FRAME void signals(void)
{
	static char room[1 << 16];
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = getenv("OWN_STACK") ? SA_ONSTACK : 0 };

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGVTALRM, &action, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 10000 }, NULL);
	interrupted();
}

static FRAME void *in_thread(void *argument)
{
	while (goes_on())
		leaf();
	return argument;
}

/* The first thread ends, and leaves the process to the second. */
static FRAME void threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_exit(NULL);
}

static FRAME void sleeps(void)
{
	usleep((useconds_t)(seconds * 1e6));
}

/*
 * by_register() finds its frame through a scratch register, also while it calls, as OpenSSL does.
 * on_stack() has no unwind entry, and calls @function on another stack, as Go does.
 */
void by_register(long rounds);
void on_stack(void (*function)(void), char *top);
#define BEGIN(name) ".text; .balign 4; .type " name ", %function; " name ":\n"
#define END(name) ".size " name ", . - " name "\n"
/* clang-format off */
#ifdef __x86_64__
__asm__(BEGIN("count_down") ".cfi_startproc; 1: dec %rdi; jnz 1b; ret; .cfi_endproc\n" END("count_down")
	BEGIN("by_register") ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
	"and $-256, %rsp; call count_down; mov %rax, %rsp; .cfi_def_cfa_register %rsp\n"
	"ret; .cfi_endproc\n" END("by_register")
	BEGIN("on_stack") "push %rbp; mov %rsp, %rbp; mov %rsi, %rsp; call *%rdi; leave; ret\n"
	END("on_stack"));
#else
__asm__(BEGIN("count_down") ".cfi_startproc; 1: subs x0, x0, 1; b.ne 1b; ret; .cfi_endproc\n"
	END("count_down")
	BEGIN("by_register") ".cfi_startproc; str x30, [sp, -16]!; .cfi_def_cfa_offset 16\n"
	".cfi_offset x30, -16; mov x9, sp; .cfi_def_cfa_register x9; and sp, x9, -256\n"
	"bl count_down; mov sp, x9; .cfi_def_cfa_register sp; ldr x30, [sp], 16\n"
	".cfi_restore x30; .cfi_def_cfa_offset 0; ret; .cfi_endproc\n" END("by_register")
	BEGIN("on_stack") "stp x29, x30, [sp, -16]!; mov x29, sp; mov sp, x1; blr x0; mov sp, x29\n"
	"ldp x29, x30, [sp], 16; ret\n" END("on_stack"));
#endif
/* clang-format on */

static FRAME void registers(void)
{
	while (goes_on())
		by_register(10L * ROUNDS);
}

static FRAME void on_higher_stack(void)
{
	while (goes_on())
		leaf();
}

static char stacks[2][1 << 17] __attribute__((aligned(16)));

static FRAME void on_lower_stack(void)
{
	on_stack(on_higher_stack, stacks[1] + sizeof(stacks[1]));
	sink = 0;
}

static FRAME void switches(void)
{
	on_stack(on_lower_stack, stacks[0] + sizeof(stacks[0]));
	sink = 0;
}

static FRAME void outer(void (*kind)(void))
{
	kind();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = { { "prologues", prologues }, { "stubs", stubs },
		      { "vdso", vdso },		  { "system_calls", system_calls },
		      { "realigned", realigned }, { "signals", signals },
		      { "threads", threads },	  { "sleeps", sleeps },
		      { "registers", registers }, { "switches", switches } };

	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		seconds = strtod(argv[2], NULL);
		outer(kinds[i].run);
		return EXIT_SUCCESS;
	}
	errx(EXIT_FAILURE, "usage: odd_frames KIND SECONDS");
}
