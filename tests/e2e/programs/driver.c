// Stands in for libcuda.so.1. VERSION is the CUDA that it supports, and STATUS what cuInit returns.

int cuInit(unsigned flags) { return (int)flags + STATUS; }

int cuDriverGetVersion(int* version) {
    *version = VERSION;
    return 0;
}

int cuDeviceGetCount(int* count) {
    *count = 2;
    return 0;
}
