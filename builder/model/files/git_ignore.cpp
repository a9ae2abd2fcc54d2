#include "builder/model/files/git_ignore.hpp"

#include <ranges>

namespace cudalayer {
namespace {

// With their spaces, which split() would trim.
Strings parts_of(std::string_view path, char separator = '/') {
    Strings parts;
    while (!path.empty()) {
        const auto part = take_until(path, separator);
        if (!part.empty()) parts.emplace_back(part);
    }
    return parts;
}

bool globs_match(const Strings& globs, const Strings& parts) {
    std::vector<bool> reached(globs.size() + 1);  // for each count of globs, whether they can match the parts so far
    reached[0] = true;
    const auto skip_wildcards = [&] {
        for (std::size_t i = 0; i < globs.size(); ++i)
            reached[i + 1] = reached[i + 1] || (reached[i] && globs[i] == "**");
    };
    skip_wildcards();
    for (const auto& part : parts) {
        std::vector<bool> next(reached.size());
        for (std::size_t i = 0; i < globs.size(); ++i) {
            if (reached[i] && matches(part, globs[i])) next[globs[i] == "**" ? i : i + 1] = true;
        }
        reached = std::move(next);
        skip_wildcards();
    }
    return reached.back();
}

std::string escaped(const std::string& name) {
    std::string glob;
    for (const char c : name) glob.append(contains("*?[\\", c) ? "\\" : "").push_back(c);
    return glob;
}

}  // namespace

void GitIgnore::add(std::string_view text, const ImagePath& folder) {
    for (auto line : parts_of(text, '\n')) {
        while (line.ends_with('\r') || (line.ends_with(' ') && !line.ends_with("\\ "))) line.pop_back();
        if (line.starts_with('#')) continue;
        Rule rule{.lets_in = line.starts_with('!'), .only_folders = line.ends_with('/')};
        const auto own = parts_of(line.substr(rule.lets_in ? 1 : 0));
        if (own.empty()) continue;

        for (const auto& part : parts_of(folder.str())) rule.globs.push_back(escaped(part));
        if (own.size() == 1 && !line.starts_with('/') && !line.starts_with("!/")) rule.globs.emplace_back("**");
        rule.globs.insert(rule.globs.end(), own.begin(), own.end());
        // "a/**" is what a holds, and not a itself.
        if (own.back() == "**") rule.globs.emplace_back("*");
        rules_.push_back(std::move(rule));
    }
}

bool GitIgnore::ignores(const ImagePath& path, bool is_folder) const {
    const auto parts = parts_of(path.str());
    for (const auto& rule : std::views::reverse(rules_)) {
        if (rule.only_folders && !is_folder) continue;
        // Most rules fail on the name alone.
        if (!parts.empty() && !matches(parts.back(), rule.globs.back())) continue;
        if (globs_match(rule.globs, parts)) return !rule.lets_in;
    }
    return false;
}

}  // namespace cudalayer
