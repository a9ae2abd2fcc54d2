#include "layers/python/telling_machines.hpp"

#include <set>

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t max_machines = 20'000;

// Some variables only vary together. Each variant sets those.
using Variants = std::vector<MarkerValues>;

// By variable, the texts that it is compared with. A test is a variable and a text, in either order.
std::map<std::string, std::set<std::string>> compared_texts(const Strings& markers) {
    const auto known = marker_values({});
    std::map<std::string, std::set<std::string>> texts;
    for (std::string_view rest : markers) {
        Strings variables;
        Strings quoted;
        while (!rest.empty()) {
            const auto quote = std::min(rest.find_first_of("'\""), rest.size());
            for (const auto& word : split(replace_all(rest.substr(0, quote), ".", "_"), " \t()<>=!~")) {
                if (known.contains(word)) variables.push_back(word);
            }
            if (quote == rest.size()) break;
            const char mark = rest[quote];
            rest.remove_prefix(quote + 1);
            quoted.emplace_back(take_until(rest, mark));
        }
        for (std::size_t i = 0; i < std::min(variables.size(), quoted.size()); ++i)
            texts[variables[i]].insert(quoted[i]);
    }
    return texts;
}

// Around each version that is named, and at the ends of the range.
Variants python_variants(const std::set<std::string>& texts, const VersionRange& pythons) {
    auto named = pythons.telling_versions();
    named.insert(named.end(), {Version::parse("3.0"), Version::parse("3.98")});
    for (const auto& word : split(join(texts, " "), " ,")) {
        if (const auto version = Version::try_parse(split_once(word, ".*").first)) named.push_back(*version);
    }
    std::set<Version> near;
    for (const auto& version : named) {
        const auto major = version.part(0);
        const auto minor = version.part(1);
        for (const auto patch : {std::uint64_t{0}, version.part(2), version.part(2) + 1})
            near.insert({.release = {major, minor, patch}});
        near.insert({.release = {major, minor + 1, 0}});
    }

    Variants variants;
    for (const auto& version : near) {
        if (!pythons.allows(version)) continue;
        variants.push_back({{"python_version", version.series()},
                            {"python_full_version", version.str()},
                            {"implementation_version", version.str()}});
    }
    return variants;
}

// uv rewrites a test of platform_system as one of sys_platform, so these two must go together.
Variants system_variants(const std::set<std::string>& platforms, const std::set<std::string>& systems) {
    std::map<std::string, std::string> system_of = {
        {"linux", "Linux"}, {"darwin", "Darwin"},   {"win32", "Windows"}, {"emscripten", "Emscripten"},
        {"aix", "AIX"},     {"android", "Android"}, {"other", "Other"}};
    for (const auto& system : systems) {
        const auto is_it = [&](const auto& pair) { return pair.second == system; };
        if (std::none_of(system_of.begin(), system_of.end(), is_it)) system_of["other " + system] = system;
    }
    for (const auto& platform : platforms) system_of.emplace(platform, "Other");

    // uv knows only that Windows is not "posix", and that the usual others are not "nt".
    Variants variants = {{{"sys_platform", "other"}, {"platform_system", "Other"}, {"os_name", "nt"}}};
    for (const auto& [platform, system] : system_of) {
        for (const auto* os_name : {platform == "win32" ? "nt" : "posix", "other"})
            variants.push_back({{"sys_platform", platform}, {"platform_system", system}, {"os_name", os_name}});
    }
    return variants;
}

Variants text_variants(const std::string& variable, std::set<std::string> texts) {
    // `platform_machine in 'x86_64 AMD64'` holds for each word.
    for (const auto& word : split(join(texts, " "), " ,")) texts.insert(word);
    texts.insert("other");
    Variants variants;
    for (const auto& text : texts) variants.push_back({{variable, text}});
    return variants;
}

// Removes these variables, and returns their texts.
std::set<std::string> take(std::map<std::string, std::set<std::string>>& texts, const Strings& variables) {
    std::set<std::string> taken;
    for (const auto& variable : variables) {
        if (auto node = texts.extract(variable)) taken.merge(node.mapped());
    }
    return taken;
}

}  // namespace

std::vector<MarkerValues> telling_machines(const Strings& markers, const VersionRange& pythons) {
    auto texts = compared_texts(markers);
    std::vector<Variants> dimensions;
    if (const auto named = take(texts, {"python_version", "python_full_version", "implementation_version"});
        !named.empty())
        dimensions.push_back(python_variants(named, pythons));
    const auto platforms = take(texts, {"sys_platform", "os_name"});
    const auto systems = take(texts, {"platform_system"});
    if (!platforms.empty() || !systems.empty()) dimensions.push_back(system_variants(platforms, systems));
    for (const auto& [variable, its_texts] : texts) dimensions.push_back(text_variants(variable, its_texts));

    std::vector<MarkerValues> machines = {marker_values({})};
    for (const auto& variants : dimensions) {
        if (machines.size() * variants.size() > max_machines)
            throw Error("its markers tell apart over the limit of {} kinds of machine", max_machines).usage();
        std::vector<MarkerValues> more;
        for (const auto& machine : machines) {
            for (const auto& variant : variants) more.emplace_back(variant).insert(machine.begin(), machine.end());
        }
        machines = std::move(more);
    }
    return machines;
}

}  // namespace cudalayer
