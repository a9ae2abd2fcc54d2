#include "builder/model/files/checkout.hpp"
#include "builder/model/files/chooser.hpp"
#include "builder/model/files/git_ignore.hpp"
#include "builder/model/files/inspection.hpp"
#include "builder/model/files/member_scope.hpp"
#include "layers/oci/layout.hpp"

namespace cudalayer {
namespace {

using Kind = FolderEntry::Kind;
using Reason = LeftOut::Reason;

constexpr Chooser::Limits project_limits{.files = 100'000,
                                         .bytes = 2'000'000'000,
                                         .hint = "name the others in .dockerignore, and add large data with --copy"};

// An image, a lock of ours or an installed toolkit, under any name.
bool is_our_output(const FolderEntry& entry) {
    const auto& path = entry.source;
    if (entry.is_folder())
        return fs::exists(path / layout::marker_file) || fs::exists(path / "share/cudalayer/receipt.json");
    const auto extension = lower(path.extension().string());
    if (entry.kind != Kind::File || !contains(Strings{".tar", ".lock", ".json"}, extension) || !is_readable_file(path))
        return false;
    const auto start = start_of(path, 100);
    return extension == ".tar" ? start.starts_with(layout::marker_file) : contains(start, "\"config_recipe\":");
}

// Where git makes no links, as on Windows, it writes a file that holds the target's path and nothing else.
bool holds_a_path(const FolderEntry& entry) {
    constexpr std::uint64_t longest_path = 1024;
    const auto text = start_of(entry.source, longest_path);
    return !text.empty() && text.size() < longest_path && std::none_of(text.begin(), text.end(), is_control);
}

// git would take each line of such a file for one that matches nothing.
void check_encoding(const fs::path& gitignore) {
    if (!is_readable_file(gitignore) || !contains(start_of(gitignore, 4), '\0')) return;
    throw Error("git cannot read {}, because it is UTF-16", typed_form(gitignore))
        .hint("save the file as UTF-8")
        .usage();
}

class ProjectWalk {
public:
    ProjectWalk(const FileInputs& inputs, const MemberScope* members)
        : inputs_(inputs),
          members_(members),
          root_(fs::canonical(inputs.code_root)),
          chooser_({.root = root_, .destination = project_root, .limits = project_limits, .is_project = true}, docker_,
                   inputs) {}

    ChosenFiles run() {
        docker_.add(typed_form(root_ / ".dockerignore"), read_ignore_file(root_ / ".dockerignore"));
        const auto top = checkout_of(root_);
        const auto listed = top ? listed_by_git(*top) : GitEntry();
        walk({}, {.git = top ? &listed : nullptr});

        auto chosen = chooser_.finish();
        std::copy_if(untracked_.begin(), untracked_.end(), std::back_inserter(chosen.untracked),
                     [&](const ImagePath& path) { return chosen.files.contains(path); });
        return chosen;
    }

private:
    // What holds for all that is in a folder.
    struct Scope {
        const GitEntry* git = nullptr;  // null outside a checkout
        DockerIgnore::Verdict docker;
        std::optional<Reason> left_out;  // it is entered only for what is tracked or brought back
        bool is_brought_back = false;    // so what git ignores goes in
        bool is_foreign = false;         // it is a clone that the project's repository does not track
    };

    GitEntry listed_by_git(const fs::path& top) const {
        auto listed = ask_git(top, root_);
        // A project that the repository ignores as a whole is no part of it.
        if (listed.entries.empty() && top != root_) listed = ask_git_of_ignored_folder(top, root_);
        if (!listed.entries.empty()) return listed;
        throw Error("git ignores every file of {}", root_.string())
            .hint("`git check-ignore -v pyproject.toml` shows the rule, and `git add -f` tracks a file all the same");
    }

