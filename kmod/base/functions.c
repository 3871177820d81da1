// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/kallsyms.h>
#include <linux/kernel.h>

#include "kmod/base/functions.h"

#define MAX_NEIGHBOURS 48

/* Stores the bounds of the function at @address, and returns whether it is called @name. */
static bool look_up(unsigned long address, const char *name, struct op_function *ret)
{
	char text[KSYM_SYMBOL_LEN];
	unsigned long offset;
	const char *plus;

	*ret = (struct op_function){};
	sprint_symbol(text, address);
	plus = strchr(text, '+');
	if (!plus || sscanf(plus, "+%lx/%lx", &offset, &ret->size) != 2)
		return false;
	ret->start = address - offset;
	ret->is_copy = strchr(text, '.');
	return str_has_prefix(text, name) && strchr("+.", text[strlen(name)]) &&
		!strstr(text, ".cold");
}

struct op_function op_function_near(const void *neighbour, const char *name)
{
	struct op_function below = { (unsigned long)neighbour }, above = below;
	int i;

	for (i = 0; i < MAX_NEIGHBOURS; i++) {
		if (look_up(below.start - 1, name, &below))
			return below;
		if (look_up(above.start + above.size, name, &above))
			return above;
	}
	return (struct op_function){};
}
