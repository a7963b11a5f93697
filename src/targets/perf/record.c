/* Parsing perf event records. The layouts are those that perf_event_open(2) describes. */
#include "targets/perf/record.h"

/* PERF_SAMPLE_BRANCH_COUNTERS, which older headers lack. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

bool perf_record_next(struct cursor *records, struct perf_record *out)
{
	if (records->left == 0)
		return false;
	out->is_lasting = false;
	out->type = cursor_u32(records);
	out->misc = cursor_u16(records);

	/* A size below the header's own wraps round, and so fails. */
	uint64_t size = cursor_u16(records);

	out->body = cursor_slice(records, size - sizeof(struct perf_event_header));
	return !records->failed;
}

static unsigned count_bits(uint64_t mask)
{
	return (unsigned)__builtin_popcountll(mask);
}

/* count items, each of so many u64s. */
static struct cursor take_items(struct cursor *c, uint64_t count, unsigned words)
{
	return cursor_slice(c, count <= c->left ? count * words * sizeof(uint64_t) : UINT64_MAX);
}

static struct cursor take_counters(struct cursor *c, uint64_t format)
{
	struct cursor start = *c;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 1;
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	take_items(c, 1, count_bits(format & times));
	take_items(c, count, 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
	return cursor_slice(&start, start.left - c->left);
}

static struct cursor take_branches(struct cursor *c, uint64_t branch_type)
{
	uint64_t count = cursor_u64(c);

	if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_u64(c);

	struct cursor branches = take_items(c, count, 3);

	if (branch_type & BRANCH_COUNTERS)
		take_items(c, count, 1);
	return branches;
}

static struct cursor take_stack(struct cursor *c)
{
	uint64_t room = cursor_u64(c);
	struct cursor stack = cursor_slice(c, room);
	uint64_t filled = room ? cursor_u64(c) : 0;

	return cursor_slice(&stack, MIN(filled, room));
}

/* The fields from the thread's id to the CPU, which samples and trailers have in one order. */
static void take_identity(struct cursor *c, uint64_t type, struct perf_sample *out)
{
	if (type & PERF_SAMPLE_TID) {
		out->pid = (pid_t)cursor_u32(c);
		out->tid = (pid_t)cursor_u32(c);
	}
	if (type & PERF_SAMPLE_TIME)
		out->time = cursor_u64(c);
	if (type & PERF_SAMPLE_ADDR)
		out->address = cursor_u64(c);
	if (type & PERF_SAMPLE_ID)
		out->id = cursor_u64(c);
	if (type & PERF_SAMPLE_STREAM_ID)
		cursor_u64(c);
	if (type & PERF_SAMPLE_CPU)
		out->cpu = (uint32_t)cursor_u64(c);
}

bool perf_sample_parse(const struct perf_event_attr *attr, struct cursor body,
		       struct perf_sample *out)
{
	uint64_t type = attr->sample_type;

	*out = (struct perf_sample){ 0 };
	if (type & PERF_SAMPLE_IDENTIFIER)
		out->id = cursor_u64(&body);
	if (type & PERF_SAMPLE_IP)
		out->ip = cursor_u64(&body);
	take_identity(&body, type, out);
	if (type & PERF_SAMPLE_PERIOD)
		out->period = cursor_u64(&body);
	if (type & PERF_SAMPLE_READ)
		out->counters = take_counters(&body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->callchain = take_items(&body, cursor_u64(&body), 1);
	if (type & PERF_SAMPLE_RAW)
		out->raw = cursor_slice(&body, cursor_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		out->branches = take_branches(&body, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		out->user_abi = cursor_u64(&body);
	if (out->user_abi != PERF_SAMPLE_REGS_ABI_NONE)
		out->user_registers = take_items(&body, 1, count_bits(attr->sample_regs_user));
	if (type & PERF_SAMPLE_STACK_USER)
		out->user_stack = take_stack(&body);
	/* Weights, data sources and the other fields come after these, and nothing needs them. */
	return !body.failed;
}

bool perf_trailer_parse(const struct perf_event_attr *attr, struct cursor body,
			struct perf_sample *out)
{
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	struct cursor trailer = cursor_at(body, body.left - count_bits(type) * sizeof(uint64_t));

	*out = (struct perf_sample){ 0 };
	take_identity(&trailer, type, out);
	if (type & PERF_SAMPLE_IDENTIFIER)
		out->id = cursor_u64(&trailer);
	return !trailer.failed;
}

enum perf_switch perf_switch_kind(const struct perf_record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return SWITCH_IN;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
								  : SWITCH_ASLEEP;
}

bool perf_sample_lend(const struct perf_event_attr *attr, const struct perf_sample *sample,
		      const struct arch *arch, struct thread_snapshot *thread)
{
	uint64_t abi = arch->word_size == 4 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	struct cursor values = sample->user_registers, stack = sample->user_stack;
	struct registers registers = { 0 };

	if (sample->user_abi != abi)
		return false;
	arch_decode_perf_registers(arch, attr->sample_regs_user, &values, &registers);
	if (!registers_has(&registers, arch->pc) || !registers_has(&registers, arch->sp))
		return false;
	thread->stack = (struct stack_copy){
		.start = registers.values[arch->sp],
		.size = stack.left,
		.bytes = (uint8_t *)stack.at,
	};
	thread->registers = registers;
	thread->call = (struct system_call){ 0 };
	thread->source = SOURCE_SAMPLED;
	return true;
}

bool perf_sample_snapshot(const struct perf_event_attr *attr, const struct perf_sample *sample,
			  const struct arch *arch, struct thread_snapshot *thread)
{
	struct stack_copy *stack = &thread->stack;
	uint8_t *replaced = stack->bytes;

	if (!perf_sample_lend(attr, sample, arch, thread))
		return false;
	free(replaced);
	stack->bytes = stack->size ? xmemdup(stack->bytes, stack->size, stack->size) : NULL;
	return true;
}
