/* The native half of Jni.java. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct vm_struct_entry {
	const char *type, *field, *field_type;
	int32_t is_static;
	uint64_t offset;
	void *address;
};

static jmethodID rest;

JNIEXPORT void JNICALL Java_Jni_callBack(JNIEnv *env, jclass class)
{
	rest = (*env)->GetStaticMethodID(env, class, "rest", "()V");
	(*env)->CallStaticVoidMethod(env, class, rest);
	abort();
}

JNIEXPORT void JNICALL Java_Jni_sleepInNative(JNIEnv *env, jclass class)
{
	jfieldID in_native = (*env)->GetStaticFieldID(env, class, "inNative", "Z");

	(*env)->SetStaticBooleanField(env, class, in_native, JNI_TRUE);
	for (;;)
		pause();
}

static struct vm_struct_entry **vm_structs(void)
{
	return dlsym(dlopen("libjvm.so", RTLD_NOW | RTLD_NOLOAD), "gHotSpotVMStructs");
}

static struct vm_struct_entry *entry_for(const char *field)
{
	struct vm_struct_entry *entry = *vm_structs();

	while (strcmp(entry->field, field) != 0)
		entry++;
	return entry;
}

/* Never returns, since the JVM might not survive what is done to it. */
JNIEXPORT void JNICALL Java_Jni_damage(JNIEnv *env, jclass class, jstring argument)
{
	const char *what = (*env)->GetStringUTFChars(env, argument, NULL);

	if (strcmp(what, "version") == 0)
		*(int *)entry_for("_vm_major_version")->address = 7;
	else if (strcmp(what, "newer") == 0)
		*(int *)entry_for("_vm_major_version")->address = 99;
	else if (strcmp(what, "field") == 0)
		entry_for("_scopes_pcs_offset")->field = "_renamed";
	else if (strcmp(what, "tables") == 0)
		*vm_structs() = (void *)8;
	else if (strcmp(what, "method") == 0)
		/* A method's id points to a pointer to its Method. This makes it its own body. */
		*(void **)(*(char **)rest + entry_for("_constMethod")->offset) = *(void **)rest;
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}
