#include "layers/rootfs/base_facts.hpp"

#include "layers/python/version.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
BaseFacts BaseFacts::mended(const Strings& names, const Platform& platform) const {
    auto facts = *this;
    const auto flags = loader_flags(platform);
    for (const auto& name : names) {
        const auto stale = facts.stale_libraries.extract(name);
        if (!stale) continue;
        std::erase_if(facts.libraries,
                      [&](const CacheEntry& entry) { return entry.name == name && entry.flags == flags; });
        if (const auto& path = stale.mapped()) facts.libraries.push_back({name, *path, flags});
    }
    return facts;
}

void report_base_hazards(const BaseFacts& facts, const std::map<std::string, std::string>& env, Reporter& reporter) {
    if (!facts.driver_files.empty()) {
        Strings paths;
        for (const auto& path : facts.driver_files) paths.push_back(path.absolute());
        reporter.notice("the base's libcuda is removed, because it would hide the host's driver: " + join(paths));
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

void check_base(const BaseFacts& facts, BasePaths& paths, const Platform& platform, std::uint64_t glibc_level,
                const Strings& needed) {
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
    if (paths.node(cuda_root)) throw refusal("it already has /usr/local/cuda");
    for (const auto* folder : {"usr", "usr/local"}) {
        if (const auto found = paths.node(folder); found && !found->is_folder()) {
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

// One string to an entry keeps a lock short enough to review.
void to_json(Json& json, const BaseFacts& facts) {
    json = {{"libc", facts.libc},
            {"python", facts.python},
            {"ld_so_conf", facts.ld_so_conf},
            {"packages", facts.packages},
            {"libraries", Json::array()},
            {"paths", *facts.paths},
            {"scan_version", facts.scan_version}};
    for (const auto& entry : facts.libraries) {
        json["libraries"].push_back(fmt::format("{} {:04x} {}", entry.name, entry.flags, entry.path));
    }
    // Few bases have any of these.
    const auto add_if_any = [&](const char* key, const auto& values) {
        if (!values.empty()) json[key] = values;
    };
    if (const auto& python = facts.python_paths)
        json["python_paths"] = {
            {"program", python->program}, {"site_packages", python->site_packages}, {"pip", python->pip}};
    add_if_any("r_libraries", facts.r_libraries);
    add_if_any("driver_files", facts.driver_files);
    add_if_any("other_driver_folders", facts.other_driver_folders);
    add_if_any("cuda_folders", facts.cuda_folders);
    for (const auto& [name, path] : facts.stale_libraries) json["stale_libraries"][name] = path ? Json(*path) : Json();
}

void from_json(const Json& json, BaseFacts& facts) {
    facts = {.libc = json.at("libc"),
             .python = json.at("python"),
             .paths = std::make_shared<KnownPaths>(json.at("paths").get<KnownPaths>()),
             .ld_so_conf = json.at("ld_so_conf"),
             .packages = json.at("packages"),
             .driver_files = optional_field<std::set<ImagePath>>(json, "driver_files"),
             .other_driver_folders = optional_field<std::set<ImagePath>>(json, "other_driver_folders"),
             .cuda_folders = optional_field<std::set<ImagePath>>(json, "cuda_folders"),
             .r_libraries = optional_field<std::set<ImagePath>>(json, "r_libraries"),
             .scan_version = json.at("scan_version")};
    if (const auto python = optional_field<Json>(json, "python_paths"); !python.is_null())
        facts.python_paths = {python.at("program"), python.at("site_packages"), python.at("pip")};
    for (const auto& [name, path] : optional_field<std::map<std::string, Json>>(json, "stale_libraries"))
        facts.stale_libraries[name] = path.is_null() ? std::nullopt : std::optional(path.get<std::string>());
    for (const auto& line : json.at("libraries").get<Strings>()) {
        const auto [name, rest] = split_once(line, " ");
        const auto [digits, path] = split_once(rest, " ");
        const auto flags = parse_number(digits, 16);
        if (!flags) throw Error("'{}' is not a number", digits);
        facts.libraries.push_back({name, path, static_cast<std::uint32_t>(*flags)});
    }
}

}  // namespace cudalayer
