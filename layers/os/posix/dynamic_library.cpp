#include "layers/os/dynamic_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "layers/os/file.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

DynamicLibrary::DynamicLibrary(const std::string& name) : handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error("{}", ::dlerror());
}

std::string DynamicLibrary::path() const {
    link_map* loaded = nullptr;
    if (::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return "";
    return fs::weakly_canonical(loaded->l_name).string();
}

void* DynamicLibrary::symbol(const char* name) const { return ::dlsym(handle_, name); }

}  // namespace cudalayer
