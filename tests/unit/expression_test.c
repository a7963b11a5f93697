/* The DWARF expression machine, on hand-built operations. Results follow the DWARF 5 standard. */
#include "base/memory.h"
#include "frames/expression.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MEMORY_START 0x1000
#define OPS(...) (const Dwarf_Op[]){ __VA_ARGS__ }, ARRAY_SIZE(((const Dwarf_Op[]){ __VA_ARGS__ }))
#define OP(name, ...)                             \
	{                                         \
		.atom = DW_OP_##name, __VA_ARGS__ \
	}

static bool read_memory(UNUSED void *context, uint64_t address, void *buffer, size_t size)
{
	if (address != MEMORY_START)
		return false;
	memcpy(buffer, "\x11\x22\x33\x44\x55\x66\x77\x88", size);
	return true;
}

static struct expression_context context_for(const struct arch *arch)
{
	static const struct registers registers = { .known = REGISTER_BIT(7),
						    .values[7] = MEMORY_START + 8 };

	return (struct expression_context){ .arch = arch,
					    .registers = &registers,
					    .read = read_memory };
}

static uint64_t result_of(const struct arch *arch, const Dwarf_Op *ops, size_t count)
{
	struct expression_context context = context_for(arch);
	uint64_t result;
	bool is_value;

	assert_int_equal(expression_evaluate(ops, count, &context, &result, &is_value),
			 EXPRESSION_OK);
	return result;
}

static enum expression_status status_of(const Dwarf_Op *ops, size_t count)
{
	struct expression_context context = context_for(&arch_x86_64);

	return expression_evaluate(ops, count, &context, &(uint64_t){ 0 }, &(bool){ false });
}

static void test_loads_have_the_machines_width(UNUSED void **state)
{
	assert_int_equal(result_of(&arch_x86_64, OPS(OP(breg7, .number = -8), OP(deref))),
			 0x8877665544332211);
	assert_int_equal(result_of(&arch_i386, OPS(OP(breg7, .number = -8), OP(deref))),
			 0x44332211);
	assert_int_equal(result_of(&arch_i386, OPS(OP(lit1), OP(lit2), OP(minus))), UINT32_MAX);
	assert_int_equal(result_of(&arch_i386, OPS(OP(consts, .number = -1), OP(lit0), OP(lt))), 1);
}

static void test_rot_moves_the_top_to_third(UNUSED void **state)
{
	assert_int_equal(result_of(&arch_x86_64, OPS(OP(lit1), OP(lit2), OP(lit3), OP(rot))), 2);
	assert_int_equal(result_of(&arch_x86_64, OPS(OP(lit1), OP(lit2), OP(lit3), OP(rot),
						     OP(pick, .number = 2))),
			 3);
}

static void test_branches_go_by_byte_offset(UNUSED void **state)
{
	assert_int_equal(result_of(&arch_x86_64,
				   OPS(OP(lit5, .offset = 0), OP(lit1, .offset = 1),
				       OP(bra, .number = 1, .offset = 2), OP(lit9, .offset = 5))),
			 5);
	assert_int_equal(status_of(OPS(OP(skip, .number = -3, .offset = 0))), EXPRESSION_INVALID);
}

static void test_the_least_integer_over_minus_one_does_not_trap(UNUSED void **state)
{
	assert_int_equal(result_of(&arch_x86_64, OPS(OP(const8s, .number = INT64_MIN),
						     OP(consts, .number = -1), OP(div))),
			 INT64_MIN);
}

static void test_each_failure_has_its_status(UNUSED void **state)
{
	assert_int_equal(status_of(OPS(OP(breg6))), EXPRESSION_NEEDS_REGISTER);
	assert_int_equal(status_of(OPS(OP(regx, .number = 999))), EXPRESSION_NEEDS_REGISTER);
	assert_int_equal(status_of(OPS(OP(lit0), OP(deref))), EXPRESSION_UNREADABLE);
	assert_int_equal(status_of(OPS(OP(lit1), OP(lit0), OP(div))), EXPRESSION_INVALID);
	assert_int_equal(status_of(OPS(OP(plus))), EXPRESSION_INVALID);
	assert_int_equal(status_of(OPS(OP(fbreg))), EXPRESSION_INVALID);
	assert_int_equal(status_of(OPS(OP(lit0), OP(convert, .number = 42))), EXPRESSION_INVALID);
}

static void test_a_piece_that_is_gone_spares_the_others(UNUSED void **state)
{
	const Dwarf_Op ops[] = { OP(piece, .number = 4), OP(reg7),
				 OP(bit_piece, .number = 3, .number2 = 2) };
	struct expression_context context = context_for(&arch_x86_64);
	struct expression_piece piece;
	size_t position = 0;

	assert_true(expression_next_piece(ops, ARRAY_SIZE(ops), &position, &context, &piece));
	assert_int_equal(piece.status, EXPRESSION_GONE);
	assert_int_equal(piece.bit_size, 32);
	assert_true(expression_next_piece(ops, ARRAY_SIZE(ops), &position, &context, &piece));
	assert_int_equal(piece.status, EXPRESSION_OK);
	assert_int_equal(piece.number, MEMORY_START + 8);
	assert_int_equal(piece.bit_offset, 2);
	assert_false(expression_next_piece(ops, ARRAY_SIZE(ops), &position, &context, &piece));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_loads_have_the_machines_width),
		cmocka_unit_test(test_rot_moves_the_top_to_third),
		cmocka_unit_test(test_branches_go_by_byte_offset),
		cmocka_unit_test(test_the_least_integer_over_minus_one_does_not_trap),
		cmocka_unit_test(test_each_failure_has_its_status),
		cmocka_unit_test(test_a_piece_that_is_gone_spares_the_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
