#include "model/project/host_files.hpp"

#include "layers/base/error.hpp"
#include "layers/base/task.hpp"
#include "layers/oci/layout.hpp"
#include "layers/os/staging.hpp"
#include "layers/os/system.hpp"
#include "layers/pack/wheel_facts.hpp"
#include "model/project/git_checkout.hpp"

namespace cudalayer {
namespace {

struct Limits {
    std::size_t files;
    std::uint64_t bytes;
    const char* hint;
};
constexpr Limits project_limits{100'000, 2'000'000'000,
                                "name the others in .dockerignore, and add large data with --copy"};
constexpr Limits copy_limits{1'000'000, 200'000'000'000, "copy less, or mount it when the image runs"};
constexpr std::uint64_t max_ignore_size = 1'000'000;

bool is_private(const std::string& name) {
    return matches_any(
        lower(name), {".git", ".hg", ".svn", ".jj", ".env*", ".netrc", ".pypirc", ".git-credentials", ".ssh", ".aws"});
}

bool is_cache_or_venv(const fs::path& folder) {
    static const Strings names = {"__pycache__", ".cache", ".*_cache", ".ipynb_checkpoints", ".tox", ".nox", ".venv"};
    return matches_any(folder.filename().string(), names) || fs::exists(folder / "CACHEDIR.TAG") ||
           fs::exists(folder / "pyvenv.cfg") || fs::exists(folder / "conda-meta");
}

std::string start_of(const fs::path& path, std::uint64_t length) {
    File file(path);
    return file.read(0, std::min(length, file.size()));
}

// An image, a lock of ours or an installed toolkit, under any name. Wheels are inputs.
bool is_output_or_wheel(const fs::path& path, bool is_folder) {
    if (is_folder) return fs::exists(path / layout::marker_file) || fs::exists(path / "share/cudalayer/receipt.json");
    const auto extension = lower(path.extension().string());
    if (extension == ".tar") return start_of(path, 100).starts_with(layout::marker_file);
    if (extension == ".lock" || extension == ".json") return contains(start_of(path, 100), "\"config_recipe\":");
    return extension == ".whl";
}

// Windows also has junctions, which look like plain folders.
bool is_link(const fs::directory_entry& entry) {
    return entry.is_symlink() || (on_windows && entry.is_directory() && fs::canonical(entry.path()) != entry.path());
}

class Walker {
public:
    // Says whether a file, or a folder with all that it holds, is wanted.
    using Filter = std::function<bool(const ImagePath&, const fs::directory_entry&, bool is_folder)>;

    Walker(const fs::path& root, const fs::path& cache, const Limits& limits, Filter filter)
        : root_(fs::canonical(root)),
          cache_(fs::weakly_canonical(full_path(cache))),
          limits_(limits),
          filter_(std::move(filter)) {}

    HostTree run(Reporter& reporter) {
        walk({});
        std::sort(outside_.begin(), outside_.end());
        if (!outside_.empty())
            reporter.warning(
                fmt::format("these links lead out of {}, and are left out: {}", root_.string(), join(outside_)));
        return std::move(found_);
    }

private:
    void walk(const ImagePath& folder) {
        for (const auto& entry : fs::directory_iterator(root_ / folder.str())) {
            check_cancelled();
            const auto name = entry.path().filename().string();
            const auto path = folder / name;
            const bool is_a_link = is_link(entry);
            const bool is_folder = !is_a_link && entry.is_directory();
            if (!is_folder && !is_a_link && !entry.is_regular_file()) continue;
            if (is_private(name) || is_unfinished(entry.path()) || entry.path() == cache_ ||
                !filter_(path, entry, is_folder))
                continue;

            if (is_folder) {
                walk(path);
            } else if (is_a_link) {
                add_link(path, entry.path());
            } else {
                add(path, host_file(entry.path()));
            }
        }
    }

    // The target is written anew, since it may name this machine's folders on its way.
    void add_link(const ImagePath& path, const fs::path& link) {
        std::error_code circular;
        const auto first_step = fs::is_symlink(link) ? link.parent_path() / fs::read_symlink(link) : link;
        const auto target = fs::weakly_canonical(first_step, circular).lexically_relative(root_);
        if (circular || target.empty() || *target.begin() == "..") return outside_.push_back(path.str());
        const auto relative = ImagePath(target.generic_string()).seen_from(path.parent());
        add(path, {Node::link(relative.empty() ? "." : relative)});
    }

    void add(const ImagePath& path, HostFile file) {
        with_context(root_.string(), [&] { check_member_name(path.str()); });
        bytes_ += file.size;
        found_[path] = std::move(file);
        if (found_.size() <= limits_.files && bytes_ <= limits_.bytes) return;
        throw Error("{} is over the limit of {} files or {}, at {}", root_.string(), limits_.files,
                    human_size(limits_.bytes), path.str())
            .hint("{}", limits_.hint)
            .usage();
    }

    fs::path root_;
    fs::path cache_;
    const Limits& limits_;
    Filter filter_;
    HostTree found_;
    std::uint64_t bytes_ = 0;
    Strings outside_;
};

}  // namespace

HostFile host_file(const fs::path& file) {
    // Windows has no execute bit, so there a file has one if Linux could run it.
    const bool is_executable = on_windows ? matches_any(start_of(file, 4), {"#!*", "\177ELF"})
                                          : (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms::none;
    return {Node::file("", is_executable ? 0755 : 0644), file, fs::file_size(file)};
}

HostTree folder_files(const fs::path& folder, const fs::path& cache, Reporter& reporter) {
    return Walker(folder, cache, copy_limits, [](const auto&...) { return true; }).run(reporter);
}

HostTree project_files(const fs::path& folder, const fs::path& cache, Reporter& reporter) {
    IgnoreRules docker;
    if (fs::exists(folder / ".dockerignore"))
        docker.add_docker_rules(read_text(folder / ".dockerignore", max_ignore_size));
    GitIgnores git(folder);
    git.enter({});
    std::set<ImagePath> ignored_folders;  // by git, but entered for the sake of tracked files

    const auto is_wanted = [&](const ImagePath& path, const fs::directory_entry& entry, bool is_folder) {
        const bool git_ignores = ignored_folders.contains(path.parent()) || git.matches(path, is_folder);
        if (git_ignores && !git.is_tracked(path)) return false;
        if (docker.ignores(path, is_folder) && !(is_folder && docker.may_let_in_below(path))) return false;
        if (is_folder && is_cache_or_venv(entry.path())) return false;
        if (!is_link(entry) && is_output_or_wheel(entry.path(), is_folder)) return false;
        if (is_folder && git_ignores) ignored_folders.insert(path);
        if (is_folder) git.enter(path);
        return true;
    };
    auto files = Walker(folder, cache, project_limits, is_wanted).run(reporter);
    // Git knows the bit that a file has in a checkout on Linux.
    for (auto& [path, file] : files) {
        if (!on_windows || file.node.kind != Node::Kind::File) continue;
        if (const auto is_executable = git.is_executable(path)) file.node.mode = *is_executable ? 0755 : 0644;
    }
    return files;
}

}  // namespace cudalayer
