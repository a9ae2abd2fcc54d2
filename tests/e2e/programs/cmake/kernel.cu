#include <cuda_fp16.h>

__global__ void twice(__half* x) { *x = __hadd(*x, *x); }

int main() { twice<<<1, 1>>>(nullptr); }
