#include "layers/rootfs/base_facts.hpp"

#include "layers/python/version.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
ImagePath BaseFacts::real_folder(const ImagePath& folder) const {
    if (linked_folders.contains(folder)) return linked_folders.at(folder);
    return folder.is_root() || linked_folders.empty() ? folder : real_path(folder);
}

void BaseFacts::take_consumers_from(const BaseFacts& later) {
    r_libraries = later.r_libraries;
    python_paths = later.python_paths;
    paths.insert(later.paths.begin(), later.paths.end());
    linked_folders.insert(later.linked_folders.begin(), later.linked_folders.end());
    cuda_folders = later.cuda_folders;
}

void BaseFacts::mend_libraries(const Strings& names, const Platform& platform) {
    const auto flags = loader_flags(platform);
    for (const auto& name : names) {
        const auto stale = stale_libraries.extract(name);
        if (!stale) continue;
        std::erase_if(libraries, [&](const CacheEntry& entry) { return entry.name == name && entry.flags == flags; });
        if (const auto& path = stale.mapped()) libraries.push_back({name, *path, flags});
    }
}

void report_base_hazards(const BaseFacts& facts, const std::map<std::string, std::string>& env, Reporter& reporter) {
    const auto is_driver = [](const CacheEntry& entry) { return is_driver_name(entry.name); };
    if (!facts.driver_files.empty()) {
        Strings paths;
        for (const auto& path : facts.driver_files) paths.push_back(path.absolute());
        reporter.notice("the base's libcuda is removed, because it would hide the host's driver: " + join(paths));
    } else if (std::any_of(facts.libraries.begin(), facts.libraries.end(), is_driver)) {
        reporter.warning("the base's libcuda may hide the host's driver; write the lock again to have it removed");
    }
    for (const auto& folder : split(env.contains("LD_LIBRARY_PATH") ? env.at("LD_LIBRARY_PATH") : "", ":;")) {
        if (facts.other_driver_folders.contains(folder))
            reporter.warning("LD_LIBRARY_PATH names " + folder + ", whose libcuda hides the host's driver");
    }
    if (facts.cuda_folders.empty()) return;
    reporter.warning(fmt::format(
        "the base has CUDA libraries of its own in /{}{}; `verify` fails an image with two copies or two generations",
        facts.cuda_folders.begin()->str(), facts.cuda_folders.size() > 1 ? " and elsewhere" : ""));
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
            throw refusal(fmt::format("it lacks {}, which the CUDA libraries need", name));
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
    json = {{"libc", facts.libc},
            {"python", facts.python},
            {"ld_so_conf", facts.ld_so_conf},
            {"packages", facts.packages},
            {"libraries", Json::array()},
            {"paths", Json::object()},
            {"scan_version", facts.scan_version}};
    for (const auto& entry : facts.libraries) {
        json["libraries"].push_back(fmt::format("{} {:04x} {}", entry.name, entry.flags, entry.path));
    }
    for (const auto& [path, node] : facts.paths) {
        const auto kind = kind_names.at(static_cast<std::size_t>(node.kind));
        json["paths"][path.str()] = fmt::format("{} {:04o} {}:{}", kind, node.mode, node.uid, node.gid);
    }
    // Few bases have any of these.
    const auto add_if_any = [&](const char* key, const auto& values) {
        if (!values.empty()) json[key] = values;
    };
    for (const auto& [folder, real] : facts.linked_folders) json["linked_folders"][folder.str()] = real;
    if (const auto& python = facts.python_paths)
        json["python_paths"] = {
            {"program", python->program}, {"site_packages", python->site_packages}, {"pip", python->pip}};
    add_if_any("r_libraries", facts.r_libraries);
    add_if_any("places", facts.places);
    add_if_any("driver_files", facts.driver_files);
    add_if_any("other_driver_folders", facts.other_driver_folders);
    add_if_any("cuda_folders", facts.cuda_folders);
    for (const auto& [name, path] : facts.stale_libraries) json["stale_libraries"][name] = path ? Json(*path) : Json();
}

void from_json(const Json& json, BaseFacts& facts) {
    facts = {.libc = json.at("libc"),
             .python = json.at("python"),
             .ld_so_conf = json.at("ld_so_conf"),
             .packages = json.at("packages"),
             .driver_files = optional_field<std::set<ImagePath>>(json, "driver_files"),
             .other_driver_folders = optional_field<std::set<ImagePath>>(json, "other_driver_folders"),
             .cuda_folders = optional_field<std::set<ImagePath>>(json, "cuda_folders"),
             .r_libraries = optional_field<std::set<ImagePath>>(json, "r_libraries"),
             .places = optional_field<std::set<ImagePath>>(json, "places"),
             .scan_version = json.at("scan_version")};
    if (const auto python = optional_field<Json>(json, "python_paths"); !python.is_null())
        facts.python_paths = {python.at("program"), python.at("site_packages"), python.at("pip")};
    for (const auto& [folder, real] : optional_field<std::map<std::string, ImagePath>>(json, "linked_folders"))
        facts.linked_folders[folder] = real;
    for (const auto& [name, path] : optional_field<std::map<std::string, Json>>(json, "stale_libraries"))
        facts.stale_libraries[name] = path.is_null() ? std::nullopt : std::optional(path.get<std::string>());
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
