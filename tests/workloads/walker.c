// SPDX-License-Identifier: GPL-2.0-or-later
/* walker SECONDS: for so much CPU time, it runs under random stacks, which hardly ever repeat. */
#include <stdlib.h>
#include <time.h>

#define DEPTH 60
#define STEPS 8

typedef void step(int depth);
static step *const steps[STEPS];

#define STEP(name)                                          \
	static void name(int depth)                         \
	{                                                   \
		if (depth)                                  \
			steps[random() % STEPS](depth - 1); \
		for (int i = 0; !depth && i < 100000; i++)  \
			asm volatile("");                   \
	}

STEP(step0)
STEP(step1)
STEP(step2)
STEP(step3)
STEP(step4)
STEP(step5)
STEP(step6)
STEP(step7)

static step *const steps[STEPS] = { step0, step1, step2, step3, step4, step5, step6, step7 };

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		for (int i = 0; i < 10; i++)
			step0(DEPTH);
	}
	return EXIT_SUCCESS;
}
