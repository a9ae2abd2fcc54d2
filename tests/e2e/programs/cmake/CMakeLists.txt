cmake_minimum_required(VERSION 3.24)
project(consumer C CXX)
find_package(CUDAToolkit REQUIRED)

add_executable(blas blas.c)
target_link_libraries(blas CUDA::cublas CUDA::cudart)
add_executable(driver driver.c)
target_link_libraries(driver CUDA::cuda_driver)

if(CUDAToolkit_VERSION_MAJOR GREATER 12)
  set(CMAKE_CUDA_ARCHITECTURES 90)
  enable_language(CUDA)
  add_executable(kernel kernel.cu)
endif()
