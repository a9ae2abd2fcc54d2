#include "tests/unit/wheels.hpp"

#define ZLIB_CONST
#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

namespace cudalayer::test {
namespace {

const Bytef* raw(const std::string& bytes) { return reinterpret_cast<const Bytef*>(bytes.data()); }

}  // namespace

void append(std::string& bytes, std::initializer_list<std::pair<std::uint64_t, std::size_t>> fields) {
    for (const auto& [value, width] : fields) append_le(bytes, value, width);
}

std::string deflated(const std::string& content, int level, int strategy, std::size_t flush_every) {
    std::string out(content.size() * 12 + 1000, '\0');
    z_stream stream{.next_in = raw(content),
                    .next_out = reinterpret_cast<Bytef*>(out.data()),
                    .avail_out = static_cast<uInt>(out.size())};
    deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, strategy);
    while (flush_every > 0 && stream.total_in + flush_every < content.size()) {
        stream.avail_in = flush_every;
        deflate(&stream, Z_BLOCK);
    }
    stream.avail_in = content.size() - stream.total_in;
    EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out.resize(stream.total_out);
    deflateEnd(&stream);
    return out;
}

Member member(const std::string& name, const std::string& content) { return {name, content, deflated(content)}; }

std::string wheel_of(std::vector<Member> members, ZipStyle style) {
    members.push_back({"x-1.dist-info/METADATA", "Name: x\n", "Name: x\n", 0});
    std::string body;
    std::string directory;
    for (const auto& each : members) {
        const bool wide = style == ZipStyle::Zip64;
        const bool late = style == ZipStyle::Descriptors;
        std::string head;
        std::string sizes;
        std::string extra;
        append(head, {{45, 2}, {each.flags | (late ? 8U : 0U), 2}, {each.method, 2}, {0x210000, 4}});
        append(
            sizes,
            {{crc32(0, raw(each.content), each.content.size()), 4}, {each.packed.size(), 4}, {each.content.size(), 4}});
        if (wide) append(extra, {{1, 2}, {24, 2}, {each.content.size(), 8}, {each.packed.size(), 8}, {body.size(), 8}});
        directory.append("PK\1\2\x2d\3")
            .append(head)
            .append(wide ? sizes.substr(0, 4) + std::string(8, '\xff') : sizes);
        append(directory, {{each.name.size(), 2},
                           {extra.size(), 2},
                           {0, 6},
                           {0100644U << 16U, 4},
                           {wide ? UINT32_MAX : body.size(), 4}});
        directory.append(each.name).append(extra);
        body.append("PK\3\4").append(head).append(late ? std::string(12, '\0') : sizes);
        append(body, {{each.name.size(), 2}, {0, 2}});
        body.append(each.name).append(each.packed).append(late ? "PK\7\x08" + sizes : "");
    }
    std::string end;
    if (style == ZipStyle::Zip64) {
        end = "PK\6\6";
        append(end, {{44, 8},
                     {45, 2},
                     {45, 2},
                     {0, 8},
                     {members.size(), 8},
                     {members.size(), 8},
                     {directory.size(), 8},
                     {body.size(), 8}});
        end += "PK\6\7";
        append(end, {{0, 4}, {body.size() + directory.size(), 8}, {1, 4}});
    }
    end += "PK\5\6";
    append(end, {{0, 4}, {members.size(), 2}, {members.size(), 2}, {directory.size(), 4}, {body.size(), 4}, {0, 2}});
    return body + directory + end;
}

Part part_of(const std::string& wheel, const std::string& project) {
    return {{project + "-1-py3-none-any.whl", Digest::of(wheel), wheel.size()}, ToolkitTree{project}, {"*.alt.so*"}};
}

PackedWheel pack(const std::string& wheel, const PackSettings& settings) {
    const auto part = part_of(wheel);
    MemoryBytes bytes(wheel);
    StringSink blob;
    const auto packed = pack_layer(
        {.parts = {part}, .compression = settings.compression},
        [&](const Pin& /*pin*/, const auto& work) { work(bytes); },
        {settings.threads, {{part.wheel.sha256, settings.seams}}}, blob);
    return {
        std::move(blob.text), {packed.blob, packed.diff_id.value_or(Digest())}, packed.wheels.at(part.wheel.sha256)};
}

std::string gunzip(const std::string& blob) {
    std::string out(read_le(blob, blob.size() - 4, 4), '\0');
    z_stream stream{.next_in = raw(blob),
                    .avail_in = static_cast<uInt>(blob.size()),
                    .next_out = reinterpret_cast<Bytef*>(out.data()),
                    .avail_out = static_cast<uInt>(out.size())};
    inflateInit2(&stream, MAX_WBITS + 16);
    const int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (status != Z_STREAM_END || stream.avail_in != 0) throw Error("zlib does not read it as one gzip member");
    return out;
}

std::map<std::string, std::string> files_of(const std::string& archive) {
    const Handle<::archive, archive_read_free> reader(archive_read_new());
    archive_read_support_filter_all(reader.get());
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_zip_seekable(reader.get());
    archive_read_open_memory(reader.get(), archive.data(), archive.size());
    std::map<std::string, std::string> files;
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN) throw Error("{}", archive_error_string(reader.get()));
        if (archive_entry_filetype(entry) == AE_IFDIR) continue;
        auto& content = files[archive_entry_pathname(entry)];
        content.resize(archive_entry_size(entry));
        if (archive_read_data(reader.get(), content.data(), content.size()) != std::ssize(content))
            throw Error("a file is cut short");
        if (const char* target = archive_entry_symlink(entry)) content = std::string("-> ") + target;
    }
    return files;
}

}  // namespace cudalayer::test
