#include "builder/model/spec/load_rules.hpp"

#include "builder/model/spec/toml.hpp"

namespace cudalayer {
namespace {

Table read_rules(const Catalogue& catalogue, const std::string& file) {
    return Table::parse(catalogue.files().label(file), catalogue.files().read(file).value_or(""));
}

std::map<std::string, Strings> lists_in(const Table& table) {
    std::map<std::string, Strings> lists;
    for (const auto& key : table.keys()) lists[key] = table.texts(key);
    return lists;
}

}  // namespace

LoadRules::LoadRules(const Catalogue& all) : LibraryRules(all), catalogue(all) {
    const auto sonames = read_rules(all, "sonames.toml").allow({"dlls", "not_in_cudnn_jit", "components", "debian"});
    not_in_cudnn_jit = sonames.texts("not_in_cudnn_jit");
    dlls = sonames.texts("dlls");
    components_ = lists_in(sonames.table("components"));
    debian_ = lists_in(sonames.table("debian"));

    const auto frameworks = read_rules(all, "frameworks.toml").allow({"unused", "framework"});
    unused = frameworks.texts("unused");
    for (const auto& entry : frameworks.tables("framework")) {
        entry.allow(
            {"packages", "versions", "platforms", "loads", "opens", "preloads", "preloads_if", "optional", "compiles"});
        entries_.push_back({.packages = entry.texts("packages"),
                            .platforms = entry.texts("platforms"),
                            .versions = with_context(entry.where("versions"),
                                                     [&] { return Specifier::parse(entry.text("versions")); }),
                            .framework = {entry.texts("loads"), entry.texts("opens"), entry.texts("preloads"),
                                          entry.text("preloads_if"), entry.texts("optional"), entry.flag("compiles")}});
    }
}

Framework LoadRules::framework(const std::string& package, const Version& version, const Platform& platform) const {
    Framework merged;
    for (const auto& entry : entries_) {
        if (!matches_any(package, entry.packages) || !entry.versions.allows(version)) continue;
        if (!entry.platforms.empty() && !contains(entry.platforms, platform.arch)) continue;
        for (const auto list : {&Framework::loads, &Framework::opens, &Framework::preloads, &Framework::optional}) {
            const auto& more = entry.framework.*list;
            (merged.*list).insert((merged.*list).end(), more.begin(), more.end());
        }
        merged.preloads_if += entry.framework.preloads_if;
        merged.compiles = merged.compiles || entry.framework.compiles;
    }
    return merged;
}

std::uint64_t LoadRules::generation_of(const std::string& soname) const {
    if (!matches_any(soname, numbered)) return 0;
    return parse_number(split_once(split_once(soname, ".so.").second, ".").first).value_or(0);
}

std::string LoadRules::best_match(const Globs& globs, const std::string& library) {
    std::string best;
    std::size_t longest = 0;
    for (const auto& [name, patterns] : globs) {
        for (const auto& pattern : patterns) {
            if (pattern.size() <= longest || !matches(library, pattern)) continue;
            best = name;
            longest = pattern.size();
        }
    }
    return best;
}

}  // namespace cudalayer
