// SPDX-License-Identifier: GPL-2.0-only
/* C between two Java frames. */
#include <jni.h>

JNIEXPORT void JNICALL Java_Cases_fromC(JNIEnv *env, jclass cases)
{
	(*env)->CallStaticVoidMethod(env, cases,
				     (*env)->GetStaticMethodID(env, cases, "calledBack", "()V"));
	(*env)->ExceptionDescribe(env);
}
