/* The grammar of expressions, evaluated while it is parsed by recursive descent. */
#include "analysis/values/evaluate.h"

#include "analysis/values/lookup.h"
#include "analysis/values/operators.h"
#include "analysis/values/scanner.h"

#include <inttypes.h>

/* Those that DWARF has no operation for. */
enum { LOGICAL_OR = DW_OP_lo_user, LOGICAL_AND, REPEAT };

struct binary_operator {
	const char *text;
	uint8_t precedence, operation;
};

/* An operator comes after any longer one that starts with it. */
static const struct binary_operator binary_operators[] = {
	{ "||", 1, LOGICAL_OR },  { "&&", 2, LOGICAL_AND }, { "|", 3, DW_OP_or },
	{ "^", 4, DW_OP_xor },    { "&", 5, DW_OP_and },    { "==", 6, DW_OP_eq },
	{ "!=", 6, DW_OP_ne },    { "<<", 8, DW_OP_shl },   { ">>", 8, DW_OP_shr },
	{ "<=", 7, DW_OP_le },    { ">=", 7, DW_OP_ge },    { "<", 7, DW_OP_lt },
	{ ">", 7, DW_OP_gt },     { "@", 9, REPEAT },       { "+", 10, DW_OP_plus },
	{ "-", 10, DW_OP_minus }, { "*", 11, DW_OP_mul },   { "/", 11, DW_OP_div },
	{ "%", 11, DW_OP_mod },
};

static struct value parse_expression(struct scanner *scanner, int depth);

static struct value parse_register(struct scanner *scanner)
{
	struct focus *focus = scanner->focus;
	const struct arch *arch = focus->target->info.arch;
	const char *name = scan_name(scanner) ?: "";
	int number = register_named(arch, name);
	unsigned size = *name == 'e' ? 4 : arch->word_size;
	const struct type *type = type_basic(focus->catalog, TYPE_INTEGER, size, true);
	struct registers registers = { 0 };

	if (!*name)
		return value_fail(focus, "$ starts a register's name: earlier values aren't kept");
	if (number < 0)
		return value_fail(focus, "there is no register $%s: `regs` lists them", name);
	if (size == arch->word_size &&
	    (number == arch->pc || number == arch->sp || number == arch->fp))
		type = type_pointer(focus->catalog, value_void(focus).type);
	if (focus->place.task)
		registers = frame_place_registers(&focus->place, arch);
	if (!registers_has(&registers, (unsigned)number))
		return value_absent(
			type, frame_place_register_absence(&focus->place, arch, (unsigned)number));
	return value_from_integer(focus, type, registers.values[number]);
}

static struct value parse_name(struct scanner *scanner)
{
	struct focus *focus = scanner->focus;
	bool is_quoted = scan_peek(scanner) == '\'';
	const char *name = scan_name(scanner);
	struct meaning meaning = { .value = value_void(focus) };

	if (!name)
		return scan_fail(scanner, "a value");
	if (is_quoted && scan_text(scanner, "::")) {
		const char *inner = scan_name(scanner) ?: "";

		if (!lookup_in_file(focus, name, inner, &meaning))
			return value_fail(focus, "no source file %s defines \"%s\"", name, inner);
	} else if (!lookup_name(focus, NAMES_ORDINARY, name, &meaning)) {
		lookup_fail(focus, name);
		return value_void(focus);
	}
	return meaning.type ? value_fail(focus, "%s is a type, not a value", name) : meaning.value;
}

static struct value parse_primary(struct scanner *scanner, int depth)
{
	struct focus *focus = scanner->focus;
	const struct type *boolean = type_basic(focus->catalog, TYPE_BOOLEAN, 1, false);
	struct value value;

	if (scan_literal(scanner, &value))
		return value;
	if (scan_text(scanner, "$"))
		return parse_register(scanner);
	if (scan_keyword(scanner, "true"))
		return value_from_integer(focus, boolean, 1);
	if (scan_keyword(scanner, "false"))
		return value_from_integer(focus, boolean, 0);
	if (scan_keyword(scanner, "NULL") || scan_keyword(scanner, "nullptr"))
		return value_from_integer(focus,
					  type_pointer(focus->catalog, value_void(focus).type), 0);
	if (!scan_text(scanner, "("))
		return parse_name(scanner);
	value = parse_expression(scanner, depth + 1);
	scan_expect(scanner, ")");
	return value;
}

