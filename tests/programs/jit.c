/*
 * jit map|dump: a tiny JIT for x86-64 that describes its code in a perf map or a jitdump. It prints
 * "ready" and sleeps in: rest, "jit inner", jit_outer, main. The place of "jit inner" had the name
 * "replaced" first. SIGUSR1 makes it compile jit_late and sleep there, after printing "late".
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOT_SIZE 64
#define PAGE 4096

typedef void function(void);

static FILE *out;
static int dumping;
static uint8_t *arena;
static const char *greeting = "ready";

static void put(uint64_t value, size_t size)
{
	fwrite(&value, size, 1, out);
}

static void put_record(uint32_t id, size_t body_size)
{
	put(id, 4);
	put(16 + body_size, 4);
	put(0, 8);
}

static void describe(const uint8_t *code, const char *name)
{
	static const char file[] = "script.toy";

	if (!dumping) {
		fprintf(out, "%lx %x %s\n", (unsigned long)code, SLOT_SIZE, name);
		fflush(out);
		return;
	}
	/* The prologue is line 10, and the call is line 11. */
	put_record(2, 16 + 2 * (16 + sizeof(file)));
	put((uintptr_t)code, 8);
	put(2, 8);
	for (int i = 0; i < 2; i++) {
		put((uintptr_t)code + 4 * i, 8);
		put(10 + i, 8);
		fwrite(file, sizeof(file), 1, out);
	}
	put_record(0, 40 + strlen(name) + 1 + SLOT_SIZE);
	put(getpid(), 4);
	put(gettid(), 4);
	put((uintptr_t)code, 8);
	put((uintptr_t)code, 8);
	put(SLOT_SIZE, 8);
	put((code - arena) / SLOT_SIZE, 8);
	fwrite(name, strlen(name) + 1, 1, out);
	fwrite(code, SLOT_SIZE, 1, out);
	fflush(out);
}

static function *compile(int slot, const char *name, function *callee)
{
	uint8_t *code = arena + slot * SLOT_SIZE;

	memcpy(code, "\x55\x48\x89\xe5\x48\xb8", 6); /* push rbp; mov rbp, rsp; mov rax, callee */
	memcpy(code + 6, &callee, 8);
	memcpy(code + 14, "\xff\xd0\x5d\xc3", 4); /* call rax; pop rbp; ret */
	describe(code, name);
	return (function *)code;
}

static void rest(void)
{
	sigset_t wanted;
	int number;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	puts(greeting);
	fflush(stdout);
	sigwait(&wanted, &number);
}

int main(int argc, char **argv)
{
	char path[64];

	dumping = argc > 1 && strcmp(argv[1], "dump") == 0;
	snprintf(path, sizeof(path), dumping ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	out = fopen(path, "w+");
	arena = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (!out || arena == MAP_FAILED)
		return 1;
	if (dumping) {
		const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };

		fwrite(header, sizeof(header), 1, out);
		mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0);
	}
	compile(0, "replaced", rest);
	compile(1, "jit_outer", compile(0, "jit inner", rest))();
	greeting = "late";
	for (function *late = compile(2, "jit_late", rest);;)
		late();
}
