#pragma once

#include <string>

namespace cudalayer {

// A shared library that the system's loader opened. It is never unloaded, since it may have started threads.
class DynamicLibrary {
public:
    // Throws with the loader's own words. Windows looks only in its own folder, where drivers put theirs.
    explicit DynamicLibrary(const std::string& name);

    // The file that the loader picked, with links followed; empty where it does not say.
    std::string path() const;
    // Null where the library has no such function.
    template <class Signature>
    Signature* function(const char* name) const {
        return reinterpret_cast<Signature*>(symbol(name));
    }

private:
    void* symbol(const char* name) const;

    void* handle_;
};

}  // namespace cudalayer
