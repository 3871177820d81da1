#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a flight recorder leaves of a machine that locks up or panics.
# kernels: 6.12 (6.1)

load helpers

# dies SCRIPT [GUEST-OPTION]...: the script runs beside a recorder, whose sessions are on a disk that
# outlives the guest. They end up in ./samples, and the guest's console in $console.
dies() {
	[[ $OPROFILE_TEST_KERNEL = 6.1 || $OPROFILE_TEST_KERNEL = 6.12 ]] || skip "this kernel has no disks"
	mkfs.ext4 -q disk.img 64M
	truncate -s 1G dump.img
	run guest --console console --memory 768 --module "$top/tests/modules/optest" --timeout 200 "${@:2}" \
		--qemu "-drive file=$PWD/disk.img,format=raw,if=virtio -drive file=$PWD/dump.img,format=raw,if=virtio" -- sh -ec "
		modprobe -a virtio_blk crc32c_generic ext4; mkdir -p /var/lib/oprofile; mount /dev/vda /var/lib/oprofile
		insmod \$GUEST_MODULES/optest.ko
		stall() { echo \$2 >/sys/module/optest/parameters/stall_us; taskset -c \$3 sh -c \"echo stall-\$1 0 >/proc/optest\"; }
		$1"
	tail -n 20 <<<"$output"
	[ "$status" != 124 ]
	console=$(tr -d '\r' <console)
	e2fsck -y disk.img || [ $? = 1 ]
	debugfs -R "rdump /samples ." disk.img
}

# A kernel for kdump, which copies the dump to the second disk.
LOAD_CRASH_KERNEL='
	mkdir -p root/proc root/dev; cp /bin/busybox init root
	for module in $(modprobe --show-depends -a virtio_pci virtio_blk | awk "\$1 == \"insmod\" && !seen[\$2]++ { print \$2 }"); do
		xzcat -f $module >root/${module##*/}.raw; echo /${module##*/}.raw >>root/modules
	done
	(cd root && find . | cpio --quiet -o -H newc) >next.cpio
	kexec --load-panic next.image --initrd=next.cpio --append="console=ttyS0 nr_cpus=1 no_timer_check reset_devices panic=-1"'

prepare_kdump() {
	printf '%s\n' '#!/busybox sh' '/busybox mount -t proc proc /proc' '/busybox mount -t devtmpfs dev /dev' \
		'for module in $(/busybox cat /modules); do /busybox insmod $module; done' \
		'/busybox dd if=/proc/vmcore of=/dev/vdb bs=1M conv=fsync' '/busybox reboot -f' >init
	chmod +x init
	cp -L "$(in_library "kernel_select $OPROFILE_TEST_KERNEL; echo \$kernel_image")" next.image
}

@test "a panic prints a digest, and the disk has all but the last moment" {
	dies "opcontrol --start --keep=3; burn 4 >/dev/null & stall preempt 3000000 1; echo c >/proc/sysrq-trigger"
	has "$console" "oprofile: the kernel has panicked.*oprofile: CPU 1 +[0-9]+% sh/[0-9]+: [^
]*optest_guilty"
	has "$(opreport samples/current)" "Trigger: +the recording was cut off.*optest_guilty"
}

@test "a hard lockup on all CPUs reaches the serial console, and a soft one is saved" {
	only_with_all
	for counters in "" --counters=amd; do
		rm -rf samples disk.img
		dies "echo 2 >/proc/sys/kernel/watchdog_thresh; echo 0 >/proc/sys/kernel/softlockup_panic
			taskset -c 0 opcontrol --start --keep=3 --save-on='log:hung task|soft lockup'
			stall preempt 8000000 1; sleep 3; opcontrol --shutdown; sync
			echo 0 >/proc/sys/kernel/watchdog; opcontrol --start --keep=3
			stall irqs 12000000 0 & stall irqs 12000000 1; echo b >/proc/sysrq-trigger" $counters
		has "$(opreport samples/incident-1)" "Trigger: +log:.*soft lockup.*optest_guilty.*sh \([0-9]+\) meanwhile"
		# What printk() has written has a time before it.
		has "$console" "
oprofile: CPU . has been stalled for 5 s[^[]*
oprofile: CPU . +[0-9]+% sh/[0-9]+ irqs-off: [^
]*optest_guilty"
	done
}

# expect_recovery DUMP
expect_recovery() {
	local before taken
	totals samples/current
	before=$stored
	[ "$(oprecover --session-dir=. "$1")" = incident-1 ]
	has "$(opreport samples/incident-1)" "Trigger: +crash.*Just before.* 0 +[0-9]+% +(9[0-9]|100)% +sh .*optest_guilty"
	totals samples/incident-1
	lacks "$header" incomplete
	[[ $lost = 0 && $stored -gt $before ]]
	# That count is from a moment before the panic.
	has "$console" "taken ([0-9+]+)"
	taken=$((BASH_REMATCH[1]))
	((stored >= taken && stored < taken + 250)) || fail "$stored were stored of $taken"
	has "$(opreport --format=folded samples/incident-1)" "vfs_write;proc_reg_write;optest_write;optest_stall_irqs;optest_guilty"
	refused "no session in .* waits for the samples" oprecover --session-dir=. "$1"
}

# recovers [GUEST-OPTION]...
recovers() {
	only_with_all
	prepare_kdump
	dies "$LOAD_CRASH_KERNEL
		opcontrol --start --keep=20 --frequency=500 --off-cpu; burn 2 >/dev/null
		rmmod optest; insmod \$GUEST_MODULES/optest.ko; kill -STOP \$(cat /var/lib/oprofile/lock)
		stall irqs 4000000 0 & stall irqs 4000000 1; wait
		echo \"<2>taken \$(cat /dev/oprofile/stats/cpu*/sample_received | xargs | tr ' ' +)\" >/dev/kmsg; echo c >/proc/sysrq-trigger" --append crashkernel=256M "$@"
	lacks "$console" "oprofile: the kernel has panicked"
	cp -a samples untouched
	expect_recovery dump.img
	rm -r samples
	mv untouched samples
	makedumpfile -c -d 31 dump.img filtered
	expect_recovery filtered
	refused "is no crash dump" oprecover --session-dir=. disk.img
}

@test "a crash dump gives back the samples that the daemon could not write" {
	recovers
}

@test "so it does with counters" {
	recovers --counters=amd
}
