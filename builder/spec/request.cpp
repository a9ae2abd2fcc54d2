#include "builder/spec/request.hpp"

#include "layers/base/json.hpp"
#include "layers/oci/layout.hpp"
#include "layers/oci/reference.hpp"
#include "layers/wheel/requirement.hpp"

namespace cudalayer {
namespace {

StringMap parse_components(const Strings& words) {
    StringMap components;
    for (const auto& word : words) {
        const auto [name, typed] = split_once(word, "@");
        if (contains(word, "=="))
            throw Error("'{}' is not a component", word).hint("write {}", replace_all(word, "==", "@")).usage();
        const auto version =
            contains(word, "@") ? with_context(word, [&, &typed = typed] { return Version::parse(typed).str(); }) : "";
        auto& held = components[name];
        if (!held.empty() && !version.empty() && held != version)
            throw Error("{} is asked for as both {} and {}", name, held, version).usage();
        if (held.empty()) held = version;
    }
    if (components.empty()) throw Error("the list of components is empty").usage();
    return components;
}

// Commas or spaces part the words; spaces around an '@' do not.
Strings words_of(const Strings& values) {
    return split(join(split(lower(join(values, ",")), "@"), "@") + (trim(join(values, "")).ends_with('@') ? "@" : ""),
                 ", \t\r\n");
}

void check_text(const std::string& text) {
    if (contains(text, '\0') || Json(text).dump(-1, ' ', false, Json::error_handler_t::ignore) !=
                                    Json(text).dump(-1, ' ', false, Json::error_handler_t::replace)) {
        throw Error("a value holds a NUL or is not UTF-8").usage();
    }
}

void add_pairs(StringMap& map, const Strings& pairs) {
    for (const auto& pair : pairs) {
        const auto [name, value] = split_once(pair, "=");
        if (!contains(pair, "=") || trim(name).empty()) throw Error("'{}' is not NAME=VALUE", name).usage();
        map[std::string(trim(name))] = value;
    }
}

Strings pairs_of(const StringMap& map, std::string_view separator, bool always) {
    Strings pairs;
    for (const auto& [name, value] : map)
        pairs.push_back(value.empty() && !always ? name : fmt::format("{}{}{}", name, separator, value));
    return pairs;
}

std::string seen_from(const fs::path& path, const fs::path& folder) {
    return folder.empty() ? path.string() : path.lexically_proximate(full_path(folder)).string();
}

}  // namespace

ImageName ImageName::parse(std::string_view text, const fs::path& folder) {
    text = trim(text);
    if (lower(text) == "minimal") return {Kind::Minimal};
    if (lower(text) == "scratch") return {Kind::Scratch};
    const auto [scheme, rest] = split_once(text, ":");
    if (lower(scheme) == "archive") return {Kind::Archive, full_path(folder / rest)};
    if (lower(scheme) == "oci") {
        // Both the folder and the tag may hold a colon.
        auto colon = rest.size();
        while (contains(rest.substr(0, colon), ":") && !fs::exists(folder / rest.substr(0, colon)))
            colon = rest.rfind(':', colon - 1);
        return {Kind::Layout, full_path(folder / rest.substr(0, colon)), rest.substr(std::min(colon + 1, rest.size()))};
    }
    // No one means Docker Hub by these.
    if (text.ends_with(".tar") || text.ends_with(".tar.gz")) return {Kind::Archive, full_path(folder / text)};
    if (text.starts_with('.') || text.starts_with('/') ||
        (!contains(text, ":") && fs::exists(folder / text / layout::marker_file)))
        return parse("oci:" + std::string(text), folder);
    return {Kind::Registry, Reference::parse(text).str()};
}

std::string ImageName::str(const fs::path& folder) const {
    if (is_built_in()) return kind == Kind::Minimal ? "minimal" : "scratch";
    if (kind == Kind::Registry) return where;
    return (kind == Kind::Layout ? "oci:" : "archive:") + seen_from(where, folder) + (tag.empty() ? "" : ":" + tag);
}

void Request::set(const std::string& key, const Strings& values, const fs::path& folder) {
    for (const auto& value : values) check_text(value);
    sources.erase(key);
    const std::string last(trim(values.empty() ? "" : values.back()));
    if (key == "cuda") {
        cuda = last;
    } else if (key == "components") {
        components = parse_components(words_of(values));
    } else if (key == "deps") {
        deps = lower(last) != "false";
    } else if (key == "for") {
        consumers.clear();
        consumer_files.clear();
        for (const auto& typed : values) {
            const std::string value(trim(typed));
            if (contains(value, "://")) {
                throw Error("--for takes no URL").hint("name a version, such as torch==2.8.0, or a local file").usage();
            }
            if (matches_any(lower(value), {"*/*", "*.txt", "*.in", "*.lock", "*.toml", "*.whl", "*.yml", "*.yaml"})) {
                consumer_files.insert(full_path(folder / value));
            } else {
                const auto requirement = Requirement::parse(value);
                consumers.insert(requirement.str() + (requirement.marker.empty() ? "" : "; " + requirement.marker));
            }
        }
    } else if (key == "with") {
        with.clear();
        for (const auto& word : words_of(values)) {
            if (word != "python" && word != "r")
                throw Error("there is no glue for '{}'", word).hint("choose python or r; Java needs none").usage();
            with.insert(word);
        }
    } else if (key == "base") {
        base = ImageName::parse(last, folder);
    } else if (key == "platforms") {
        platforms.clear();
        for (const auto& word : words_of(values)) platforms.insert(Platform::parse(word));
    } else if (key == "compression") {
        compression = Compression::parse(last);
    } else if (key == "format") {
        format = &Format::parse(last);
    } else if (key == "env" || key == "labels") {
        add_pairs(key == "env" ? config.env : config.labels, values);
    } else if (key == "user") {
        config.user = last;
    } else {
        throw Error("unknown setting '{}'", key).usage();
    }
}

std::map<std::string, Strings> Request::settings(const fs::path& folder) const {
    std::map<std::string, Strings> all = {{"components", pairs_of(components, "@", false)},
                                          {"for", {consumers.begin(), consumers.end()}},
                                          {"with", {with.begin(), with.end()}},
                                          {"env", pairs_of(config.env, "=", true)},
                                          {"labels", pairs_of(config.labels, "=", true)}};
    for (const auto& file : consumer_files) all["for"].push_back((fs::path(".") / seen_from(file, folder)).string());
    for (const auto& platform : platforms) all["platforms"].push_back(platform.str());
    if (!cuda.empty()) all["cuda"] = {cuda};
    if (!deps) all["deps"] = {"false"};
    if (base.kind != ImageName::Kind::Minimal) all["base"] = {base.str(folder)};
    if (compression.is_zstd()) all["compression"] = {compression.str()};
    if (format != &oci_format) all["format"] = {std::string(format->name)};
    if (!config.user.empty()) all["user"] = {config.user};
    std::erase_if(all, [](const auto& setting) { return setting.second.empty(); });
    return all;
}

}  // namespace cudalayer
