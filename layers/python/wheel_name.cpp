#include "layers/python/wheel_name.hpp"

#include <set>
#include <tuple>

#include "layers/python/requirement.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

std::optional<std::uint64_t> level_of(const std::string& tag, const Platform& platform) {
    if (tag == "any") return 0;
    if (platform.is_windows()) return tag == "win_amd64" ? std::optional(0) : std::nullopt;
    const auto cpu = "_" + platform.machine();
    if (!tag.ends_with(cpu)) return std::nullopt;
    const auto system = tag.substr(0, tag.size() - cpu.size());
    if (system == "linux") return 0;
    if (system == "manylinux1") return 5;
    if (system == "manylinux2010") return 12;
    if (system == "manylinux2014") return 17;
    return parse_number(split_once(system, "manylinux_2_").second);
}

// The N of each glibc 2.N that a wheel's tags name for the platform.
std::set<std::uint64_t> glibc_levels(const WheelName& name, const Platform& platform) {
    std::set<std::uint64_t> levels;
    for (const auto& tag : name.platforms) {
        if (const auto level = level_of(tag, platform)) levels.insert(*level);
    }
    return levels;
}

// Twice the newest minor version that the tags name, up to `minor`. That leaves room for a bare py3, which ranks
// between this Python and the one before it.
std::uint64_t python_rank(const Strings& tags, std::uint64_t minor) {
    std::uint64_t rank = contains(tags, "py3") ? 2 * minor - 1 : 0;
    for (const auto& tag : tags) {
        const auto named = tag.size() > 3 ? parse_number(tag.substr(3)).value_or(0) : 0;
        if (named <= minor) rank = std::max(rank, 2 * named);
    }
    return rank;
}

}  // namespace

std::optional<WheelName> WheelName::try_parse(std::string_view file) {
    if (!file.ends_with(".whl") || !is_word(file, "._-+!")) return std::nullopt;
    const auto parts = split(file.substr(0, file.size() - 4), "-");
    const auto count = parts.size();
    if (count != 5 && count != 6) return std::nullopt;
    const auto version = Version::try_parse(parts[1]);
    if (!version) return std::nullopt;
    return WheelName{.project = normalise_name(parts[0]),
                     .version = *version,
                     .pythons = split(parts[count - 3], "."),
                     .abis = split(parts[count - 2], "."),
                     .platforms = split(parts[count - 1], "."),
                     .build = parse_number(parts[2].substr(0, parts[2].find_first_not_of("0123456789")))};
}

WheelName WheelName::parse(std::string_view file) {
    if (auto name = try_parse(file)) return *name;
    throw Error("'{}' is not a wheel's file name", file);
}

std::optional<std::uint64_t> WheelName::glibc_level(const Platform& platform) const {
    const auto levels = glibc_levels(*this, platform);
    return levels.empty() ? std::nullopt : std::optional(*levels.begin());
}

std::strong_ordering WheelName::Fit::operator<=>(const Fit& other) const {
    const auto in_turn = [](const Fit& fit) {
        return std::tie(fit.is_compiled, fit.has_own_abi, fit.has_own_python, fit.has_stable_abi, fit.python, fit.glibc,
                        fit.build);
    };
    return in_turn(*this) <=> in_turn(other);
}

std::optional<WheelName::Fit> WheelName::fit(const PythonTarget& target, std::uint64_t glibc) const {
    auto levels = glibc_levels(*this, target.platform);
    levels.erase(levels.upper_bound(glibc), levels.end());
    if (levels.empty() || !suits(target)) return std::nullopt;

    const auto minor = Version::parse(target.python).part(1);
    const auto own_tag = fmt::format("cp3{}", minor);
    return Fit{.is_compiled = platforms != Strings{"any"},
               .has_own_abi = contains(abis, own_tag),
               .has_own_python = contains(pythons, own_tag),
               .has_stable_abi = contains(abis, "abi3"),
               .python = python_rank(pythons, minor),
               .glibc = *levels.rbegin(),
               .build = build.value_or(0)};
}

bool is_preferred(const std::string& file, const std::string& other, const Platform& platform) {
    const auto ours = WheelName::parse(file);
    const auto theirs = WheelName::parse(other);
    if (ours.build != theirs.build) return ours.build > theirs.build;
    return std::pair(ours.glibc_level(platform), file) < std::pair(theirs.glibc_level(platform), other);
}

bool WheelName::suits(const PythonTarget& target) const {
    const auto minor = Version::parse(target.python).part(1);
    const auto runs = [&](const std::string& tag) {
        if (tag == "py3") return true;
        if (!tag.starts_with("py3") && !tag.starts_with("cp3")) return false;
        const auto wanted = parse_number(tag.substr(3)).value_or(UINT64_MAX);
        if (tag.starts_with("py") || contains(abis, "abi3")) return wanted <= minor;
        return wanted == minor && (contains(abis, tag) || contains(abis, "none"));
    };
    return glibc_level(target.platform) && std::any_of(pythons.begin(), pythons.end(), runs);
}

}  // namespace cudalayer
