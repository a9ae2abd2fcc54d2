#include "builder/stages/verify/image_system.hpp"

#include "builder/stages/verify/python_packages.hpp"
#include "layers/config/contents.hpp"
#include "layers/os/staging.hpp"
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

// The fields of each line of /etc/passwd or /etc/group.
std::vector<Strings> account_lines(const std::string& text) {
    std::vector<Strings> lines;
    for (const auto& line : split(text, "\n")) {
        lines.push_back(search_path_folders(line));
        lines.back().resize(4);
    }
    return lines;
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

// As runc does it: USER or USER:GROUP, each a name or a number. Without a group, the user has all of theirs.
void ImageSystem::choose_user(const std::string& setting) {
    const auto [typed_user, typed_group] = split_once(setting, ":");
    auto& user = launch.user;
    user.name = typed_user.empty() ? "root" : typed_user;

    auto id = typed_user.empty() ? 0 : parse_number(typed_user);
    std::string account;
    std::optional<std::uint64_t> group = 0;
    for (const auto& line : account_lines(files_.content("etc/passwd"))) {
        if (!account.empty() || (id ? parse_number(line[2]) != id : line[0] != typed_user)) continue;
        account = line[0];
        id = parse_number(line[2]);
        group = parse_number(line[3]);
    }
    if (!typed_group.empty()) group = parse_number(typed_group);
    for (const auto& line : account_lines(files_.content("etc/group"))) {
        if (!group && line[0] == typed_group) group = parse_number(line[2]);
        if (typed_group.empty() && contains(split(line[3], ","), account))
            user.groups.insert(parse_number(line[2]).value_or(0));
    }
    if (!id || !group) unknown_account_ = id ? typed_group : typed_user;
    user.id = id.value_or(0);
    user.groups.insert(group.value_or(0));
}

std::optional<Node> ImageSystem::node(const ImagePath& path) const {
    const auto found = files_.entries().find(path);
    if (found == files_.entries().end()) return std::nullopt;
    const auto& inode = *found->second;
    return Node{inode.kind, inode.mode, inode.kind == Node::Kind::Link ? inode.data : "", inode.uid, inode.gid};
}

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
