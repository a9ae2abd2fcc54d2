#include "layers/rootfs/archive_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>

#include "layers/util/error.hpp"
#include "layers/util/task.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_read_size = 64'000'000;

constexpr std::size_t max_name_size = 4096;  // Linux's PATH_MAX

ImagePath checked_path(const char* path) {
    const std::string_view name = path != nullptr ? path : "";
    if (name.size() > max_name_size) throw Error("a name in it is over the limit of {} bytes", max_name_size);
    return name;
}

}  // namespace

struct ArchiveReader::Input {
    explicit Input(Readable& source) : bytes(source) {}

    Readable& bytes;
    std::uint64_t position = 0;
    std::string buffer;   // of the archive, for libarchive
    std::string content;  // of an entry, from libarchive
    std::exception_ptr error;

    static la_ssize_t read(archive* /*unused*/, void* self, const void** out) noexcept {
        auto& input = *static_cast<Input*>(self);
        try {
            check_cancelled();
            input.buffer.resize(std::min<std::uint64_t>(chunk_size, input.bytes.size() - input.position));
            input.bytes.read_into(input.position, input.buffer);
        } catch (...) {
            input.error = std::current_exception();
            return ARCHIVE_FATAL;
        }
        input.position += input.buffer.size();
        *out = input.buffer.data();
        return static_cast<la_ssize_t>(input.buffer.size());
    }

    static la_int64_t skip(archive* /*unused*/, void* self, la_int64_t count) {
        auto& input = *static_cast<Input*>(self);
        const auto skipped = std::min<std::uint64_t>(count, input.bytes.size() - input.position);
        input.position += skipped;
        return static_cast<la_int64_t>(skipped);
    }
};

ArchiveReader::ArchiveReader(Readable& bytes, Kind kind)
    : input_(std::make_unique<Input>(bytes)), archive_(allocated(archive_read_new()), archive_read_free) {
    auto* reader = archive_.get();
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_format_empty(reader);
    if (kind == Kind::Stream) {
        archive_read_support_format_raw(reader);
    } else {
        archive_read_support_format_tar(reader);
        archive_read_support_format_ar(reader);
    }
    if (archive_read_open2(reader, input_.get(), nullptr, Input::read, Input::skip, nullptr) != ARCHIVE_OK) fail();
}

ArchiveReader::~ArchiveReader() = default;

void ArchiveReader::fail() const {
    if (input_->error) std::rethrow_exception(input_->error);
    if (archive_errno(archive_.get()) == ENOMEM) throw std::bad_alloc();
    const char* why = archive_error_string(archive_.get());
    throw Error("not a readable archive: {}", why != nullptr ? why : "it is cut short");
}

std::optional<ArchiveReader::Entry> ArchiveReader::next() {
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(archive_.get(), &header);
    if (status == ARCHIVE_EOF) return std::nullopt;
    // The warning is for a UTF-8 name outside the locale, which libarchive then passes on as it is.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
    Entry entry{.path = checked_path(archive_entry_pathname(header)),
                .same_as = checked_path(archive_entry_hardlink(header)),
                .size = static_cast<std::uint64_t>(archive_entry_size(header)),
                .offset = static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0))};
    if (archive_entry_filetype(header) == AE_IFDIR) entry.node = Node::folder();
    if (const char* target = archive_entry_symlink(header)) entry.node = Node::link(target);
    entry.node.data.resize(std::min(entry.node.data.size(), max_name_size));
    entry.node.mode = archive_entry_perm(header);
    entry.node.uid = archive_entry_uid(header);
    entry.node.gid = archive_entry_gid(header);
    return entry;
}

void ArchiveReader::copy(Sink& out) {
    auto& buffer = input_->content;
    buffer.resize(chunk_size);
    while (const auto count = archive_read_data(archive_.get(), buffer.data(), buffer.size())) {
        if (count < 0) fail();
        out.write(std::string_view(buffer).substr(0, count));
    }
}

std::string ArchiveReader::read() {
    std::string content;
    CallSink bounded([&](std::string_view bytes) {
        content += bytes;
        if (content.size() > max_read_size)
            throw Error("a file in it is over the limit of {}", human_size(max_read_size));
    });
    copy(bounded);
    return content;
}

bool ArchiveReader::is_compressed() const { return archive_filter_code(archive_.get(), 0) != ARCHIVE_FILTER_NONE; }

}  // namespace cudalayer
