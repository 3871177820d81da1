# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The kernels that scripts/guest knows by name. Each is fetched or built once, into the cache.

# kernel_unpack_debian DIR ARCH FLAVOUR: FLAVOUR is the tail of a meta-package's name.
kernel_unpack_debian() {
	local dir=$1 arch=$2 flavour=$3 headers common kbuild release
	say "fetching Debian's linux-image-$flavour"
	debian_select "$arch"
	headers=$(debian_dependency "linux-headers-$flavour" '^linux-headers-')
	common=$(debian_dependency "$headers" '-common')
	kbuild=$(debian_dependency "$headers" '^linux-kbuild-')
	release=${headers#linux-headers-}
	debian_unpack "$dir" "$headers" "$common" "linux-image-$release"
	# Kbuild's helper programs run on the host.
	debian_select "$(dpkg --print-architecture)"
	debian_unpack "$dir" "$kbuild"

	sed -i "s|/usr/src/|$dir/usr/src/|" "$dir/usr/src/$headers/Makefile"
	# Without it, Kbuild does not ask for pahole to make BTF.
	rm -f "$dir/usr/src/$headers/vmlinux"
	[ -e "$dir/lib/modules" ] || ln -s usr/lib "$dir/lib"
	/sbin/depmod -b "$dir" "$release"
	ln -s "usr/src/$headers" "$dir/build"
	ln -s "boot/vmlinuz-$release" "$dir/image"
}

# Only vmlinux is kept: with its modules, the package unpacks to several gigabytes.
kernel_unpack_debug_file() {
	local dir=$1 release=$2
	say "fetching Debian's linux-image-$release-dbg"
	debian_select amd64
	debian_download "$dir" "linux-image-$release-dbg"
	# tar stops reading once it has the file, and dpkg complains of that.
	dpkg --fsys-tarfile "$dir"/*.deb 2>/dev/null |
		tar -xO --occurrence "./usr/lib/debug/boot/vmlinux-$release" >"$dir/vmlinux" || [ -s "$dir/vmlinux" ]
	rm "$dir"/*.deb
}

# kernel_debug_file NAME: print the path of that Debian kernel's vmlinux.
kernel_debug_file() {
	local release
	kernel_select "$1"
	release=$(ls "$kernel_root/lib/modules")
	once "$cache/vmlinux-$release" kernel_unpack_debug_file "$cache/vmlinux-$release" "$release"
	echo "$cache/vmlinux-$release/vmlinux"
}

kernel_unpack_source() {
	local dir=$1 package
	debian_select "$(dpkg --print-architecture)" trixie-backports
	package=$(debian_newest '^linux-source-[0-9]')
	say "fetching Debian's $package"
	debian_unpack "$dir/package" "$package"
	tar -C "$dir" --strip-components=1 -xf "$dir/package/usr/src/$package.tar.xz"
	rm -r "$dir/package"
}

# kernel_compile DIR FRAGMENT...
kernel_compile() {
	local dir=$1 source=$cache/linux-source option
	local make=(make -C "$source" "O=$dir/build")
	shift
	packages_install "${kernel_build_packages[@]}"
	once "$source" kernel_unpack_source "$source"
	say "building a kernel in $dir; this takes 10 to 20 minutes on two cores"
	quietly "configure the kernel" "${make[@]}" tinyconfig
	quietly "configure the kernel" env -C "$dir/build" \
		"$source/scripts/kconfig/merge_config.sh" -m .config "$@"
	quietly "configure the kernel" "${make[@]}" olddefconfig
	while read -r option; do
		grep -qxF -e "$option" "$dir/build/.config" || grep -qxF "# ${option%%=*} is not set" "$@" ||
			say "this kernel has no $option"
	done < <(grep -h '^CONFIG_' "$@")
	quietly "build the kernel" "${make[@]}" "-j$(nproc)" bzImage modules
	ln -s build/arch/x86/boot/bzImage "$dir/image"
}

# kernel_select NAME|BUILD-TREE: set kernel_name, kernel_arch, kernel_image, kernel_build, and
# kernel_root, which holds lib/modules (empty for a build tree).
# shellcheck disable=SC2034
kernel_select() {
	local fragments=("$top/scripts/lib/kernel.config")
	kernel_name=$1
	kernel_root=$cache/kernels/$1
	case $1 in
	6.1) once "$kernel_root" kernel_unpack_debian "$kernel_root" amd64 amd64 ;;
	6.12 | 6.12-cloud | 6.12-rt) once "$kernel_root" kernel_unpack_debian "$kernel_root" amd64 "$1-amd64" ;;
	arm64) once "$kernel_root" kernel_unpack_debian "$kernel_root" arm64 6.12-arm64 ;;
	latest | debug)
		[ "$1" = latest ] || fragments+=("$top/scripts/lib/kernel-debug.config")
		# A change of options makes a new kernel.
		kernel_root+=-$(grep -h CONFIG_ "${fragments[@]}" | sha256sum | cut -c1-8)
		once "$kernel_root" kernel_compile "$kernel_root" "${fragments[@]}"
		;;
	*)
		[ -f "$1/.config" ] || die "'$1' is no kernel name and no configured build tree;" \
			"give 6.1, 6.12, arm64, latest, debug, or the folder that holds .config"
		kernel_root=
		;;
	esac

	kernel_build=$(realpath "${kernel_root:-$1}${kernel_root:+/build}")
	kernel_arch=x86_64
	kernel_image=$kernel_build/arch/x86/boot/bzImage
	if grep -qx CONFIG_ARM64=y "$kernel_build/.config"; then
		kernel_arch=arm64
		kernel_image=$kernel_build/arch/arm64/boot/Image
	fi
	if [ -n "$kernel_root" ]; then
		kernel_image=$kernel_root/image
	else
		kernel_name=tree-$(sha256sum <<<"$kernel_build" | cut -c1-8)
	fi
	[ -f "$kernel_image" ] || die "$kernel_image is missing; build the kernel first"
}
