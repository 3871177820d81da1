# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=sh
# Runs in a guest, from memory alone: the host's files do not survive a suspend.
set -e
if [ "$1" != inside ]; then
	mkdir /run/root
	cd /run/root
	mkdir -p dev proc sys run opt
	cp -a /opt/oprofile opt
	cp "$0" "$1" .
	for library in $(ldd /opt/oprofile/bin/op[cr]* /opt/oprofile/bin/oprofiled | grep -o '/lib[^ ]*' | sort -u); do
		cp --parents -L "$library" .
	done
	for dir in dev proc sys; do
		mount --rbind /$dir $dir
	done
	exec chroot . /opt/oprofile/bin/busybox sh "/${0##*/}" inside
fi
# Only the console still works after a suspend.
exec >/dev/console 2>&1
for option in --sampler=nmi-timer --sampler=timer --event=cpu-clock:1000000; do
	opcontrol --start --sampler=auto --separate=cpu $option
	echo 0 >/sys/class/rtc/rtc0/wakealarm
	echo +8 >/sys/class/rtc/rtc0/wakealarm
	echo mem >/sys/power/state
	busybox taskset 2 /burn 1
	opcontrol --deinit
	opreport -l cpu:1 | busybox grep burn_sixty
	opcontrol --reset
done
