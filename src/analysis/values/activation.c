/* Running DWARF expressions in a frame: its registers, its base, and what its caller passed. */
#include "analysis/values/activation.h"

#include "analysis/values/thread_local.h"
#include "symbols/data/call_site.h"

static const struct frame *frame_of(const struct activation *activation)
{
	return frame_place_frame(&activation->place);
}

/* The next machine frame out, if it is certain. An interpreter's frames have no registers. */
static bool find_caller(const struct activation *activation, struct frame_place *out)
{
	const struct trace *trace = activation->place.task->trace;

	for (size_t i = activation->place.frame + 1; i < trace->registers.count; i++) {
		const struct frame *frame = &trace->frames.items[i];

		if (trace->registers.items[i].known) {
			*out = (struct frame_place){ .task = activation->place.task, .frame = i };
			/* The chain of frame pointers skips any function that keeps none. */
			return !frame->guessed && frame->walker != WALKER_FP;
		}
	}
	return false;
}

/* Where the CFA was found without the frame pointer, the rule that ties the two gives that back. */
static void recover_frame_pointer(struct activation *activation)
{
	const struct frame *frame = frame_of(activation);
	unsigned fp = activation->focus->target->info.arch->fp;
	SCOPED(memory_drop) Dwarf_Frame *rules = NULL;
	Dwarf_Op *ops;
	size_t count;

	if (!registers_has(&activation->registers, fp) && !frame->guessed &&
	    dwarf_cfi_addrframe(module_eh_frame(frame->module), frame_lookup_offset(frame),
				&rules) == 0 &&
	    dwarf_frame_cfa(rules, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx &&
	    ops->number == fp)
		registers_set(&activation->registers, fp, activation->cfa - ops->number2);
}

void activation_of_frame(struct focus *focus, struct frame_place place,
			 const struct frame_scope *scope, struct activation *out)
{
	struct frame_place caller;

	*out = (struct activation){
		.focus = focus,
		.image = frame_place_image(&place, focus->target),
		.place = place,
		.scope = *scope,
		.registers = frame_place_registers(&place, focus->target->info.arch),
	};
	if (find_caller(out, &caller)) {
		out->cfa = frame_place_frame(&caller)->sp;
		recover_frame_pointer(out);
	}
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	struct activation *activation = context;

	activation->reason = focus_read(activation->focus, address, buffer, size);
	return activation->reason == PRESENT;
}

static enum expression_status fail(struct activation *activation, enum absence reason)
{
	activation->reason = reason;
	return EXPRESSION_GONE;
}

static enum expression_status frame_base(void *context, uint64_t *address)
{
	struct activation *activation = context;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	bool is_value;

	if (!activation_operations(
		    activation,
		    dwarf_attr(&activation->scope.function, DW_AT_frame_base, &attribute), &ops,
		    &count))
		return EXPRESSION_GONE;
	const struct frame *frame = frame_of(activation);
	struct expression_context plain = activation_context(activation, &attribute);

	/* Until the prologue has stored the arguments, their slots hold what was there before. */
	if (!frame->is_caller && frame_scope_in_prologue(&activation->scope, frame->offset))
		return fail(activation, ABSENT_FRAME_NOT_SET_UP);
	plain.hooks = NULL;
	enum expression_status status = expression_evaluate(ops, count, &plain, address, &is_value);

	/* An epilogue has restored the caller's frame pointer. */
	if (status == EXPRESSION_OK && activation->cfa && *address > activation->cfa)
		return fail(activation, ABSENT_FRAME_NOT_SET_UP);
	return status;
}

static enum expression_status thread_local_hook(void *context, uint64_t offset, uint64_t *address)
{
	struct activation *activation = context;
	enum absence absence = thread_local_block(activation->focus, activation->image, address);

	*address += offset;
	return absence ? fail(activation, absence) : EXPRESSION_OK;
}

/* Whether the call went straight to the callee, and not to a function that jumped there. */
static bool calls_directly(struct activation *caller, Dwarf_Die *site, struct activation *callee)
{
	unsigned target_attribute = dwarf_hasattr(site, DW_AT_call_target)
					    ? DW_AT_call_target
					    : DW_AT_GNU_call_site_target;
	uint64_t entry, target;

	if (!function_entry(&callee->scope.function, &entry) ||
	    function_may_tail_call(&callee->scope.function))
		return false;
	if (activation_compute(caller, site, target_attribute, &target) == EXPRESSION_OK)
		return target == entry + callee->image->bias;
	return call_site_leads_to(site, caller->image->module, callee->image->module, entry);
}

static enum expression_status entry_value(void *context, Dwarf_Die *parameter, uint64_t number,
					  uint64_t *value)
{
	struct activation *callee = context, caller;
	struct frame_place place;
	struct frame_scope scope;
	Dwarf_Die site, argument;

	if (!callee->place.task || callee->hops >= HOPS_MAX || !find_caller(callee, &place) ||
	    !frame_place_scope(&place, &scope))
		return EXPRESSION_GONE;
	activation_of_frame(callee->focus, place, &scope, &caller);
	caller.hops = callee->hops + 1;
	if (!caller.image || !frame_of(&caller)->is_caller ||
	    !call_site_find(&scope.function, frame_of(&caller)->offset, &site) ||
	    !call_site_argument(&site, parameter, number, &argument) ||
	    !calls_directly(&caller, &site, callee))
		return EXPRESSION_GONE;
	unsigned name = dwarf_hasattr(&argument, DW_AT_call_value) ? DW_AT_call_value
								   : DW_AT_GNU_call_site_value;

	return activation_compute(&caller, &argument, name, value) ? EXPRESSION_GONE
								   : EXPRESSION_OK;
}

struct expression_context activation_context(struct activation *activation,
					     Dwarf_Attribute *attribute)
{
	static const struct expression_hooks hooks = { frame_base, thread_local_hook, entry_value };

	return (struct expression_context){
		.arch = activation->focus->target->info.arch,
		.registers = &activation->registers,
		.read = read_memory,
		.context = activation,
		.bias = activation->image->bias,
		.cfa = activation->cfa,
		.attribute = attribute,
		.hooks = &hooks,
	};
}

bool activation_operations(struct activation *activation, Dwarf_Attribute *attribute,
			   Dwarf_Op **ops, size_t *count)
{
	if (!attribute || !activation->image)
		return false;
	if (!activation->place.task)
		return dwarf_getlocation(attribute, ops, count) == 0 && *count > 0;
	return dwarf_getlocation_addr(attribute, frame_lookup_offset(frame_of(activation)), ops,
				      count, 1) > 0 &&
	       *count > 0;
}

enum expression_status activation_compute(struct activation *activation, Dwarf_Die *die,
					  unsigned attribute_name, uint64_t *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	bool is_value;

	if (!activation_operations(activation, dwarf_attr(die, attribute_name, &attribute), &ops,
				   &count))
		return EXPRESSION_GONE;
	struct expression_context context = activation_context(activation, &attribute);

	return expression_evaluate(ops, count, &context, out, &is_value);
}

static enum absence register_absence(const struct activation *activation)
{
	const struct arch *arch = activation->focus->target->info.arch;

	if (!activation->place.task)
		return ABSENT_OPTIMIZED_OUT;
	if (frame_of(activation)->guessed)
		return ABSENT_GUESSED_FRAME;
	/* With all that a call preserves at hand, the register is one that it didn't preserve. */
	if (frame_of(activation)->is_caller && activation->cfa &&
	    !(arch->callee_saved & ~activation->registers.known))
		return ABSENT_OPTIMIZED_OUT;
	return ABSENT_REGISTER;
}

enum absence activation_absence(struct activation *activation, enum expression_status status)
{
	enum absence reason = activation->reason;

	activation->reason = PRESENT;
	switch (status) {
	case EXPRESSION_OK:
		return PRESENT;
	case EXPRESSION_NEEDS_REGISTER:
		return register_absence(activation);
	case EXPRESSION_INVALID:
		return ABSENT_UNSUPPORTED;
	default:
		return reason ?: ABSENT_OPTIMIZED_OUT;
	}
}
