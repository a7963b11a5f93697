/* An interpreter of the few x86-64 and aarch64 instructions that accessors are compiled into. */
#include "arch/accessor.h"

#include "arch/instruction.h"

#define STEPS_MAX 200
#define STACK_WORDS 64
/* The private stack lies at addresses that no process can map. */
#define STACK_BASE UINT64_C(0x8000000000000000)
#define STACK_END (STACK_BASE + 8 * STACK_WORDS)

enum { RAX = 0, RSP = 4, RBP = 5, RDI = 7 };
/* To most aarch64 instructions 31 means zero, which stays unknown here; to the rest it means sp. */
enum { X0 = 0, LR = 30, ZERO_OR_SP = 31, SP = 32 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

struct machine {
	const struct accessor_memory *memory;
	struct registers registers; /* in the order of their encoding */
	uint64_t stack[STACK_WORDS];
	uint64_t pc;
	bool failed;
};

/* What a ModRM byte names: a register, and another register or a place in memory. */
struct operands {
	unsigned reg, other;
	bool in_memory;
	uint64_t address;
};

static uint64_t get(struct machine *m, unsigned number)
{
	m->failed |= !registers_has(&m->registers, number);
	return m->registers.values[number];
}

static uint64_t load(struct machine *m, uint64_t address)
{
	uint64_t value = 0;

	if (address >= STACK_BASE && address < STACK_END)
		return m->stack[(address - STACK_BASE) / 8];
	m->failed |= m->memory->read(m->memory->context, address, &value, 8) != 8;
	return le64toh(value);
}

static void store(struct machine *m, uint64_t address, uint64_t value)
{
	if (address >= STACK_BASE && address < STACK_END)
		m->stack[(address - STACK_BASE) / 8] = value;
	else
		m->failed = true;
}

static void push(struct machine *m, uint64_t value)
{
	store(m, m->registers.values[RSP] -= 8, value);
}

static uint64_t pop(struct machine *m)
{
	return load(m, (m->registers.values[RSP] += 8) - 8);
}

static uint64_t next_pc(const struct machine *m, const struct cursor *code)
{
	return m->pc + INSTRUCTION_SIZE_MAX - code->left;
}

static struct operands read_operands(struct machine *m, struct cursor *code, unsigned rex)
{
	static const size_t displacement_sizes[] = { 0, 1, 4, 0 };
	unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;
	struct operands out = { .reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0),
				.other = base | (rex & REX_B ? 8 : 0),
				.in_memory = mode != 3 };
	bool from_pc = mode == 0 && base == RBP;
	size_t size = from_pc ? 4 : displacement_sizes[mode];

	if (!out.in_memory)
		return out;
	if (base == RSP)
		m->failed |= cursor_u8(code) != 0x24 || (rex & REX_X); /* an index is too clever */
	out.address = (uint64_t)sign_extend(cursor_uint(code, size), size);
	out.address += from_pc ? next_pc(m, code) : get(m, out.other);
	return out;
}

/* mov, lea, and add or sub of a small constant, all 64 bits wide. */
static void move(struct machine *m, struct cursor *code, unsigned opcode, unsigned rex)
{
	struct operands at = read_operands(m, code, rex);

	if (opcode == 0x8b)
		registers_set(&m->registers, at.reg,
			      at.in_memory ? load(m, at.address) : get(m, at.other));
	else if (opcode == 0x8d)
		registers_set(&m->registers, at.reg, at.address);
	else if (opcode == 0x89 && at.in_memory)
		store(m, at.address, get(m, at.reg));
	else if (opcode == 0x89)
		registers_set(&m->registers, at.other, get(m, at.reg));
	else if (opcode == 0x83 && !at.in_memory && (at.reg == 0 || at.reg == 5))
		registers_set(&m->registers, at.other,
			      get(m, at.other) +
				      (at.reg ? -1 : 1) * sign_extend(cursor_u8(code), 1));
	else
		m->failed = true;
}

/* A call or a jump, direct or through a slot. Gives where it goes. */
static uint64_t transfer(struct machine *m, struct cursor *code, unsigned opcode)
{
	size_t size = opcode == 0xeb ? 1 : 4;
	bool calls = opcode == 0xe8;
	uint64_t target;

	if (opcode == 0xff) {
		struct operands at = read_operands(m, code, 0);

		calls = at.reg == 2;
		m->failed |= !at.in_memory || (!calls && at.reg != 4);
		target = load(m, at.address);
	} else {
		target = (uint64_t)sign_extend(cursor_uint(code, size), size);
		target += next_pc(m, code);
	}
	if (calls)
		push(m, next_pc(m, code));
	return target;
}

/* Carries out one instruction and gives the address of the next. */
static uint64_t step_x86_64(struct machine *m, struct cursor code)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

	if (memcmp(code.at, endbr64, sizeof(endbr64)) == 0)
		return m->pc + sizeof(endbr64);
	unsigned opcode = cursor_u8(&code), rex = 0;

	if (opcode == 0xf2 || opcode == 0xf3) /* bnd jmp, rep ret */
		opcode = cursor_u8(&code);
	if (opcode >> 4 == 4) {
		rex = opcode;
		opcode = cursor_u8(&code);
	}
	unsigned named = (opcode & 7) | (rex & REX_B ? 8 : 0);

	if (opcode == 0xc3)
		return pop(m);
	if (opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb || opcode == 0xff)
		return transfer(m, &code, opcode);
	if (opcode >> 3 == 0x50 >> 3) {
		push(m, m->registers.values[named]);
	} else if (opcode >> 3 == 0x58 >> 3) {
		registers_set(&m->registers, named, pop(m));
	} else if (opcode >> 3 == 0xb8 >> 3) {
		registers_set(&m->registers, named, cursor_uint(&code, rex & REX_W ? 8 : 4));
	} else if (opcode == 0xc9) {
		registers_set(&m->registers, RSP, get(m, RBP));
		registers_set(&m->registers, RBP, pop(m));
	} else if (rex & REX_W) {
		move(m, &code, opcode, rex);
	} else {
		m->failed |= opcode != 0x90;
	}
	return next_pc(m, &code);
}

