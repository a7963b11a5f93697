/* The stack machine that runs DWARF expressions. */
#include "frames/expression.h"

#include "frames/operand.h"

#include <dwarf.h>

#define STACK_MAX 64
#define STEPS_MAX 4096 /* a branch can loop */
#define BRANCH_SIZE 3

/* The first failure latches in piece->status, and ends the run after the current operation. */
struct machine {
	const struct expression_context *context;
	const Dwarf_Op *ops;
	size_t count, next;
	struct operand stack[STACK_MAX];
	size_t depth;
	struct expression_piece *piece;
};

static void report(struct machine *m, enum expression_status status)
{
	if (m->piece->status == EXPRESSION_OK)
		m->piece->status = status;
}

static bool require(struct machine *m, bool condition)
{
	if (!condition)
		report(m, EXPRESSION_INVALID);
	return condition;
}

static struct operand word(const struct machine *m, uint64_t bits)
{
	return operand_like((struct operand){ .size = m->context->arch->word_size }, bits);
}

static void push(struct machine *m, struct operand operand)
{
	if (require(m, m->depth < STACK_MAX))
		m->stack[m->depth++] = operand;
}

static void push_word(struct machine *m, uint64_t bits)
{
	push(m, word(m, bits));
}

static struct operand pop(struct machine *m)
{
	return require(m, m->depth > 0) ? m->stack[--m->depth] : word(m, 0);
}

static void pick(struct machine *m, uint64_t index)
{
	if (require(m, index < m->depth))
		push(m, m->stack[m->depth - 1 - index]);
}

/* Moves the top entry down to be the count'th. */
static void rotate(struct machine *m, size_t count)
{
	if (!require(m, count <= m->depth))
		return;
	struct operand *lowest = &m->stack[m->depth - count], top = m->stack[m->depth - 1];

	memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
	*lowest = top;
}

static uint64_t read_register(struct machine *m, uint64_t number)
{
	if (registers_has(m->context->registers, number))
		return m->context->registers->values[number];
	report(m, EXPRESSION_NEEDS_REGISTER);
	return 0;
}

static void load(struct machine *m, struct operand like, uint64_t size)
{
	uint64_t address = pop(m).bits;
	uint8_t bytes[8] = { 0 };
	struct cursor c = cursor_over(bytes, sizeof(bytes));

	if (!require(m, size <= sizeof(bytes)) || m->piece->status != EXPRESSION_OK)
		return;
	if (!m->context->read(m->context->context, address, bytes, size))
		report(m, EXPRESSION_UNREADABLE);
	push(m, operand_like(like, cursor_u64(&c)));
}

static void branch(struct machine *m, const Dwarf_Op *op)
{
	uint64_t target = op->offset + BRANCH_SIZE + (uint64_t)(int16_t)op->number;

	for (m->next = 0; m->next < m->count; m->next++)
		if (m->ops[m->next].offset == target)
			return;
	require(m, (int64_t)target > (int64_t)m->ops[m->count - 1].offset);
}

/* The base type that a typed operation names. */
static struct operand type_of(struct machine *m, const Dwarf_Op *op)
{
	struct operand type = word(m, 0);
	Dwarf_Die die;

	require(m, dwarf_getlocation_die(m->context->attribute, op, &die) == 0 &&
			   operand_of_type(&die, &type));
	return type;
}

static void convert(struct machine *m, const Dwarf_Op *op, bool keep_bits)
{
	struct operand like = op->number ? type_of(m, op) : word(m, 0);
	struct operand from = pop(m), result = operand_like(like, from.bits);

	if (keep_bits || require(m, operand_convert(from, like, &result)))
		push(m, result);
}

static void push_typed_constant(struct machine *m, const Dwarf_Op *op)
{
	struct operand like = type_of(m, op);
	Dwarf_Attribute constant;
	Dwarf_Block block = { 0 };

	if (!require(m, dwarf_getlocation_attr(m->context->attribute, op, &constant) == 0 &&
				dwarf_formblock(&constant, &block) == 0))
		return;
	struct cursor c = cursor_over(block.data, block.length);

	push(m, operand_like(like, cursor_uint(&c, like.size)));
	require(m, !c.failed);
}

