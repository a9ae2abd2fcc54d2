// Runs a kernel built by NVRTC, a cuBLAS product and a convolution through each of cuDNN's two APIs, and checks their
// numbers. In an image with cudnn-jit, which has no cuBLAS and no older API, it runs the first and the last.
// Libraries are opened by name alone and no CUDA header is used, so one binary serves every toolkit.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

// The numbers of cudnn_graph.h: the kinds of descriptor, and the types of attribute.
enum {
    CONVOLUTION = 1,
    ENGINE_CONFIG = 3,
    HEURISTICS = 4,
    PLAN = 5,
    FORWARD = 10,
    GRAPH = 15,
    VARIANT = 16,
    TENSOR = 17
};
enum { HANDLE = 0, DATA_TYPE = 1, INT64 = 3, FLOAT = 4, POINTER = 6, MODE = 7, HEURISTIC_MODE = 8, DESCRIPTOR = 15 };
enum { GRAPH_SIDE = 8, GRAPH_OUT = GRAPH_SIDE - 2, CHANNELS = 16, FILTERS = 4, MAX_CONFIGS = 16 };

static Handle new_descriptor(int kind) {
    Handle descriptor = NULL;
    CALL(cudnnBackendCreateDescriptor, kind, &descriptor);
    return descriptor;
}

static void set(Handle descriptor, int attribute, int type, long count, const void* values) {
    CALL(cudnnBackendSetAttribute, descriptor, attribute, type, count, values);
}

static Handle finished(Handle descriptor) {
    CALL(cudnnBackendFinalize, descriptor);
    return descriptor;
}

// Of floats, with the channels innermost, as the JIT engines want them.
static Handle new_tensor(long id, long count, long channels, long side) {
    Handle tensor = new_descriptor(TENSOR);
    set(tensor, /* BYTE_ALIGNMENT */ 900, INT64, 1, &(long){16});
    set(tensor, /* DATA_TYPE */ 901, DATA_TYPE, 1, &(int){0});
    set(tensor, /* DIMENSIONS */ 902, INT64, 4, (long[]){count, channels, side, side});
    set(tensor, /* STRIDES */ 903, INT64, 4, (long[]){side * side * channels, 1, side * channels, channels});
    set(tensor, /* UNIQUE_ID */ 906, INT64, 1, &id);
    return finished(tensor);
}

static Handle new_graph(Handle cudnn) {
    Handle convolution = new_descriptor(CONVOLUTION), operation = new_descriptor(FORWARD),
           graph = new_descriptor(GRAPH);
    set(convolution, /* COMP_TYPE */ 100, DATA_TYPE, 1, &(int){0});
    set(convolution, /* CONV_MODE */ 101, MODE, 1, &(int){1});
    set(convolution, /* SPATIAL_DIMS */ 106, INT64, 1, &(long){2});
    set(convolution, /* DILATIONS */ 102, INT64, 2, (long[]){1, 1});
    set(convolution, /* FILTER_STRIDES */ 103, INT64, 2, (long[]){1, 1});
    set(convolution, /* POST_PADDINGS */ 104, INT64, 2, (long[]){0, 0});
    set(convolution, /* PRE_PADDINGS */ 105, INT64, 2, (long[]){0, 0});
    set(operation, /* ALPHA */ 700, FLOAT, 1, &(float){1});
    set(operation, /* BETA */ 701, FLOAT, 1, &(float){0});
    set(operation, /* CONV_DESC */ 702, DESCRIPTOR, 1, &(Handle){finished(convolution)});
    set(operation, /* W */ 703, DESCRIPTOR, 1, &(Handle){new_tensor('w', FILTERS, CHANNELS, 3)});
    set(operation, /* X */ 704, DESCRIPTOR, 1, &(Handle){new_tensor('x', 1, CHANNELS, GRAPH_SIDE)});
    set(operation, /* Y */ 705, DESCRIPTOR, 1, &(Handle){new_tensor('y', 1, FILTERS, GRAPH_OUT)});
    set(graph, /* HANDLE */ 800, HANDLE, 1, &cudnn);
    set(graph, /* OPS */ 801, DESCRIPTOR, 1, &(Handle){finished(operation)});
    return finished(graph);
}

