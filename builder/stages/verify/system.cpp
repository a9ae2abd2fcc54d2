#include "builder/stages/verify/system.hpp"

#include "layers/config/image_config.hpp"
#include "layers/rootfs/link_walk.hpp"

namespace cudalayer {
namespace {

// The digits and dots that follow the first `stem` in a file.
std::string version_after(const std::string& stem, Readable& bytes) {
    constexpr std::size_t longest_version = 16;
    const std::boyer_moore_horspool_searcher searcher(stem.begin(), stem.end());
    for (std::uint64_t offset = 0; offset < bytes.size(); offset += chunk_size) {
        const auto piece = bytes.read(offset, std::min<std::uint64_t>(chunk_size + stem.size(), bytes.size() - offset));
        const auto [start, end] = searcher(piece.begin(), piece.end());
        if (start == end) continue;
        const auto after = offset + (end - piece.begin());
        const auto rest = bytes.read(after, std::min<std::uint64_t>(longest_version, bytes.size() - after));
        return rest.substr(0, rest.find_first_not_of("0123456789."));
    }
    return "";
}

}  // namespace

std::optional<Binary> Binary::read(Readable& bytes, const LibraryRules& rules) {
    auto elf = ElfFile::parse(bytes);
    if (!elf) return std::nullopt;
    Binary binary{std::move(*elf)};
    for (const auto& [opener, opened] : rules.opens) {
        for (const auto& glob : matches(binary.elf.soname, opener) ? opened : Strings()) {
            const auto version = contains(glob, "MINOR") ? version_after(split_once(glob, "MINOR").first, bytes) : "";
            binary.opens.push_back(replace_all(glob, "MINOR", version.empty() ? "*" : version));
        }
    }
    return binary;
}

bool System::allows(const Node& node, Access access) const {
    const auto& user = launch.user;
    // Root reads everything, and runs whatever anyone may run.
    if (user.id == 0) return access != Access::Execute || node.kind == Node::Kind::Folder || (node.mode & 0111U) != 0;
    const auto wanted = static_cast<unsigned>(access);
    return (node.permissions_of(user.id, user.groups) & wanted) == wanted;
}

Lookup System::look_up(std::string_view path, Access access) const {
    using Outcome = Lookup::Outcome;
    // A closed folder matters only if the file is there, so the walk goes on.
    std::optional<ImagePath> closed;
    const auto note_closed = [&](const ImagePath& folder, const Node& node) {
        if (!closed && !allows(node, Access::Execute)) closed = folder;
    };
    const auto walk = walk_links(
        path, [this](const ImagePath& each) { return node(each); }, note_closed);
    if (walk.end == Walk::End::Loop) return {Outcome::Loop, walk.path};
    if (!walk.found() && walk.link.is_root()) return {Outcome::Missing};
    if (!walk.found()) return {Outcome::Dangling, walk.link, node(walk.link).value_or(Node()).data};

    const auto& at = walk.path;
    if (!closed && !allows(node(at).value_or(Node::folder()), access)) closed = at;
    return closed && access != Access::Exist ? Lookup{Outcome::Forbidden, *closed} : Lookup{Outcome::Found, at};
}

std::optional<ImagePath> System::resolve(std::string_view path) const {
    const auto lookup = look_up(path, Access::Exist);
    return lookup.found() ? std::optional(lookup.path) : std::nullopt;
}

const Binary* System::binary(std::string_view path) const {
    const auto real = resolve(path);
    return real ? binary_at(*real) : nullptr;
}

std::string System::find_program(const std::string& name) const {
    if (contains(name, '/')) return name.starts_with('/') ? name : launch.working_folder + "/" + name;
    for (const auto& folder : split(launch.env.contains("PATH") ? launch.env.at("PATH") : default_search_path, ":")) {
        if (auto path = fmt::format("{}/{}", folder, name); !name.empty() && exists(path)) return path;
    }
    return "";
}

}  // namespace cudalayer
