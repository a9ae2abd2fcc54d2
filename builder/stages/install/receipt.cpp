#include "builder/stages/install/receipt.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

constexpr int receipt_format = 2;
constexpr std::uint64_t max_receipt_size = 256'000'000;

Json write_files(const Fingerprints& files) {
    Json json = Json::object();
    for (const auto& [path, print] : files) json[path.str()] = print;
    return json;
}

Fingerprints read_files(const Json& json) {
    Fingerprints files;
    for (const auto& [path, print] : json.get<std::map<std::string, std::string>>()) {
        if (ImagePath(path).str() != path || path.empty()) throw Error("'{}' escapes the folder", path);
        files[path] = print;
    }
    return files;
}

Receipt::Substitute read_substitute(const Json& json) {
    return {.name = json.at("name"),
            .folder = json.at("folder").get<std::string>(),
            .escaped = json.at("escaped"),
            .warning = json.at("warning")};
}

// Format 1 had an entry for each component, and one named "" for the shared files. It named no recipe, and its release
// had these. Only a Windows folder has no link `lib`.
Json migrate_receipt(const Json& old, const fs::path& prefix) {
    if (old.contains("receipt_format")) return old;
    const auto& shared = old.at("").at("files");
    Json receipt = {{"receipt_format", 2}, {"shared_files", shared}, {"components", Json::object()}};
    for (const auto& [name, entry] : old.items()) {
        if (name.empty()) continue;
        Part part{{.sha256 = entry.at("wheel")}, ToolkitTree{name, !shared.contains("lib")}};
        if (name == "nvrtc") part.exclude = {"*.alt.so*", "*.alt.dll"};
        if (name == "stubs" && fs::exists(prefix / Contents::file))
            part.scheme = DriverStub{Contents::parse(read_file(prefix / Contents::file, max_receipt_size)).platform};
        const auto facts = entry.at("record").contains("folder") ? entry.at("record") : Json(WheelFacts());
        receipt["components"][name] = {{"part", part.key()}, {"facts", facts}, {"files", entry.at("files")}};
    }
    // Its release wrote the R package, but not the profile that adds its library at the end. R reads R_LIBS as globs.
    receipt["substitutes"]["R_PROFILE"] = {
        {"name", "R_LIBS"},
        {"folder", "R"},
        {"escaped", Strings{"\\", "*", "?", "[", "{"}},
        {"warning",
         "install.packages() would write into this folder; run `cudalayer install` on it again to end that"}};
    return receipt;
}

}  // namespace

std::string fingerprint(const fs::path& path) {
    std::error_code absent;
    const auto status = fs::symlink_status(path, absent);
    if (fs::is_symlink(status)) return "-> " + fs::read_symlink(path).generic_string();
    if (fs::is_regular_file(status)) return hash_file(path).digest.hex();
    return fs::exists(status) ? "folder" : "";
}

std::optional<Receipt> Receipt::read(const fs::path& prefix) {
    if (!fs::exists(prefix / file)) return std::nullopt;
    return read_json((prefix / file).string(), read_file(prefix / file, max_receipt_size), [&](const Json& stored) {
        const auto json = migrate_receipt(stored, prefix);
        if (json.at("receipt_format") > receipt_format)
            throw Error("a newer cudalayer wrote it").hint("upgrade cudalayer, or choose another --prefix");
        Receipt receipt{.shared_files = read_files(json.at("shared_files")),
                        .venvs = optional_field<std::set<std::string>>(json, "venvs"),
                        .made_the_folder = optional_field<bool>(json, "made_the_folder")};
        for (const auto& [name, entry] : json.at("components").items())
            receipt.components[name] = {entry.at("part"), entry.at("facts"), read_files(entry.at("files"))};
        for (const auto& [name, entry] : optional_field<std::map<std::string, Json>>(json, "substitutes"))
            receipt.substitutes[name] = read_substitute(entry);
        return receipt;
    });
}

std::string Receipt::text() const {
    Json json = {{"receipt_format", receipt_format}, {"shared_files", write_files(shared_files)}};
    if (made_the_folder) json["made_the_folder"] = true;
    if (!venvs.empty()) json["venvs"] = venvs;
    for (const auto& [name, component] : components) {
        auto facts = component.facts;
        facts.seams.clear();
        json["components"][name] = {
            {"part", component.part}, {"facts", facts}, {"files", write_files(component.files)}};
    }
    return pretty(json);
}

Fingerprints Receipt::all_files() const {
    auto files = shared_files;
    for (const auto& component : components) files.insert(component.second.files.begin(), component.second.files.end());
    return files;
}

}  // namespace cudalayer
