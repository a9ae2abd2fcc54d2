#include "builder/model/project/uv_requirements.hpp"

#include "builder/model/python/lock_readers.hpp"
#include "builder/model/spec/variables.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

std::string path_source(const fs::path& folder, const std::string& path) {
    return full_path(folder / path_in_file_url(path).value_or(path)).generic_string();
}

std::string url_source(const std::string& url) {
    auto source = percent_decoded(without_any_login(split_once(url, "#").first));
    const bool has_path = contains(split_once(source, "://").second, '/');
    return has_path ? source : source + "/";
}

// The parameters are those of uv's own form, such as tag=v1.
std::string repository_source(const std::string& url, std::set<std::string> parameters) {
    std::erase_if(parameters, [](const std::string& each) { return each.ends_with('=') || each.starts_with("lfs="); });
    // uv keeps the user of an SSH URL or drops it, depending on its name.
    const auto [scheme, rest] = split_once(url.starts_with("git+") ? url.substr(4) : url, "://");
    const auto host_starts = split_once(rest, "/").first.rfind('@') + 1;
    const auto query = parameters.empty() ? "" : "?" + join(parameters, "&");
    return fmt::format("git+{}{}", url_source(scheme + "://" + rest.substr(host_starts)), percent_decoded(query));
}

// Of a requirement such as `name @ URL`.
std::string direct_source(const std::string& typed, const fs::path& folder) {
    const auto url = with_variables(replace_all(typed, "${PROJECT_ROOT}", folder.generic_string())).text;
    if (path_in_file_url(url) || !contains(url, "://")) return path_source(folder, url);
    if (!url.starts_with("git+")) return url_source(url);

    const auto [address, fragment] = split_once(url, "#");
    const auto at = address.find('@', address.find('/', address.find("://") + 3));
    return repository_source(address.substr(0, at),
                             {"rev=" + (at == std::string::npos ? "" : address.substr(at + 1)),
                              "subdirectory=" + split_once(split_once(fragment, "subdirectory=").second, "&").first});
}

std::string recorded_source(const Table& entry, const fs::path& folder) {
    if (entry.has("index")) return index_location(entry.text("index"), folder);
    if (entry.has("url")) return url_source(entry.text("url"));
    if (entry.has("git")) {
        const auto [url, query] = split_once(split_once(entry.text("git"), "#").first, "?");
        const auto parameters = split(query, "&");
        return repository_source(url, {parameters.begin(), parameters.end()});
    }
    for (const auto* key : {"path", "directory", "editable", "virtual"}) {
        if (entry.has(key)) return path_source(folder, entry.text(key));
    }
    return "";
}

std::optional<bool> stated_flag(const Table& table, const std::string& key) {
    return table.has(key) ? std::optional(table.flag(key)) : std::nullopt;
}

// The key of a table that is this name in any spelling; empty where there is none.
std::string key_for(const Table& table, const std::string& name) {
    if (table.has(name)) return name;
    for (const auto& key : table.keys()) {
        if (normalise_name(key) == name) return key;
    }
    return "";
}

std::string marker_for_pythons(const std::string& specifier) {
    Strings tests;
    for (const auto& clause : split(Specifier::parse(specifier).str(), ",")) {
        const auto end = clause.find_first_not_of("<>=!~");
        tests.push_back(fmt::format("python_full_version {} '{}'", clause.substr(0, end), clause.substr(end)));
    }
    return join(tests, " and ");
}

std::string extra_marker(const std::string& extra) { return fmt::format("extra == '{}'", normalise_name(extra)); }

}  // namespace

bool UvRequirement::holds_on(const MarkerValues& machine) const {
    const auto holds = [&](const std::string& marker) { return marker_holds_on(marker, machine); };
    return std::all_of(all_of.begin(), all_of.end(), holds) && std::none_of(none_of.begin(), none_of.end(), holds);
}

std::string UvRequirement::str() const {
    Strings conditions;
    for (const auto& marker : all_of) {
        if (!marker.empty()) conditions.push_back(marker);
    }
    for (const auto& marker : none_of) conditions.push_back("not " + marker);
    return requirement.str() + (source.value_or("").empty() ? "" : " from " + without_logins(source.value_or(""))) +
           (conditions.empty() ? "" : " (" + join(conditions, "; ") + ")");
}

std::string index_location(const std::string& url, const fs::path& folder) {
    return path_in_file_url(url) || !contains(url, "://") ? path_source(folder, url) : url_source(url);
}

UvRequirements recorded_requirements(const std::vector<Table>& entries, const fs::path& folder) {
    UvRequirements all;
    for (const auto& entry : entries) {
        const auto specifier = entry.text("specifier");
        all.push_back({.requirement = {.name = normalise_name(entry.text("name")),
                                       .extras = normalised_names(entry.texts("extras")),
                                       .specifier = with_context(entry.where("name"),
                                                                 [&] { return Specifier::parse(specifier); })},
                       .all_of = {entry.text("marker")},
                       .source = recorded_source(entry, folder)});
    }
    return all;
}

