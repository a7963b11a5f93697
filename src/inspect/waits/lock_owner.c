/* From the thread id that a lock holds to a thread that sonde can name, or to its fate. */
#include "inspect/waits/decoder.h"

#include "targets/thread_block.h"
#include "targets/live/family.h"

struct owner {
	pid_t pid, tid;
	enum owner_fate fate;
};

/* A core taken from outside a container lists its threads by ids that its memory doesn't use. */
static void index_core_threads(struct wait_decoder *decoder)
{
	struct target *t = decoder->target;
	SCOPED(vector_drop) struct tid_list tids = { 0 };
	const struct capture_request request = { .way = CAPTURE_PEEK };
	int64_t offset = 0;
	bool has_offset = false;

	error_free(target_list_threads(t, &tids));
	vector_each(tid, &tids) {
		struct thread_snapshot thread = { .tid = *tid }, *threads[] = { &thread };
		uint64_t inner_id = 0;

		target_capture(t, &request, threads, 1);
		if (!has_offset && thread.thread_pointer)
			has_offset = thread_block_id_offset(t, thread.thread_pointer, &offset);
		if (has_offset && thread.thread_pointer)
			target_read_uint(t, thread.thread_pointer + offset, 4, &inner_id);
		if (thread.state != THREAD_ZOMBIE)
			*(pid_t *)map_obtain_u64(&decoder->inner_ids, inner_id ?: (uint64_t)*tid,
						 sizeof(pid_t), NULL) = *tid;
		snapshot_release(&thread);
	}
}

static struct owner owner_in_core(struct wait_decoder *decoder, pid_t inner_id, bool shared)
{
	struct target *t = decoder->target;
	pid_t own_id = target_own_id(t, inner_id);

	if (!map_count(&decoder->inner_ids))
		index_core_threads(decoder);
	const pid_t *tid = map_find_u64(&decoder->inner_ids, (uint64_t)inner_id)
				   ?: map_find_u64(&decoder->inner_ids, (uint64_t)own_id);

	if (tid)
		return (struct owner){ t->info.pid, *tid, OWNER_PRESENT };
	return (struct owner){ .tid = own_id, .fate = shared ? OWNER_PRESENT : OWNER_EXITED };
}

static struct owner owner_in_other_process(const struct mapping *mapping, pid_t inner_id,
					   pid_t own_id)
{
	struct owner owner = { 0 };
	enum sharer_search search =
		family_find_sharer(mapping->inode, inner_id, &owner.pid, &owner.tid);

	if (search == SHARER_GONE)
		return (struct owner){ .tid = own_id, .fate = OWNER_EXITED };
	return search == SHARER_FOUND ? owner : (struct owner){ 0 };
}

static struct owner owner_in_process(struct target *t, pid_t inner_id, const struct mapping *shared)
{
	pid_t own_id = target_own_id(t, inner_id);
	struct kinship kin;
	bool is_ours = own_id && family_read(own_id, &kin) && kin.pid == t->info.pid;

	/* A thread that began since the target's ids were mapped is not yet among them. */
	if (!is_ours && !own_id) {
		own_id = family_find_thread(t->info.pid, inner_id);
		is_ours = own_id && family_read(own_id, &kin);
	}
	if (is_ours)
		return (struct owner){ kin.pid, own_id,
				       kin.has_ended ? OWNER_EXITED : OWNER_PRESENT };
	if (shared)
		return owner_in_other_process(shared, inner_id, own_id);

	pid_t parent = family_read(t->info.pid, &kin) ? kin.parent : 0;
	pid_t in_parent = parent ? family_find_thread(parent, inner_id) : 0;

	if (in_parent)
		return (struct owner){ parent, in_parent, OWNER_LOST_IN_FORK };
	return (struct owner){ .tid = own_id, .fate = OWNER_EXITED };
}

void lock_owner_resolve(struct wait_decoder *decoder, pid_t inner_id, bool is_shared,
			struct wait *wait)
{
	struct target *t = decoder->target;
	const struct mapping *mapping = address_space_mapping_at(t->space, wait->address);
	bool added;

	if (target_is_live(t))
		is_shared = mapping && mapping->shared;
	struct owner *owner = map_obtain_u64(&decoder->owners, (uint64_t)inner_id << 1 | is_shared,
					     sizeof(*owner), &added);

	if (added)
		*owner = target_is_live(t)
				 ? owner_in_process(t, inner_id, is_shared ? mapping : NULL)
				 : owner_in_core(decoder, inner_id, is_shared);
	wait->owner_pid = owner->pid;
	wait->owner_tid = owner->tid;
	wait->owner_fate = owner->fate;
}
