#include "builder/model/python/named_indexes.hpp"

#include "build_info.hpp"
#include "builder/model/python/python_lock.hpp"
#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_settings_size = 1'000'000;

std::string in_variable(std::string_view name) {
    std::string letters;
    for (const char c : lower(name)) letters += is_digit(c) ? c : is_alnum(c) ? static_cast<char>(c - 'a' + 'A') : '_';
    return letters;
}

fs::path users_uv_settings() {
    if (const auto named = environment("UV_CONFIG_FILE"); !named.empty()) return named;
    const fs::path folder = environment(on_windows ? "APPDATA" : "XDG_CONFIG_HOME");
    return (folder.empty() ? fs::path(home_folder().value) / ".config" : folder) / "uv" / "uv.toml";
}

NamedIndex uv_index(std::string_view name, std::string url) {
    return {.url = std::move(url), .variable_prefix = "UV_INDEX_" + in_variable(name)};
}

// Those of a pyproject.toml or a uv.toml. A file that is missing or malformed names none.
std::vector<NamedIndex> indexes_named_in(const fs::path& file) try {
    if (!is_readable_file(file)) return {};
    const auto top = Table::parse(file.string(), read_text(file, max_settings_size));
    const auto tools = top.table("tool");
    std::vector<NamedIndex> indexes;
    for (const auto& index : (top.has("tool") ? tools.table("uv") : top).tables("index")) {
        if (index.has("name")) indexes.push_back(uv_index(index.text("name"), index.text("url")));
    }
    for (const auto& source : tools.table("poetry").tables("source")) {
        indexes.push_back(
            {.url = source.text("url"), .variable_prefix = "POETRY_HTTP_BASIC_" + in_variable(source.text("name"))});
    }
    return indexes;
} catch (const Error& error) {
    // The build may need nothing else of this file. Where it needs a login, the server's refusal says so.
    if (error.kind() != Error::Kind::Usage) throw;
    return {};
}

}  // namespace

std::optional<NamedIndex> NamedIndex::from_setting(std::string_view text) {
    const auto [name, url] = split_once(text, "=");
    return is_word(name, "-_.") && !url.empty() ? std::optional(uv_index(name, url)) : std::nullopt;
}

std::vector<NamedIndex> named_indexes(const fs::path& folder) {
    std::vector<NamedIndex> indexes;
    for (const auto& entry : split(environment("UV_INDEX") + " " + environment("UV_DEFAULT_INDEX"), " \t\n")) {
        if (const auto index = NamedIndex::from_setting(entry)) indexes.push_back(*index);
    }
    for (const auto& file : {folder / "uv.toml", folder / "pyproject.toml", users_uv_settings()}) {
        const auto more = indexes_named_in(file);
        indexes.insert(indexes.end(), more.begin(), more.end());
    }
    return indexes;
}

Table uv_settings_in(const fs::path& folder) {
    const auto file = folder / "uv.toml";
    if (!is_readable_file(file)) return read_pyproject(folder).table("tool").table("uv");
    return Table::parse(file.string(), read_text(file, max_settings_size));
}

std::vector<UvIndex> indexes_in(const Table& settings) {
    std::vector<UvIndex> indexes;
    for (const auto& index : settings.tables("index"))
        indexes.push_back({index.text("url"), index.flag("default"), index.flag("explicit")});
    if (settings.has("index-url")) indexes.push_back({.url = settings.text("index-url"), .is_default = true});
    for (const auto* key : {"extra-index-url", "find-links"}) {
        for (const auto& url : settings.texts(key)) indexes.push_back({url});
    }
    return indexes;
}

std::vector<UvIndex> indexes_of_this_user() {
    const auto file = users_uv_settings();
    auto indexes =
        indexes_in(Table::parse(file.string(), is_readable_file(file) ? read_text(file, max_settings_size) : ""));
    for (const auto* variable :
         {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"}) {
        for (const auto& entry : split(environment(variable), " \t\n,")) {
            const auto named = NamedIndex::from_setting(entry);
            indexes.push_back({named ? named->url : entry});
        }
    }
    return indexes;
}

bool is_public_index(const std::string& url) {
    return !url.empty() && split(url, "/") == split(build_info::public_index_url, "/");
}

}  // namespace cudalayer
