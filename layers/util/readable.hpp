#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "layers/util/sink.hpp"

namespace cudalayer {

// Bytes that can be read at any offset.
class Readable {
public:
    virtual ~Readable() = default;
    virtual std::uint64_t size() = 0;
    // Fills all of `out`, or throws.
    virtual void read_into(std::uint64_t offset, std::span<char> out) = 0;

    std::string read(std::uint64_t offset, std::size_t length);
    void copy(std::uint64_t offset, std::uint64_t length, Sink& out);
    void copy_all(Sink& out) { copy(0, size(), out); }
};

class MemoryBytes final : public Readable {
public:
    explicit MemoryBytes(std::string bytes) : bytes_(std::move(bytes)) {}
    std::uint64_t size() override { return bytes_.size(); }
    void read_into(std::uint64_t offset, std::span<char> out) override;

private:
    std::string bytes_;
};

// A part of other bytes, which it keeps open.
class Slice final : public Readable {
public:
    Slice(std::shared_ptr<Readable> whole, std::uint64_t offset, std::uint64_t size)
        : whole_(std::move(whole)), offset_(offset), size_(size) {}
    std::uint64_t size() override { return size_; }
    void read_into(std::uint64_t offset, std::span<char> out) override { whole_->read_into(offset_ + offset, out); }

private:
    std::shared_ptr<Readable> whole_;
    std::uint64_t offset_, size_;
};

}  // namespace cudalayer
