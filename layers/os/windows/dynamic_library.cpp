#include "layers/os/dynamic_library.hpp"

#include "layers/os/failure.hpp"
#include "layers/os/windows/win32.hpp"

namespace cudalayer {

DynamicLibrary::DynamicLibrary(const std::string& name)
    : handle_(LoadLibraryExW(fs::path(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32)) {
    if (handle_ == nullptr) throw_system_failure("load", name);
}

std::string DynamicLibrary::path() const {
    std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
    path.resize(GetModuleFileNameW(static_cast<HMODULE>(handle_), path.data(), path.size()));
    return fs::path(path).string();
}

void* DynamicLibrary::symbol(const char* name) const {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace cudalayer
