#include <optional>

#include "layers/compress/encoder.hpp"
#include "layers/util/error.hpp"
#include "layers/util/task.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_stored_block = 65535;

class SplicedGzip final : public Encoder {
public:
    SplicedGzip(Sink& blob, Sink& tar) : blob_(blob), tar_(tar) {}

    void write(std::string_view bytes) override {
        account(bytes);
        while (!bytes.empty()) {
            const auto part = bytes.substr(0, max_stored_block - stored_.size());
            stored_ += part;
            bytes.remove_prefix(part.size());
            if (stored_.size() == max_stored_block) end_stored_block();
        }
    }

    std::optional<Seam> write_member(const Zip& zip, const ZipMember& member, std::optional<Seam> known) override {
        if (!member.deflated) {
            zip.extract(member, *this);
            return std::nullopt;
        }
        end_stored_block();
        const auto seam = with_context("member '" + member.name + "'", [&] { return splice(zip, member, known); });
        crc_ = crc_of_both(crc_, member.crc, member.size);
        size_ += member.size;
        return seam;
    }

    void finish(std::string_view last_bytes) override {
        end_stored_block();
        write(last_bytes);
        end_stored_block(true);
        append_le(pending_, crc_, 4);
        append_le(pending_, size_, 4);
        blob_.write(pending_);
    }

private:
    void account(std::string_view bytes) {
        tar_.write(bytes);
        crc_ = crc_of(crc_, bytes);
        size_ += bytes.size();
    }

    // Small pieces are gathered, so that a wheel of many files is not as many writes.
    void emit(std::string_view bytes) {
        if (pending_.size() + bytes.size() >= chunk_size && !pending_.empty()) {
            blob_.write(pending_);
            pending_.clear();
        }
        if (bytes.size() >= chunk_size) return blob_.write(bytes);
        pending_ += bytes;
    }

    void end_stored_block(bool final = false) {
        if (stored_.empty()) return;
        std::string header(1, final ? '\1' : '\0');
        append_le(header, stored_.size(), 2);
        append_le(header, ~stored_.size(), 2);
        emit(header);
        emit(stored_);
        stored_.clear();
    }

    // Copies the member's deflate stream up to its end bit, with the last block no longer marked final.
    Seam splice(const Zip& zip, const ZipMember& member, const std::optional<Seam>& known) {
        std::optional<MemberDecoder> decoder;
        if (!known) decoder.emplace(member, tar_);
        const Seam& seam = known ? *known : decoder->seam();
        const auto start = zip.data_offset(member);
        for (std::uint64_t at = 0; at < member.packed_size && at * 8 < seam.end; at += chunk_size) {
            check_cancelled();
            chunk_.resize(std::min<std::uint64_t>(chunk_size, member.packed_size - at));
            zip.bytes().read_into(start + at, chunk_);
            if (decoder) decoder->write(chunk_);
            // Until the end is known this is merely the newest block, whose bit is clear unless it is the last.
            keep_bits(seam.last_block / 8 - at, ~(1U << seam.last_block % 8));
            if (seam.end % 8 != 0) keep_bits(seam.end / 8 - at, (1U << seam.end % 8) - 1);
            emit(std::string_view(chunk_).substr(0, (seam.end - 1) / 8 + 1 - at));
        }
        if (decoder) decoder->finish();
        // An empty stored block returns to a byte boundary. Its 3 header bits need a new byte where fewer are spare.
        if (seam.end % 8 > 5) emit("\0"sv);
        if (seam.end % 8 != 0) emit("\0\0\xff\xff"sv);
        return seam;
    }

    // An index outside the chunk, wrapped below zero included, belongs to another chunk.
    void keep_bits(std::uint64_t index, unsigned mask) {
        if (index < chunk_.size()) chunk_[index] = static_cast<char>(static_cast<unsigned char>(chunk_[index]) & mask);
    }

    Sink& blob_;
    Sink& tar_;
    std::string pending_{gzip_header};
    std::string stored_;
    std::string chunk_;
    std::uint32_t crc_ = 0;
    std::uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> spliced_gzip(Sink& blob, Sink& tar) { return std::make_unique<SplicedGzip>(blob, tar); }

}  // namespace cudalayer
