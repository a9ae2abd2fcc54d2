#include <locale>
#include <map>

#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

bool is_in_class(std::string_view name, char c) {
    using Class = std::ctype_base;
    static const std::map<std::string_view, Class::mask> classes = {
        {"alnum", Class::alnum}, {"alpha", Class::alpha}, {"blank", Class::blank}, {"cntrl", Class::cntrl},
        {"digit", Class::digit}, {"graph", Class::graph}, {"lower", Class::lower}, {"print", Class::print},
        {"punct", Class::punct}, {"space", Class::space}, {"upper", Class::upper}, {"xdigit", Class::xdigit}};
    const auto found = classes.find(name);
    return found != classes.end() && std::use_facet<std::ctype<char>>(std::locale::classic()).is(found->second, c);
}

unsigned char take_literal(std::string_view& glob) {
    if (glob.size() > 1 && glob[0] == '\\') glob.remove_prefix(1);
    const auto literal = static_cast<unsigned char>(glob[0]);
    glob.remove_prefix(1);
    return literal;
}

// Takes a set such as "[a-z]" off the front, and says whether `c` is in it. Nothing where the set is never closed.
std::optional<bool> take_set(std::string_view& glob, unsigned char c) {
    auto rest = glob.substr(1);
    const bool negated = rest.starts_with('!') || rest.starts_with('^');
    if (negated) rest.remove_prefix(1);
    bool found = false;
    for (bool first = true; first || !rest.starts_with(']'); first = false) {
        if (rest.empty()) return std::nullopt;
        if (const auto end = rest.find(":]", 2); rest.starts_with("[:") && end != std::string_view::npos) {
            found = found || is_in_class(rest.substr(2, end - 2), static_cast<char>(c));
            rest.remove_prefix(end + 2);
            continue;
        }
        const auto low = take_literal(rest);
        auto high = low;
        if (rest.size() > 1 && rest[0] == '-' && rest[1] != ']') {
            rest.remove_prefix(1);
            high = take_literal(rest);
        }
        found = found || (low <= c && c <= high);
    }
    glob = rest.substr(1);
    return found != negated;
}

// Takes what stands for one character off the front, and says whether `c` fits it.
bool take_one(std::string_view& glob, unsigned char c) {
    if (glob.empty() || glob == "\\") return false;
    if (glob[0] == '?') {
        glob.remove_prefix(1);
        return true;
    }
    const auto in_set = glob[0] == '[' ? take_set(glob, c) : std::nullopt;
    return in_set ? *in_set : take_literal(glob) == c;
}

}  // namespace

bool matches(std::string_view name, std::string_view glob) {
    // After a mismatch, the latest '*' takes one more character.
    std::optional<std::pair<std::string_view, std::string_view>> behind_star;
    while (!name.empty() || !glob.empty()) {
        if (glob.starts_with('*')) {
            glob.remove_prefix(1);
            behind_star = {name, glob};
        } else if (!name.empty() && take_one(glob, static_cast<unsigned char>(name[0]))) {
            name.remove_prefix(1);
        } else if (behind_star && !behind_star->first.empty()) {
            behind_star->first.remove_prefix(1);
            std::tie(name, glob) = *behind_star;
        } else {
            return false;
        }
    }
    return true;
}

bool matches_any(std::string_view name, const Strings& globs) {
    return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) { return matches(name, glob); });
}

}  // namespace cudalayer
