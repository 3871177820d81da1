# SPDX-License-Identifier: GPL-2.0-or-later
obj-m := oprofile.o
op_objects = $(patsubst %,kmod/$(1)/%.o,$(2))

# A sample can interrupt code that holds any lock, even a tracer's. So tracers must not hook the
# files of the sampling path.
op_untraced := $(call op_objects,flight,black_box digest) \
	$(call op_objects,images,cookie late_release mapping) \
	$(call op_objects,locks,locks lock_holds lock_home lock_hooks lock_record lock_rest lock_tick \
		lock_waiters lock_waits release_hooks slow_path_hooks) \
	$(call op_objects,memory,allocations allocator_hooks live_table slab_names) \
	$(call op_objects,sampling,counter cpu_speed pmu_probe rate sample sampler_pmu sampler_timer stalls) \
	$(call op_objects,spans,deferred function_calls requests span_record spans syscalls) \
	$(call op_objects,stream,record_push) \
	$(call op_objects,unwind,unwind unwind_task unwind_user $(if $(CONFIG_UNWINDER_ORC),orc_cache)) \
	$(call op_objects,waits,threads wait_record waits wakers)
op_traced := kmod/main.o \
	$(call op_objects,base,functions last_error probes session_lock settings worker) \
	$(call op_objects,control,buffer_file check_load control_files fs session) \
	$(call op_objects,flight,crash_index flight) \
	$(call op_objects,images,image mapped_files modules) \
	$(call op_objects,memory,memory) \
	$(call op_objects,sampling,sampler) \
	$(call op_objects,stream,cpu_buffer encoder_records encoder_words stream wakeup) \
	$(call op_objects,unwind,user_table)
ifdef CONFIG_X86_LOCAL_APIC
op_untraced += $(call op_objects,nmi,counter_clock ioapic nmi nmi_pacer nmi_tick platform_clock \
	platform_hpet platform_pit)
op_traced += $(call op_objects,nmi,sampler_nmi)
endif

oprofile-y := $(op_traced) $(op_untraced)
$(foreach object,$(op_untraced),$(eval CFLAGS_REMOVE_$(object) := $(CC_FLAGS_FTRACE)))

# $(call op_have,WORD,HEADER,MACRO): vendors backport, so look for features, not versions.
op_have = $(shell grep -qsw $(1) $(srctree)/include/linux/$(2) && echo -DOP_HAVE_$(3))

op_features := $(call op_have,hrtimer_setup,hrtimer.h,HRTIMER_SETUP) \
	$(call op_have,system_dfl_wq,workqueue.h,SYSTEM_DFL_WQ) \
	$(call op_have,d_make_persistent,dcache.h,D_MAKE_PERSISTENT) \
	$(call op_have,file_user_path,fs.h,FILE_USER_PATH) \
	$(call op_have,get_file_active,fs.h,GET_FILE_ACTIVE) \
	$(call op_have,inode_get_ctime,fs.h,INODE_GET_CTIME) \
	$(call op_have,inode_get_mtime,fs.h,INODE_GET_MTIME) \
	$(call op_have,simple_inode_init_ts,fs.h,SIMPLE_INODE_INIT_TS) \
	$(call op_have,do_raw_write_seqcount_begin,mmap_lock.h,MM_LOCK_SEQCOUNT) \
	$(call op_have,ftrace_regs_has_args,ftrace.h,FTRACE_REGS_HAS_ARGS) \
	$(call op_have,sched_delayed,sched.h,SCHED_DELAYED) \
	$(call op_have,is_blocked,sched.h,IS_BLOCKED) \
	$(call op_have,bucket_expiry,../trace/events/timer.h,TIMER_BUCKET_EXPIRY) \
	$(call op_have,was_armed,../trace/events/timer.h,HRTIMER_WAS_ARMED) \
	$(call op_have,'ktime_t now',../trace/events/timer.h,HRTIMER_NOW_BY_VALUE) \
	$(call op_have,'__private function',hrtimer_types.h,HRTIMER_PRIVATE_FUNCTION) \
	$(call op_have,alloc_pages_bulk_noprof,gfp.h,NOPROF) \
	$(call op_have,page_list,gfp.h,BULK_PAGE_LIST) \
	$(call op_have,kfree_nolock,slab.h,KMALLOC_NOLOCK) \
	$(call op_have,console_list_lock,console.h,CONSOLE_LIST_LOCK) \
	$(call op_have,MOD_INIT_TEXT,module.h,MODULE_MEMORY) \
	$(shell grep -qsw stack_trace_save_tsk $(objtree)/Module.symvers && echo -DOP_HAVE_STACK_TRACE_SAVE_TSK)

ccflags-y := -I$(src) -I$(src)/include $(op_features)
