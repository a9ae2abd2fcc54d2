#include "builder/model/files/checkout.hpp"

#include "layers/os/process.hpp"
#include "layers/os/system.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

struct Repository {
    fs::path git_folder;  // or the file that names it
    fs::path work_tree;
    Strings variables;
};

// A hook's variables would point git at another repository. Those that name or hold config stay, since they may name
// the global excludes.
Strings git_variables(const Strings& more) {
    auto variables = all_variables();
    std::erase_if(variables, [](const std::string& variable) {
        const auto name = lower(split_once(variable, "=").first);
        return name == "lc_all" || name == "language" || (name.starts_with("git_") && !name.starts_with("git_config_"));
    });
    // A partial clone would fetch a .gitignore that it lacks, with a program that its config names.
    variables.insert(variables.end(), {"GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"});
    variables.insert(variables.end(), more.begin(), more.end());
    return variables;
}

// Of an ignore file that it cannot read git only warns, and then lists what that file would have ignored.
void check_warnings(const Repository& repository, const std::string& errors) {
    for (const auto& line : split(errors, "\n")) {
        const auto rest = split_once(line, "warning: unable to access '").second;
        if (rest.empty()) continue;
        const auto end = rest.rfind("': ");
        const auto name = rest.substr(0, end);
        const auto file = repository.work_tree / name;
        // git also tries its usual places in folders that are closed to this user, such as another user's home.
        std::error_code hidden;
        const bool is_only_a_guess =
            matches_any(name, {"*.gitignore", "*/git/ignore"}) && !fs::exists(fs::symlink_status(file, hidden));
        if (is_only_a_guess) continue;
        throw Error("git cannot read {}, and so cannot tell which files are ignored: {}", full_path(file).string(),
                    rest.substr(end + 3))
            .hint("make it a plain file that this user may read");
    }
}

Process::Result run_git(const Repository& repository, const Strings& command) try {
    return Process(command, git_variables(repository.variables)).finish();
} catch (Error& error) {
    error.add_context(repository.work_tree.string() + " is a checkout, and git must say which of its files go in");
    throw std::move(error).hint("install git, or build from a copy that has no .git");
}

// Each line of its output has a NUL behind it.
Process::Result list_files(const Repository& repository, const fs::path& folder, const Strings& options) {
    // git checks who owns a repository only where it has to search for it. An index's monitor is the one program that
    // this command would start.
    Strings command = {"git",
                       "-C",
                       folder.string(),
                       "--git-dir=" + repository.git_folder.string(),
                       "--work-tree=" + repository.work_tree.string(),
                       "-c",
                       "core.fsmonitor=",
                       "ls-files",
                       "-z"};
    command.insert(command.end(), options.begin(), options.end());
    auto result = run_git(repository, command);
    if (!result.ok) {
        throw Error("git cannot list the files of {}", folder.string())
            .listing(split(result.errors, "\n"))
            .hint("repair {}, or build from a copy that has no .git", repository.git_folder.string());
    }
    check_warnings(repository, result.errors);
    return result;
}

GitEntry& add_path(GitEntry& top, std::string_view path, bool is_tracked) {
    auto* entry = &top;
    while (!path.empty()) {
        if (const auto name = take_until(path, '/'); name != ".") entry = &entry->entries[std::string(name)];
        entry->is_tracked = entry->is_tracked || is_tracked;
    }
    return *entry;
}

GitEntry entries_of(const Repository& repository, const fs::path& folder) {
    GitEntry top;
    const auto tracked = list_files(repository, folder, {"--stage"});
    for (std::string_view rest = tracked.output; !rest.empty();) {
        // A line is "MODE HASH STAGE", a tab and the path.
        const auto status = take_until(rest, '\t');
        auto& entry = add_path(top, take_until(rest, '\0'), true);
        entry.is_executable = status.starts_with("100755");
        entry.is_link = status.starts_with("120000");
        entry.is_submodule = status.starts_with("160000");
    }
    const auto untracked = list_files(repository, folder, {"--others", "--exclude-standard"});
    for (std::string_view rest = untracked.output; !rest.empty();) add_path(top, take_until(rest, '\0'), false);

    // A folder that git could not open is not one that it ignores.
    for (const auto& line : split(untracked.errors, "\n")) {
        const auto rest = split_once(line, "warning: could not open directory '").second;
        const auto closed = full_path(repository.work_tree / rest.substr(0, rest.rfind("': ")));
        if (!rest.empty()) add_path(top, closed.lexically_relative(folder).generic_string(), false);
    }
    return top;
}

}  // namespace

bool is_top_of_checkout(const fs::path& folder) {
    const auto git = folder / ".git";
    std::error_code closed;
    // Some sandboxes mount an empty folder there.
    return fs::exists(fs::symlink_status(git, closed)) && !(fs::is_directory(git, closed) && fs::is_empty(git, closed));
}

std::optional<fs::path> checkout_of(const fs::path& folder) {
    for (auto top = folder;; top = top.parent_path()) {
        if (is_top_of_checkout(top)) return top;
        if (!top.has_relative_path()) return std::nullopt;
    }
}

GitEntry ask_git(const fs::path& top, const fs::path& folder) {
    return entries_of({.git_folder = top / ".git", .work_tree = top}, folder);
}

GitEntry ask_git_of_ignored_folder(const fs::path& top, const fs::path& folder) {
    // git takes an index that is not there for an empty one.
    const auto no_index = "GIT_INDEX_FILE=" + (folder / ".git" / "index").string();
    return entries_of({.git_folder = top / ".git", .work_tree = folder, .variables = {no_index}}, folder);
}

}  // namespace cudalayer
