#include "builder/model/files/faults.hpp"

#include "builder/model/files/checkout.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {

std::string typed_form(const fs::path& path) {
    const auto relative = path.lexically_proximate(fs::current_path());
    const bool is_far = relative.generic_string().starts_with("../../");
    return (is_far ? path : relative).generic_string();
}

std::string git_remedy(const fs::path& folder, const std::string& words) {
    const auto top = checkout_of(folder);
    if (!top) return fmt::format("take the files from a clone, and run `git {}` there", words);
    const auto place = typed_form(*top);
    return fmt::format("run `git {}{}`", place == "." ? "" : "-C " + shell_word(place) + " ", words);
}

void refuse(std::vector<FileFault> faults, bool may_be_ignored) {
    if (faults.empty()) return;
    constexpr std::size_t most_shown = 30;
    // A login comes first, so that it is never among those that are only counted.
    std::sort(faults.begin(), faults.end(), [](const FileFault& a, const FileFault& b) {
        return std::tie(b.is_login, a.text) < std::tie(a.is_login, b.text);
    });
    Strings lines;
    Strings remedies;
    for (const auto& fault : std::span(faults).first(std::min(faults.size(), most_shown))) {
        if (!contains(lines, fault.text)) lines.push_back(fault.text);
        if (!fault.remedy.empty() && !contains(remedies, fault.remedy)) remedies.push_back(fault.remedy);
    }
    if (faults.size() > most_shown) lines.push_back(fmt::format("and {} more", faults.size() - most_shown));

    auto hint = join(remedies, "; ");
    if (may_be_ignored)
        hint +=
            (hint.empty() ? "name it" : ". To build without one of them, name it") + std::string(" in .dockerignore");
    throw Error("these cannot go into the image as they are")
        .listing(lines)
        .hint("{}", hint)
        .as(faults[0].is_login ? Error::Kind::Usage : Error::Kind::Failure);
}

}  // namespace cudalayer
