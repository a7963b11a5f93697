/* Where this JVM keeps what sonde reads, and the options that change how it is stored. */
#pragma once

#include "runtimes/hotspot/vmstructs.h"

#include <limits.h>

#define JDK_OLDEST 8
#define JDK_NEWEST_TESTED 25
#define NOW UINT_MAX

/* Our name, the first and last release that must have the field, and what it has been called. */
#define LAYOUT_FIELDS(F)                                                                   \
	F(flags, 8, NOW, "JVMFlag::flags Flag::flags")                                     \
	F(flag_count, 8, NOW, "JVMFlag::numFlags Flag::numFlags")                          \
	F(flag_name, 8, NOW, "JVMFlag::_name Flag::_name")                                 \
	F(flag_value, 8, NOW, "JVMFlag::_addr Flag::_addr")                                \
	F(interpreter, 8, NOW, "AbstractInterpreter::_code")                               \
	F(call_stub_return, 8, NOW, "StubRoutines::_call_stub_return_address")             \
	F(call_wrapper_anchor, 8, NOW, "JavaCallWrapper::_anchor")                         \
	F(anchor_sp, 8, NOW, "JavaFrameAnchor::_last_Java_sp")                             \
	F(anchor_pc, 8, NOW, "JavaFrameAnchor::_last_Java_pc")                             \
	F(anchor_fp, 8, NOW, "JavaFrameAnchor::_last_Java_fp")                             \
	F(thread_list, 14, NOW, "ThreadsSMRSupport::_java_thread_list")                    \
	F(thread_list_length, 14, NOW, "ThreadsList::_length")                             \
	F(thread_list_items, 14, NOW, "ThreadsList::_threads")                             \
	F(thread_first, 8, 11, "Threads::_thread_list")                                    \
	F(thread_next, 8, 11, "JavaThread::_next")                                         \
	F(thread_os, 8, NOW, "JavaThread::_osthread Thread::_osthread")                    \
	F(os_thread_id, 8, NOW, "OSThread::_thread_id")                                    \
	F(thread_anchor, 8, NOW, "JavaThread::_anchor")                                    \
	F(thread_state, 8, NOW, "JavaThread::_thread_state")                               \
	F(thread_object, 8, NOW, "JavaThread::_threadObj")                                 \
	F(thread_virtual, 21, NOW, "JavaThread::_vthread")                                 \
	F(thread_stack_base, 8, NOW, "JavaThread::_stack_base Thread::_stack_base")        \
	F(thread_stack_size, 8, NOW, "JavaThread::_stack_size Thread::_stack_size")        \
	F(thread_entering, 8, NOW,                                                         \
	  "JavaThread::_current_pending_monitor Thread::_current_pending_monitor")         \
	F(thread_waiting, 8, NOW,                                                          \
	  "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor")         \
	F(thread_owner_id, 24, NOW, "JavaThread::_monitor_owner_id")                       \
	F(thread_locks, 21, NOW, "JavaThread::_lock_stack")                                \
	F(locks_top, 21, NOW, "LockStack::_top")                                           \
	F(locks_base, 21, NOW, "LockStack::_base[0]")                                      \
	F(monitor_object, 8, NOW, "ObjectMonitor::_object")                                \
	F(monitor_owner, 8, NOW, "ObjectMonitor::_owner")                                  \
	F(monitor_stack_locker, 24, 25, "ObjectMonitor::_stack_locker")                    \
	F(heap, 8, NOW, "Universe::_collectedHeap")                                        \
	F(heap_is_collecting, 8, NOW,                                                      \
	  "CollectedHeap::_is_gc_active CollectedHeap::_is_stw_gc_active")                 \
	F(heap_collections, 21, NOW, "CollectedHeap::_total_collections")                  \
	F(code_heap, 8, 8, "CodeCache::_heap")                                             \
	F(code_heaps, 9, NOW, "CodeCache::_heaps")                                         \
	F(list_length, 8, NOW, "GrowableArrayBase::_len GenericGrowableArray::_len")       \
	F(list_items, 8, NOW, "GrowableArray<int>::_data")                                 \
	F(heap_memory, 8, NOW, "CodeHeap::_memory")                                        \
	F(heap_segment_map, 8, NOW, "CodeHeap::_segmap")                                   \
	F(heap_segment_shift, 8, NOW, "CodeHeap::_log2_segment_size")                      \
	F(space_start, 8, NOW, "VirtualSpace::_low_boundary")                              \
	F(space_end, 8, NOW, "VirtualSpace::_high_boundary")                               \
	F(block_used, 8, NOW, "HeapBlock::Header::_used")                                  \
	F(blob_name, 8, NOW, "CodeBlob::_name")                                            \
	F(blob_size, 8, NOW, "CodeBlob::_size")                                            \
	F(blob_header_size, 8, NOW, "CodeBlob::_header_size")                              \
	F(blob_frame_size, 8, NOW, "CodeBlob::_frame_size")                                \
	F(blob_frame_complete, 8, NOW, "CodeBlob::_frame_complete_offset")                 \
	F(blob_code, 8, NOW, "CodeBlob::_code_begin CodeBlob::_code_offset")               \
	F(blob_data, 8, NOW, "CodeBlob::_data_offset")                                     \
	F(blob_mutable_data, 25, NOW, "CodeBlob::_mutable_data")                           \
	F(blob_relocation_size, 25, NOW, "CodeBlob::_relocation_size")                     \
	F(nmethod_method, 8, NOW, "CompiledMethod::_method nmethod::_method")              \
	F(nmethod_id, 8, NOW, "nmethod::_compile_id")                                      \
	F(nmethod_original_pc, 8, NOW, "nmethod::_orig_pc_offset")                         \
	F(nmethod_deopt, 8, NOW,                                                           \
	  "CompiledMethod::_deopt_handler_begin nmethod::_deopt_handler_offset "           \
	  "nmethod::_deopt_handler_entry_offset nmethod::_deoptimize_offset")              \
	F(nmethod_handle_deopt, 8, 25,                                                     \
	  "CompiledMethod::_deopt_mh_handler_begin nmethod::_deopt_mh_handler_offset "     \
	  "nmethod::_deoptimize_mh_offset")                                                \
	F(nmethod_immutable_data, 23, NOW, "nmethod::_immutable_data")                     \
	F(nmethod_sites, 8, NOW, "nmethod::_scopes_pcs_offset")                            \
	F(nmethod_dependencies, 8, 22, "nmethod::_dependencies_offset")                    \
	F(nmethod_scopes, 8, NOW,                                                          \
	  "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset")               \
	F(nmethod_metadata, 8, 24, "nmethod::_metadata_offset")                            \
	F(site_pc, 8, NOW, "PcDesc::_pc_offset")                                           \
	F(site_scope, 8, NOW, "PcDesc::_scope_decode_offset")                              \
	F(method_body, 8, NOW, "Method::_constMethod")                                     \
	F(method_access, 8, NOW, "Method::_access_flags")                                  \
	F(method_flags, 9, 20, "Method::_flags")                                           \
	F(method_intrinsic, 8, 8, "Method::_intrinsic_id")                                 \
	F(body_pool, 8, NOW, "ConstMethod::_constants")                                    \
	F(body_flags, 8, NOW, "ConstMethod::_flags ConstMethod::_flags._flags")            \
	F(body_code_size, 8, NOW, "ConstMethod::_code_size")                               \
	F(body_name, 8, NOW, "ConstMethod::_name_index")                                   \
	F(pool_class, 8, NOW, "ConstantPool::_pool_holder")                                \
	F(pool_length, 8, NOW, "ConstantPool::_length")                                    \
	F(pool_tags, 8, NOW, "ConstantPool::_tags")                                        \
	F(pool_source_file, 15, NOW, "ConstantPool::_source_file_name_index")              \
	F(class_source_file, 8, 14, "InstanceKlass::_source_file_name_index")              \
	F(class_name, 8, NOW, "Klass::_name")                                              \
	F(class_super, 8, NOW, "Klass::_super")                                            \
	F(class_mirror, 8, NOW, "Klass::_java_mirror")                                     \
	F(class_loader, 21, NOW, "Klass::_class_loader_data")                              \
	F(class_next, 21, NOW, "Klass::_next_link")                                        \
	F(loader_classes, 21, NOW, "ClassLoaderData::_klasses")                            \
	F(known_thread_class, 21, NOW,                                                     \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]")           \
	F(known_symbols, 21, NOW, "Symbol::_vm_symbols[0]")                                \
	F(class_layout, 8, NOW, "Klass::_layout_helper")                                   \
	F(class_pool, 8, NOW, "InstanceKlass::_constants")                                 \
	F(class_initialiser, 8, NOW, "InstanceKlass::_init_thread")                        \
	F(class_field_table, 8, 20, "InstanceKlass::_fields")                              \
	F(class_field_count, 8, 20, "InstanceKlass::_java_fields_count")                   \
	F(class_field_stream, 21, NOW, "InstanceKlass::_fieldinfo_stream")                 \
	F(array_bytes, 8, NOW, "Array<u1>::_data")                                         \
	F(symbol_length, 8, NOW, "Symbol::_length")                                        \
	F(symbol_text, 8, NOW, "Symbol::_body")                                            \
	F(object_class, 8, NOW, "oopDesc::_metadata._klass")                               \
	F(mirror_class_offset, 8, NOW, "java_lang_Class::_klass_offset")                   \
	F(reference_base, 8, NOW,                                                          \
	  "CompressedOops::_narrow_oop._base CompressedOops::_base "                       \
	  "Universe::_narrow_oop._base")                                                   \
	F(reference_shift, 8, NOW,                                                         \
	  "CompressedOops::_narrow_oop._shift CompressedOops::_shift "                     \
	  "Universe::_narrow_oop._shift")                                                  \
	F(class_base, 8, NOW,                                                              \
	  "CompressedKlassPointers::_narrow_klass._base CompressedKlassPointers::_base "   \
	  "Universe::_narrow_klass._base")                                                 \
	F(class_shift, 8, NOW,                                                             \
	  "CompressedKlassPointers::_narrow_klass._shift CompressedKlassPointers::_shift " \
	  "Universe::_narrow_klass._shift")

