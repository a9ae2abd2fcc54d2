#include "builder/model/files/docker_pattern.hpp"

#include "layers/util/error.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// The bytes of one UTF-8 character. Read as a number, they sort as the characters do.
std::string_view take_character(std::string_view& text) {
    std::size_t size = 1;
    while (size < std::min<std::size_t>(4, text.size()) && (text[0] & 0xc0) == 0xc0 && (text[size] & 0xc0) == 0x80)
        ++size;
    return std::exchange(text, text.substr(size)).substr(0, size);
}

char32_t number_of(std::string_view character) {
    char32_t number = 0;
    for (const unsigned char byte : character) number = number << 8U | byte;
    return number;
}

// Docker on Windows takes a backslash for a slash, and on Linux hands it to a regular expression.
std::string_view take_unescaped(std::string_view& text) {
    if (text.starts_with('\\')) {
        text.remove_prefix(1);
        if (text.empty() || is_alnum(text[0]))
            throw Error("its backslash escapes no wildcard").hint("separate folders with forward slashes").usage();
    }
    return take_character(text);
}

}  // namespace

bool DockerPattern::Step::takes(char32_t character) const {
    const auto holds_it = [&](const auto& range) { return range.first <= character && character <= range.second; };
    return kind != Kind::Optional && std::any_of(ranges.begin(), ranges.end(), holds_it) != is_negated;
}

DockerPattern::Step DockerPattern::take_set(std::string_view& text) {
    Step set{.is_negated = text.starts_with("[^")};
    text.remove_prefix(set.is_negated ? 2 : 1);
    const auto take_member = [&] {
        if (text.empty() || text[0] == '-' || text[0] == ']')
            throw Error("its [...] is malformed").hint("write \\[ for a bracket that is part of a name").usage();
        return number_of(take_unescaped(text));
    };
    while (set.ranges.empty() || !text.starts_with(']')) {
        const auto low = take_member();
        const bool is_range = text.starts_with('-');
        if (is_range) text.remove_prefix(1);
        set.ranges.emplace_back(low, is_range ? take_member() : low);
    }
    text.remove_prefix(1);
    return set;
}

void DockerPattern::add_double_star(std::string_view& rest, bool is_first) {
    const bool has_slash = rest.starts_with('/');
    if (has_slash) rest.remove_prefix(1);
    // "**.log" is any path with that end, but only where no other wildcard follows.
    const bool leads_to_suffix = is_first && !has_slash && rest.find_first_of("*?[]\\") == std::string_view::npos;
    if (rest.empty() || leads_to_suffix) return steps_.push_back(Step::anything());
    steps_.insert(steps_.end(), {{.kind = Step::Kind::Optional}, Step::anything(), {.ranges = {{'/', '/'}}}});
}

DockerPattern::DockerPattern(std::string_view text) {
    while (!text.empty()) {
        if (!contains("*?[", text[0])) {
            const auto character = take_unescaped(text);
            steps_.push_back({.ranges = {{number_of(character), number_of(character)}}});
            (has_wildcard_ ? end_ : start_) += character;
            continue;
        }
        has_wildcard_ = true;
        end_.clear();
        if (text[0] == '[') {
            steps_.push_back(take_set(text));
        } else if (text.starts_with("**")) {
            text.remove_prefix(2);
            add_double_star(text, steps_.empty());
        } else {
            steps_.push_back(Step::all_but_slash(text[0] == '*' ? Step::Kind::Repeated : Step::Kind::Once));
            text.remove_prefix(1);
        }
    }
}

std::vector<char> DockerPattern::steps_reached_by(std::string_view text) const {
    std::vector<char> reached(steps_.size() + 1);
    const auto pass_what_may_be_empty = [&] {
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            if (reached[i] == 0 || steps_[i].kind == Step::Kind::Once) continue;
            reached[i + 1] = 1;
            if (steps_[i].kind == Step::Kind::Optional) reached[i + 3] = 1;
        }
    };
    reached[0] = 1;
    pass_what_may_be_empty();
    auto before = reached;
    while (!text.empty()) {
        const auto character = number_of(take_character(text));
        before.swap(reached);
        std::fill(reached.begin(), reached.end(), 0);
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            if (before[i] != 0 && steps_[i].takes(character))
                reached[steps_[i].kind == Step::Kind::Repeated ? i : i + 1] = 1;
        }
        pass_what_may_be_empty();
    }
    return reached;
}

bool DockerPattern::matches(std::string_view path) const {
    if (!has_wildcard_) return path == start_;
    return path.starts_with(start_) && path.ends_with(end_) && steps_reached_by(path).back() != 0;
}

bool DockerPattern::may_match_below(const std::string& folder) const {
    auto reached = steps_reached_by(folder + "/");
    reached.pop_back();
    return contains(reached, 1);
}

std::optional<std::string> DockerPattern::only_path() const {
    return has_wildcard_ ? std::nullopt : std::optional(start_);
}

}  // namespace cudalayer
