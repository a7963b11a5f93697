/* Virtual threads as tasks. These are the members of `struct runtime`, for a JVM that is ready. */
#pragma once

#include "frames/task.h"
#include "runtimes/hotspot/jvm.h"

void virtual_list_tasks(struct jvm *jvm, struct task_list *tasks);
void virtual_explain_wait(struct jvm *jvm, const struct task *task, struct wait *wait);
uint64_t virtual_progress(struct jvm *jvm, const struct task *task);
