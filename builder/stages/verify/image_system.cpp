#include "builder/stages/verify/image_system.hpp"

#include "builder/stages/verify/python_packages.hpp"
#include "layers/config/contents.hpp"
#include "layers/os/staging.hpp"
#include "layers/rootfs/accounts.hpp"
#include "layers/rootfs/loader.hpp"
#include "layers/util/background_sink.hpp"

namespace cudalayer {
namespace {

void unpack_checked(Readable& blob, const Digest& diff_id, Sink& tar) {
    HashSink hash(&tar);
    BackgroundSink beside_inflating(hash);
    ArchiveReader stream(blob, ArchiveReader::Kind::Stream);
    if (stream.next()) stream.copy(beside_inflating);
    beside_inflating.finish();
    if (const auto found = hash.finish().digest; found != diff_id)
        throw Error("it unpacks to {}, but the config says {}", found.str(), diff_id.str()).as(Error::Kind::Damaged);
}

bool is_read_as_text(const ArchiveReader::Entry& entry) {
    constexpr std::uint64_t max_size = 16'000'000;
    static const Strings globs = {"*/ld.so.*", "*etc/passwd", "*etc/group", "*pyvenv.cfg",
                                  std::string("*") + Contents::file};
    return entry.size <= max_size && matches_any(entry.path.str(), globs);
}

}  // namespace

ImageSystem::ImageSystem(const LibraryRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                         Reporter& reporter) {
    const auto& config = image.summary;
    const auto apply = [&](Filesystem& files, std::size_t index, Package& blob) {
        const auto tar = nameless_file(scratch);
        unpack_checked(blob, config.diff_ids[index], *tar);
        add_layer(files, index, tar, rules);
    };
    const LayerWalk walk{.job = "reading " + config.platform.str(), .fresh = true, .apply = apply};
    files_ = apply_layers(source, image, walk, reporter);

    launch = {.platform = config.platform,
              .env = config.env,
              .working_folder = ImagePath(config.working_folder).absolute(),
              .program = config.command.empty() ? "" : config.command[0]};
    choose_user(config.user);
}

void ImageSystem::add_layer(Filesystem& files, std::size_t index, const std::shared_ptr<File>& tar,
                            const LibraryRules& rules) {
    files.apply(*tar, [&](const ArchiveReader::Entry& entry, ArchiveReader& reader) {
        Slice bytes(tar, entry.offset, entry.size);
        if (auto binary = Binary::read(bytes, rules)) {
            binaries_[{index, entry.offset, entry.size}] = {entry.path, std::move(*binary)};
            return std::string();
        }
        if (is_package_description(entry.path)) return abridged_description(entry.path, reader.read());
        return is_read_as_text(entry) ? reader.read() : "";
    });
}

void ImageSystem::choose_user(const std::string& setting) {
    const auto [typed_user, typed_group] = split_once(setting, ":");
    const Accounts accounts{.passwd = files_.content("etc/passwd"), .group = files_.content("etc/group")};
    const auto identity = accounts.identify(setting);
    if (!identity.uid || !identity.gid) unknown_account_ = identity.uid ? typed_group : typed_user;
    launch.user = {
        .name = typed_user.empty() ? "root" : typed_user, .id = identity.uid.value_or(0), .groups = identity.groups};
}

std::optional<Node> ImageSystem::node(const ImagePath& path) const { return files_.node(path); }

std::vector<ImagePath> ImageSystem::paths() const {
    std::vector<ImagePath> all;
    for (const auto& [path, inode] : files_.entries()) {
        if (inode->kind != Node::Kind::Folder) all.push_back(path);
    }
    return all;
}

std::multimap<ImagePath, const Binary*> ImageSystem::removed() const {
    std::multimap<ImagePath, const Binary*> gone;
    for (const auto& each : binaries_) {
        const auto& [path, binary] = each.second;
        if (binary_at(path) != &binary) gone.emplace(path, &binary);
    }
    return gone;
}

const Binary* ImageSystem::binary_at(const ImagePath& real_path) const {
    const auto entry = files_.entries().find(real_path);
    const auto found = entry != files_.entries().end() ? binaries_.find(entry->second->location) : binaries_.end();
    return found != binaries_.end() ? &found->second.binary : nullptr;
}

}  // namespace cudalayer
