#include "model/project/git_checkout.hpp"

#include "layers/base/error.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_rules_size = 1'000'000;
constexpr std::uint64_t max_index_size = 500'000'000;

std::string text_if_there(const fs::path& file) {
    return is_readable_file(file) ? read_text(file, max_rules_size) : "";
}

// The last value of a key in git's config files, whatever its section.
std::string config_value(const std::vector<fs::path>& files, const std::string& key) {
    std::string value;
    for (const auto& file : files) {
        for (const auto& line : split(is_readable_file(file) ? read_file(file, max_rules_size) : "", "\n")) {
            const auto [name, rest] = split_once(line, "=");
            if (lower(trim(name)) == key) value = replace_all(trim(rest), "\"", "");
        }
    }
    return value;
}

// In a worktree or a submodule, .git is a file that names the folder.
fs::path git_folder(const fs::path& top) {
    if (fs::is_directory(top / ".git")) return top / ".git";
    return top / trim(split_once(text_if_there(top / ".git"), "gitdir:").second);
}

std::uint64_t big_endian(std::string_view bytes, std::size_t offset, std::size_t width) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i) value = value << 8U | read_le(bytes, offset + i, 1);
    return value;
}

// The names in an index of version 2, 3 or 4, as gitformat-index(5) describes it, each with its execute bit.
std::map<std::string, bool> names_in_index(std::string_view index, std::size_t hash_size) {
    constexpr std::size_t mode_offset = 24;
    constexpr std::size_t status_size = 40;
    constexpr std::uint64_t has_more_flags = 0x4000;
    const auto version = big_endian(index, 4, 4);
    if (!index.starts_with("DIRC") || version < 2 || version > 4) throw Error("it is not an index that is known");

    std::map<std::string, bool> names;
    std::string name;
    std::size_t at = 12;
    for (auto count = big_endian(index, 8, 4); count > 0; --count) {
        const auto start = at;
        at += status_size + hash_size;
        at += (big_endian(index, at, 2) & has_more_flags) != 0 ? 4 : 2;

        // Version 4 says how much of the name before is dropped, and then gives the rest.
        std::uint64_t dropped = version == 4 ? read_le(index, at, 1) & 0x7fU : name.size();
        while (version == 4 && read_le(index, at++, 1) >= 0x80)
            dropped = (dropped + 1) << 7U | (read_le(index, at, 1) & 0x7fU);
        const auto end = index.find('\0', at);
        if (end == std::string_view::npos || dropped > name.size()) throw Error("it is damaged");
        name.replace(name.size() - dropped, dropped, index.substr(at, end - at));
        names[name] = (big_endian(index, start + mode_offset, 4) & 0100U) != 0;
        at = version == 4 ? end + 1 : start + (end - start + 8) / 8 * 8;
    }
    return names;
}

}  // namespace

GitIgnores::GitIgnores(const fs::path& project) : project_(fs::canonical(project)) {
    auto top = project_;
    while (!fs::exists(top / ".git") && top.has_relative_path()) top = top.parent_path();
    if (fs::exists(top / ".git")) read_repository(top);
}

void GitIgnores::read_repository(const fs::path& top) {
    const auto git = git_folder(top);
    const auto common = git / trim(text_if_there(git / "commondir"));
    const fs::path home = home_folder().value;
    const fs::path settings =
        environment("XDG_CONFIG_HOME").empty() ? home / ".config" : fs::path(environment("XDG_CONFIG_HOME"));
    const auto named = config_value({settings / "git/config", home / ".gitconfig", common / "config"}, "excludesfile");
    add_rules(named.empty() ? settings / "git/ignore" : typed_path(named), {});
    add_rules(common / "info/exclude", {});

    if (is_readable_file(git / "index")) {
        const std::size_t hash_size = config_value({common / "config"}, "objectformat") == "sha256" ? 32 : 20;
        tracked_ = with_context((git / "index").string(),
                                [&] { return names_in_index(read_file(git / "index", max_index_size), hash_size); });
    }

    bool is_ignored = false;
    for (const auto& name : project_.lexically_relative(top)) {
        if (name == ".") continue;
        add_rules(top / prefix_.str() / ".gitignore", prefix_);
        prefix_ = prefix_ / name.string();
        is_ignored = is_ignored || rules_.ignores(prefix_, true);
    }
    // A project in a folder that the repository ignores is no part of it.
    if (is_ignored && !is_tracked({})) rules_ = {};
}

void GitIgnores::add_rules(const fs::path& file, const ImagePath& folder) {
    rules_.add_git_rules(text_if_there(file), folder);
}

void GitIgnores::enter(const ImagePath& folder) { add_rules(project_ / folder.str() / ".gitignore", prefix_ / folder); }

bool GitIgnores::is_tracked(const ImagePath& path) const {
    const auto name = (prefix_ / path).str();
    const auto below = tracked_.lower_bound(name + "/");
    return tracked_.contains(name) || (below != tracked_.end() && below->first.starts_with(name + "/"));
}

std::optional<bool> GitIgnores::is_executable(const ImagePath& path) const {
    const auto found = tracked_.find((prefix_ / path).str());
    return found != tracked_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace cudalayer