    void walk(const ImagePath& folder, const Scope& scope) {
        const auto gitignore = root_ / folder.str() / ".gitignore";
        Strings known_to_git;
        if (scope.git != nullptr) {
            check_encoding(gitignore);
            for (const auto& entry : scope.git->entries) known_to_git.push_back(entry.first);
        } else {
            gitignore_.add(read_ignore_file(gitignore), folder);
        }
        chooser_.each_entry(folder, known_to_git, [&](FolderEntry& entry) { visit(entry, scope); });
    }

    // Null for what git ignores, and outside a checkout.
    static const GitEntry* listing_of(const FolderEntry& entry, const Scope& scope) {
        if (scope.git == nullptr) return nullptr;
        const auto found = scope.git->entries.find(entry.path.name());
        return found != scope.git->entries.end() ? &found->second : nullptr;
    }

    bool git_ignores(const FolderEntry& entry, const Scope& scope) const {
        if (scope.is_brought_back) return false;
        return scope.git != nullptr ? listing_of(entry, scope) == nullptr
                                    : gitignore_.ignores(entry.path, entry.is_folder());
    }

    bool is_input_wheel(const FolderEntry& entry) const {
        const auto name = entry.path.name();
        return name.ends_with(".whl") &&
               (inputs_.installed_wheels.contains(name) || contains(inputs_.wheel_folders, entry.source.parent_path()));
    }

    bool has_marker(const FolderEntry& entry) const {
        const auto& markers = inputs_.rules.generated_markers;
        std::error_code closed;
        return entry.is_folder() && std::any_of(markers.begin(), markers.end(), [&](const std::string& marker) {
                   return fs::exists(entry.source / marker, closed);
               });
    }

    // Why it stays out unless git tracks it.
    std::optional<Reason> why_ignored(const FolderEntry& entry, const Scope& scope) const {
        if (docker_.names(entry.path)) return std::nullopt;
        if (scope.left_out) return scope.left_out;
        const auto is_generated = [&] { return inputs_.rules.generated.match(entry.path.str()) || has_marker(entry); };
        if (git_ignores(entry, scope))
            return docker_.lets_in(entry.path, entry.is_folder()) && !is_generated() ? Reason::NotNamed
                                                                                     : Reason::GitIgnore;
        if (is_generated()) return Reason::Generated;
        if (is_our_output(entry)) return Reason::OurOutput;
        return is_input_wheel(entry) ? std::optional(Reason::Wheel) : std::nullopt;
    }

    void visit(FolderEntry& entry, const Scope& scope) {
        const auto* listed = listing_of(entry, scope);
        entry.is_tracked = listed != nullptr && listed->is_tracked;
        if (const auto reason = chooser_.never_goes_in(entry)) return chooser_.leave_out(entry, *reason);
        if (const auto reason =
                members_ != nullptr ? members_->why_left_out(entry.path, entry.is_folder()) : std::nullopt)
            return chooser_.leave_out(entry, *reason);

        const auto verdict = docker_.judge(entry.path, scope.docker);
        const bool is_submodule = listed != nullptr && listed->is_submodule;
        if (entry.is_folder() || (is_submodule && entry.kind == Kind::Absent))
            return visit_folder(entry, scope, verdict);
        if (entry.kind == Kind::Absent)
            return chooser_.leave_out(entry, verdict.is_excluded ? Reason::DockerIgnore : Reason::Absent);

        std::optional<Reason> reason;
        if (verdict.is_excluded) reason = Reason::DockerIgnore;
        if (!reason && !entry.is_tracked) reason = why_ignored(entry, scope);
        if (inputs_.rules.is_credential(entry.path.str()) && !docker_.names(entry.path))
            reason = reason ? Reason::IgnoredCredential : Reason::Credential;
        if (reason) return chooser_.leave_out(entry, *reason);

        if (scope.is_foreign || (scope.git != nullptr && !entry.is_tracked)) untracked_.push_back(entry.path);
        if (entry.kind == Kind::Link) return chooser_.add_link(entry);
        if (entry.is_tracked && listed->is_link && holds_a_path(entry)) return add_unmade_link(entry);
        chooser_.add_file(entry, entry.is_tracked ? std::optional(listed->is_executable) : std::nullopt);
    }

