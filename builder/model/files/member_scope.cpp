#include "builder/model/files/member_scope.hpp"

#include "builder/model/files/chooser.hpp"

namespace cudalayer {
namespace {

DockerIgnore::Verdict verdict_on(const ImagePath& path, const DockerIgnore& rules) {
    return path.is_root() ? DockerIgnore::Verdict() : rules.judge(path, verdict_on(path.parent(), rules));
}

}  // namespace

MemberScope::MemberScope(const fs::path& root, const std::set<ImagePath>& wanted, std::set<ImagePath> unwanted)
    : unwanted_(std::move(unwanted)) {
    for (const auto& folder : wanted) {
        const auto file = root / folder.str() / ".dockerignore";
        wanted_[folder].add(typed_form(file), folder.is_root() ? "" : read_ignore_file(file));
    }
}

std::optional<LeftOut::Reason> MemberScope::why_left_out(const ImagePath& path, bool is_folder) const {
    // With these, uv works in the image.
    static const Strings settings = {"pyproject.toml", "uv.lock", "uv.toml", ".python-version"};
    const auto lies_below = [&](const auto& member) { return member.first == path || member.first.is_below(path); };
    if (contains(settings, path.str()) || std::any_of(wanted_.begin(), wanted_.end(), lies_below)) return std::nullopt;

    auto owner = path;
    while (!owner.is_root() && !wanted_.contains(owner) && !unwanted_.contains(owner)) owner = owner.parent();
    if (!wanted_.contains(owner)) return LeftOut::Reason::OtherMember;

    const auto& rules = wanted_.at(owner);
    const ImagePath within = path.seen_from(owner);
    const auto verdict = verdict_on(within, rules);
    if (!verdict.is_excluded || (is_folder && rules.may_let_in_below(within, verdict))) return std::nullopt;
    return LeftOut::Reason::DockerIgnore;
}

}  // namespace cudalayer
