# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154
# The Debian packages that each job needs, and how to get the missing ones.

# The programs link against these. The arm64 guest's root holds them too.
library_packages=(libc6-dev libsqlite3-dev libelf-dev libdw-dev libkmod-dev libjansson-dev
	libiberty-dev libpfm4-dev libdebuginfod-dev libxml2-dev zlib1g-dev libzstd-dev
	libprotobuf-c-dev libncurses-dev libbpf-dev libarchive-dev libtraceevent-dev)
build_packages=(gcc make help2man protobuf-c-compiler binutils-multiarch-dev libkdumpfile-dev libzydis-dev
	"${library_packages[@]}")
guest_packages=(gcc make qemu-system-x86 busybox-static cpio kmod xz-utils zstd)
arm64_packages=(qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
kernel_build_packages=(flex bison bc libssl-dev openssl perl)
emulator_packages=(ninja-build pkgconf libglib2.0-dev libattr1-dev zlib1g-dev python3-venv python3-tomli)
demo_packages=(fio)
test_packages=(bats jq gojq sqlite3 libcriterion-dev libfuse3-dev g++ bzip2 clang libclang-rt-14-dev
	linux-perf procps strace libbpf-dev lld mold lib32gcc-12-dev libc6-dev-i386 fio stress-ng iperf3
	debuginfod dwz llvm-14 python3 libxml2-utils tmux chromium chromium-driver python3-selenium
	golang-go golang-github-google-pprof-dev valgrind libdevel-nytprof-perl man-db systemd git curl)
# For the tests of --all.
long_test_packages=(build-essential debhelper dh-dkms dkms lintian debootstrap kexec-tools makedumpfile e2fsprogs)
bench_packages=(linux-perf fio stress-ng jq sqlite3 time python3 bpftrace libbpf-tools)
lint_packages=(clang-format clang-tidy sparse shellcheck git flake8 node-typescript perl xz-utils)
coverage_packages=(gcovr)

# packages_install PACKAGE...: install those that are missing, through sudo if need be.
packages_install() {
	local missing=() as_root=() present package
	command -v dpkg-query >/dev/null || return 0
	present=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
	for package; do
		grep -qxF "installed $package" <<<"$present" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	[ -z "$installed" ] || die "some packages are missing; run: sudo apt install ${missing[*]}"
	say "installing ${missing[*]}"
	[ "$(id -u)" = 0 ] || as_root=(sudo)
	quietly "read the package lists" "${as_root[@]}" apt-get update
	quietly "install ${missing[*]}" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}"
}

# need_commands COMMAND...: for systems whose packages have other names.
need_commands() {
	local missing=() name
	for name; do
		command -v "$name" >/dev/null || missing+=("$name")
	done
	[ ${#missing[@]} = 0 ] || die "these programs are missing: ${missing[*]}; docs/installing.md lists their packages"
}
