#include "builder/stages/install/venv.hpp"

#include "builder/stages/install/receipt.hpp"
#include "builder/stages/install/transaction.hpp"
#include "layers/config/linked_wheel.hpp"
#include "layers/os/staging.hpp"
#include "layers/os/system.hpp"
#include "layers/python/dist_info.hpp"
#include "layers/python/layout.hpp"
#include "layers/python/requirement.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_record_size = 64'000'000;

// A project in site-packages.
struct Installed {
    bool is_ours = false;
    bool points_here = false;      // at the prefix that is being linked
    std::vector<ImagePath> files;  // of ours, those that are still as we wrote them
};

Installed read_installed(const fs::path& dist_info, const fs::path& prefix) {
    const auto installer = dist_info / "INSTALLER";
    if (!fs::exists(installer) || read_file(installer, max_record_size) != installer_name) return {};

    Installed installed{.is_ours = true};
    for (const auto& path : InstallRecord::paths_in(read_file(dist_info / "RECORD", max_record_size))) {
        const auto file = dist_info.parent_path() / ImagePath(path).str();
        // Several wheels share an __init__.py, so it stays.
        if (!fs::is_symlink(file) && (file.parent_path() != dist_info || !fs::exists(file))) continue;
        installed.files.emplace_back(path);
        if (fingerprint(file).starts_with("-> " + prefix.generic_string() + "/")) installed.points_here = true;
    }
    return installed;
}

std::map<std::string, Installed> nvidia_projects(const fs::path& packages, const fs::path& prefix) {
    std::map<std::string, Installed> projects;
    for (const auto& entry : fs::directory_iterator(packages)) {
        const auto project = normalise_name(split_once(entry.path().filename().string(), "-").first);
        if (entry.path().extension() == ".dist-info" && project.starts_with("nvidia-"))
            projects[project] = read_installed(entry.path(), prefix);
    }
    return projects;
}

// The first file that `links` would replace, or link that it would write through.
std::optional<ImagePath> in_the_way(const fs::path& packages, const Tree& links, const std::set<ImagePath>& ours) {
    for (const auto& entry : links) {
        for (auto path = entry.first; !path.is_root(); path = path.parent()) {
            const auto status = fs::symlink_status(packages / path.str());
            if (!fs::exists(status) || ours.contains(path) || path.name() == "__init__.py") continue;
            if (path == entry.first || !fs::is_directory(status)) return path;
        }
    }
    return std::nullopt;
}

void replace_files(FolderTransaction& transaction, const fs::path& packages, const std::set<ImagePath>& leaving,
                   const Tree& coming) {
    std::vector<ImagePath> added;
    for (const auto& [path, node] : coming) {
        if (!leaving.contains(path) && fs::exists(fs::symlink_status(packages / path.str()))) continue;
        const auto staged = transaction.stage(path);
        node.kind == Node::Kind::Link ? fs::create_symlink(node.data, staged) : write_file(staged, node.data);
        added.push_back(path);
    }
    transaction.commit({leaving.begin(), leaving.end()}, added);
}

}  // namespace

Venv::Venv(const fs::path& folder) : folder_(full_path(folder)) {
    if (on_windows)
        throw Error("--venv needs symbolic links, so it is for Linux only")
            .hint("on Windows, let pip install NVIDIA's wheels")
            .usage();
    std::error_code none;
    for (const auto& entry : fs::directory_iterator(folder_ / "lib", none)) {
        const auto series = python_series_in(entry.path().filename().string());
        if (!series || !fs::is_directory(entry.path() / "site-packages")) continue;
        if (!python_.empty())
            throw Error("the venv {} has folders for two versions of Python", folder.string()).usage();
        python_ = *series;
        packages_ = entry.path() / "site-packages";
    }
    if (python_.empty() || !fs::exists(folder_ / "pyvenv.cfg"))
        throw Error("{} is not a venv", folder.string()).hint("`python3 -m venv` or `uv venv` makes one").usage();
    if (!is_writable_folder(packages_)) throw Error("{} cannot be written to", packages_.string()).usage();
}

std::string Venv::python_version() const {
    constexpr std::uint64_t max_settings_size = 100'000;
    for (const auto& line : split(read_text(folder_ / "pyvenv.cfg", max_settings_size), "\n")) {
        // Python writes "version = 3.12.4", and virtualenv "version_info = 3.12.4.final.0".
        const auto [key, value] = split_once(line, "=");
        const auto numbers = split(value, ".");
        if (!key.starts_with("version") || numbers.size() < 3 || numbers[0] + "." + numbers[1] != python_) continue;
        if (parse_number(numbers[2])) return python_ + "." + numbers[2];
    }
    return python_;
}

void Venv::link(const std::vector<KnownPart>& parts, const fs::path& prefix, Scope scope, Reporter& reporter) const {
    FolderTransaction transaction(packages_);
    auto installed = nvidia_projects(packages_, prefix);
    std::set<ImagePath> leaving;
    for (const auto& [name, project] : installed) {
        if (project.points_here) leaving.insert(project.files.begin(), project.files.end());
    }

    Tree coming;
    for (const auto& known : parts) {
        if (known.part.is_driver_stub()) continue;
        const auto name = WheelName::parse(known.part.wheel.file).project;
        const bool is_theirs = installed.contains(name) && !installed[name].is_ours;
        const auto& before = installed[name];
        if (scope == Scope::Linked && !before.points_here) continue;

        auto links = linked_wheel(known, prefix.generic_string());
        auto ours = leaving;
        ours.insert(before.files.begin(), before.files.end());
        if (is_theirs) {
            reporter.warning(fmt::format("{} has its own {}; uninstall it and install again to share this one",
                                         folder_.string(), name));
        } else if (const auto path = in_the_way(packages_, links, ours)) {
            reporter.warning(
                fmt::format("{} is not linked, because {} is in the way", name, (packages_ / path->str()).string()));
        } else {
            leaving = std::move(ours);
            coming.merge(links);
        }
    }
    replace_files(transaction, packages_, leaving, coming);
}

}  // namespace cudalayer
