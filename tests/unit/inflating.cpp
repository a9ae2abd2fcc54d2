#include "tests/unit/inflating.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "layers/compress/inflater.hpp"

namespace cudalayer::test {

std::optional<Inflated> inflated_by_zlib(std::string_view packed) {
    constexpr unsigned between_blocks = 128;
    constexpr unsigned after_last_block = 64;
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(packed.size())};
    inflateInit2(&stream, -MAX_WBITS);
    Inflated inflated;
    std::string buffer(4096, '\0');
    for (int status = Z_OK; status == Z_OK && inflated.end == 0;) {
        stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
        stream.avail_out = buffer.size();
        const auto state_before = stream.data_type;
        status = inflate(&stream, Z_BLOCK);
        inflated.content.append(buffer, 0, buffer.size() - stream.avail_out);
        const auto state = static_cast<unsigned>(stream.data_type);
        // A block may lie wholly in bits that zlib holds already, which it reports as no progress.
        if (status == Z_BUF_ERROR && stream.data_type != state_before) status = Z_OK;
        if (status != Z_OK || (state & between_blocks) == 0) continue;
        ((state & after_last_block) != 0 ? inflated.end : inflated.last_block) = stream.total_in * 8 - (state & 63U);
    }
    inflateEnd(&stream);
    return inflated.end == 0 ? std::nullopt : std::optional(inflated);
}

std::optional<Inflated> inflated_by_us(std::string_view packed, std::size_t step) {
    StringSink content;
    Inflater inflater(content, packed.size());
    try {
        for (std::size_t at = 0; at < packed.size(); at += step) inflater.write(packed.substr(at, step));
    } catch (const Error&) {
        return std::nullopt;
    }
    if (inflater.seam().end == Seam::unknown) return std::nullopt;
    return Inflated{content.text, inflater.seam().last_block, inflater.seam().end};
}

}  // namespace cudalayer::test
