#include "builder/model/files/chooser.hpp"
#include "builder/model/files/inspection.hpp"

namespace cudalayer {
namespace {

using Kind = FolderEntry::Kind;
using Reason = LeftOut::Reason;

constexpr Chooser::Limits copy_limits{
    .files = 1'000'000, .bytes = 200'000'000'000, .hint = "copy less, or mount it when the image runs"};

// The folder above `root` whose .dockerignore speaks of it: the project, or with no project the nearest that has one.
std::optional<fs::path> context_of(const fs::path& root, const fs::path& project) {
    if (!project.empty()) return path_within(root, project) && root != project ? std::optional(project) : std::nullopt;
    for (auto folder = root; folder.has_relative_path();) {
        folder = folder.parent_path();
        if (fs::exists(fs::symlink_status(folder / ".dockerignore"))) return folder;
    }
    return std::nullopt;
}

class CopyWalk {
public:
    CopyWalk(const Copy& copy, const FileInputs& inputs)
        : copy_(copy),
          inputs_(inputs),
          root_(fs::canonical(copy.source)),
          chooser_({.root = root_, .destination = copy.destination, .limits = copy_limits}, docker_, inputs) {}

    ChosenFiles run() {
        // The folder counts as lying where it was named, even if that is a link to another disk.
        for (const auto& project : std::set{inputs_.code_root, inputs_.request.project}) {
            if (const auto context = context_of(copy_.source, project))
                add_rules(*context, copy_.source.lexically_relative(*context).generic_string());
        }
        add_rules(root_, {});
        walk({}, {});
        return chooser_.finish();
    }

private:
    void add_rules(const fs::path& folder, const ImagePath& walked) {
        docker_.add(typed_form(folder / ".dockerignore"), read_ignore_file(folder / ".dockerignore"), walked);
    }

    void walk(const ImagePath& folder, const DockerIgnore::Verdict& verdict) {
        chooser_.each_entry(folder, {}, [&](const FolderEntry& entry) { visit(entry, verdict); });
    }

    // A file named config is one in a folder named .kube, whether it has that name here or in the image.
    bool is_credential(const FolderEntry& entry, const fs::path& real) const {
        const auto& rules = inputs_.rules;
        return !docker_.names(entry.path) &&
               (rules.is_credential((copy_.destination / entry.path).str()) ||
                rules.is_credential((real.empty() ? entry.source : real).generic_string()));
    }

    void visit(const FolderEntry& entry, const DockerIgnore::Verdict& of_its_folder) {
        if (const auto reason = chooser_.never_goes_in(entry)) return chooser_.leave_out(entry, *reason);
        if (entry.kind == Kind::Absent) return chooser_.leave_out(entry, Reason::Absent);
        const auto verdict = docker_.judge(entry.path, of_its_folder);
        if (verdict.is_excluded && !(entry.is_folder() && docker_.may_let_in_below(entry.path, verdict)))
            return chooser_.leave_out(entry, Reason::DockerIgnore);

        if (entry.is_folder()) {
            if (!verdict.is_excluded) chooser_.add_folder(entry);
            return walk(entry.path, verdict);
        }
        std::error_code dangling;
        const auto target = entry.kind == Kind::Link ? fs::canonical(entry.source, dangling) : fs::path();
        if (is_credential(entry, target)) return chooser_.leave_out(entry, Reason::Credential);
        entry.kind == Kind::File || is_followed(target) ? chooser_.add_file(entry) : chooser_.add_link(entry);
    }

    // A link to a file that is copied too stays a link, so that Hugging Face's whole cache holds its weights once.
    bool is_followed(const fs::path& target) const {
        if (target.empty() || !fs::is_regular_file(target)) return false;
        return !path_within(target, root_) || contains(target.generic_string(), "/.git/annex/objects/");
    }

    const Copy& copy_;
    const FileInputs& inputs_;
    fs::path root_;
    DockerIgnore docker_;
    Chooser chooser_;
};

}  // namespace

ChosenFiles copied_folder(const Copy& copy, const FileInputs& inputs) { return CopyWalk(copy, inputs).run(); }

ChosenFiles copied_file(const fs::path& file, const FileInputs& inputs) {
    auto copied = HostFile::at(file);
    if (copied.size > copy_limits.bytes) {
        throw Error("{} is over the limit of {}", file.string(), human_size(copy_limits.bytes))
            .hint("{}", copy_limits.hint)
            .usage();
    }
    const auto found = inspect_file(copied, copied.name, inputs);
    refuse(found.faults, false);
    copied.node = Node::file("", (on_windows ? found.is_program : has_execute_bit(file)) ? 0755 : 0644);
    copied.may_grow = inputs.rules.logs.match(copied.name);

    ChosenFiles chosen{.files = {{ImagePath(), copied}}};
    if (found.secret || inputs.rules.is_credential(fs::canonical(file).generic_string()))
        chosen.credentials.emplace_back(copied.name);
    return chosen;
}

}  // namespace cudalayer
