#include "layers/rootfs/base_facts.hpp"

#include <set>

#include "layers/base/json.hpp"
#include "layers/pack/wheel_layout.hpp"
#include "layers/wheel/version.hpp"

namespace cudalayer {
namespace {

// With their folders, every path outside the toolkit's root where a layer of ours may meet the base.
constexpr std::array watched = {
    "usr/local/cuda",   "usr/local/include/CL", "usr/local/lib/libOpenCL.so",   "usr/local/lib/R/site-library",
    "etc/ld.so.conf.d", "etc/profile.d",        "etc/OpenCL/vendors/nvidia.icd"};

bool is_libc(const std::string& name) { return name == "libc.so.6" || matches_any(name, {"libc-2.*.so"}); }

std::string glibc_version(std::string_view libc) {
    const auto rest = split_once(libc, "release version ").second.substr(0, 20);
    const auto parts = split(rest.substr(0, rest.find_first_not_of("0123456789.")), ".");
    return parts.size() >= 2 ? parts[0] + "." + parts[1] : "";
}

void read_conf(const Filesystem& files, const std::string& path, std::set<std::string>& seen, Strings& folders) {
    if (!seen.insert(files.resolve(path).value_or("")).second) return;
    for (const auto& line : split(files.content(path), "\n")) {
        const auto words = split(split_once(line, "#").first, " \t");
        if (words.size() == 1 && words[0].starts_with('/')) folders.push_back(words[0]);
        if (words.size() != 2 || words[0] != "include") continue;
        const auto pattern = words[1].starts_with('/') ? words[1] : parent_of(path) + "/" + words[1];
        for (const auto& name : files.list(parent_of(pattern))) {
            if (matches_any(name, {name_of(pattern)})) read_conf(files, parent_of(pattern) + "/" + name, seen, folders);
        }
    }
}

// What ldconfig would list, for a base that has no cache: sonames, but not the longer names that they link to.
std::vector<CacheEntry> libraries_in_folders(const Filesystem& files, const Platform& platform) {
    auto folders = loader_folders(files);
    for (const auto& folder : system_library_folders(platform)) folders.push_back(folder);
    std::vector<CacheEntry> entries;
    std::set<std::string> seen;
    for (const auto& folder : folders) {
        const auto names = files.list(folder);
        const auto path_of = [&](const std::string& name) { return fmt::format("{}/{}", folder, name); };
        for (const auto& name : names) {
            const auto target = files.resolve(path_of(name));
            if (contains(name, ".so.") && target && name_of(*target) != name) seen.insert(name_of(*target));
        }
        for (const auto& name : names) {
            if (is_library_name(name) && files.find(path_of(name)) != nullptr && seen.insert(name).second) {
                entries.push_back({name, path_of(name), loader_flags(platform)});
            }
        }
    }
    return entries;
}

std::string python_series(const Filesystem& files, const std::string& search_path) {
    for (const auto& folder : split(search_path, ":")) {
        const auto program = files.resolve(folder + "/python3");
        if (const auto version = Version::try_parse(split_once(name_of(program.value_or("")), "python").second);
            version && version->release.size() == 2) {
            return version->series();
        }
    }
    return "";
}

}  // namespace

std::string keep_for_scan(const ArchiveReader::Entry& entry, ArchiveReader& reader) {
    const bool loader_file = contains(entry.path, "etc/ld.so.");
    return loader_file || is_libc(name_of(entry.path)) ? reader.read() : "";
}

Strings loader_folders(const Filesystem& files) {
    std::set<std::string> seen;
    Strings folders;
    read_conf(files, "/etc/ld.so.conf", seen, folders);
    return folders;
}

BaseFacts scan_base(const Filesystem& files, const Platform& platform, const std::string& search_path) {
    BaseFacts facts{.python = python_series(files, search_path), .ld_so_conf = files.content("etc/ld.so.conf")};
    const auto cache = files.content("etc/ld.so.cache");
    facts.libraries = cache.empty() ? libraries_in_folders(files, platform)
                                    : with_context("/etc/ld.so.cache", [&] { return read_loader_cache(cache); });
    for (const auto& entry : facts.libraries) {
        if (entry.name == "libc.so.6" && entry.flags == loader_flags(platform) && facts.libc.empty()) {
            facts.libc = glibc_version(files.content(entry.path));
        }
    }
    if (facts.libc.empty() && files.find("lib/ld-musl-" + platform.machine() + ".so.1") != nullptr) facts.libc = "musl";
    for (std::string path : watched) {
        for (; !path.empty(); path = parent_of(path)) {
            const auto found = files.tree().find(path);
            if (found == files.tree().end()) continue;
            auto& node = facts.paths[path] = found->second;
            node.data.clear();
        }
    }
    return facts;
}

void check_base(const BaseFacts& facts, const Platform& platform, std::uint64_t glibc_level, const Strings& needed) {
    const auto refusal = [](const std::string& why) {
        return Error("{}", why).hint(
            "bases that work: minimal (the default), debian:13-slim, python:3.12-slim, rocker/r-ver:4.4");
    };
    if (facts.libc == "musl") throw refusal("it is built on musl, and NVIDIA's libraries need glibc");
    if (facts.libc.empty()) throw refusal("it has no glibc for " + platform.str());
    if (Version::parse(facts.libc).part(1) < glibc_level) {
        throw refusal(fmt::format("it has glibc {}, and these wheels need 2.{}", facts.libc, glibc_level));
    }
    for (const auto& name : needed) {
        const auto serves = [&](const CacheEntry& entry) {
            return entry.name == name && entry.flags == loader_flags(platform);
        };
        if (std::none_of(facts.libraries.begin(), facts.libraries.end(), serves)) {
            throw refusal(fmt::format(
                "it lacks {}, which the CUDA libraries need, or ldconfig was not run after it was added", name));
        }
    }
    if (facts.paths.contains(cuda_root)) throw refusal("it already has /usr/local/cuda");
    for (const auto* folder : {"usr", "usr/local"}) {
        if (const auto found = facts.paths.find(folder);
            found != facts.paths.end() && found->second.kind != Node::Kind::Folder) {
            throw refusal(fmt::format("its /{} is a symbolic link, which our layers would replace", folder));
        }
    }
}

void to_json(Json& json, const SystemPackage& package) {
    json = {{"name", package.name},
            {"version", package.version},
            {"arch", package.arch},
            {"licence", package.licence},
            {"sha256", package.sha256}};
}

void from_json(const Json& json, SystemPackage& package) {
    package = {json.at("name"), json.at("version"), json.at("arch"), json.at("licence"), json.at("sha256")};
}

constexpr std::array<std::string_view, 3> kind_names = {"file", "folder", "link"};

// One string to an entry keeps a lock short enough to review.
void to_json(Json& json, const BaseFacts& facts) {
    json = {{"libc", facts.libc},         {"python", facts.python},     {"ld_so_conf", facts.ld_so_conf},
            {"packages", facts.packages}, {"libraries", Json::array()}, {"paths", Json::object()}};
    for (const auto& entry : facts.libraries) {
        json["libraries"].push_back(fmt::format("{} {:04x} {}", entry.name, entry.flags, entry.path));
    }
    for (const auto& [path, node] : facts.paths) {
        const auto kind = kind_names.at(static_cast<std::size_t>(node.kind));
        json["paths"][path] = fmt::format("{} {:04o} {}:{}", kind, node.mode, node.uid, node.gid);
    }
}

void from_json(const Json& json, BaseFacts& facts) {
    facts = {.libc = json.at("libc"),
             .python = json.at("python"),
             .ld_so_conf = json.at("ld_so_conf"),
             .packages = json.at("packages")};
    const auto number = [](const std::string& digits, int base) {
        const auto value = parse_number(digits, base);
        if (!value) throw Error("'{}' is not a number", digits);
        return static_cast<std::uint32_t>(*value);
    };
    for (const auto& line : json.at("libraries").get<Strings>()) {
        const auto [name, rest] = split_once(line, " ");
        const auto [flags, path] = split_once(rest, " ");
        facts.libraries.push_back({name, path, number(flags, 16)});
    }
    for (const auto& [path, line] : json.at("paths").get<std::map<std::string, std::string>>()) {
        const auto words = split(line, " :");
        if (words.size() != 4 || !contains(kind_names, words[0])) throw Error("'{}' does not describe a path", line);
        const auto kind =
            static_cast<Node::Kind>(std::find(kind_names.begin(), kind_names.end(), words[0]) - kind_names.begin());
        facts.paths[path] = {kind, number(words[1], 8), "", number(words[2], 10), number(words[3], 10)};
    }
}

}  // namespace cudalayer
