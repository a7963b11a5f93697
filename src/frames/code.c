/* Following the flow of machine code while tracking sp. */
#include "frames/code.h"

#include "arch/instruction.h"

/* Instructions to follow: in a function of known bounds, and where it may run on into others. */
#define BUDGET_BOUNDED 100000
#define BUDGET_OPEN 4000

#define DEPTH_UNKNOWN INT64_MIN

struct code {
	struct target *target;
	struct decoder *decoder;
	bool decoder_failed;
	struct map depths;     /* of int64_t, by struct question */
	struct map calls;      /* of struct call_check, likewise */
	struct map calls_made; /* of struct addresses, by return address */
};

struct question {
	uint64_t from, pc;
};

struct visit {
	int64_t depth; /* before the instruction */
	uint8_t size;
};

struct path {
	uint64_t address;
	int64_t depth;
};

/* A depth that several paths must agree on. */
struct meeting {
	bool reached;
	int64_t depth;
};

struct flow {
	struct code *code;
	struct code_range bounds;
	size_t budget;
	struct map visits; /* of struct visit, by address */
	VECTOR(struct path) paths;
	struct meeting returns, computed_jumps;
	struct addresses *calls; /* if not NULL, gets the address after each call */
	bool incomplete;         /* some path couldn't be followed */
};

struct code *code_new(struct target *t)
{
	struct code *code = xcalloc(1, sizeof(*code));

	code->target = t;
	return code;
}

void code_free(struct code *code)
{
	if (!code)
		return;
	decoder_close(code->decoder);
	map_free(&code->depths);
	map_free(&code->calls);
	map_each(struct addresses, list, &code->calls_made)
		vector_free(list);
	map_free(&code->calls_made);
	free(code);
}

static bool has_decoder(struct code *code)
{
	if (!code->decoder && !code->decoder_failed) {
		SCOPED(error_drop)
		struct error *err = decoder_open(code->target->info.arch, &code->decoder);

		code->decoder_failed = err != NULL;
		if (err)
			warnings_add(code->target->warnings, WARNING_NO_DECODER, "%s",
				     err->message);
	}
	return code->decoder;
}

/* The file is preferred to memory, which may hold a debugger's breakpoints. */
static bool decode_at(struct code *code, uint64_t address, struct instruction *out)
{
	const struct image *image = address_space_image_at(code->target->space, address);
	struct cursor bytes =
		image ? module_bytes(image->module, address - image->bias) : cursor_over(NULL, 0);
	uint8_t copy[INSTRUCTION_SIZE_MAX];

	if (bytes.left == 0)
		bytes = cursor_over(copy,
				    target_read_some(code->target, address, copy, sizeof(copy)));
	return bytes.left && has_decoder(code) &&
	       decoder_decode(code->decoder, bytes, address, out);
}

static void meet(struct meeting *meeting, int64_t depth)
{
	meeting->depth = meeting->reached && meeting->depth != depth ? DEPTH_UNKNOWN : depth;
	meeting->reached = true;
}

/* Where a jump or call goes: directly, or through a slot of the GOT. 0 if it is computed. */
static uint64_t destination(struct code *code, const struct instruction *instruction)
{
	uint64_t pointer = 0, slot = instruction->memory;

	if (instruction->target)
		return instruction->target;
	if (!slot && instruction->flow == FLOW_JUMP) {
		const struct image *image =
			address_space_image_at(code->target->space, instruction->address);
		uint64_t stub = instruction->address - STUB_BYTES_BEFORE_JUMP;

		slot = image ? arch_stub_slot(code->target->info.arch,
					      module_bytes(image->module, stub - image->bias), stub)
			     : 0;
	}
	return slot && target_read_word(code->target, slot, &pointer) ? pointer : 0;
}

static void go_on(struct flow *flow, const struct instruction *instruction, int64_t depth)
{
	bool jumps = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
	uint64_t to = jumps ? destination(flow->code, instruction) : 0;

	if (instruction->flow == FLOW_RETURN)
		meet(&flow->returns, depth);
	if (depth != DEPTH_UNKNOWN)
		depth = instruction->stack_effect == STACK_LOST ? DEPTH_UNKNOWN
								: depth - instruction->stack_delta;
	if (to)
		vector_push(&flow->paths, (struct path){ to, depth });
	flow->incomplete |= jumps && !to;
	/* At depth 0 it is a tail call, and else a switch. */
	if (jumps && !to && depth != 0)
		meet(&flow->computed_jumps, depth);
	if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
	    instruction->flow == FLOW_BRANCH)
		vector_push(&flow->paths,
			    (struct path){ instruction->address + instruction->size, depth });
}

static void follow(struct flow *flow, uint64_t address, int64_t depth)
{
	vector_push(&flow->paths, (struct path){ address, depth });
	while (flow->paths.count > 0) {
		struct path path = flow->paths.items[--flow->paths.count];
		struct instruction instruction;
		bool is_new;

		if (path.address < flow->bounds.start || path.address >= flow->bounds.end)
			continue;

		struct visit *visit =
			map_obtain_u64(&flow->visits, path.address, sizeof(*visit), &is_new);

		if (!is_new && (visit->depth == path.depth || visit->depth == DEPTH_UNKNOWN))
			continue;
		visit->depth = is_new ? path.depth : DEPTH_UNKNOWN;
		if (flow->budget == 0 || !decode_at(flow->code, path.address, &instruction)) {
			flow->incomplete = true;
			continue;
		}
		flow->budget--;
		visit->size = instruction.size;
		if (flow->calls && is_new && instruction.flow == FLOW_CALL)
			vector_push(flow->calls, instruction.address + instruction.size);
		go_on(flow, &instruction, visit->depth);
	}
}

