// A poetry.lock's content-hash is the SHA-256 of those parts of the pyproject.toml that decide it, as Python's
// json.dumps() prints them.
#include "builder/model/project/staleness.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

std::string as_python_dumps(const Json& json) {
    constexpr bool ascii_only = true;
    if (!json.is_structured()) return json.dump(-1, ' ', ascii_only);
    Strings items;
    for (const auto& [key, value] : json.items())
        items.push_back((json.is_object() ? as_python_dumps(key) + ": " : "") + as_python_dumps(value));
    return json.is_object() ? "{" + join(items) + "}" : "[" + join(items) + "]";
}

Json only_keys(const Table& table, const Strings& keys) {
    const auto all = table.json();
    auto chosen = Json::object();
    for (const auto& key : keys) {
        if (all.contains(key)) chosen[key] = all.at(key);
    }
    return chosen;
}

// Poetry 2 began to heed [project], and 2.3 [dependency-groups].
Digest content_hash(const Pyproject& project, const Version& poetry) {
    const Strings oldest_keys = {"dependencies", "source", "extras", "dev-dependencies"};
    auto own = only_keys(project.tool("poetry"), oldest_keys);
    own.update(only_keys(project.tool("poetry"), {"group"}));

    auto content = Json::object();
    const auto standard = only_keys(project.project(), {"requires-python", "dependencies", "optional-dependencies"});
    if (poetry >= Version::parse("2") && !standard.empty()) content["project"] = standard;
    if (poetry >= Version::parse("2.3") && !project.groups().keys().empty())
        content["dependency-groups"] = project.groups().json();
    if (content.empty()) {
        for (const auto& key : oldest_keys) own.emplace(key, nullptr);
        return Digest::of(as_python_dumps(own));
    }
    content["tool"]["poetry"] = own;
    return Digest::of(as_python_dumps(content));
}

}  // namespace

std::optional<bool> matches_poetry_hash(const fs::path& file, const Table& lock, const Pyproject& project) {
    const auto recorded = lock.table("metadata").text("content-hash");
    if (recorded.size() != Digest::of("").hex().size()) return std::nullopt;
    const auto newest = Version::parse("1000");
    if (content_hash(project, newest).hex() == recorded) return true;

    // The lock's first line names the Poetry that wrote it. Those that wrote no such line were all of version 1.
    File opened(file);
    const auto start = opened.read(0, std::min<std::uint64_t>(opened.size(), 200));
    const auto writer = Version::try_parse(split_once(split_once(start, " by Poetry ").second, " ").first);
    return content_hash(project, writer.value_or(Version::parse("1"))).hex() == recorded;
}

}  // namespace cudalayer
