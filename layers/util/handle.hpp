#pragma once

#include <memory>

namespace cudalayer {

template <auto free_function>
struct CallToFree {
    void operator()(auto* pointer) const { free_function(pointer); }
};

// Owns a C library's handle.
template <class Type, auto free_function>
using Handle = std::unique_ptr<Type, CallToFree<free_function>>;

// C libraries report a lack of memory by a null handle.
template <class Type>
Type* allocated(Type* handle) {
    if (handle == nullptr) throw std::bad_alloc();
    return handle;
}

// A base for types that stay where they were made, because others point at them.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable& operator=(const Immovable&) = delete;
};

}  // namespace cudalayer
