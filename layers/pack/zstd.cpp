#include <zstd.h>

#include "layers/base/error.hpp"
#include "layers/base/task.hpp"
#include "layers/base/text.hpp"
#include "layers/pack/encoder.hpp"

namespace cudalayer {
namespace {

std::size_t checked(std::size_t result) {
    if (ZSTD_isError(result) != 0) throw Error("zstd failed: {}", ZSTD_getErrorName(result));
    return result;
}

class ZstdEncoder final : public Encoder {
public:
    ZstdEncoder(Sink& blob, Sink& tar, int level, unsigned threads) : blob_(blob), tar_(tar) {
        checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level));
        // One worker gives the same bytes as many; none gives others.
        checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_nbWorkers, static_cast<int>(std::max(1U, threads))));
    }

    void write(std::string_view bytes) override {
        tar_.write(bytes);
        for (ZSTD_inBuffer in{bytes.data(), bytes.size(), 0}; in.pos < in.size;) step(in, ZSTD_e_continue);
    }

    void write_member(const Zip& zip, const ZipMember& member) override { zip.extract(member, *this); }

    void finish(std::string_view last_bytes) override {
        write(last_bytes);
        ZSTD_inBuffer nothing{};
        while (step(nothing, ZSTD_e_end) > 0) {
        }
    }

private:
    std::size_t step(ZSTD_inBuffer& in, ZSTD_EndDirective directive) {
        check_cancelled();
        ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
        const auto left = checked(ZSTD_compressStream2(context_.get(), &out, &in, directive));
        if (out.pos > 0) blob_.write({buffer_.data(), out.pos});
        return left;
    }

    Sink& blob_;
    Sink& tar_;
    Handle<ZSTD_CCtx, ZSTD_freeCCtx> context_{ZSTD_createCCtx()};
    std::string buffer_ = std::string(chunk_size, '\0');
};

}  // namespace

Compression Compression::parse(std::string_view text) {
    const auto typed = lower(trim(text));
    if (typed == "gzip") return {};
    if (typed == "zstd") return {default_zstd_level};
    const auto level = typed.starts_with("zstd:") ? parse_number(typed.substr(5)).value_or(0) : 0;
    if (level >= 1 && level <= 19) return {static_cast<int>(level)};
    throw Error("unknown compression '{}'", text)
        .hint("choose gzip, zstd, or zstd:LEVEL with a level from 1 to 19")
        .usage();
}

std::string Compression::str() const { return is_zstd() ? fmt::format("zstd:{}", zstd_level) : "gzip"; }

std::unique_ptr<Encoder> zstd_encoder(Sink& blob, Sink& tar, int level, unsigned threads) {
    return std::make_unique<ZstdEncoder>(blob, tar, level, threads);
}

std::string zstd_version() { return ZSTD_versionString(); }

}  // namespace cudalayer
