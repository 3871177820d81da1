# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=sh
# Runs under KVM: kvm.sh BURN "CLOCK...". The clock "timer" stands for that sampler.
set -e
dmesg | grep -q 'Hypervisor detected: KVM'
dmesg | grep -qi 'APIC routing to.*x2apic'
case $GUEST_KERNEL in
6.1 | 6.12) dmesg | grep -q 'PV spinlocks enabled' ;;
esac
echo 1 >/proc/sys/kernel/unknown_nmi_panic
for clock in $2; do
	option=--nmi-clock=$clock
	[ "$clock" != timer ] || option=--sampler=timer
	opcontrol --run --frequency=100 "$option" -- "$1" 2
	[ ! -e /sys/module/oprofile ]
done
