// For R's .C(): links NVRTC by its soname, as a package would, and compiles a kernel.

#include <nvrtc.h>

void compile(int* status) {
    nvrtcProgram program;
    nvrtcCreateProgram(&program, "__global__ void twice(float* x) { *x = sinf(*x) * 2; }", "k.cu", 0, 0, 0);
    *status = nvrtcCompileProgram(program, 0, 0);
}
