/* Where this JVM keeps what sonde reads, and the options that change how it is stored. */
#pragma once

#include "runtimes/hotspot/vmstructs.h"

/* The tables don't describe encodings, so a release that nobody has checked is refused. */
#define JDK_OLDEST 17
#define JDK_NEWEST 25

/* Our name, the first and last release that must have the field, and what it has been called. */
#define LAYOUT_FIELDS(F)                                                                        \
	F(flags, 17, 25, "JVMFlag::flags")                                                      \
	F(flag_count, 17, 25, "JVMFlag::numFlags")                                              \
	F(flag_name, 17, 25, "JVMFlag::_name")                                                  \
	F(flag_value, 17, 25, "JVMFlag::_addr")                                                 \
	F(interpreter, 17, 25, "AbstractInterpreter::_code")                                    \
	F(call_stub_return, 17, 25, "StubRoutines::_call_stub_return_address")                  \
	F(call_wrapper_anchor, 17, 25, "JavaCallWrapper::_anchor")                              \
	F(anchor_sp, 17, 25, "JavaFrameAnchor::_last_Java_sp")                                  \
	F(anchor_pc, 17, 25, "JavaFrameAnchor::_last_Java_pc")                                  \
	F(anchor_fp, 17, 25, "JavaFrameAnchor::_last_Java_fp")                                  \
	F(thread_list, 17, 25, "ThreadsSMRSupport::_java_thread_list")                          \
	F(thread_list_length, 17, 25, "ThreadsList::_length")                                   \
	F(thread_list_items, 17, 25, "ThreadsList::_threads")                                   \
	F(thread_os, 17, 25, "JavaThread::_osthread Thread::_osthread")                         \
	F(os_thread_id, 17, 25, "OSThread::_thread_id")                                         \
	F(thread_anchor, 17, 25, "JavaThread::_anchor")                                         \
	F(thread_state, 17, 25, "JavaThread::_thread_state")                                    \
	F(thread_object, 17, 25, "JavaThread::_threadObj")                                      \
	F(thread_virtual, 21, 25, "JavaThread::_vthread")                                       \
	F(thread_stack_base, 17, 25, "JavaThread::_stack_base")                                 \
	F(thread_stack_size, 17, 25, "JavaThread::_stack_size")                                 \
	F(thread_entering, 17, 25, "JavaThread::_current_pending_monitor")                      \
	F(thread_waiting, 17, 25, "JavaThread::_current_waiting_monitor")                       \
	F(thread_owner_id, 24, 25, "JavaThread::_monitor_owner_id")                             \
	F(thread_locks, 21, 25, "JavaThread::_lock_stack")                                      \
	F(locks_top, 21, 25, "LockStack::_top")                                                 \
	F(locks_base, 21, 25, "LockStack::_base[0]")                                            \
	F(monitor_object, 17, 25, "ObjectMonitor::_object")                                     \
	F(monitor_owner, 17, 25, "ObjectMonitor::_owner")                                       \
	F(monitor_stack_locker, 24, 25, "ObjectMonitor::_stack_locker")                         \
	F(heap, 17, 25, "Universe::_collectedHeap")                                             \
	F(heap_is_collecting, 17, 25,                                                           \
	  "CollectedHeap::_is_gc_active CollectedHeap::_is_stw_gc_active")                      \
	F(code_heaps, 17, 25, "CodeCache::_heaps")                                              \
	F(list_length, 17, 25, "GrowableArrayBase::_len")                                       \
	F(list_items, 17, 25, "GrowableArray<int>::_data")                                      \
	F(heap_memory, 17, 25, "CodeHeap::_memory")                                             \
	F(heap_segment_map, 17, 25, "CodeHeap::_segmap")                                        \
	F(heap_segment_shift, 17, 25, "CodeHeap::_log2_segment_size")                           \
	F(space_start, 17, 25, "VirtualSpace::_low_boundary")                                   \
	F(space_end, 17, 25, "VirtualSpace::_high_boundary")                                    \
	F(block_used, 17, 25, "HeapBlock::Header::_used")                                       \
	F(blob_name, 17, 25, "CodeBlob::_name")                                                 \
	F(blob_size, 17, 25, "CodeBlob::_size")                                                 \
	F(blob_header_size, 17, 25, "CodeBlob::_header_size")                                   \
	F(blob_frame_size, 17, 25, "CodeBlob::_frame_size")                                     \
	F(blob_frame_complete, 17, 25, "CodeBlob::_frame_complete_offset")                      \
	F(blob_code, 17, 25, "CodeBlob::_code_begin CodeBlob::_code_offset")                    \
	F(blob_data, 17, 25, "CodeBlob::_data_offset")                                          \
	F(blob_mutable_data, 25, 25, "CodeBlob::_mutable_data")                                 \
	F(blob_relocation_size, 25, 25, "CodeBlob::_relocation_size")                           \
	F(nmethod_method, 17, 25, "CompiledMethod::_method nmethod::_method")                   \
	F(nmethod_id, 17, 25, "nmethod::_compile_id")                                           \
	F(nmethod_original_pc, 17, 25, "nmethod::_orig_pc_offset")                              \
	F(nmethod_deopt, 17, 25,                                                                \
	  "CompiledMethod::_deopt_handler_begin nmethod::_deopt_handler_offset")                \
	F(nmethod_handle_deopt, 17, 25,                                                         \
	  "CompiledMethod::_deopt_mh_handler_begin nmethod::_deopt_mh_handler_offset")          \
	F(nmethod_immutable_data, 23, 25, "nmethod::_immutable_data")                           \
	F(nmethod_sites, 17, 25, "nmethod::_scopes_pcs_offset")                                 \
	F(nmethod_dependencies, 17, 22, "nmethod::_dependencies_offset")                        \
	F(nmethod_scopes, 17, 25,                                                               \
	  "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset")                    \
	F(nmethod_metadata, 17, 24, "nmethod::_metadata_offset")                                \
	F(site_pc, 17, 25, "PcDesc::_pc_offset")                                                \
	F(site_scope, 17, 25, "PcDesc::_scope_decode_offset")                                   \
	F(method_body, 17, 25, "Method::_constMethod")                                          \
	F(method_access, 17, 25, "Method::_access_flags")                                       \
	F(method_flags, 17, 20, "Method::_flags")                                               \
	F(body_pool, 17, 25, "ConstMethod::_constants")                                         \
	F(body_flags, 17, 25, "ConstMethod::_flags ConstMethod::_flags._flags")                 \
	F(body_code_size, 17, 25, "ConstMethod::_code_size")                                    \
	F(body_name, 17, 25, "ConstMethod::_name_index")                                        \
	F(pool_class, 17, 25, "ConstantPool::_pool_holder")                                     \
	F(pool_length, 17, 25, "ConstantPool::_length")                                         \
	F(pool_tags, 17, 25, "ConstantPool::_tags")                                             \
	F(pool_source_file, 17, 25, "ConstantPool::_source_file_name_index")                    \
	F(class_name, 17, 25, "Klass::_name")                                                   \
	F(class_super, 17, 25, "Klass::_super")                                                 \
	F(class_layout, 17, 25, "Klass::_layout_helper")                                        \
	F(class_pool, 17, 25, "InstanceKlass::_constants")                                      \
	F(class_initialiser, 17, 25, "InstanceKlass::_init_thread")                             \
	F(class_field_table, 17, 20, "InstanceKlass::_fields")                                  \
	F(class_field_count, 17, 20, "InstanceKlass::_java_fields_count")                       \
	F(class_field_stream, 21, 25, "InstanceKlass::_fieldinfo_stream")                       \
	F(array_bytes, 17, 25, "Array<u1>::_data")                                              \
	F(symbol_length, 17, 25, "Symbol::_length")                                             \
	F(symbol_text, 17, 25, "Symbol::_body")                                                 \
	F(object_class, 17, 25, "oopDesc::_metadata._klass")                                    \
	F(mirror_class_offset, 17, 25, "java_lang_Class::_klass_offset")                        \
	F(reference_base, 17, 25, "CompressedOops::_narrow_oop._base CompressedOops::_base")    \
	F(reference_shift, 17, 25, "CompressedOops::_narrow_oop._shift CompressedOops::_shift") \
	F(class_base, 17, 25,                                                                   \
	  "CompressedKlassPointers::_narrow_klass._base CompressedKlassPointers::_base")        \
	F(class_shift, 17, 25,                                                                  \
	  "CompressedKlassPointers::_narrow_klass._shift CompressedKlassPointers::_shift")

#define LAYOUT_SIZES(S)              \
	S(flag_size, "JVMFlag")      \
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

static inline uint64_t vm_field_read(struct remote *remote, uint64_t object, struct vm_field field)
{
	return field.size ? remote_uint(remote, object + field.offset, field.size) : 0;
}