static uint64_t bits(uint32_t word, unsigned first, unsigned count)
{
	return word >> first & ((1U << count) - 1);
}

static uint64_t signed_bits(uint32_t word, unsigned first, unsigned count)
{
	uint64_t sign = UINT64_C(1) << (count - 1);

	return (bits(word, first, count) ^ sign) - sign;
}

static unsigned register_or_sp(uint32_t word, unsigned first)
{
	return bits(word, first, 5) == ZERO_OR_SP ? SP : bits(word, first, 5);
}

/* A load or store of one register or a pair. An odd mode moves the base: 1 afterwards, 3 first. */
static void load_or_store(struct machine *m, uint32_t word, unsigned count, uint64_t offset,
			  unsigned mode)
{
	unsigned base = register_or_sp(word, 5);
	uint64_t start = get(m, base), address = mode == 1 ? start : start + offset;

	for (unsigned i = 0; i < count; i++, address += 8) {
		unsigned number = bits(word, 10 * i, 5);

		if (bits(word, 22, 1))
			registers_set(&m->registers, number, load(m, address));
		else
			store(m, address, m->registers.values[number]);
	}
	if (mode & 1)
		registers_set(&m->registers, base, start + offset);
}

static void compute(struct machine *m, uint32_t word)
{
	uint64_t constant = bits(word, 10, 12) << 12 * bits(word, 22, 1);
	uint64_t distance = signed_bits(word, 5, 19) << 2 | bits(word, 29, 2);
	unsigned to = bits(word, 0, 5), second = bits(word, 16, 5);

	if ((word & 0xbf800000) == 0x91000000) /* add or sub of a constant */
		registers_set(&m->registers, register_or_sp(word, 0),
			      get(m, register_or_sp(word, 5)) +
				      (bits(word, 30, 1) ? -constant : constant));
	else if ((word & 0xffe0fc00) == 0x8b000000) /* add */
		registers_set(&m->registers, to, get(m, bits(word, 5, 5)) + get(m, second));
	else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		registers_set(&m->registers, to, get(m, second));
	else if ((word & 0x9f000000) == 0x10000000) /* adr */
		registers_set(&m->registers, to, m->pc + distance);
	else if ((word & 0x9f000000) == 0x90000000) /* adrp */
		registers_set(&m->registers, to, (m->pc & ~UINT64_C(0xfff)) + (distance << 12));
	else /* only hints are left, such as those that sign a return address */
		m->failed |= (word & 0xfffff01f) != 0xd503201f;
}

static uint64_t step_aarch64(struct machine *m, struct cursor code)
{
	uint32_t word = cursor_u32(&code);

	if ((word & 0xffbffc1f) == 0xd61f0000) /* br, ret */
		return get(m, bits(word, 5, 5));
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		if (bits(word, 31, 1))
			registers_set(&m->registers, LR, m->pc + 4);
		return m->pc + 4 * signed_bits(word, 0, 26);
	}
	if ((word & 0xff800000) == 0xf9000000) /* ldr, str */
		load_or_store(m, word, 1, 8 * bits(word, 10, 12), 0);
	else if ((word & 0xffa00000) == 0xf8000000) /* the same, with a signed offset */
		load_or_store(m, word, 1, signed_bits(word, 12, 9), bits(word, 10, 2));
	else if ((word & 0xfe000000) == 0xa8000000) /* ldp, stp */
		load_or_store(m, word, 2, 8 * signed_bits(word, 15, 7), bits(word, 23, 2));
	else
		compute(m, word);
	return m->pc + 4;
}

bool accessor_evaluate(const struct arch *arch, const struct accessor_memory *memory,
		       uint64_t address, uint64_t object, uint64_t *result)
{
	bool is_arm = arch == &arch_aarch64;
	struct machine m = { .memory = memory,
			     .pc = address,
			     .failed = !is_arm && arch != &arch_x86_64 };

	registers_set(&m.registers, is_arm ? X0 : RDI, object);
	registers_set(&m.registers, is_arm ? SP : RSP, STACK_END);
	if (is_arm)
		registers_set(&m.registers, LR, STACK_END);
	else
		push(&m, STACK_END);
	for (int steps = 0; steps < STEPS_MAX && !m.failed && m.pc != STACK_END; steps++) {
		uint8_t code[INSTRUCTION_SIZE_MAX] = { 0 };

		m.failed = !memory->read(memory->context, m.pc, code, sizeof(code));
		m.pc = (is_arm ? step_aarch64 : step_x86_64)(&m, cursor_over(code, sizeof(code)));
	}
	*result = get(&m, is_arm ? X0 : RAX);
	return !m.failed && m.pc == STACK_END;
}
