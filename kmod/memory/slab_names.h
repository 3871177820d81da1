/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Modules may not see inside slabs and caches, but reports need the cache of an object. */
#ifndef OP_SLAB_NAMES_H
#define OP_SLAB_NAMES_H

#include <linux/slab.h>

/* Finds where this kernel keeps those facts. Returns 0 or an error. Context: process. */
int op_slab_names_init(void);
/* @object has just been allocated from a slab. Context of both: any. */
struct kmem_cache *op_cache_of(const void *object);
const char *op_cache_name(const struct kmem_cache *cache);

#endif
