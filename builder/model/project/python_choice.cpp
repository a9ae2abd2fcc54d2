#include "builder/model/project/python_choice.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_version_file_size = 10'000;

Error other_python(const fs::path& file, const std::string& line) {
    return Error("{}: '{}' is not an ordinary CPython such as 3.12", file.string(), line)
        .hint("pass --python X.Y or --base")
        .usage();
}

// A line may be "3.12.4", "312", "cpython@3.12", "cpython-3.12.4-linux-x86_64-gnu" or ">=3.11,<3.13". uv passes over
// the name of a program or of pyenv's virtual environments, and a path says nothing of another machine.
std::optional<VersionRange> requested_in(const fs::path& file, const std::string& line) {
    auto text = lower(line);
    if (matches_any(text, {"pypy*", "graalpy*", "pyodide*", "[pg]p[0-9]*", "*+freethreaded*"}))
        throw other_python(file, line);
    for (const std::string_view prefix : {"cpython", "python", "cp", "@", "-"}) {
        if (text.starts_with(prefix)) text.erase(0, prefix.size());
    }
    if (text.find_first_of("<>=!~") == 0) return with_context(file.string(), [&] { return VersionRange::parse(text); });

    text = text.substr(0, text.find_first_of("-+"));
    if (text.ends_with('t') && Version::try_parse(text.substr(0, text.size() - 1))) throw other_python(file, line);
    if (text.size() > 1 && parse_number(text)) text.insert(1, ".");
    const auto version = Version::try_parse(text);
    if (!version || version->release.size() < 2) return std::nullopt;
    // An image of the series gets its security fixes, so a patch level is not taken over.
    return VersionRange::parse(version->series() + ".*");
}

std::optional<VersionRange> pinned_in(const fs::path& file) {
    for (const auto& line : split(read_text(file, max_version_file_size), "\n")) {
        if (line[0] == '#') continue;
        if (auto range = requested_in(file, line)) return range;
    }
    return std::nullopt;
}

// The oldest, since `uv init` and `poetry init` write the author's own version as the lower bound.
std::string series_to_use(const VersionRange& allowed) {
    auto usual = PythonTarget().python;
    const bool has_lower_bound = !allowed.newest_patch("3.0");
    if (!has_lower_bound && allowed.newest_patch(usual)) return usual;
    for (int minor = 8; minor < 50; ++minor) {
        if (auto series = fmt::format("3.{}", minor); allowed.newest_patch(series)) return series;
    }
    throw Error("no Python from 3.8 on fits '{}', which the project and its .python-version ask for", allowed.str())
        .hint("mend one of them, or pass --python X.Y or --base")
        .usage();
}

}  // namespace

std::optional<VersionRange> pinned_pythons(const fs::path& folder, const fs::path& top) {
    for (const auto* name : {".python-version", ".python-versions"}) {
        if (is_readable_file(folder / name)) return pinned_in(folder / name);
    }
    return folder != top && folder.has_relative_path() ? pinned_pythons(folder.parent_path(), top) : std::nullopt;
}

std::string python_to_use(const VersionRange& allowed) {
    PythonTarget python{.python = series_to_use(allowed)};
    if (!allowed.allows(Version::parse(python.full_version()))) python.patch = allowed.newest_patch(python.python);
    return python.version();
}

}  // namespace cudalayer
