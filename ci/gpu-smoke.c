// Runs a kernel built by NVRTC, a cuBLAS product and a cuDNN convolution, and checks their numbers.
// Libraries are opened by name alone and no CUDA header is used, so one binary serves every toolkit.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 32, COUNT = SIDE * SIDE, OUT_SIDE = SIDE - 2 };
typedef void* Handle;

static void load(const char* name) {
    if (dlopen(name, RTLD_NOW | RTLD_GLOBAL) != NULL) return;
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
}

static int (*function(const char* name))() {
    void* found = dlsym(RTLD_DEFAULT, name);
    if (found != NULL) return (int (*)())found;
    fprintf(stderr, "no library has %s\n", name);
    exit(1);
}

static void check(const char* name, int status) {
    if (status == 0) return;
    fprintf(stderr, "%s failed with status %d\n", name, status);
    exit(1);
}

// Every argument is an int, a size_t or a pointer, which need no prototype.
#define CALL(name, ...) check(#name, function(#name)(__VA_ARGS__))

static Handle upload(const float* values) {
    Handle memory = NULL;
    CALL(cuMemAlloc_v2, &memory, COUNT * sizeof(float));
    CALL(cuMemcpyHtoD_v2, memory, values, COUNT * sizeof(float));
    return memory;
}

// The inputs are small whole numbers, so the results are exact in any order of summation.
static void expect(const char* what, Handle memory, const float* expected, int count) {
    float found[COUNT];
    CALL(cuMemcpyDtoH_v2, found, memory, count * sizeof(float));
    for (int i = 0; i < count; ++i) {
        if (found[i] == expected[i]) continue;
        fprintf(stderr, "%s: value %d is %g, not %g\n", what, i, found[i], expected[i]);
        exit(1);
    }
    printf("%s: all %d values are right\n", what, count);
}

static void run_kernel(int device, const float* a, const float* b) {
    int major = 0, minor = 0;
    CALL(cuDeviceGetAttribute, &major, 75, device);
    CALL(cuDeviceGetAttribute, &minor, 76, device);
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d%d", major, minor);
    const char* options[] = {architecture};
    const char* source = "extern \"C\" __global__ void k(float* x, float* y) { y[threadIdx.x] += 2 * x[threadIdx.x]; }";
    Handle program, module, kernel, x = upload(a), y = upload(b);
    size_t size = 0;
    CALL(nvrtcCreateProgram, &program, source, "k.cu", 0, NULL, NULL);
    CALL(nvrtcCompileProgram, program, 1, options);
    CALL(nvrtcGetCUBINSize, program, &size);
    char* code = malloc(size);
    CALL(nvrtcGetCUBIN, program, code);
    CALL(cuModuleLoadData, &module, code);
    CALL(cuModuleGetFunction, &kernel, module, "k");
    void* arguments[] = {&x, &y};
    CALL(cuLaunchKernel, kernel, 1, 1, 1, COUNT, 1, 1, 0, NULL, arguments, NULL);
    float expected[COUNT];
    for (int i = 0; i < COUNT; ++i) expected[i] = b[i] + 2 * a[i];
    expect("NVRTC kernel", y, expected, COUNT);
    free(code);
}

static void run_product(const float* a, const float* b) {
    const float one = 1, zero = 0;
    float expected[COUNT] = {0};
    Handle cublas, c = upload(expected);
    CALL(cublasCreate_v2, &cublas);
    CALL(cublasSgemm_v2, cublas, 0, 0, SIDE, SIDE, SIDE, &one, upload(a), SIDE, upload(b), SIDE, &zero, c, SIDE);
    for (int i = 0; i < COUNT; ++i) {
        for (int k = 0; k < SIDE; ++k) expected[i] += a[k * SIDE + i % SIDE] * b[i / SIDE * SIDE + k];
    }
    expect("cuBLAS product", c, expected, COUNT);
}

static void run_convolution(const float* a, const float* b) {
    const float one = 1, zero = 0;
    float expected[COUNT] = {0};
    Handle cudnn, input, output, filter, convolution, y = upload(expected);
    CALL(cudnnCreate, &cudnn);
    CALL(cudnnCreateTensorDescriptor, &input);
    CALL(cudnnSetTensor4dDescriptor, input, 0, 0, 1, 1, SIDE, SIDE);
    CALL(cudnnCreateTensorDescriptor, &output);
    CALL(cudnnSetTensor4dDescriptor, output, 0, 0, 1, 1, OUT_SIDE, OUT_SIDE);
    CALL(cudnnCreateFilterDescriptor, &filter);
    CALL(cudnnSetFilter4dDescriptor, filter, 0, 0, 1, 1, 3, 3);
    CALL(cudnnCreateConvolutionDescriptor, &convolution);
    CALL(cudnnSetConvolution2dDescriptor, convolution, 0, 0, 1, 1, 1, 1, 1, 0);
    CALL(cudnnConvolutionForward, cudnn, &one, input, upload(a), filter, upload(b), convolution, 0, NULL, (size_t)0,
         &zero, output, y);
    for (int i = 0; i < OUT_SIDE * OUT_SIDE; ++i) {
        for (int k = 0; k < 9; ++k) expected[i] += a[(i / OUT_SIDE + k / 3) * SIDE + i % OUT_SIDE + k % 3] * b[k];
    }
    expect("cuDNN convolution", y, expected, OUT_SIDE * OUT_SIDE);
}

static void list_libraries(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    for (char line[4096]; maps != NULL && fgets(line, sizeof line, maps) != NULL;) {
        if (strstr(line, " r-xp ") && (strstr(line, "/libcu") || strstr(line, "/libnv")))
            printf("  %s", strchr(line, '/'));
    }
}

int main(void) {
    const char* names[] = {"libnvrtc.so", "libcublas.so", "libcudnn.so", "libcuda.so.1"};
    for (int i = 0; i < 4; ++i) load(names[i]);
    int device = 0;
    char name[128];
    Handle context;
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDeviceGetName, name, (int)sizeof name, device);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    printf("%s\n", name);

    float a[COUNT], b[COUNT];
    for (int i = 0; i < COUNT; ++i) a[i] = (float)(i * 7 % 11 - 5), b[i] = (float)(i * 5 % 13 - 6);
    run_kernel(device, a, b);
    run_product(a, b);
    run_convolution(a, b);
    list_libraries();
    return 0;
}
