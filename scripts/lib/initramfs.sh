# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Build our programs and modules for the selected kernel, and pack a guest's first files.

build_dir=$top/build
[ -z "$installed" ] || build_dir=$cache/build

guest_programs=(oprofiled op{annotate,archive,control,erf,gprof,help,import,report,top} ocount)
# What the guest needs to reach the host, in the order of loading.
boot_modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci
	virtio_console netfs fscache 9pnet 9pnet_virtio 9p overlay)
boot_options=(BLK_DEV_INITRD DEVTMPFS TMPFS PROC_FS SYSFS MODULES MODULE_UNLOAD KALLSYMS
	PERF_EVENTS VIRTIO_PCI VIRTIO_CONSOLE NET_9P_VIRTIO 9P_FS OVERLAY_FS)
arm64_root_packages=(busybox-static bash coreutils grep sed mawk findutils util-linux mount kmod
	procps bats gojq sqlite3 "${library_packages[@]}")

check_kernel_options() {
	local missing=() option
	for option in "${boot_options[@]}"; do
		grep -q "^CONFIG_$option=[ym]" "$kernel_build/.config" || missing+=("-e $option")
	done
	[[ ${#missing[@]} = 0 || $kernel_root != / ]] ||
		die "the running kernel lacks ${missing[*]#-e }; give --kernel the folder of a kernel that you have built"
	[ ${#missing[@]} = 0 ] || die "this kernel lacks options that the guest needs; in its tree," \
		"run 'scripts/config -e VIRTIO_MENU -e NET_9P ${missing[*]}' and build it again"
}

arm64_root_unpack() {
	local dir=$1 packages link
	say "fetching a small arm64 root"
	debian_select arm64
	mapfile -t packages < <(debian_closure "${arm64_root_packages[@]}")
	debian_unpack "$dir" "${packages[@]}"
	# The cross linker would follow absolute links out of the root.
	find "$dir" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$dir$(readlink "$link")" "$link"
	done
	ln -sf mawk "$dir/usr/bin/awk"
	ln -sf bash "$dir/bin/sh"
	mkdir -p "$dir/root"
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$dir/etc/passwd"
}

# select_root: set guest_root and programs_dir, and the make arguments for the architecture.
select_root() {
	guest_root=/ busybox=$(command -v busybox)
	! ldd "$busybox" >/dev/null 2>&1 || die "$busybox needs libraries; install a static one, such as busybox-static"
	programs_dir=$build_dir
	[ -z "$installed" ] || programs_dir=$(dirname "$(dirname "$(realpath -s "$0")")")
	program_arguments=()
	module_arguments=()
	[ "$kernel_arch" = arm64 ] || return 0
	[ -z "$installed" ] || die "an arm64 guest needs programs of its own; use scripts/guest of a source tree"
	packages_install "${arm64_packages[@]}"
	guest_root=$(realpath "$cache")/arm64-root-$(sha256sum <<<"${arm64_root_packages[*]}" | cut -c1-8)
	once "$guest_root" arm64_root_unpack "$guest_root"
	programs_dir=$top/build/arm64 busybox=$guest_root/bin/busybox
	[ -e "$busybox" ] || busybox=$guest_root/usr/bin/busybox
	program_arguments=(O=build/arm64 "CC=aarch64-linux-gnu-gcc --sysroot=$guest_root"
		AR=aarch64-linux-gnu-ar "TOOLS=oprofiled opcontrol opreport ocount")
	module_arguments=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
}

# build_module SOURCE NAME: build in a copy, which keeps one kernel's objects from the next one.
build_module() {
	local source=$1 output=$build_dir/modules/$kernel_name-extra/$2 tools
	mapfile -t tools < <("$top/scripts/lib/kernel-tools" "$kernel_build")
	mkdir -p "$output"
	find "$output" \( -type l -o -name '*.ko' \) -delete
	(cd "$source" && find . -xtype f \( -name '*.[chS]' -o -name Kbuild -o -name Makefile \) \
		! -name '*.mod.c' -print0 | xargs -0r cp -p --parents -t "$output")
	quietly "build the module in $source" \
		make -C "$kernel_build" "-j$(nproc)" "M=$output" "${module_arguments[@]}" "${tools[@]}" modules
	# Two folders may build modules of one name, so each also has a folder of its own.
	mkdir -p "$stage/modules/$release/${source##*/}"
	find "$output" -name '*.ko' -exec cp -t "$stage/modules/$release" {} + \
		-exec cp -t "$stage/modules/$release/${source##*/}" {} +
}

# stage_programs MODULE-DIR...: fill $stage, which the guest sees as /opt/oprofile.
stage_programs() {
	local output=$build_dir/modules/$kernel_name dir name
	mkdir -p "$build_dir" "$stage/bin" "$stage/modules/$release"
	(
		flock 9
		[ -n "$installed" ] || quietly "build the programs" \
			make -C "$top" "-j$(nproc)" "${program_arguments[@]}" programs \
			${OPROFILE_GUEST_TARGET:+"$OPROFILE_GUEST_TARGET"}
		quietly "build oprofile.ko for $kernel_build" make -C "$top" "-j$(nproc)" modules \
			"KDIR=$kernel_build" "MODULE_DIR=$output" "${module_arguments[@]}"
		for name in "${guest_programs[@]}"; do
			[ ! -e "$programs_dir/bin/$name" ] || cp "$programs_dir/bin/$name" "$stage/bin"
		done
		cp "$busybox" "$stage/bin/busybox"
		cp "$output/oprofile.ko" "$stage/modules/$release"
		for dir; do
			build_module "$dir" "$(sha256sum <<<"$dir" | cut -c1-8)"
		done
	) 9>"$build_dir/.lock"
}

copy_boot_modules() {
	local dir=$1 tree=$kernel_build number=10 name file all
	[ ! -d "$kernel_root/lib/modules/$release" ] || tree=$kernel_root/lib/modules/$release/kernel
	all=$(find "$tree"/{drivers,fs,net} -name '*.ko' -o -name '*.ko.*')
	for name in "${boot_modules[@]}"; do
		file=$(grep -m1 -E "/$name\.ko(\.xz|\.zst|\.gz)?\$" <<<"$all") || continue
		number=$((number + 1))
		case $file in
		*.zst) zstd -dc "$file" ;;
		*.gz) gzip -dc "$file" ;;
		*) xz -dcf "$file" ;;
		esac >"$dir/$number-$name.ko"
	done
}

# Quote each word for any POSIX shell.
quote() {
	local word
	for word; do
		printf "'%s' " "${word//\'/\'\\\'\'}"
	done
}

# write_initramfs DIR FILE COMMAND...: DIR holds the stage already.
write_initramfs() {
	local dir=$1 file=$2 modules=
	shift 2
	mkdir "$dir/bin" "$dir/modules"
	ln "$stage/bin/busybox" "$dir/bin/busybox"
	install -m 755 "$top/scripts/lib/guest-init" "$dir/init"
	copy_boot_modules "$dir/modules"
	[ ! -d "$kernel_root/lib/modules/$release" ] || modules=$(realpath "$kernel_root/lib/modules/$release")
	cat >"$dir/settings" <<-EOF
		root=$(quote "$guest_root")
		directory=$(quote "$(pwd -P)")
		modules=$(quote "${kernel_root:+$modules}")
	EOF
	cat >"$stage/command" <<-EOF
		export HOME=/root LANG=C.UTF-8 GUEST_KERNEL=$kernel_name GUEST_COUNTERS=$counters GUEST_ICOUNT=$icount
		export GUEST_MODULES=/opt/oprofile/modules/$release
		export PATH=/opt/oprofile/bin:$(quote "$PATH:/usr/sbin:/usr/bin:/sbin:/bin")
		cd $(quote "$(pwd -P)") && exec /usr/bin/env -- $(quote "$@")
	EOF
	chmod -R a+rX "$dir"
	(cd "$dir" && find . | cpio --quiet -o -H newc -R 0:0) >"$file"
}