    void visit_folder(const FolderEntry& entry, const Scope& outer, const DockerIgnore::Verdict& verdict) {
        if (verdict.is_excluded && !docker_.may_let_in_below(entry.path, verdict))
            return chooser_.leave_out(entry, Reason::DockerIgnore);
        const auto* listed = listing_of(entry, outer);
        if (listed != nullptr && listed->is_submodule && !has_files(entry))
            return visit_empty_submodule(entry, verdict);
        if (std::error_code closed; fs::is_empty(entry.source, closed)) return visit_empty_folder(entry, outer);

        static const GitEntry nothing;
        Scope scope{.git = outer.git == nullptr || listed != nullptr ? listed : &nothing,
                    .docker = verdict,
                    .left_out = why_ignored(entry, outer),
                    .is_foreign = outer.is_foreign};
        if (scope.left_out && !entry.is_tracked && !docker_.names_below(entry.path))
            return chooser_.leave_out(entry, *scope.left_out);
        scope.is_brought_back = outer.is_brought_back || (docker_.names(entry.path) && git_ignores(entry, outer));

        // The rules of the repository above do not reach into a submodule, or into a clone that it does not track.
        const bool is_unlisted = listed == nullptr || listed->entries.empty();
        const bool has_repository = outer.git != nullptr || fs::is_directory(entry.source / ".git");
        GitEntry own;
        if (is_unlisted && has_repository && (entry.is_tracked || !scope.left_out) &&
            is_top_of_checkout(entry.source)) {
            own = ask_git(entry.source, entry.source);
            scope.is_foreign = scope.is_foreign || (outer.git != nullptr && !entry.is_tracked);
            scope.git = &own;
        } else if (listed != nullptr && listed->is_submodule) {
            scope.git = nullptr;  // its files were put there without git
        }
        walk(entry.path, scope);
    }

    static bool has_files(const FolderEntry& submodule) {
        return submodule.is_folder() && std::any_of(fs::directory_iterator(submodule.source), {},
                                                    [](const auto& each) { return each.path().filename() != ".git"; });
    }

    void visit_empty_submodule(const FolderEntry& entry, const DockerIgnore::Verdict& verdict) {
        // Only a line such as "module/*" matches this name, and so all that the submodule would hold.
        if (docker_.judge(entry.path / "\1", verdict).is_excluded && !docker_.may_let_in_below(entry.path, verdict))
            return chooser_.leave_out(entry, Reason::DockerIgnore);
        chooser_.add_fault({typed_form(entry.source) + " is a submodule that is not checked out",
                            git_remedy(entry.source.parent_path(), "submodule update --init --recursive")});
    }

    void add_unmade_link(const FolderEntry& entry) {
        chooser_.add_fault({typed_form(entry.source) + " is a link that git checked out as a plain file",
                            git_remedy(entry.source.parent_path(), "config core.symlinks true") +
                                ", delete the file and check it out again"});
    }

    // An archive of a repository has an empty folder for each submodule.
    void visit_empty_folder(const FolderEntry& entry, const Scope& scope) {
        const auto modules = scope.git == nullptr ? split(read_ignore_file(root_ / ".gitmodules"), "\n") : Strings();
        if (!contains(modules, "path = " + entry.path.str()))
            return chooser_.leave_out(entry, entry.is_tracked ? Reason::Absent : Reason::EmptyFolder);
        chooser_.add_fault({typed_form(entry.source) + " is a submodule that this copy of the project lacks",
                            "get the project with `git clone --recurse-submodules`"});
    }

    const FileInputs& inputs_;
    const MemberScope* members_;
    fs::path root_;
    DockerIgnore docker_;
    GitIgnore gitignore_;
    Chooser chooser_;
    std::vector<ImagePath> untracked_;
};

}  // namespace

ChosenFiles project_files(const FileInputs& inputs, const MemberScope* members) {
    return ProjectWalk(inputs, members).run();
}

}  // namespace cudalayer