std::optional<std::string> DeclaredRequirements::source_named_by(const Table& source, const fs::path& folder,
                                                                 const std::string& package) const {
    if (source.has("git")) {
        std::set<std::string> parameters;
        for (const std::string key : {"rev", "tag", "branch", "subdirectory", "path"})
            parameters.insert(key + "=" + source.text(key));
        return repository_source(source.text("git"), parameters);
    }
    if (source.has("url")) return url_source(source.text("url"));
    if (source.has("path")) return path_source(folder, source.text("path"));
    if (source.has("workspace")) {
        const auto member = workspace_.members().find(package);
        return member == workspace_.members().end() ? std::nullopt
                                                    : std::optional(path_source(member->second.folder(), "."));
    }
    for (const auto* owner : {&project_, &workspace_.root()}) {
        for (const auto& index : owner->tool("uv").tables("index")) {
            if (index.text("name") == source.text("index")) return index_location(index.text("url"), owner->folder());
        }
    }
    return std::nullopt;
}

// Each source that applies gives a requirement of its own, and a last one covers the machines that none is for.
void DeclaredRequirements::add(const std::string& line, const Scope& scope, UvRequirements& all) const {
    UvRequirement plain{.requirement = with_context(project_.name_of_file(), [&] { return Requirement::parse(line); }),
                        .all_of = scope.markers};
    const auto name = plain.requirement.name;
    plain.all_of.push_back(std::exchange(plain.requirement.marker, ""));
    if (plain.requirement.by_url) plain.source = direct_source(url_in_requirement(line), project_.folder());

    const auto& owner = key_for(project_.tool("uv").table("sources"), name).empty() ? workspace_.root() : project_;
    const auto sources = owner.tool("uv").table("sources");
    const bool has_sources = !workspace_.root().tool("uv").flag("no-sources");
    for (const auto& source : sources.texts_and_tables(has_sources ? key_for(sources, name) : "").tables) {
        const auto is_for_another = [&](const std::string& kind) {
            return source.has(kind) && (scope.kind != kind || scope.name != normalise_name(source.text(kind)));
        };
        if (is_for_another("extra") || is_for_another("group")) continue;

        auto& sourced = all.emplace_back(plain);
        sourced.none_of.clear();
        sourced.all_of.push_back(source.text("marker"));
        sourced.source = source_named_by(source, owner.folder(), name);
        sourced.is_editable = stated_flag(source, "editable");
        sourced.is_package = stated_flag(source, "package");
        if (!source.has("index")) sourced.requirement.specifier = {};
        plain.none_of.push_back(source.text("marker"));
    }
    if (!contains(plain.none_of, "")) all.push_back(std::move(plain));
}

UvRequirements DeclaredRequirements::of_lines(const Strings& lines) const {
    UvRequirements all;
    for (const auto& line : lines) add(line, {}, all);
    return all;
}

UvRequirements DeclaredRequirements::of_package() const {
    auto all = of_lines(project_.dependencies());
    const auto extras = project_.project().table("optional-dependencies");
    for (const auto& extra : extras.keys()) {
        for (const auto& line : extras.texts(extra))
            add(line, {"extra", normalise_name(extra), {extra_marker(extra)}}, all);
    }
    return all;
}

void DeclaredRequirements::add_group(const std::string& group, Scope scope, Strings includers,
                                     UvRequirements& all) const {
    const auto groups = project_.groups();
    if (contains(includers, group))
        throw Error("{}: the group '{}' includes itself", groups.where(key_for(groups, group)), group).usage();
    includers.push_back(group);
    const auto settings = project_.tool("uv").table("dependency-groups");
    scope.markers.push_back(marker_for_pythons(settings.table(key_for(settings, group)).text("requires-python")));

    const auto [lines, includes] = groups.texts_and_tables(key_for(groups, group));
    for (const auto& line : lines) add(line, scope, all);
    for (const auto& include : includes) {
        constexpr std::size_t max_requirements = 100'000;
        if (all.size() > max_requirements)
            throw Error("{}: a group has over the limit of {} requirements", include.where(""), max_requirements)
                .usage();
        add_group(normalise_name(include.text("include-group")), scope, includers, all);
    }
}

std::map<std::string, UvRequirements> DeclaredRequirements::of_groups() const {
    std::map<std::string, UvRequirements> groups;
    for (const auto& group : normalised_names(project_.groups().keys()))
        add_group(group, {"group", group}, {}, groups[group]);
    if (!project_.tool("uv").has("dev-dependencies")) return groups;
    auto& dev = groups["dev"];
    for (const auto& line : project_.tool("uv").texts("dev-dependencies")) add(line, {"group", "dev"}, dev);
    return groups;
}

UvRequirements with_own_extras_expanded(const Pyproject& project, const UvRequirements& requirements) {
    UvRequirements expanded;
    std::set<std::string> seen;
    for (auto queue = requirements; !queue.empty();) {
        const auto next = queue.back();
        queue.pop_back();
        if (next.requirement.name != project.name()) expanded.push_back(next);
        if (next.requirement.name != project.name() || !seen.insert(next.str()).second) continue;
        for (const auto& extra : next.requirement.extras) {
            for (auto held : requirements) {
                if (std::erase(held.all_of, extra_marker(extra)) == 0) continue;
                std::set markers(held.all_of.begin(), held.all_of.end());
                markers.insert(next.all_of.begin(), next.all_of.end());
                held.all_of.assign(markers.begin(), markers.end());
                queue.push_back(std::move(held));
            }
        }
    }
    return expanded;
}

}  // namespace cudalayer
