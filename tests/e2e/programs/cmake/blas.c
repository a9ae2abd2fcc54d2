#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>

int main(void) {
    int major = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    printf("cublas %d, cudart %d\n", major, CUDART_VERSION);
}