static void refuse_writing(struct scanner *scanner)
{
	if (scan_text(scanner, "++") || scan_text(scanner, "--") ||
	    (scan_peek(scanner) && scanner->at[strspn(scanner->at, "+-*/%&|^")] == '=' &&
	     strncmp(scanner->at, "==", 2) != 0))
		focus_fail(scanner->focus, "sonde never writes to a target: to compare, use ==");
}

static struct value parse_postfix(struct scanner *scanner, int depth)
{
	struct value value = parse_primary(scanner, depth);

	for (;;) {
		refuse_writing(scanner);
		if (scan_text(scanner, ".") || scan_text(scanner, "->")) {
			const char *name = scan_name(scanner);

			value = name ? value_select(scanner->focus, value, name)
				     : scan_fail(scanner, "a member's name");
		} else if (scan_text(scanner, "[")) {
			struct value index = parse_expression(scanner, depth + 1);

			scan_expect(scanner, "]");
			value = value_index(scanner->focus, value, index);
		} else if (scan_text(scanner, "(")) {
			return value_fail(
				scanner->focus,
				"sonde never runs code in a target, so it calls no function");
		} else {
			return value;
		}
	}
}

static const struct type *parse_cast(struct scanner *scanner)
{
	const char *start = scanner->at;
	const struct type *type = scan_text(scanner, "(") ? scan_type(scanner) : NULL;

	if (type)
		scan_expect(scanner, ")");
	else
		scanner->at = start;
	return type;
}

static struct value size_of(struct focus *focus, const struct type *type)
{
	type = type_complete(focus->catalog, type->kind == TYPE_REFERENCE ? type->target : type);
	if (type->is_incomplete || (type->size == 0 && (type->kind == TYPE_UNKNOWN || type->count)))
		return value_fail(focus, "the size of %s is unknown",
				  type_name(focus->catalog, type));
	return value_from_integer(
		focus, type_basic(focus->catalog, TYPE_INTEGER, focus->catalog->word_size, false),
		type->size);
}

static struct value logical_not(struct focus *focus, struct value value)
{
	return value_binary(
		focus, DW_OP_eq, value_truth(focus, value),
		value_from_integer(focus, type_basic(focus->catalog, TYPE_BOOLEAN, 1, false), 0));
}

static struct value parse_unary(struct scanner *scanner, int depth)
{
	struct focus *focus = scanner->focus;

	if (depth++ > EXPRESSION_DEPTH_MAX)
		return value_fail(focus, "the expression is nested more than %d deep",
				  EXPRESSION_DEPTH_MAX);
	refuse_writing(scanner);
	if (scan_text(scanner, "*"))
		return value_dereference(focus, parse_unary(scanner, depth));
	if (scan_text(scanner, "&"))
		return value_address(focus, parse_unary(scanner, depth));
	if (scan_text(scanner, "-"))
		return value_unary(focus, DW_OP_neg, parse_unary(scanner, depth));
	if (scan_text(scanner, "~"))
		return value_unary(focus, DW_OP_not, parse_unary(scanner, depth));
	if (scan_text(scanner, "!"))
		return logical_not(focus, parse_unary(scanner, depth));
	if (scan_text(scanner, "+"))
		return parse_unary(scanner, depth);
	if (scan_keyword(scanner, "sizeof"))
		return size_of(focus, parse_cast(scanner) ?: parse_unary(scanner, depth).type);
	const struct type *type = parse_cast(scanner);

	return type ? value_cast(focus, parse_unary(scanner, depth), type)
		    : parse_postfix(scanner, depth);
}

/* Whether the condition is known to come out so. */
static bool comes_out(struct focus *focus, struct value condition, bool outcome)
{
	struct value truth = value_truth(focus, condition);
	uint64_t holds;

	return value_integer(focus, &truth, &holds) == PRESENT && holds == outcome;
}

/* Values are read only when needed, so what isn't chosen may well be unreadable. */
static struct value choose(struct focus *focus, struct value condition, struct value yes,
			   struct value no)
{
	struct value truth = value_truth(focus, condition);
	uint64_t holds;
	enum absence absence = value_integer(focus, &truth, &holds);

	return absence ? value_lacking(yes.type, &truth, absence) : holds ? yes : no;
}

static struct value apply(struct focus *focus, uint8_t operation, struct value a, struct value b)
{
	switch (operation) {
	case LOGICAL_OR:
		return value_truth(focus, choose(focus, a, a, b));
	case LOGICAL_AND:
		return value_truth(focus, choose(focus, a, b, a));
	case REPEAT:
		return value_repeat(focus, a, b);
	default:
		return value_binary(focus, operation, a, b);
	}
}