/* An entry of .debug_addr. */
static uint64_t indexed_constant(struct machine *m, const Dwarf_Op *op)
{
	Dwarf_Attribute entry;
	Dwarf_Word value = 0;

	require(m, dwarf_getlocation_attr(m->context->attribute, op, &entry) == 0 &&
			   (dwarf_formaddr(&entry, &value) == 0 ||
			    dwarf_formudata(&entry, &value) == 0));
	return value;
}

static void push_entry_value(struct machine *m, const Dwarf_Op *op)
{
	const struct expression_context *context = m->context;
	struct operand like = word(m, 0);
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;
	uint64_t number, value = 0;

	if (dwarf_getlocation_attr(context->attribute, op, &inner) != 0 ||
	    dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1) {
		report(m, EXPRESSION_GONE);
		return;
	}
	number = ops->number;
	if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31)
		number = ops->atom - DW_OP_reg0;
	else if (ops->atom == DW_OP_regval_type || ops->atom == DW_OP_GNU_regval_type)
		like = type_of(m, ops);
	else if (!require(m, ops->atom == DW_OP_regx))
		return;
	report(m, context->hooks->entry_value(context->context, NULL, number, &value));
	push(m, operand_like(like, value));
}

/* The operations that only a variable's expression has. */
static void run_hook(struct machine *m, const Dwarf_Op *op)
{
	const struct expression_context *context = m->context;
	uint64_t value = 0;
	Dwarf_Die parameter;

	if (!require(m, context->hooks))
		return;
	switch (op->atom) {
	case DW_OP_fbreg:
		report(m, context->hooks->frame_base(context->context, &value));
		push_word(m, value + op->number);
		break;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		report(m,
		       context->hooks->thread_local_address(context->context, pop(m).bits, &value));
		push_word(m, value);
		break;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		push_entry_value(m, op);
		break;
	case DW_OP_GNU_parameter_ref:
		if (require(m, dwarf_getlocation_die(context->attribute, op, &parameter) == 0))
			report(m, context->hooks->entry_value(context->context, &parameter, 0,
							      &value));
		push_word(m, value);
		break;
	default:
		report(m, EXPRESSION_INVALID);
	}
}

/* Those that refer to the debug information around the expression. */
static bool run_typed(struct machine *m, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		push_word(m, indexed_constant(m, op) + m->context->bias);
		return true;
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		push_word(m, indexed_constant(m, op));
		return true;
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		push_typed_constant(m, op);
		return true;
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		push(m, operand_like(type_of(m, op), read_register(m, op->number)));
		return true;
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		load(m, type_of(m, op), op->number);
		return true;
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		convert(m, op, false);
		return true;
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		convert(m, op, true);
		return true;
	default:
		return false;
	}
}

static bool run_arithmetic(struct machine *m, const Dwarf_Op *op)
{
	struct operand a, b;

	switch (op->atom) {
	case DW_OP_abs:
	case DW_OP_neg:
	case DW_OP_not:
		a = pop(m);
		require(m, operand_unary(op->atom, &a));
		break;
	case DW_OP_plus_uconst:
		a = pop(m);
		a = operand_like(a, a.bits + op->number);
		break;
	case DW_OP_and ... DW_OP_mul:
	case DW_OP_or:
	case DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
		b = pop(m);
		a = pop(m);
		require(m, operand_binary(op->atom, a, b, &a));
		break;
	case DW_OP_eq ... DW_OP_ne:
		b = pop(m);
		a = word(m, operand_compare(op->atom, pop(m), b));
		break;
	default:
		return false;
	}
	push(m, a);
	return true;
}

