/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Typed arrays that grow. A zeroed one is empty; free(array.items) ends it. */
#ifndef OP_BASE_ARRAY_H
#define OP_BASE_ARRAY_H

#include "lib/base/util.h"

#define OP_ARRAY(type)           \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Returns the new storage, or @items with *@capacity unchanged if there is no memory. */
void *op_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Appends @n zeroed items and returns the first, or NULL. Earlier pointers become stale. */
#define op_array_extend(array, n)                                                       \
	({                                                                              \
		typeof(array) _array = (array);                                         \
		typeof(_array->items) _first = NULL;                                    \
		size_t _n = (n), _size = sizeof(typeof(*_first));                       \
		if (_array->count + _n >= _array->capacity)                             \
			_array->items = op_array_grow(_array->items, &_array->capacity, \
						      _array->count + _n + 1, _size);   \
		if (_array->count + _n < _array->capacity) {                            \
			_first = memset(_array->items + _array->count, 0, _n * _size);  \
			_array->count += _n;                                            \
		}                                                                       \
		_first;                                                                 \
	})

/* Makes room for @n more items past the end, and leaves the count. Returns false without memory. */
#define op_array_reserve(array, n)                                                               \
	({                                                                                       \
		typeof(array) _array = (array);                                                  \
		size_t _needed = _array->count + (n);                                            \
		if (_needed > _array->capacity)                                                  \
			_array->items = op_array_grow(_array->items, &_array->capacity, _needed, \
						      sizeof(*_array->items));                   \
		_needed <= _array->capacity;                                                     \
	})

/* Frees the items. The array can be used again. */
#define op_array_clear(array)                       \
	({                                          \
		free((array)->items);               \
		memset(array, 0, sizeof(*(array))); \
	})

/* Appends one zeroed item and returns it, or NULL. */
#define op_array_add(array) op_array_extend(array, 1)

/* Appends @value. Returns false without memory. */
#define op_array_push(array, value)                                 \
	({                                                          \
		typeof(*(array)->items) _value = (value);           \
		typeof((array)->items) _slot = op_array_add(array); \
		if (_slot)                                          \
			*_slot = _value;                            \
		_slot != NULL;                                      \
	})

/* @item points to each item in turn. The body must not make the array grow. */
#define op_array_for_each(item, array)                       \
	for (typeof(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

/* Gives the number of items whose @field is at most @value. The array must be sorted by @field. */
#define op_array_rank(array, field, value)                            \
	({                                                            \
		size_t _low = 0, _high = (array)->count;              \
		while (_low < _high) {                                \
			size_t _middle = _low + (_high - _low) / 2;   \
			if ((array)->items[_middle].field <= (value)) \
				_low = _middle + 1;                   \
			else                                          \
				_high = _middle;                      \
		}                                                     \
		_low;                                                 \
	})

/* @compare and @context are as for qsort_r(). */
#define op_array_sort(array, compare, context)                                                   \
	({                                                                                       \
		if ((array)->count)                                                              \
			qsort_r((array)->items, (array)->count, sizeof(typeof(*(array)->items)), \
				compare, (void *)(context));                                     \
	})

#endif
