cmake_minimum_required(VERSION 3.25)
project(cudalayer VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Assembles OCI images straight from NVIDIA's CUDA wheels")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
add_compile_definitions(_GLIBCXX_ASSERTIONS)

option(CUDALAYER_TESTS "Build the unit tests" OFF)
option(CUDALAYER_FUZZ "Build the libFuzzer targets; needs clang" OFF)

find_package(Threads REQUIRED)
include(cmake/Libraries.cmake)

file(GLOB_RECURSE layers_sources CONFIGURE_DEPENDS layers/*.cpp)
if(WIN32)
  list(FILTER layers_sources EXCLUDE REGEX "/layers/os/posix/")
else()
  list(FILTER layers_sources EXCLUDE REGEX "/layers/os/windows/")
endif()
add_library(layers STATIC ${layers_sources})
target_include_directories(layers PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(layers PUBLIC ${layers_libraries} Threads::Threads)

file(GLOB_RECURSE spec_files CONFIGURE_DEPENDS specs/*.toml specs/*.json)
add_custom_command(
  OUTPUT embedded_specs.cpp
  COMMAND ${CMAKE_COMMAND} -DSPECS=${PROJECT_SOURCE_DIR}/specs -DOUT=embedded_specs.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedSpecs.cmake
  DEPENDS ${spec_files} ${PROJECT_SOURCE_DIR}/specs/records cmake/EmbedSpecs.cmake)
set_source_files_properties(embedded_specs.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

include(cmake/Defaults.cmake)
configure_file(cmake/build_info.hpp.in generated/build_info.hpp @ONLY)

file(GLOB_RECURSE builder_sources CONFIGURE_DEPENDS builder/model/*.cpp builder/services/*.cpp builder/stages/*.cpp)
file(GLOB cli_sources CONFIGURE_DEPENDS builder/cli/*.cpp)
add_library(builder STATIC ${builder_sources} embedded_specs.cpp)
target_include_directories(builder PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(builder PUBLIC layers ${builder_libraries})

add_executable(cudalayer ${cli_sources})
target_link_libraries(cudalayer PRIVATE builder ${cli_libraries} ${CMAKE_DL_LIBS})

# With CMAKE_UNITY_BUILD, each module is one translation unit, which compiles and lints several times as fast.
set_target_properties(layers builder cudalayer PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS layers_sources builder_sources cli_sources)
  string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" module ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${module})
endforeach()

include(cmake/Install.cmake)

if(CUDALAYER_TESTS OR CUDALAYER_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
