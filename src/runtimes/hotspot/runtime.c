/* HotSpot, the JVM of OpenJDK. */
#include "runtimes/runtime.h"
#include "base/names.h"
#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/virtual/tasks.h"
#include "runtimes/hotspot/waits.h"
#include "runtimes/hotspot/walker.h"

#define MESSAGE_MAX 4096

const struct language java_language = { .name = "java", .has_packages = true };

static const char *const machine_modules[] = { "libjvm.", "libjli.", NULL };
static const char *const library_modules[] = { "libjava.", "libnio.", "libnet.", NULL };
static const char *const sleeping_functions[] = {
	"os::*", "Platform*::*", "Monitor::wait*", "*Semaphore::*wait*", NULL,
};

/* Where the threads that every JVM has wait for the collector to hand them an object. */
static const char *const reference_waits[] = {
	"java.lang.ref.Reference$ReferenceHandler.run",
	"java.lang.ref.Finalizer$FinalizerThread.run",
	"jdk.internal.ref.CleanerImpl.run",
	NULL,
};

static bool is_in_machine(const struct frame *frame)
{
	const char *name = module_file_name(frame->module);

	return starts_with_any(name, machine_modules) || strcmp(name, "java") == 0;
}

static enum frame_role role(const struct frame *frame, const struct location *location)
{
	const struct runtime *walker = runtime_of_walker(frame->walker);

	if (location && location->language)
		return java_is_platform(location->function) ? FRAME_LIBRARY : FRAME_OWN;
	if (!frame->module)
		return walker && walker->role == role ? FRAME_PLUMBING : FRAME_UNCLAIMED;
	if (is_in_machine(frame))
		return matches_any(frame_function(frame), sleeping_functions) ? FRAME_PLUMBING
									      : FRAME_MACHINERY;
	return starts_with_any(module_file_name(frame->module), library_modules) ? FRAME_GLUE
										 : FRAME_UNCLAIMED;
}

static bool waits_for_references(const struct trace *trace)
{
	bool is_found = false;

	vector_each(frame, &trace->frames)
		for (const struct location *at = frame->location;
		     at && at->language == &java_language; at = at->caller) {
			if (!java_is_platform(at->function))
				return false;
			is_found |= matches_any(at->function, reference_waits);
		}
	return is_found;
}

static bool is_housekeeping(const struct trace *trace)
{
	bool is_named = false;

	if (waits_for_references(trace))
		return true;
	vector_each(frame, &trace->frames) {
		if (frame->is_signal || frame->guessed ||
		    !(is_in_machine(frame) || libc_flavour(frame->module)))
			return false;
		is_named = is_named || (is_in_machine(frame) && frame_function(frame));
		/* The launcher's thread starts the JVM on another, and waits for that. */
		if (is_named && strcmp(frame_function(frame) ?: "", "JLI_Launch") == 0)
			break;
	}
	return is_named;
}

static void *hotspot_open(struct target *t)
{
	struct jvm *jvm = jvm_open(t);

	return jvm ? xmemdup(&(struct hotspot){ .jvm = jvm }, sizeof(struct hotspot),
			     sizeof(struct hotspot))
		   : NULL;
}

static void hotspot_close(void *state)
{
	struct hotspot *hotspot = state;

	decoder_close(hotspot->decoder);
	jvm_close(hotspot->jvm);
	free(hotspot);
}

static void hotspot_begin(void *state)
{
	struct hotspot *hotspot = state;

	jvm_begin(hotspot->jvm);
}

static const char *hotspot_thread_name(void *state, const struct thread_snapshot *thread)
{
	struct jvm *jvm = ((struct hotspot *)state)->jvm;

	if (jvm->state != JVM_READY)
		return NULL;
	uint64_t object = java_thread_object(jvm, java_thread_find(jvm, thread->tid));

	return object_string(jvm, object_reference(jvm, object, THREAD_CLASS, "name"));
}

static void hotspot_list_tasks(void *state, struct task_list *tasks)
{
	struct jvm *jvm = ((struct hotspot *)state)->jvm;

	if (jvm->state == JVM_READY)
		virtual_list_tasks(jvm, tasks);
}

static uint64_t hotspot_progress(void *state, const struct task *task)
{
	struct jvm *jvm = ((struct hotspot *)state)->jvm;

	return task->id.kind == &virtual_thread_kind && jvm->state == JVM_READY
		       ? virtual_progress(jvm, task)
		       : 0;
}

static void hotspot_explain_wait(void *state, const struct task *task, struct wait *wait)
{
	struct jvm *jvm = ((struct hotspot *)state)->jvm;
	uint64_t thread = jvm->state == JVM_READY && task->thread && task->trace->frames.count
				  ? java_thread_find(jvm, task->thread->tid)
				  : 0;
	struct wait told = thread ? java_wait_explain(jvm, thread, task->trace, wait->kind)
				  : (struct wait){ 0 };

	if (task->id.kind == &virtual_thread_kind && jvm->state == JVM_READY)
		virtual_explain_wait(jvm, task, wait);
	if (told.kind == WAIT_NONE)
		return;
	java_wait_finish(jvm, &told);
	told.syscall = wait->syscall;
	*wait = told;
}

/* What HotSpot's error handler was told, such as a failed guarantee or that memory ran out. */
static char *hotspot_fatal_message(void *state)
{
	struct jvm *jvm = ((struct hotspot *)state)->jvm;
	uint64_t summary_at = jvm_word(jvm, jvm_symbol(jvm, "_ZN7VMError8_messageE"));
	uint64_t detail_at = jvm_symbol(jvm, "_ZN7VMError11_detail_msgE");

	/* In JDK 8 they are the second and third words of an object. */
	if (!detail_at) {
		uint64_t error = jvm_word(jvm, jvm_symbol(jvm, "_ZN7VMError11first_errorE"));

		summary_at = jvm_word(jvm, error + WORD);
		detail_at = jvm_word(jvm, error + 2 * WORD);
	}
	SCOPED(memory_drop)
	char *summary = target_read_string(jvm->target, summary_at, MESSAGE_MAX);
	SCOPED(memory_drop) char *detail = target_read_string(jvm->target, detail_at, MESSAGE_MAX);

	if (!detail || !*detail)
		return TAKE(summary);
	return summary ? xasprintf("%s: %s", summary, detail) : TAKE(detail);
}

const struct runtime hotspot_runtime = {
	.name = "hotspot",
	.language = &java_language,
	.title = "the JVM",
	.role = role,
	.is_housekeeping = is_housekeeping,
	.landmarks = java_landmarks,
	.task_kinds = (const struct task_kind *const[]){ &virtual_thread_kind, NULL },
	.reads_heap = true,
	.open = hotspot_open,
	.close = hotspot_close,
	.begin = hotspot_begin,
	.walker = &hotspot_walker,
	.thread_name = hotspot_thread_name,
	.list_tasks = hotspot_list_tasks,
	.progress = hotspot_progress,
	.explain_wait = hotspot_explain_wait,
	.fatal_message = hotspot_fatal_message,
};
