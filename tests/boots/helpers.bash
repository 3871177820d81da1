# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For the tests that boot guests themselves, and look at them from outside.

# shellcheck source=tests/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# in_library CODE...: with the functions that the scripts share.
in_library() {
	bash -c 'set -euo pipefail; for name in common packages debian kernels; do . "$0/$name.sh"; done
		eval "$*"' "$top/scripts/lib" "$@"
}

# If $through is set, that command starts the guest.
guest() {
	${through:-} "$top/scripts/guest" --kernel "${OPROFILE_TEST_KERNEL:-6.12}" --own-qemu --timeout 900 "$@"
}

build_tree() {
	in_library "kernel_select $1; echo \$kernel_build"
}
