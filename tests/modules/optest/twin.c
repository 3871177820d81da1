// SPDX-License-Identifier: GPL-2.0-or-later
/* A static function with the name of one in spin.c. */
#include "optest.h"

static noinline __noclone void twin(unsigned long loops)
{
	optest_spin(loops);
}

void optest_other_twin(unsigned long loops)
{
	twin(loops);
}
