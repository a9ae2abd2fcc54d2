// Links cuBLAS and cuDNN by soname and has no RPATH, as JCuda's natives do.

#include <jni.h>
#include <stdio.h>

int cublasGetProperty(int which, int* value);
size_t cudnnGetVersion(void);

JNIEXPORT jstring JNICALL Java_Versions_read(JNIEnv* java, jclass type) {
    char text[64];
    int major = 0;
    cublasGetProperty(0, &major);
    snprintf(text, sizeof text, "cublas %d, cudnn %zu", major, cudnnGetVersion());
    return (*java)->NewStringUTF(java, text);
}
