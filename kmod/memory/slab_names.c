// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Not every kernel has BTF. So we make a cache and an object of our own, and look for the words
 * that lead from the one to the other, and on to the name.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "kmod/base/last_error.h"
#include "kmod/memory/slab_names.h"

static const char trial_name[] = "oprofile_trial";
/* The name is among so many words at the start of a cache. */
#define WORDS_OF_CACHE 20

static unsigned int cache_word __read_mostly, name_word __read_mostly;

/* A cache that has one is never merged with another. */
static void construct(void *object)
{
}

static bool find_cache(const struct page *slab, const struct kmem_cache *cache)
{
	for (cache_word = 0; cache_word < sizeof(*slab) / sizeof(void *); cache_word++) {
		if (((const void *const *)slab)[cache_word] == cache)
			return true;
	}
	return false;
}

static bool find_name(const struct kmem_cache *cache)
{
	char text[sizeof(trial_name)];
	const char *word;

	for (name_word = 0; name_word < WORDS_OF_CACHE; name_word++) {
		if (copy_from_kernel_nofault(&word, (void **)cache + name_word, sizeof(word)))
			return false;
		/* The name is in our own image, or is a copy. Other words may point anywhere. */
		if ((virt_addr_valid(word) || word == trial_name) &&
		    !copy_from_kernel_nofault(text, word, sizeof(text)) &&
		    !memcmp(text, trial_name, sizeof(text)))
			return true;
	}
	return false;
}

int op_slab_names_init(void)
{
	struct kmem_cache *cache = kmem_cache_create(trial_name, sizeof(u64), 0, 0, construct);
	void *object = cache ? kmem_cache_alloc(cache, GFP_KERNEL) : NULL;
	int err = object ? 0 : -ENOMEM;

	if (object && !(find_cache(virt_to_head_page(object), cache) && find_name(cache)))
		err = op_fail(-ENODEV, "this kernel's slab allocator is of an unknown kind");
	if (object)
		kmem_cache_free(cache, object);
	kmem_cache_destroy(cache);
	return err;
}

struct kmem_cache *op_cache_of(const void *object)
{
	return ((struct kmem_cache **)virt_to_head_page(object))[cache_word];
}

const char *op_cache_name(const struct kmem_cache *cache)
{
	return ((const char *const *)cache)[name_word];
}