#define LAYOUT_SIZES(S)              \
	S(flag_size, "JVMFlag Flag") \
	S(thread_size, "JavaThread") \
	S(block_size, "HeapBlock")   \
	S(site_size, "PcDesc")       \
	S(body_size, "ConstMethod")  \
	S(pool_size, "ConstantPool") \
	S(anchor_size, "JavaFrameAnchor")

/* An option that a release lacks is false. */
#define LAYOUT_OPTIONS(O)                               \
	O(narrow_references, "UseCompressedOops")       \
	O(narrow_classes, "UseCompressedClassPointers") \
	O(compact_headers, "UseCompactObjectHeaders")   \
	O(shenandoah, "UseShenandoahGC")                \
	O(zgc, "UseZGC")                                \
	O(zgc_generational, "ZGenerational")

/* NOLINTBEGIN(bugprone-macro-parentheses): member names take none */
#define LAYOUT_DECLARE_FIELD(member, first, last, names) struct vm_field member;
#define LAYOUT_DECLARE_SIZE(member, type) uint64_t member;
#define LAYOUT_DECLARE_OPTION(member, name) bool member;
/* NOLINTEND(bugprone-macro-parentheses) */

struct layout {
	unsigned jdk; /* the feature release, such as 21 */
	LAYOUT_FIELDS(LAYOUT_DECLARE_FIELD)
	LAYOUT_SIZES(LAYOUT_DECLARE_SIZE)
	LAYOUT_OPTIONS(LAYOUT_DECLARE_OPTION)
};

/* For a JVM that has started. ERROR_UNSUPPORTED or ERROR_CORRUPT if it can't be read. */
struct error *layout_resolve(struct remote *remote, const struct vmstructs *tables,
			     struct layout *out);

/* The tables don't describe encodings, so any other release is taken to keep its neighbours'. */
static inline bool layout_is_tested(const struct layout *layout)
{
	return layout->jdk == 8 || layout->jdk == 11 ||
	       (layout->jdk >= 17 && layout->jdk <= JDK_NEWEST_TESTED);
}

static inline uint64_t vm_field_read(struct remote *remote, uint64_t object, struct vm_field field)
{
	return field.size ? remote_uint(remote, object + field.offset, field.size) : 0;
}