/* Those that say what kind of place the result is. */
static bool run_place(struct machine *m, const Dwarf_Op *op)
{
	Dwarf_Block block = { 0 };

	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		push_word(m, read_register(m, op->atom == DW_OP_regx
						      ? op->number
						      : (uint64_t)op->atom - DW_OP_reg0));
		m->piece->kind = PIECE_NUMBER;
		return true;
	case DW_OP_stack_value:
		m->piece->kind = PIECE_NUMBER;
		return true;
	case DW_OP_implicit_value:
		if (require(m, dwarf_getlocation_implicit_value(m->context->attribute, op,
								&block) == 0))
			m->piece->bytes = cursor_over(block.data, block.length);
		m->piece->kind = PIECE_BYTES;
		return true;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		require(m,
			dwarf_getlocation_die(m->context->attribute, op, &m->piece->pointee) == 0);
		m->piece->number = op->number2;
		m->piece->kind = PIECE_IMPLICIT_POINTER;
		return true;
	case DW_OP_GNU_uninit:
		report(m, EXPRESSION_GONE);
		return true;
	default:
		return false;
	}
}

static void run_operation(struct machine *m, const Dwarf_Op *op)
{
	const struct expression_context *context = m->context;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push_word(m, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts: /* libdw has extended the signed ones */
		push_word(m, op->number);
		break;
	case DW_OP_addr:
		push_word(m, op->number + context->bias);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_word(m, read_register(m, op->atom - DW_OP_breg0) + op->number);
		break;
	case DW_OP_bregx:
		push_word(m, read_register(m, op->number) + op->number2);
		break;
	case DW_OP_call_frame_cfa:
		if (!context->cfa)
			report(m, EXPRESSION_NEEDS_REGISTER);
		push_word(m, context->cfa);
		break;
	case DW_OP_push_object_address:
		require(m, context->object);
		push_word(m, context->object);
		break;
	case DW_OP_deref:
		load(m, word(m, 0), context->arch->word_size);
		break;
	case DW_OP_deref_size:
		load(m, word(m, 0), op->number);
		break;
	case DW_OP_dup:
		pick(m, 0);
		break;
	case DW_OP_over:
		pick(m, 1);
		break;
	case DW_OP_pick:
		pick(m, op->number);
		break;
	case DW_OP_drop:
		pop(m);
		break;
	case DW_OP_swap:
		rotate(m, 2);
		break;
	case DW_OP_rot:
		rotate(m, 3);
		break;
	case DW_OP_bra:
	case DW_OP_skip:
		if (op->atom == DW_OP_skip || pop(m).bits)
			branch(m, op);
		break;
	case DW_OP_nop:
		break;
	default:
		if (!run_arithmetic(m, op) && !run_place(m, op) && !run_typed(m, op))
			run_hook(m, op);
	}
}

static void run(const Dwarf_Op *ops, size_t count, const struct expression_context *context,
		struct expression_piece *piece)
{
	struct machine m = { .context = context, .ops = ops, .count = count, .piece = piece };

	if (context->object)
		push_word(&m, context->object);
	for (int steps = 0; m.next < count && piece->status == EXPRESSION_OK; steps++)
		if (require(&m, steps < STEPS_MAX))
			run_operation(&m, &ops[m.next++]);
	if (piece->kind == PIECE_MEMORY || piece->kind == PIECE_NUMBER)
		piece->number = pop(&m).bits;
}

enum expression_status expression_evaluate(const Dwarf_Op *ops, size_t count,
					   const struct expression_context *context,
					   uint64_t *result, bool *is_value)
{
	struct expression_piece piece = { 0 };

	run(ops, count, context, &piece);
	*result = piece.number;
	*is_value = piece.kind == PIECE_NUMBER;
	return piece.kind == PIECE_MEMORY || *is_value ? piece.status : EXPRESSION_INVALID;
}

bool expression_next_piece(const Dwarf_Op *ops, size_t count, size_t *position,
			   const struct expression_context *context, struct expression_piece *out)
{
	size_t start = *position, end = start;

	if (start >= count)
		return false;
	while (end < count && ops[end].atom != DW_OP_piece && ops[end].atom != DW_OP_bit_piece)
		end++;
	*position = end + 1;
	*out = (struct expression_piece){ .status = end > start ? EXPRESSION_OK : EXPRESSION_GONE };
	run(ops + start, end - start, context, out);
	if (end < count && ops[end].atom == DW_OP_piece) {
		out->bit_size = ops[end].number * 8;
	} else if (end < count) {
		out->bit_size = ops[end].number;
		out->bit_offset = ops[end].number2;
	}
	return true;
}
