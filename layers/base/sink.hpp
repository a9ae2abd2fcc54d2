#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "layers/base/handle.hpp"

namespace cudalayer {

// Large enough to make system calls rare, small enough to stay in the CPU's cache between passes.
constexpr std::size_t chunk_size = std::size_t{256} << 10;

// The one stream direction: bytes are pushed.
class Sink : Immovable {
public:
    virtual ~Sink() = default;
    virtual void write(std::string_view bytes) = 0;
};

class StringSink final : public Sink {
public:
    void write(std::string_view bytes) override { text += bytes; }
    std::string text;
};

class NullSink final : public Sink {
public:
    void write(std::string_view /*bytes*/) override {}
};

class CallSink final : public Sink {
public:
    explicit CallSink(std::function<void(std::string_view)> call) : call_(std::move(call)) {}
    void write(std::string_view bytes) override { call_(bytes); }

private:
    std::function<void(std::string_view)> call_;
};

}  // namespace cudalayer
