// Loads every library of /usr/local/cuda/lib64 by its name alone, and uses those that work with no GPU.

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int load_all(void) {
    DIR* folder = opendir("/usr/local/cuda/lib64");
    int failures = folder == NULL;
    for (struct dirent* entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        const char* name = entry->d_name;
        if (strncmp(name, "lib", 3) != 0 || strstr(name, ".so") == NULL || strstr(name, "rdma") != NULL) continue;
        const int loaded = dlopen(name, RTLD_NOW) != NULL;
        printf("%s %s\n", name, loaded ? "loaded" : dlerror());
        failures += !loaded;
    }
    return failures;
}

static int compile(void* nvrtc) {
    int (*create)(void**, const char*, const char*, int, void*, void*) = dlsym(nvrtc, "nvrtcCreateProgram");
    int (*run)(void*, int, void*) = dlsym(nvrtc, "nvrtcCompileProgram");
    int (*size)(void*, size_t*) = dlsym(nvrtc, "nvrtcGetPTXSize");
    void* program = NULL;
    size_t bytes = 0;
    const int failed = create(&program, "__global__ void twice(float* x) { *x = sinf(*x) * 2; }", "k.cu", 0, 0, 0) ||
                       run(program, 0, NULL) || size(program, &bytes) || bytes < 100;
    puts(failed ? "nvrtc failed" : "nvrtc compiled a kernel");
    return failed;
}

int main(void) {
    int failures = load_all();
    void* library = dlopen("libcudnn.so", RTLD_NOW);
    if (library != NULL) printf("cudnn %zu\n", ((size_t(*)(void))dlsym(library, "cudnnGetVersion"))());
    library = dlopen("libnvrtc.so", RTLD_NOW);
    if (library != NULL) failures += compile(library);
    int driver = 0;
    library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library != NULL && ((int (*)(int*))dlsym(library, "cuDriverGetVersion"))(&driver) == 0)
        printf("driver %d\n", driver);
    return failures != 0;
}
