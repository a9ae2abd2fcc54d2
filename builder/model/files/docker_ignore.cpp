#include "builder/model/files/docker_ignore.hpp"

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// With no ".", ".." or spare slash. Empty for a pattern that leads out of the folder, and so matches nothing.
std::string cleaned(std::string_view pattern) {
    if (pattern.starts_with('/')) return ImagePath(pattern).str();
    const std::string top = "\n/";  // no line has such a part
    const auto path = ImagePath(top + std::string(pattern)).str();
    return path.starts_with(top) ? path.substr(top.size()) : "";
}

}  // namespace

bool DockerIgnore::Line::matches(const ImagePath& path) const {
    return walked.is_root() ? pattern.matches(path.str()) : pattern.matches((walked / path).str());
}

bool DockerIgnore::Line::matches_it_or_above(const ImagePath& path) const {
    for (auto each = walked / path; !each.is_root(); each = each.parent()) {
        if (pattern.matches(each.str())) return true;
    }
    return false;
}

void DockerIgnore::add(const std::string& file, std::string_view text, const ImagePath& walked) {
    for (std::size_t number = 1; !text.empty(); ++number) {
        const auto written = take_until(text, '\n');
        if (written.starts_with('#')) continue;

        const bool lets_in = trim(written).starts_with('!');
        const auto pattern = cleaned(trim(trim(written).substr(lets_in ? 1 : 0)));
        if (pattern.empty()) continue;
        Line line{.pattern = with_context(fmt::format("{}:{}", file, number), [&] { return DockerPattern(pattern); }),
                  .lets_in = lets_in,
                  .walked = walked};
        if (line.matches_it_or_above({})) continue;

        const ImagePath only = line.pattern.only_path().value_or("");
        if (lets_in && only.is_below(walked)) named_.insert(only.seen_from(walked));
        lines_.push_back(std::move(line));
    }
}

DockerIgnore::Verdict DockerIgnore::judge(const ImagePath& path, const Verdict& of_its_folder) const {
    Verdict verdict{.matched = of_its_folder.matched};
    verdict.matched.resize(lines_.size());
    for (std::size_t i = 0; i < lines_.size(); ++i) {
        const bool would_change_it = lines_[i].lets_in == verdict.is_excluded;
        if (!verdict.matched[i] && would_change_it) verdict.matched[i] = lines_[i].matches(path);
        if (verdict.matched[i]) verdict.is_excluded = !lines_[i].lets_in;
    }
    return verdict;
}

bool DockerIgnore::may_let_in_below(const ImagePath& folder, const Verdict& verdict) const {
    // The line that excluded the folder outranks all before it.
    for (auto i = lines_.size(); i-- > 0 && !verdict.matched[i];) {
        if (lines_[i].lets_in && lines_[i].pattern.may_match_below((lines_[i].walked / folder).str())) return true;
    }
    return false;
}

bool DockerIgnore::lets_in(const ImagePath& path, bool is_folder) const {
    return std::any_of(lines_.begin(), lines_.end(), [&](const Line& line) {
        if (!line.lets_in) return false;
        return line.matches_it_or_above(path) ||
               (is_folder && !line.pattern.only_path() && line.pattern.may_match_below((line.walked / path).str()));
    });
}

bool DockerIgnore::names_below(const ImagePath& folder) const {
    const auto start = folder.str() + "/";
    const auto next = named_.lower_bound(start);
    return next != named_.end() && next->starts_with(start);
}

}  // namespace cudalayer
