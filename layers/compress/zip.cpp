#include "layers/compress/zip.hpp"

#include "layers/compress/member_decoder.hpp"
#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_members = 250'000;
constexpr std::uint64_t max_directory_size = 64'000'000;
constexpr std::uint64_t max_unpacked_size = 64'000'000'000;
constexpr std::uint64_t max_text_size = 16'000'000;

constexpr std::string_view local_magic = "PK\3\4";
constexpr std::string_view entry_magic = "PK\1\2";
constexpr std::string_view end_magic = "PK\5\6";
constexpr std::size_t local_size = 30;
constexpr std::size_t entry_size = 46;
constexpr std::size_t end_size = 22;
constexpr std::size_t locator_size = 20;

struct Directory {
    std::uint64_t count, size, offset;
};

Directory find_directory(Readable& bytes) {
    const auto size = bytes.size();
    const auto tail_size = std::min<std::uint64_t>(size, locator_size + end_size + 65535);
    const auto tail = bytes.read(size - tail_size, tail_size);
    // The comment may hold the magic too; the real record's comment ends with the file.
    auto end = tail.size() < end_size ? std::string::npos : tail.rfind(end_magic, tail.size() - end_size);
    while (end != std::string::npos && end + end_size + read_le(tail, end + 20, 2) != tail.size()) {
        end = end == 0 ? std::string::npos : tail.rfind(end_magic, end - 1);
    }
    if (end == std::string::npos) throw Error("not a zip file, or cut short: it has no central directory");
    Directory directory{read_le(tail, end + 10, 2), read_le(tail, end + 12, 4), read_le(tail, end + 16, 4)};
    if (end >= locator_size && tail.compare(end - locator_size, 4, "PK\6\7") == 0) {
        const auto offset = read_le(tail, end - locator_size + 8, 8);
        const auto record = offset < size && size - offset >= 56 ? bytes.read(offset, 56) : "";
        if (!record.starts_with("PK\6\6")) throw Error("its zip64 record is damaged");
        directory = {read_le(record, 32, 8), read_le(record, 40, 8), read_le(record, 48, 8)};
    }
    if (directory.count > max_members)
        throw Error("its {} members are over the limit of {}", directory.count, max_members);
    if (directory.size > max_directory_size) {
        throw Error("its directory is over the limit of {}", human_size(max_directory_size));
    }
    if (directory.offset > size || directory.size > size - directory.offset)
        throw Error("its directory lies outside it");
    return directory;
}

void apply_zip64(std::string_view extra, ZipMember& member) {
    while (extra.size() >= 4) {
        const auto field = extra.substr(4, read_le(extra, 2, 2));
        if (read_le(extra, 0, 2) == 1) {
            std::size_t at = 0;
            for (auto* value : {&member.size, &member.packed_size, &member.offset}) {
                if (*value == UINT32_MAX) *value = read_le(field, std::exchange(at, at + 8), 8);
            }
            return;
        }
        extra.remove_prefix(4 + field.size());
    }
}

// Takes one entry off the front of `entries`.
ZipMember take_entry(std::string_view& entries) {
    if (!entries.starts_with(entry_magic)) throw Error("its directory is damaged");
    const auto name_size = read_le(entries, 28, 2);
    const auto extra_size = read_le(entries, 30, 2);
    const auto total = entry_size + name_size + extra_size + read_le(entries, 32, 2);
    if (total > entries.size()) throw Error("its directory is damaged");
    const auto method = read_le(entries, 10, 2);
    ZipMember member{.name = std::string(entries.substr(entry_size, name_size)),
                     .deflated = method == 8,
                     .crc = static_cast<std::uint32_t>(read_le(entries, 16, 4)),
                     .packed_size = read_le(entries, 20, 4),
                     .size = read_le(entries, 24, 4),
                     .offset = read_le(entries, 42, 4),
                     .is_executable = (read_le(entries, 40, 2) & 0111U) != 0};
    apply_zip64(entries.substr(entry_size + name_size, extra_size), member);
    if (contains(member.name, '\0')) throw Error("member '{}...' has a NUL in its name", member.name.c_str());
    if ((read_le(entries, 8, 2) & 1) != 0) throw Error("member '{}' is encrypted", member.name);
    if (method != 0 && method != 8)
        throw Error("member '{}' uses compression method {}, not deflate", member.name, method);
    entries.remove_prefix(total);
    return member;
}

}  // namespace

Zip::Zip(Readable& bytes) : bytes_(bytes) {
    const auto directory = find_directory(bytes);
    const auto text = bytes.read(directory.offset, directory.size);
    std::uint64_t unpacked = 0;
    for (std::string_view entries = text; !entries.empty();) {
        const auto& member = members_.emplace_back(take_entry(entries));
        if (members_.size() > directory.count) break;
        if (member.size > max_unpacked_size - unpacked) {
            throw Error("with member '{}' it unpacks to over the limit of {}", member.name,
                        human_size(max_unpacked_size));
        }
        unpacked += member.size;
    }
    if (members_.size() != directory.count)
        throw Error("its directory does not hold the {} members it declares", directory.count);
    std::sort(members_.begin(), members_.end(), [](const auto& a, const auto& b) { return a.offset < b.offset; });
    for (std::size_t i = 0; i < members_.size(); ++i) {
        auto& member = members_[i];
        member.limit = std::min(directory.offset, i + 1 < members_.size() ? members_[i + 1].offset : UINT64_MAX);
        const auto room = member.limit - std::min(member.limit, member.offset);
        if (room < local_size || member.packed_size > room - local_size) {
            throw Error("member '{}' overlaps what follows it", member.name);
        }
    }
}

std::uint64_t Zip::data_offset(const ZipMember& member) const {
    const auto header = bytes_.read(member.offset, local_size);
    if (!header.starts_with(local_magic)) throw Error("its local header is damaged");
    const auto start = member.offset + local_size + read_le(header, 26, 2) + read_le(header, 28, 2);
    if (start + member.packed_size > member.limit) throw Error("it overlaps what follows it");
    return start;
}

void Zip::extract(const ZipMember& member, Sink& out) const {
    with_context("member '" + member.name + "'", [&] {
        MemberDecoder decoder(member, out);
        bytes_.copy(data_offset(member), member.packed_size, decoder);
        decoder.finish();
    });
}

std::string Zip::read(const ZipMember& member) const {
    if (member.size > max_text_size)
        throw Error("member '{}' is over the limit of {}", member.name, human_size(max_text_size));
    StringSink content;
    extract(member, content);
    return std::move(content.text);
}

bool Zip::starts_with(const ZipMember& member, std::string_view text) const {
    constexpr std::uint64_t step = 1024;
    StringSink content;
    MemberDecoder decoder(member, content);
    const auto start = data_offset(member);
    for (std::uint64_t at = 0; at < member.packed_size && content.text.size() < text.size(); at += step)
        decoder.write(bytes_.read(start + at, std::min(step, member.packed_size - at)));
    return content.text.starts_with(text);
}

std::string Zip::metadata() const {
    for (const auto& member : members_) {
        const auto [folder, rest] = split_once(member.name, "/");
        if (folder.ends_with(".dist-info") && rest == "METADATA") return read(member);
    }
    throw Error("not a wheel: it has no .dist-info/METADATA");
}

}  // namespace cudalayer
