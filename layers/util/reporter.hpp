#pragma once

#include <cstdint>
#include <string>

#include "layers/util/handle.hpp"

namespace cudalayer {

// Where the engine reports what it does, from any thread. This base class keeps quiet.
class Reporter : Immovable {
public:
    virtual ~Reporter() = default;
    virtual void warning(const std::string& /*text*/) {}
    virtual void notice(const std::string& /*text*/) {}
    virtual void detail(const std::string& /*text*/) {}
    // `total` is 0 where it is not known.
    virtual void progress(const std::string& /*job*/, std::uint64_t /*done*/, std::uint64_t /*total*/) {}
    // The jobs that follow will do about this much in all. 0 ends that.
    virtual void expect(std::uint64_t /*total*/) {}
    virtual void finished(const std::string& /*job*/) {}
};

}  // namespace cudalayer
