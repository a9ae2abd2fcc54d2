#include "layers/rootfs/python_scan.hpp"

#include "layers/python/layout.hpp"
#include "layers/python/version.hpp"

namespace cudalayer {
namespace {

// Collects the C strings, such as "3.11.2", that could be the version which an interpreter prints.
class VersionStrings final : public Sink {
public:
    void write(std::string_view bytes) override {
        text_ += bytes;
        // A string that the end cuts off is looked at again, with the next bytes.
        const auto settled = text_.size() - std::min(text_.size(), longest);
        for (auto at = text_.find("3.", start_); at < settled; at = text_.find("3.", at + 1)) take(at);
        if (settled <= start_) return;
        text_.erase(0, settled - 1);
        start_ = 1;
    }

    Strings finish() {
        write(std::string(longest, '\0'));
        return {found_.begin(), found_.end()};
    }

private:
    static constexpr std::size_t longest = 16;

    void take(std::size_t at) {
        // A linker may store the string as the tail of a longer one, such as the path of a build.
        if (is_digit(text_[at - 1]) || text_[at - 1] == '.') return;
        const auto text = std::string_view(text_).substr(at, longest);
        const auto end = text.find('\0');
        if (end == std::string_view::npos || !is_word(text.substr(0, end), ".+")) return;
        // A build between two releases ends in a plus.
        const auto version = Version::try_parse(split_once(text.substr(0, end), "+").first);
        if (version && version->release.size() == 3)
            found_.insert(fmt::format("{}.{}", version->series(), version->part(2)));
    }

    std::string text_ = " ";
    std::size_t start_ = 1;  // what lies before it was looked at
    std::set<std::string> found_;
};

// The one version of the series that a file was found to hold. Empty where it has none, or several.
std::string version_kept(const Filesystem& files, const ImagePath& path, const std::string& series) {
    auto versions = split(files.content(path.str()), " ");
    std::erase_if(versions, [&](const std::string& version) { return !version.starts_with(series + "."); });
    return versions.size() == 1 ? versions[0] : "";
}

// The interpreter is in the program, or else in the library that it loads. The headers beside it say the same.
std::string full_version(const Filesystem& files, const ImagePath& program, const std::string& series,
                         const std::vector<CacheEntry>& libraries) {
    const auto prefix = program.parent().parent();
    const auto library = fmt::format("libpython{}.so.1.0", series);
    std::vector<ImagePath> holders = {program, prefix / "lib" / library, prefix / "lib64" / library,
                                      prefix / ("include/python" + series) / "patchlevel.h"};
    for (const auto& entry : libraries) {
        if (entry.name == library) holders.emplace_back(entry.path);
    }
    for (const auto& holder : holders) {
        if (auto version = version_kept(files, holder, series); !version.empty()) return version;
    }
    return series;
}

// Debian and Fedora keep what pip installs apart from their own packages.
ImagePath site_packages_of(const Filesystem& files, const ImagePath& prefix, const std::string& series) {
    const auto library = "lib/python" + series;
    if (prefix != "usr") return prefix / library / "site-packages";
    if (files.exists("etc/debian_version")) return prefix / "local" / library / "dist-packages";
    return prefix / (files.exists("etc/redhat-release") ? "local" : "") / library / "site-packages";
}

}  // namespace

std::optional<std::string> keep_for_python(const ArchiveReader::Entry& entry, ArchiveReader& reader) {
    const auto name = entry.path.name();
    VersionStrings versions;
    if (name == "patchlevel.h") {
        versions.write(replace_all(reader.read(), "\"", {"\0", 1}));
    } else if (name == "python" || name.starts_with("python3") || matches(name, "libpython3.*.so*")) {
        reader.copy(versions);
    } else {
        return std::nullopt;
    }
    return join(versions.finish(), " ");
}

void find_python(const Filesystem& files, const std::string& search_path, BaseFacts& facts) {
    for (const auto& folder : split(search_path, ":")) {
        const auto program = files.resolve(folder + "/python3").value_or("");
        const auto series = python_series_in(program.name()).value_or("");
        if (series.empty()) continue;
        facts.python = full_version(files, program, series, facts.libraries);

        const auto own_prefix = program.parent().parent();
        const auto venv = ImagePath(folder).parent();
        const bool is_in_venv = files.exists((venv / "pyvenv.cfg").str());
        PythonPaths paths{program, site_packages_of(files, is_in_venv ? venv : own_prefix, series)};
        for (const auto& site : {own_prefix / "lib/python3/dist-packages",
                                 own_prefix / ("lib/python" + series) / "site-packages", paths.site_packages}) {
            if (files.exists((site / "pip/__main__.py").str())) paths.pip = site / "pip";
        }
        facts.python_paths = paths;
        return;
    }
}

}  // namespace cudalayer
