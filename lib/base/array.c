// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/array.h"

void *op_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = MAX(needed, MAX(*capacity + *capacity / 2, 8));
	void *grown = reallocarray(items, wanted, item_size);

	if (!grown)
		return items;
	*capacity = wanted;
	return grown;
}
