# The libraries of each part. An ordinary build takes the system's. A released file links those that
# ci/release-libraries built into CUDALAYER_BUNDLED. ci/quickstart takes the system's but for zlib, in whose place it
# links the zlib-ng that it built into CUDALAYER_ZLIB_NG.

# For `cudalayer --version`.
function(read_bundled_versions prefix)
  file(STRINGS "${prefix}/versions" versions)
  list(JOIN versions ", " versions)
  set(bundled_versions "${versions}" PARENT_SCOPE)
endfunction()

if(NOT CUDALAYER_BUNDLED)
  find_package(PkgConfig REQUIRED)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(CLI11 2.1 REQUIRED)
  pkg_check_modules(LAYERS_DEPS REQUIRED IMPORTED_TARGET fmt libarchive libcrypto libzstd)
  pkg_check_modules(BUILDER_DEPS REQUIRED IMPORTED_TARGET libcurl libxml-2.0)
  # toml++ reads TOML 1.1 only where it is compiled in, so its headers are all that is used.
  find_file(TOML_HEADER toml++/toml.h REQUIRED)
  set(layers_libraries PkgConfig::LAYERS_DEPS nlohmann_json::nlohmann_json)
  set(builder_libraries PkgConfig::BUILDER_DEPS)
  set(cli_libraries CLI11::CLI11)
  if(CUDALAYER_ZLIB_NG)
    read_bundled_versions("${CUDALAYER_ZLIB_NG}")
    include_directories(BEFORE SYSTEM "${CUDALAYER_ZLIB_NG}/include")
    list(APPEND layers_libraries "${CUDALAYER_ZLIB_NG}/lib/libz.a")
  else()
    # ISA-L is there for its CRC, since zlib's is slow.
    pkg_check_modules(ZLIB_DEPS REQUIRED IMPORTED_TARGET libisal zlib)
    list(APPEND layers_libraries PkgConfig::ZLIB_DEPS)
  endif()
  return()
endif()

read_bundled_versions("${CUDALAYER_BUNDLED}")
include_directories(SYSTEM "${CUDALAYER_BUNDLED}/include" "${CUDALAYER_BUNDLED}/include/libxml2")
add_compile_definitions(CURL_STATICLIB LIBARCHIVE_STATIC LIBXML_STATIC)
add_compile_options(-ffunction-sections -fdata-sections)
# What _GLIBCXX_ASSERTIONS is to the ordinary build. Zig has turned it off by a definition of its own.
add_compile_options(-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST -Wno-macro-redefined)
add_link_options(-s -Wl,--gc-sections)
file(GLOB layers_libraries "${CUDALAYER_BUNDLED}/lib/*.a")

if(WIN32)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
  list(APPEND layers_libraries ws2_32 crypt32 bcrypt secur32 iphlpapi)
  # Zig's linker embeds a manifest that it is given like an object file.
  add_link_options("${PROJECT_SOURCE_DIR}/layers/os/windows/cudalayer.manifest")
endif()
