#pragma once

namespace cudalayer {

// For std::visit, with one function for each alternative. One that is not handled then fails to compile.
template <class... Functions>
struct Overloaded : Functions... {
    using Functions::operator()...;
};
template <class... Functions>
Overloaded(Functions...) -> Overloaded<Functions...>;

}  // namespace cudalayer
