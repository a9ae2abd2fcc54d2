#include <cuda.h>

int main(void) {
    CUdeviceptr memory;
    return cuInit(0) || cuMemAlloc(&memory, 1);
}
