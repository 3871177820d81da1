# SPDX-License-Identifier: GPL-2.0-or-later
obj-m := oprofile.o
oprofile-y := $(addprefix kmod/,main.o fs.o control_files.o buffer_file.o settings.o session.o \
	sampler.o sampler_timer.o sampler_pmu.o pmu_probe.o sample.o unwind.o mapping.o cookie.o \
	image.o modules.o cpu_buffer.o encoder.o stream.o)
oprofile-$(CONFIG_UNWINDER_ORC) += kmod/orc_cache.o
oprofile-$(CONFIG_X86_LOCAL_APIC) += kmod/sampler_nmi.o kmod/nmi.o

# $(call op_have,WORD,HEADER,MACRO): vendors backport, so look for features, not versions.
op_have = $(shell grep -qsw $(1) $(srctree)/include/linux/$(2) && echo -DOP_HAVE_$(3))

op_features := $(call op_have,hrtimer_setup,hrtimer.h,HRTIMER_SETUP) \
	$(call op_have,d_make_persistent,dcache.h,D_MAKE_PERSISTENT) \
	$(call op_have,file_user_path,fs.h,FILE_USER_PATH) \
	$(call op_have,get_file_active,fs.h,GET_FILE_ACTIVE) \
	$(call op_have,inode_get_ctime,fs.h,INODE_GET_CTIME) \
	$(call op_have,inode_get_mtime,fs.h,INODE_GET_MTIME) \
	$(call op_have,WQ_PERCPU,workqueue.h,WQ_PERCPU) \
	$(call op_have,simple_inode_init_ts,fs.h,SIMPLE_INODE_INIT_TS) \
	$(call op_have,do_raw_write_seqcount_begin,mmap_lock.h,MM_LOCK_SEQCOUNT) \
	$(call op_have,MOD_INIT_TEXT,module.h,MODULE_MEMORY)

ccflags-y := -I$(src)/include $(op_features)
