/*
 * The program of the stored cores. It uses no library, so that its cores hold nothing but its own
 * bytes. A second thread waits on a futex; the first crashes, or with -DLINGER waits too.
 */
#include <asm/unistd.h>
#include <linux/auxvec.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#define FRAME __attribute__((noipa))
#define INLINED inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define VDSO_BYTES_MAX 16384

/* Each ENTRY ends the stack, by leaving the return address undefined. */
#define ENTRY(name, link, body)                                                                  \
	__asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n"              \
		".cfi_startproc\n.cfi_undefined " #link "\n" body "\n.cfi_endproc\n.size " #name \
		", . - " #name)

#if defined __x86_64__
#define TRAP "syscall"
#define REGISTERS(F) F(number, "rax") F(a, "rdi") F(b, "rsi") F(c, "rdx") F(d, "r10")
#define RESULT r_number
#define CLOBBERS "rcx", "r11", "memory"
ENTRY(_start, rip, "mov %rsp, %rdi; call begin; hlt");
ENTRY(thread_start, rip, "call waiter; hlt");
#define TRAP_AND_BRANCH "syscall; test %%eax, %%eax; jz thread_start"
#elif defined __i386__
#define TRAP "int $0x80"
#define REGISTERS(F) F(number, "eax") F(a, "ebx") F(b, "ecx") F(c, "edx") F(d, "esi")
#define RESULT r_number
#define CLOBBERS "memory"
ENTRY(_start, eip, "push %esp; call begin; hlt");
ENTRY(thread_start, eip, "call waiter; hlt");
#define TRAP_AND_BRANCH "int $0x80; test %%eax, %%eax; jz thread_start"
#else
#define TRAP "svc 0"
#define REGISTERS(F) F(number, "x8") F(a, "x0") F(b, "x1") F(c, "x2") F(d, "x3")
#define RESULT r_a
#define CLOBBERS "memory"
ENTRY(_start, x30, "mov x0, sp; bl begin; brk 0");
ENTRY(thread_start, x30, "bl waiter; brk 0");
#define TRAP_AND_BRANCH "svc 0; cbz x0, thread_start"
#endif

#define BIND(value, name) register long r_##value __asm__(name) = value;
#define ENTER_KERNEL(code)                              \
	REGISTERS(BIND)                                 \
	__asm__ volatile(code                           \
			 : "+r"(r_number), "+r"(r_a)    \
			 : "r"(r_b), "r"(r_c), "r"(r_d) \
			 : CLOBBERS);                   \
	return RESULT

int gate, other_gate;
int *volatile nowhere;
static char thread_stack[8192] __attribute__((aligned(16)));

static INLINED long call(long number, long a, long b, long c, long d)
{
	ENTER_KERNEL(TRAP);
}

static INLINED long call_and_start_thread(long number, long a, long b, long c, long d)
{
	ENTER_KERNEL(TRAP_AND_BRANCH);
}

FRAME static void wait_at(int *word)
{
	for (;;)
		call(__NR_futex, (long)word, FUTEX_WAIT_PRIVATE, 0, 0);
}

FRAME void waiter(void)
{
	call(__NR_prctl, PR_SET_NAME, (long)"waiter", 0, 0);
	wait_at(&gate);
	NO_TAIL_CALL();
}

FRAME static void store(int value)
{
#ifdef LINGER
	call(__NR_write, 1, (long)"ready\n", value, 0);
	wait_at(&other_gate);
	NO_TAIL_CALL();
#else
	*nowhere = value;
#endif
}

static INLINED void update(int value)
{
	store(value);
	NO_TAIL_CALL();
}

FRAME static void commit(int value)
{
	update(value);
}

/* The vdso is the kernel's code, and would be saved with the rest. */
static void unmap_vdso(long *stack)
{
	long *entry = stack + stack[0] + 2;

	while (*entry++)
		;
	for (; entry[0] != AT_NULL; entry += 2)
		if (entry[0] == AT_SYSINFO_EHDR)
			call(__NR_munmap, entry[1], VDSO_BYTES_MAX, 0, 0);
}

FRAME void begin(long *stack)
{
	unmap_vdso(stack);
	call_and_start_thread(__NR_clone, THREAD_FLAGS | CLONE_SYSVSEM,
			      (long)(thread_stack + sizeof(thread_stack)), 0, 0);
	call(__NR_nanosleep, (long)(const long[]){ 1, 0 }, 0, 0, 0); /* for it to reach its wait */
	commit(6);
	NO_TAIL_CALL();
}
