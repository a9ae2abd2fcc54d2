#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>

// Multiplies four numbers by three, on the first device that there is.
void triple(int* values) {
    const char* source = "kernel void k(global int* x) { x[get_global_id(0)] *= 3; }";
    const size_t count = 4;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), values, NULL);
    clSetKernelArg(kernel, 0, sizeof memory, &memory);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, count * sizeof(int), values, 0, NULL, NULL);
}
