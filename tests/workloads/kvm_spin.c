// SPDX-License-Identifier: GPL-2.0-or-later
/* kvm_spin SECONDS: runs a virtual machine whose one CPU spins. */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* An x86 CPU starts 16 bytes before the end of this page. */
#define RESET_PAGE 0xfffff000
#define PAGE 4096

static int must(int result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static void time_is_up(int number)
{
	_exit(number != SIGALRM);
}

int main(int argc, char **argv)
{
	static _Alignas(PAGE) unsigned char code[PAGE] = { [PAGE - 16] = 0xeb, 0xfe }; /* jmp . */
	struct kvm_userspace_memory_region memory = { .guest_phys_addr = RESET_PAGE,
						      .memory_size = PAGE,
						      .userspace_addr = (uintptr_t)code };
	int kvm = must(open("/dev/kvm", O_RDWR), "/dev/kvm");
	int machine = must(ioctl(kvm, KVM_CREATE_VM, 0), "KVM_CREATE_VM");
	int cpu = must(ioctl(machine, KVM_CREATE_VCPU, 0), "KVM_CREATE_VCPU");

	must(ioctl(machine, KVM_SET_USER_MEMORY_REGION, &memory), "KVM_SET_USER_MEMORY_REGION");
	signal(SIGALRM, time_is_up);
	alarm(argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
	must(ioctl(cpu, KVM_RUN, 0), "KVM_RUN");
	errx(EXIT_FAILURE, "the virtual machine stopped");
}