// By the first engine that can run it, of those that the usual heuristics and then the fallback offer.
static Handle new_plan(Handle cudnn, Handle graph) {
    for (int mode = 3; mode >= 2; --mode) {
        Handle heuristics = new_descriptor(HEURISTICS), configs[MAX_CONFIGS];
        set(heuristics, /* MODE */ 200, HEURISTIC_MODE, 1, &mode);
        set(heuristics, /* OPERATION_GRAPH */ 201, DESCRIPTOR, 1, &graph);
        if (function("cudnnBackendFinalize")(heuristics) != 0) continue;
        for (int i = 0; i < MAX_CONFIGS; ++i) configs[i] = new_descriptor(ENGINE_CONFIG);
        long count = 0;
        CALL(cudnnBackendGetAttribute, heuristics, /* RESULTS */ 202, DESCRIPTOR, (long)MAX_CONFIGS, &count, configs);
        for (int i = 0; i < count && i < MAX_CONFIGS; ++i) {
            Handle plan = new_descriptor(PLAN);
            set(plan, /* HANDLE */ 400, HANDLE, 1, &cudnn);
            set(plan, /* ENGINE_CONFIG */ 401, DESCRIPTOR, 1, &configs[i]);
            if (function("cudnnBackendFinalize")(plan) == 0) return plan;
        }
    }
    fprintf(stderr, "cuDNN has no engine for the graph\n");
    exit(1);
}

static void run_graph(const float* a, const float* b) {
    float expected[COUNT] = {0};
    Handle cudnn, workspace, y = upload(expected), variant = new_descriptor(VARIANT);
    CALL(cudnnCreate, &cudnn);
    Handle plan = new_plan(cudnn, new_graph(cudnn));
    long count = 0, size = 0;
    CALL(cudnnBackendGetAttribute, plan, /* WORKSPACE_SIZE */ 402, INT64, 1L, &count, &size);
    CALL(cuMemAlloc_v2, &workspace, (size_t)size + 1);
    set(variant, /* UNIQUE_IDS */ 1000, INT64, 3, (long[]){'x', 'w', 'y'});
    set(variant, /* DATA_POINTERS */ 1001, POINTER, 3, (Handle[]){upload(a), upload(b), y});
    set(variant, /* WORKSPACE */ 1003, POINTER, 1, &workspace);
    CALL(cudnnBackendExecute, cudnn, plan, finished(variant));

    const int outputs = GRAPH_OUT * GRAPH_OUT * FILTERS;
    for (int i = 0; i < outputs; ++i) {
        const int row = i / FILTERS / GRAPH_OUT, column = i / FILTERS % GRAPH_OUT;
        for (int k = 0; k < 9 * CHANNELS; ++k) {
            const int pixel = (row + k / CHANNELS / 3) * GRAPH_SIDE + column + k / CHANNELS % 3;
            expected[i] += a[pixel * CHANNELS + k % CHANNELS] * b[i % FILTERS * 9 * CHANNELS + k];
        }
    }
    expect("cuDNN graph", y, expected, outputs);
}

static void list_libraries(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    for (char line[4096]; maps != NULL && fgets(line, sizeof line, maps) != NULL;) {
        if (strstr(line, " r-xp ") && (strstr(line, "/libcu") || strstr(line, "/libnv")))
            printf("  %s", strchr(line, '/'));
    }
}

int main(void) {
    const int is_jit = access("/usr/local/cuda/share/licenses/cudnn-jit", F_OK) == 0;
    load("libnvrtc.so");
    if (!is_jit) load("libcublas.so");
    load("libcudnn.so");
    load("libcuda.so.1");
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
    if (!is_jit) run_product(a, b);
    if (!is_jit) run_convolution(a, b);
    run_graph(a, b);
    list_libraries();
    return 0;
}
