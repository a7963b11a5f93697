/* The auxiliary vector from where the kernel put it, for when /proc's copy is closed to us. */
#include "targets/live/process.h"

#include <elf.h>

#define POINTERS_MAX (1U << 20)
#define AUXV_WORDS_MAX 256

void process_read_auxv_from_stack(struct process *process)
{
	struct target *t = &process->target;
	struct proc_stat stat;

	if (!proc_stat_read(process->tasks, process->living_tid, &stat))
		return;

	uint64_t size = t->info.arch->word_size, at = proc_stat_number(&stat, STAT_START_STACK);
	uint64_t count, word = 1;

	/* The count of arguments, their pointers and a zero; then the environment's and a zero. */
	if (!target_read_word(t, at, &count) || count > POINTERS_MAX)
		return;
	at += (count + 2) * size;
	for (unsigned i = 0; word && i < POINTERS_MAX && target_read_word(t, at, &word); i++)
		at += size;
	/* unsetenv leaves further zeros. */
	for (unsigned i = 0; i < POINTERS_MAX && target_read_word(t, at, &word) && !word; i++)
		at += size;
	count = 0;
	while (count < AUXV_WORDS_MAX && target_read_word(t, at + count * size, &word) &&
	       word != AT_NULL)
		count += 2;
	vector_reserve(&t->auxv, count * size);
	t->auxv.count = target_read_some(t, at, t->auxv.items, count * size);
	t->has_auxv_from_stack = true;
}
