#include "layers/python/wheel_name.hpp"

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

}  // namespace

std::optional<WheelName> WheelName::try_parse(std::string_view file) {
    if (!file.ends_with(".whl") || !is_word(file, "._-+!")) return std::nullopt;
    const auto parts = split(file.substr(0, file.size() - 4), "-");
    const auto count = parts.size();
    if (count != 5 && count != 6) return std::nullopt;
    const auto version = Version::try_parse(parts[1]);
    if (!version) return std::nullopt;
    return WheelName{
        normalise_name(parts[0]),     *version,
        split(parts[count - 3], "."), split(parts[count - 2], "."),
        split(parts[count - 1], "."), parse_number(parts[2].substr(0, parts[2].find_first_not_of("0123456789")))};
}

WheelName WheelName::parse(std::string_view file) {
    if (auto name = try_parse(file)) return *name;
    throw Error("'{}' is not a wheel's file name", file);
}

std::optional<std::uint64_t> WheelName::glibc_level(const Platform& platform) const {
    std::optional<std::uint64_t> lowest;
    for (const auto& tag : platforms) {
        if (const auto level = level_of(tag, platform)) lowest = std::min(*level, lowest.value_or(*level));
    }
    return lowest;
}

std::optional<WheelName::Fit> WheelName::fit(const PythonTarget& target, std::uint64_t glibc) const {
    std::optional<std::uint64_t> newest_glibc;
    for (const auto& tag : platforms) {
        const auto level = level_of(tag, target.platform);
        if (level && *level <= glibc) newest_glibc = std::max(*level, newest_glibc.value_or(0));
    }
    if (!newest_glibc || !suits(target)) return std::nullopt;

    // A bare py3 ranks between this Python and the one before it.
    const auto minor = Version::parse(target.python).part(1);
    std::uint64_t newest_python = contains(pythons, "py3") ? 2 * minor - 1 : 0;
    for (const auto& tag : pythons) {
        const auto level = tag.size() > 3 ? parse_number(tag.substr(3)).value_or(0) : 0;
        if (level <= minor) newest_python = std::max(newest_python, 2 * level);
    }
    const auto own = fmt::format("cp3{}", minor);
    const std::uint64_t abi =
        (contains(abis, own) ? 4 : 0) + (contains(pythons, own) ? 2 : 0) + (contains(abis, "abi3") ? 1 : 0);
    const std::uint64_t is_compiled = platforms == Strings{"any"} ? 0 : 1;
    return Fit{is_compiled, abi, newest_python, *newest_glibc, build.value_or(0)};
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
