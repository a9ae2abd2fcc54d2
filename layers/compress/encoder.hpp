#pragma once

#include <memory>
#include <optional>

#include "layers/compress/member_decoder.hpp"
#include "layers/util/digest.hpp"

namespace cudalayer {

struct Compression {
    static constexpr int default_zstd_level = 3;
    int zstd_level = 0;     // 0 is gzip
    bool deflates = false;  // of gzip: for small files that come from no wheel, and so cannot be spliced

    // The same kind, for such files.
    Compression for_small_files() const { return {zstd_level, !is_zstd()}; }

    // "gzip", "zstd" or "zstd:LEVEL".
    static Compression parse(std::string_view text);
    std::string str() const;
    bool is_zstd() const { return zstd_level != 0; }
};

// With no name and no time.
constexpr std::string_view gzip_header("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);

// Compresses a tar that arrives as plain bytes and zip members.
class Encoder : public Sink {
public:
    // Returns the member's seam where it was spliced. Given that seam, the member is copied without being inflated and
    // is then missing from the tar's sink, so the caller must know the blob's digest and check it.
    virtual std::optional<Seam> write_member(const Zip& zip, const ZipMember& member, std::optional<Seam> known) = 0;
    virtual void finish(std::string_view last_bytes) = 0;
};

// One gzip member that reuses each zip member's deflate bytes; docs/formats.md describes it. The tar goes to `tar`.
std::unique_ptr<Encoder> spliced_gzip(Sink& blob, Sink& tar);

// One gzip member from a compressor of our own, so that no library's version can move a digest.
std::unique_ptr<Encoder> deflated_gzip(Sink& blob, Sink& tar);

// The bytes depend on the level and on libzstd's version, but not on `threads`.
std::unique_ptr<Encoder> zstd_encoder(Sink& blob, Sink& tar, int level, unsigned threads);
std::string zstd_version();

}  // namespace cudalayer
