#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "layers/util/sink.hpp"

struct evp_md_ctx_st;

namespace cudalayer {

// A SHA-256. Its text is always 64 lower-case hex digits, so it is safe in a path or URL.
class Digest {
public:
    Digest() = default;
    // Takes the hex digits, with or without "sha256:".
    static Digest parse(std::string_view text);
    static Digest of(std::string_view bytes);

    const std::string& hex() const { return hex_; }
    std::string str() const { return "sha256:" + hex_; }
    std::string brief() const { return hex_.substr(0, 12); }
    auto operator<=>(const Digest&) const = default;

private:
    std::string hex_;
};

// What identifies a blob.
struct BlobId {
    Digest digest;
    std::uint64_t size = 0;

    static BlobId of(std::string_view bytes) { return {Digest::of(bytes), bytes.size()}; }
    bool operator==(const BlobId&) const = default;
};

// Hashes and counts what passes through it to `next`, if there is one.
class HashSink final : public Sink {
public:
    explicit HashSink(Sink* next = nullptr);
    ~HashSink() override;
    void write(std::string_view bytes) override;
    std::uint64_t size() const { return size_; }
    BlobId finish();

private:
    evp_md_ctx_st* context_;
    Sink* next_;
    std::uint64_t size_ = 0;
};

}  // namespace cudalayer
