#pragma once

#include <windows.h>

#include <memory>
#include <string>

// The program's manifest makes UTF-8 its code page, so std::filesystem::path converts text to and from UTF-16.
namespace cudalayer {

// Null for either of the values by which Windows says that there is no handle.
inline std::shared_ptr<void> owned(HANDLE handle) {
    if (handle == nullptr || handle == INVALID_HANDLE_VALUE) return nullptr;
    return {handle, CloseHandle};
}

}  // namespace cudalayer
