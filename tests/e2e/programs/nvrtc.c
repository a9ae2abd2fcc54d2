// For Windows: loads NVRTC by its name alone, and compiles a kernel.

#include <stdio.h>
#include <windows.h>

int main(void) {
    HMODULE nvrtc = LoadLibraryA("nvrtc64_120_0.dll");
    if (nvrtc == NULL) return 1;
    int (*create)(void**, const char*, const char*, int, void*, void*) =
        (void*)GetProcAddress(nvrtc, "nvrtcCreateProgram");
    int (*compile)(void*, int, void*) = (void*)GetProcAddress(nvrtc, "nvrtcCompileProgram");
    void* program = NULL;
    if (create(&program, "__global__ void twice(float* x) { *x = sinf(*x) * 2; }", "k.cu", 0, 0, 0) ||
        compile(program, 0, NULL))
        return 2;
    puts("nvrtc compiled a kernel");
    return 0;
}