static const struct binary_operator *peek_operator(struct scanner *scanner)
{
	for (size_t i = 0; scan_peek(scanner) && i < ARRAY_SIZE(binary_operators); i++)
		if (strncmp(scanner->at, binary_operators[i].text,
			    strlen(binary_operators[i].text)) == 0)
			return &binary_operators[i];
	return NULL;
}

static struct value parse_binary(struct scanner *scanner, int least_precedence, int depth)
{
	struct focus *focus = scanner->focus;
	struct value left = parse_unary(scanner, depth);
	const struct binary_operator *next;

	while ((next = peek_operator(scanner)) && next->precedence >= least_precedence) {
		bool is_or = next->operation == LOGICAL_OR;
		bool skips =
			(is_or || next->operation == LOGICAL_AND) && comes_out(focus, left, is_or);

		scan_text(scanner, next->text);
		focus->skipping += skips;
		struct value right = parse_binary(scanner, next->precedence + 1, depth);

		focus->skipping -= skips;
		left = apply(focus, next->operation, left, right);
	}
	return left;
}

static struct value parse_branch(struct scanner *scanner, bool skips, int depth)
{
	scanner->focus->skipping += skips;
	struct value value = parse_expression(scanner, depth + 1);

	scanner->focus->skipping -= skips;
	return value;
}

static struct value parse_expression(struct scanner *scanner, int depth)
{
	struct focus *focus = scanner->focus;
	struct value condition = parse_binary(scanner, 0, depth);

	if (!scan_text(scanner, "?"))
		return condition;
	struct value yes = parse_branch(scanner, comes_out(focus, condition, false), depth);

	scan_expect(scanner, ":");
	return choose(focus, condition, yes,
		      parse_branch(scanner, comes_out(focus, condition, true), depth));
}

static struct error *parse(struct focus *focus, const char *expression, struct value *out)
{
	struct scanner scanner = { .focus = focus, .at = expression };

	if (strlen(expression) > EXPRESSION_LENGTH_MAX)
		focus_fail(focus, "the expression is longer than %d bytes", EXPRESSION_LENGTH_MAX);
	*out = parse_expression(&scanner, 0);
	if (scan_peek(&scanner))
		scan_fail(&scanner, "an operator");
	return TAKE(focus->error);
}

struct error *evaluate(struct focus *focus, const char *expression, struct value *out)
{
	struct error *err = parse(focus, expression, out);

	return err || value_has_type(focus, out) ? err : TAKE(focus->error);
}

struct error *evaluate_type(struct focus *focus, const char *text, const struct type **out)
{
	struct scanner scanner = { .focus = focus, .at = text };
	struct meaning meaning;
	struct value value;

	/* Standing alone, a template's name needs no quotes. */
	if (*text && text[strlen(text) - 1] == '>' &&
	    lookup_name(focus, NAMES_ORDINARY, text, &meaning) && meaning.type) {
		*out = meaning.type;
		return TAKE(focus->error);
	}
	*out = scan_type(&scanner);
	if (*out && scan_peek(&scanner))
		scan_fail(&scanner, "the end of the type");
	if (*out || focus->error)
		return TAKE(focus->error);
	struct error *err = evaluate(focus, text, &value);

	*out = value.type;
	return err;
}

struct error *absence_error(enum absence absence, uint64_t address)
{
	if (absence == ABSENT_UNREADABLE)
		return error_new(ERROR_UNMAPPED,
				 "cannot read memory at 0x%" PRIx64 ": `maps` shows what is mapped",
				 address);
	if (absence == ABSENT_STALE)
		return error_new(ERROR_UNMAPPED,
				 "the stack at %#" PRIx64 " has changed since the look: "
				 "`stacks` takes a new one",
				 address);
	return error_new(ERROR_NOT_FOUND, "that value is not known: %s", absence_names[absence]);
}

struct error *evaluate_address(struct focus *focus, const char *expression, uint64_t *out)
{
	struct value value;
	struct error *err = parse(focus, expression, &value);

	if (err)
		return err;
	value = value_referent(focus, value);
	if (!type_is_integral(value.type) && value.type->kind != TYPE_POINTER)
		value = value_address(focus, value);
	enum absence absence = value_integer(focus, &value, out);

	*out = arch_address(focus->target->info.arch, *out);
	return TAKE(focus->error) ?: absence ? absence_error(absence, value.address) : NULL;
}