static void flow_drop(struct flow *flow)
{
	map_free(&flow->visits);
	vector_free(&flow->paths);
}

static struct flow open_flow(struct code *code)
{
	return (struct flow){ .code = code, .bounds = { 0, UINT64_MAX }, .budget = BUDGET_OPEN };
}

/* Code that no direct jump reaches is taken for a switch's cases, at the switch's depth. */
static void follow_switch_cases(struct flow *flow)
{
	for (uint64_t address = flow->bounds.start; address < flow->bounds.end && flow->budget;) {
		const struct visit *visit = map_find_u64(&flow->visits, address);
		struct instruction instruction;

		if (visit && visit->size)
			address += visit->size;
		else if (visit || !decode_at(flow->code, address, &instruction))
			return;
		else if (instruction.is_padding)
			address += instruction.size;
		else
			follow(flow, address, flow->computed_jumps.depth);
	}
}

bool code_depth_from_entry(struct code *code, struct code_range function, uint64_t pc,
			   int64_t *depth)
{
	struct question question = { function.start, pc };
	bool is_new;
	int64_t *answer =
		map_obtain(&code->depths, &question, sizeof(question), sizeof(*answer), &is_new);

	if (is_new) {
		/* A function may end with a call that never returns, so pc may be its end. */
		SCOPED(flow_drop)
		struct flow flow = {
			.code = code,
			.bounds = { function.start, MAX(function.end, pc + 1) },
			.budget = BUDGET_BOUNDED,
		};

		follow(&flow, function.start, 0);
		if (flow.computed_jumps.reached)
			follow_switch_cases(&flow);

		const struct visit *visit = map_find_u64(&flow.visits, pc);

		*answer = visit && flow.budget ? visit->depth : DEPTH_UNKNOWN;
	}
	*depth = *answer;
	return *depth >= 0;
}

bool code_depth_to_return(struct code *code, uint64_t pc, int64_t *depth)
{
	struct question question = { 0, pc };
	bool is_new;
	int64_t *answer =
		map_obtain(&code->depths, &question, sizeof(question), sizeof(*answer), &is_new);

	if (is_new) {
		SCOPED(flow_drop) struct flow flow = open_flow(code);

		follow(&flow, pc, 0);
		*answer = flow.returns.reached && flow.returns.depth != DEPTH_UNKNOWN
				  ? -flow.returns.depth
				  : DEPTH_UNKNOWN;
	}
	*depth = *answer;
	return *depth >= 0;
}

static struct call_check check_one_call(struct code *code, const struct instruction *call,
					uint64_t pc)
{
	SCOPED(flow_drop) struct flow flow = open_flow(code);
	uint64_t entry = destination(code, call);

	if (!entry)
		return (struct call_check){ .verdict = CALL_POSSIBLE };
	follow(&flow, entry, 0);

	const struct visit *visit = map_find_u64(&flow.visits, pc);

	if (visit)
		return (struct call_check){ CALL_LEADS_HERE, visit->depth >= 0 && flow.budget,
					    visit->depth };

	/* A pointer in memory may have changed since, and a landing pad has no jump to it. */
	const struct image *image = address_space_image_at(code->target->space, pc - 1);
	struct code_range function;

	if (image && function_range(image->module, pc - 1 - image->bias, &function) &&
	    map_find_u64(&flow.visits, function.start + image->bias))
		return (struct call_check){ .verdict = CALL_LEADS_HERE };
	return (struct call_check){ .verdict = flow.incomplete || !call->target ? CALL_POSSIBLE
										: CALL_ELSEWHERE };
}

/* The sizes that a call can have, the likeliest first. */
static const uint8_t call_sizes[] = { 5, 6, 2, 3, 4, 7, 8 };

static bool find_call(struct code *code, uint64_t return_address, struct instruction *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(call_sizes); i++) {
		if (!decode_at(code, return_address - call_sizes[i], call) ||
		    call->flow != FLOW_CALL || call->size != call_sizes[i])
			continue;
		/* Bytes that merely look like a direct call rarely aim at anything. */
		if (!call->target || address_space_mapping_at(code->target->space, call->target))
			return true;
	}
	return false;
}

struct call_check code_check_call(struct code *code, uint64_t return_address, uint64_t pc)
{
	struct question question = { return_address, pc };
	bool is_new;
	struct call_check *answer =
		map_obtain(&code->calls, &question, sizeof(question), sizeof(*answer), &is_new);
	struct instruction call;

	if (is_new)
		*answer = find_call(code, return_address, &call)
				  ? check_one_call(code, &call, pc)
				  : (struct call_check){ .verdict = CALL_ABSENT };
	return *answer;
}

const struct addresses *code_calls_made(struct code *code, uint64_t return_address)
{
	bool is_new;
	struct addresses *answer =
		map_obtain_u64(&code->calls_made, return_address, sizeof(*answer), &is_new);
	struct instruction call;

	if (is_new && find_call(code, return_address, &call) && destination(code, &call)) {
		SCOPED(flow_drop) struct flow flow = open_flow(code);

		flow.calls = answer;
		follow(&flow, destination(code, &call), 0);
	}
	return answer;
}
