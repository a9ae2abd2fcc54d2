#include "layers/rootfs/loader.hpp"

#include <set>

#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/error.hpp"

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

// They are built into the loader. Debian's are told from Red Hat's by where the C library lies.
Strings built_in_folders(const FileView& files, const Platform& platform) {
    auto folders = system_library_folders(platform);
    const auto has_libc = [&](const std::string& folder) { return files.exists(folder + "/libc.so.6"); };
    const auto home = std::find_if(folders.begin(), folders.end(), has_libc);
    if (home == folders.end()) return folders;
    const bool is_lib64 = home->ends_with("lib64");
    std::erase_if(folders, [&](const std::string& folder) { return folder.ends_with("lib64") != is_lib64; });
    return folders;
}

}  // namespace

Strings search_path_folders(std::string_view list, std::string_view separators) {
    Strings folders;
    for (std::size_t start = 0; !list.empty() && start <= list.size();) {
        const auto end = std::min(list.find_first_of(separators, start), list.size());
        folders.emplace_back(list.substr(start, end - start));
        start = end + 1;
    }
    return folders;
}

Loader::Loader(const FileView& files, Platform platform, std::string_view library_path, std::string working_folder)
    : files_(files),
      platform_(std::move(platform)),
      working_folder_(std::move(working_folder)),
      system_folders_(built_in_folders(files, platform_)),
      library_path_(search_path_folders(library_path, ":;")) {
    for (auto& folder : library_path_) folder = absolute(folder);
    try {
        cache_ = read_loader_cache(files.content("/etc/ld.so.cache"));
    } catch (const Error&) {
        return;
    }
    for (const auto& entry : *cache_) {
        if (entry.flags == loader_flags(platform_)) cached_paths_.emplace(entry.name, entry.path);
    }
}

std::string Loader::absolute(const std::string& path) const {
    return path.starts_with('/') ? path : working_folder_ + "/" + path;
}

std::vector<Strings> Loader::candidate_paths(const std::string& name, const Strings& rpath,
                                             const Strings& runpath) const {
    if (contains(name, "/")) return {{absolute(name)}};
    const auto paths_in = [&](const Strings& folders) {
        Strings paths;
        for (const auto& folder : folders) paths.push_back(fmt::format("{}/{}", absolute(folder), name));
        return paths;
    };
    const auto cached = cached_paths_.contains(name) ? Strings{cached_paths_.at(name)} : Strings();
    return {paths_in(rpath), paths_in(library_path_), paths_in(runpath), cached, paths_in(system_folders_)};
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
