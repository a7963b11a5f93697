/* Decoding a g, and walking the stack of a goroutine that is on no thread. */
#include "runtimes/go/stack.h"

#include "base/addresses.h"

#define STATUS_SCANNED 0x1000

static inline uint64_t field_at(const uint8_t *bytes, struct go_field whole, size_t offset,
				size_t size)
{
	struct cursor c = cursor_at(cursor_over(bytes, whole.whole), whole.offset + offset);

	return cursor_uint(&c, size);
}

static uint64_t word_of(const uint8_t *bytes, struct go_field field)
{
	return field_at(bytes, field, 0, 8);
}

struct goroutine goroutine_decode(const struct go *go, uint64_t address, const uint8_t *bytes)
{
	const struct go_layout *layout = &go->layout;
	struct goroutine g = {
		.address = address,
		.id = word_of(bytes, layout->g_goid),
		.status = field_at(bytes, layout->g_atomicstatus, 0, 4) & ~STATUS_SCANNED,
		.low = word_of(bytes, layout->g_stack),
		.high = field_at(bytes, layout->g_stack, 8, 8),
		.pc = word_of(bytes, layout->g_syscallpc),
		.sp = word_of(bytes, layout->g_syscallsp),
		.m = word_of(bytes, layout->g_m),
		.locked_m = word_of(bytes, layout->g_lockedm),
		.waiting = word_of(bytes, layout->g_waiting),
		.defers = word_of(bytes, layout->g__defer),
		.creator = word_of(bytes, layout->g_gopc),
		.start = word_of(bytes, layout->g_startpc),
		.waiting_since = word_of(bytes, layout->g_waitsince),
	};

	if (!g.sp) {
		g.pc = field_at(bytes, layout->g_sched, layout->gobuf_pc.offset, 8);
		g.sp = field_at(bytes, layout->g_sched, layout->gobuf_sp.offset, 8);
		g.link = field_at(bytes, layout->g_sched, layout->gobuf_lr.offset, 8);
	}
	if (g.status == STATUS_LEAKED)
		g.status = STATUS_WAITING;
	/* The counter goes up each time that it stops running. A collection may move its stack. */
	g.fingerprint = fingerprint_add(g.id, g.status);
	g.fingerprint = fingerprint_add(g.fingerprint, g.pc);
	g.fingerprint = fingerprint_add(g.fingerprint, g.high - g.sp);
	g.fingerprint =
		fingerprint_add(g.fingerprint, field_at(bytes, layout->g_trackingSeq, 0, 1));
	return g;
}

bool goroutine_read(struct go *go, uint64_t address, struct goroutine *out)
{
	SCOPED(memory_drop) uint8_t *bytes = xmalloc(go->layout.g_goid.whole);

	if (!remote_read(&go->memory, address, bytes, go->layout.g_goid.whole))
		return false;
	*out = goroutine_decode(go, address, bytes);
	return true;
}

uint64_t go_stack_word(const struct go_stack *stack, uint64_t address)
{
	uint64_t within = address - stack->copy.start, word;

	if (within >= stack->copy.size || stack->copy.size - within < sizeof(word))
		return go_word(stack->go, address);
	memcpy(&word, stack->copy.bytes + within, sizeof(word));
	return le64toh(word);
}

uint64_t go_stack_argument(const struct go_stack *stack, size_t frame, size_t position)
{
	const struct go_frame *callee = &stack->frames.items[frame];
	uint64_t end = go_frame_end(stack->go, callee->site, callee->sp);

	return go_stack_word(stack, end + 8 * (position + !go_pushes_return(stack->go)));
}

void go_stack_walk(struct go_stack *stack, const struct goroutine *goroutine, size_t limit)
{
	struct go *go = stack->go;
	uint64_t sp = goroutine->sp, link = goroutine->link;
	const struct go_site *site = go_site_at(go, goroutine->pc);

	/* One that has yet to start is at no return address. */
	if (!site || site->function.start + go->bias != goroutine->pc)
		site = go_site_at(go, goroutine->pc - 1);
	stack->frames.count = 0;
	stack->has_callback = false;
	stack->end = END_CORRUPT_STACK;
	while (site && sp >= goroutine->low && sp < goroutine->high) {
		if (stack->frames.count == limit) {
			stack->end = END_FRAME_LIMIT;
			return;
		}
		vector_push(&stack->frames, (struct go_frame){ site, sp });
		if (site->exit == EXIT_NONE || site->exit == EXIT_CALLBACK) {
			stack->has_callback = site->exit == EXIT_CALLBACK;
			stack->end = END_OUTERMOST;
			return;
		}

		uint64_t end = go_frame_end(go, site, sp);
		uint64_t pc = end == sp ? link
					: go_stack_word(stack, go_pushes_return(go) ? end - 8 : sp);
		bool is_injected = site->exit == EXIT_INJECTED;

		link = 0;
		if (is_injected && !go_pushes_return(go)) {
			link = go_stack_word(stack, end);
			end += INJECTED_FRAME_SIZE;
		}
		sp = end;
		site = go_site_at(go, pc - !is_injected);
	}
}
