#include "builder/model/python/uv_walk.hpp"

#include "builder/model/python/lock_readers.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

// One version may stand twice, such as torch from PyPI for Linux and from the CPU index for macOS.
std::string source_of(const Table& entry) {
    const auto table = entry.table("source");
    std::string source;
    for (const auto& key : table.keys()) source += key + "=" + table.text(key);
    return source;
}

}  // namespace

std::set<std::string> default_groups_in(const Table& table) {
    return normalised_names(table.has("default-groups") ? table.texts("default-groups") : Strings{"dev"});
}

std::string name_in(const Table& entry) { return normalise_name(entry.text("name")); }

std::optional<std::string> folder_in(const Table& entry) {
    const auto source = entry.table("source");
    for (const auto* key : {"editable", "directory", "virtual"}) {
        if (source.has(key)) return source.text(key);
    }
    return std::nullopt;
}

ConflictItem ConflictItem::read(const Table& item, const std::string& own_package) {
    ConflictItem found{.package = item.has("package") ? normalise_name(item.text("package")) : own_package};
    for (const auto* kind : {"extra", "group"}) {
        if (item.has(kind)) found = {found.package, kind, normalise_name(item.text(kind))};
    }
    return found;
}

std::string ConflictItem::marker_name() const {
    return normalise_name(fmt::format("{}-{}-{}-{}", kind, package.size(), package, name));
}

std::string ConflictItem::str() const {
    return name.empty() ? fmt::format("the package '{}'", package) : fmt::format("the {} '{}'", kind, name);
}

void UvWalk::add_edges(const std::vector<Table>& edges, const std::string& from) {
    for (const auto& edge : edges) edges_.emplace_back(edge, from);
}

Strings UvWalk::run() {
    for (; !edges_.empty(); edges_.pop_front()) {
        const auto [edge, from] = edges_.front();
        if (auto switched_on = follow(edge, from); !switched_on.empty()) return switched_on;
    }
    return {};
}

// An edge names a version and a source only where the lock has several. The groups of a workspace's own folder hold
// requirements in place of edges, and there the package's own markers choose.
bool UvWalk::leads_to(const Table& edge, const Table& entry) const {
    if (edge.has("version") && edge.text("version") != entry.text("version")) return false;
    if (edge.has("source")) return source_of(edge) == source_of(entry);
    if (edge.has("version") || rules_.target == nullptr || rules_.entries.count(name_in(entry)) == 1) return true;
    const auto markers = entry.texts("resolution-markers");
    return markers.empty() || std::any_of(markers.begin(), markers.end(), [&](const std::string& marker) {
               return marker_holds_at(entry, "resolution-markers", marker, *rules_.target);
           });
}

Strings UvWalk::follow(const Table& edge, const std::string& from) {
    const auto name = name_in(edge);
    if (matches_any(name, rules_.pruned)) return {};
    const auto extras = edge.texts(edge.has("extras") ? "extras" : "extra");
    Strings switched_on;
    for (const auto& extra : extras) {
        if (auto item = ConflictItem{name, "extra", extra}.marker_name(); rules_.undecided.contains(item))
            switched_on.push_back(std::move(item));
    }
    if (rules_.target != nullptr && edge.has("marker")) {
        auto target = *rules_.target;
        target.extras.insert(target.extras.end(), switched_on.begin(), switched_on.end());
        if (!marker_holds_at(edge, "marker", edge.text("marker"), target)) return {};
    }
    if (!rules_.entries.contains(name) && rules_.target != nullptr)
        throw Error("{}: the lock lacks {}", edge.where("name"), name).hint("`uv lock` mends it").usage();
    for (auto [at, end] = rules_.entries.equal_range(name); at != end; ++at) {
        if (leads_to(edge, at->second)) visit(at->second, extras, from);
    }
    return switched_on;
}

void UvWalk::visit(const Table& entry, const Strings& extras, const std::string& from) {
    const auto name = name_in(entry);
    const auto id = fmt::format("{} {} {}", name, entry.text("version"), source_of(entry));
    const auto bringer = name.starts_with("nvidia-") || name == "cuda-toolkit" ? from : name;
    if (seen_.insert(id).second) {
        reached_.push_back({entry, from});
        add_edges(entry.tables("dependencies"), bringer);
    }
    for (const auto& extra : extras) {
        if (seen_.insert(fmt::format("{} {}", id, extra)).second)
            add_edges(entry.table("optional-dependencies").tables(extra), bringer);
    }
}

}  // namespace cudalayer
