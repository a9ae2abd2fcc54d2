#include "layers/rootfs/loader.hpp"

#include <set>

#include "layers/base/error.hpp"
#include "layers/pack/toolkit_tree.hpp"

namespace cudalayer {
namespace {

void read_conf(const FileView& files, const std::string& path, std::set<ImagePath>& seen, Strings& folders) {
    if (!seen.insert(files.resolve(path).value_or("")).second) return;
    for (const auto& line : split(files.content(path), "\n")) {
        const auto words = split(split_once(line, "#").first, " \t");
        if (words.size() == 1 && words[0].starts_with('/')) folders.push_back(words[0]);
        if (words.size() != 2 || words[0] != "include") continue;
        const auto pattern = words[1].starts_with('/') ? words[1] : parent_of(path) + "/" + words[1];
        for (const auto& name : files.list(parent_of(pattern))) {
            if (matches(name, name_of(pattern))) read_conf(files, parent_of(pattern) + "/" + name, seen, folders);
        }
    }
}

}  // namespace

Loader::Loader(const FileView& files, Platform platform, std::string_view library_path)
    : files_(files), platform_(std::move(platform)), library_path_(split(library_path, ":;")) {
    try {
        cache_ = read_loader_cache(files.content("/etc/ld.so.cache"));
    } catch (const Error& error) {
        if (error.ends_everything()) throw;
        return;
    }
    for (const auto& entry : *cache_) {
        if (entry.flags == loader_flags(platform_)) cached_paths_.emplace(entry.name, entry.path);
    }
}

Strings Loader::candidates(const std::string& name, const Strings& rpath, const Strings& runpath) const {
    Strings paths;
    const auto look_in = [&](const Strings& folders) {
        for (const auto& folder : folders) paths.push_back(fmt::format("{}/{}", folder, name));
    };
    if (contains(name, "/")) {
        paths = {name};
    } else {
        look_in(rpath);
        look_in(library_path_);
        look_in(runpath);
        if (cached_paths_.contains(name)) paths.push_back(cached_paths_.at(name));
        look_in(system_library_folders(platform_));
    }
    std::erase_if(paths, [&](const std::string& path) { return !files_.exists(path); });
    return paths;
}

Strings Loader::ldconfig_folders() const {
    std::set<ImagePath> seen;
    Strings folders;
    read_conf(files_, "/etc/ld.so.conf", seen, folders);
    for (const auto& folder : system_library_folders(platform_)) folders.push_back(folder);
    return folders;
}

Strings Loader::folders() const {
    std::set<std::string> all(library_path_.begin(), library_path_.end());
    for (const auto& folder : ldconfig_folders()) all.insert(folder);
    for (const auto& cached : cached_paths_) all.insert(parent_of(cached.second));
    return {all.begin(), all.end()};
}

std::vector<CacheEntry> Loader::fresh_cache() const {
    std::vector<CacheEntry> entries;
    std::set<std::string> seen;
    for (const auto& folder : ldconfig_folders()) {
        const auto names = files_.list(folder);
        const auto path_of = [&](const std::string& name) { return fmt::format("{}/{}", folder, name); };
        for (const auto& name : names) {
            const auto target = files_.resolve(path_of(name));
            if (contains(name, ".so.") && target && target->name() != name) seen.insert(target->name());
        }
        for (const auto& name : names) {
            if (is_library_name(name) && files_.exists(path_of(name)) && seen.insert(name).second)
                entries.push_back({name, path_of(name), loader_flags(platform_)});
        }
    }
    return entries;
}

}  // namespace cudalayer
