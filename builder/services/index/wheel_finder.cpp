#include "builder/services/index/wheel_finder.hpp"

#include <set>

namespace cudalayer {
namespace {

bool runs_on(const Link& link, const PythonTarget& target) {
    if (link.file.ends_with(".whl") && !link.name.suits(target)) return false;
    try {
        return Specifier::parse(link.requires_python).allows(Version::parse(target.full_version()));
    } catch (const Error&) {
        return true;  // pip too passes over a Requires-Python that is malformed
    }
}

bool is_exact(const WheelQuery& query) {
    return std::any_of(query.specifiers.begin(), query.specifiers.end(), std::mem_fn(&Specifier::is_exact));
}

// Replaces `best` where `link` will do and is better.
void consider(const Link& link, const WheelQuery& query, std::optional<Link>& best) {
    const auto any = [&](auto test) { return std::any_of(query.specifiers.begin(), query.specifiers.end(), test); };
    const auto& version = link.name.version;
    if (any([&](const Specifier& each) { return !each.allows(version); }) || contains(query.rejected, version)) return;
    if ((link.yanked && !is_exact(query)) || !runs_on(link, query.target)) return;

    const bool welcomes_prereleases = query.allows_prereleases || any(std::mem_fn(&Specifier::names_prerelease));
    const auto rank = [&](const Version& each) {
        return std::pair(welcomes_prereleases || !each.is_prerelease(), each);
    };
    if (!best || rank(version) > rank(best->name.version) ||
        (version == best->name.version && link.file.ends_with(".whl") &&
         is_preferred(link.file, best->file, query.target.platform))) {
        best = link;
    }
}

// Up to three on each side of the version in a clause such as "==2.8.*", or else the newest.
Strings nearest_versions(const std::set<Version>& versions, const std::string& clause) {
    const auto bare = replace_all(join(split(clause, "<>=!~"), ""), ".*", "");
    const auto named = Version::try_parse(bare);
    auto at = named ? versions.lower_bound(*named) : versions.end();
    for (int i = 0; i < 3 && at != versions.begin(); ++i) --at;
    Strings nearest;
    for (; at != versions.end() && nearest.size() < 6; ++at) nearest.push_back(at->str());
    return nearest;
}

}  // namespace

void WheelFinder::each_wheel(const std::string& project, const Visit& visit) {
    each_local_wheel(project, visit);
    each_page(project, [&](const Page& page) { page.each_wheel(project, visit); });
}

std::optional<Link> WheelFinder::best(const WheelQuery& query) {
    std::optional<Link> best;
    const auto visit = [&](const Link& link) { consider(link, query, best); };
    each_local_wheel(query.project, visit);
    if (!best || !is_exact(query))
        each_page(query.project, [&](const Page& page) { page.each_wheel(query.project, visit); });
    return best;
}

std::optional<Version> WheelFinder::best_source(const WheelQuery& query) {
    std::optional<Link> best;
    each_page(query.project, [&](const Page& page) {
        page.each_source(query.project, [&](const Link& link) { consider(link, query, best); });
    });
    return best ? std::optional(best->name.version) : std::nullopt;
}

Error WheelFinder::missing(const WheelQuery& query) {
    std::set<Version> versions;
    each_wheel(query.project, [&](const Link& link) {
        if (runs_on(link, query.target) && !link.yanked) versions.insert(link.name.version);
    });
    Strings clauses;
    for (const auto& specifier : query.specifiers) {
        for (const auto& clause : split(specifier.str(), ",")) {
            if (!contains(clauses, clause)) clauses.push_back(clause);
        }
    }
    const auto python = query.project.starts_with("nvidia-") ? "" : " and Python " + query.target.python;
    auto error = Error("no wheel of {}{} for {}{} is in {}", query.project, join(clauses, ","),
                       query.target.platform.str(), python, describe());
    if (const auto status = refusal_of(query.project)) {
        return std::move(error).hint("the index answered {} for the project; check its URL{}", *status,
                                     status == 403 ? " and its credentials" : ", which often ends in /simple");
    }
    if (versions.empty()) return error;
    const auto nearest = nearest_versions(versions, clauses.empty() ? "" : clauses[0]);
    return std::move(error).hint("the nearest versions are {}", join(nearest)).usage();
}

}  // namespace cudalayer
