#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "layers/util/handle.hpp"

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

// Passes bytes on in pieces of exactly one size, and the rest when it is flushed.
class ChunkedSink final : public Sink {
public:
    ChunkedSink(Sink& next, std::size_t piece_size) : next_(next), piece_size_(piece_size) {}

    void write(std::string_view bytes) override {
        size_ += bytes.size();
        while (!bytes.empty()) {
            const auto part = bytes.substr(0, piece_size_ - piece_.size());
            piece_ += part;
            bytes.remove_prefix(part.size());
            if (piece_.size() == piece_size_) flush();
        }
    }

    void flush() {
        if (!piece_.empty()) next_.write(piece_);
        piece_.clear();
    }

    // All that it was given.
    std::uint64_t size() const { return size_; }

private:
    Sink& next_;
    std::size_t piece_size_;
    std::string piece_;
    std::uint64_t size_ = 0;
};

}  // namespace cudalayer
