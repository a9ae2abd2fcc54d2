#pragma once

#include "layers/util/node.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// This machine's CPython, as a maker of bytecode. It runs none of the code that it compiles.
class PythonCompiler {
public:
    // Finds one of the series, such as "3.12", on PATH.
    explicit PythonCompiler(const std::string& series);

    const std::string& version() const { return version_; }

    // Each call starts a process, since what one compiled before can change its output. A source that does not compile
    // is passed over, as pip passes it over.
    Tree compile(const Tree& sources) const;

private:
    std::string program_;
    std::string version_;
    std::string tag_;  // "cpython-312"
};

}  // namespace cudalayer
