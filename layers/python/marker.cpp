#include "layers/python/marker.hpp"

#include "layers/python/requirement.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t latest_patch = 99;

MarkerValues variables(const PythonTarget& target, const std::string& full_version, std::string_view extra) {
    const bool windows = target.platform.is_windows();
    return {{"os_name", windows ? "nt" : "posix"},
            {"sys_platform", windows ? "win32" : "linux"},
            {"platform_system", windows ? "Windows" : "Linux"},
            {"platform_machine", windows ? "AMD64" : target.platform.machine()},
            {"platform_release", ""},
            {"platform_version", ""},
            {"platform_python_implementation", "CPython"},
            {"implementation_name", "cpython"},
            {"implementation_version", full_version},
            {"python_full_version", full_version},
            {"python_version", target.python},
            {"extra", target.extras.empty() ? normalise_name(extra) : join(target.extras, " ")},
            {"extras", join(target.extras, " ")},
            {"dependency_groups", join(target.groups, " ")}};
}

bool compare(const std::string& left, const std::string& op, const std::string& right) {
    if (op == "in") return contains(right, left);
    if (op == "not in") return !contains(right, left);
    const auto version = Version::try_parse(left);
    if (version && Version::try_parse(right.ends_with(".*") ? right.substr(0, right.size() - 2) : right)) {
        return Specifier::parse(op + right).allows(*version);
    }
    if (op == "==" || op == "===" || op == "<=" || op == ">=") return left == right;
    if (op == "!=") return left != right;
    if (op == "<" || op == ">" || op == "~=") return false;
    throw Error("unknown operator '{}'", op);
}

class Evaluator {
public:
    Evaluator(std::string_view text, const MarkerValues& values) : rest_(text), values_(values) {}

    bool whole() {
        const bool result = any(0);
        if (!trim(rest_).empty()) throw Error("unexpected '{}'", trim(rest_).substr(0, 40));
        return result;
    }

private:
    bool take(std::string_view token) {
        rest_ = trim(rest_);
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    std::string take_run(std::string_view characters) {
        rest_ = trim(rest_);
        std::string run(rest_.substr(0, rest_.find_first_not_of(characters)));
        rest_.remove_prefix(run.size());
        return run;
    }

    bool any(int depth) {
        if (depth > 64) throw Error("nested deeper than the limit of 64 levels");
        bool result = all(depth);
        while (take("or")) result = all(depth) || result;
        return result;
    }

    bool all(int depth) {
        bool result = term(depth);
        while (take("and")) result = term(depth) && result;
        return result;
    }

    bool term(int depth) {
        if (take("(")) {
            const bool result = any(depth + 1);
            if (!take(")")) throw Error("a ')' is missing");
            return result;
        }
        names_extra_ = names_set_ = false;
        const auto left = value();
        const bool extra_is_left = names_extra_;
        auto op = take_run("<>=!~");
        if (op.empty()) {
            op = take("not") ? "not in" : "in";
            if (!take("in")) throw Error("an operator is missing");
        }
        const auto right = value();
        if (names_set_) return contains(split(right, " "), normalise_name(left)) == (op == "in");
        // In the locks of uv and Poetry, `extra` stands for all the extras that are installed.
        if (const auto installed = split(extra_is_left ? left : right, " "); names_extra_ && installed.size() > 1)
            return contains(installed, normalise_name(extra_is_left ? right : left)) == (op == "==");
        return names_extra_ ? compare(normalise_name(left), op, normalise_name(right)) : compare(left, op, right);
    }

    std::string value() {
        for (const auto* quote : {"'", "\""}) {
            if (!take(quote)) continue;
            std::string text(rest_.substr(0, rest_.find(quote)));
            rest_.remove_prefix(text.size());
            if (!take(quote)) throw Error("a closing quote is missing");
            return text;
        }
        const auto name = replace_all(take_run("abcdefghijklmnopqrstuvwxyz_."), ".", "_");
        const auto found = values_.find(name);
        if (found == values_.end()) throw Error("unknown variable '{}'", name);
        names_extra_ = names_extra_ || name == "extra";
        names_set_ = name == "dependency_groups" || name == "extras";
        return found->second;
    }

    std::string_view rest_;
    const MarkerValues& values_;
    bool names_extra_ = false;
    bool names_set_ = false;
};

// The patch levels at which a marker could change its answer: the first, and those around each that it names.
std::set<std::uint64_t> telling_patches(std::string_view marker, const std::string& series) {
    if (!contains(marker, "python_full_version") && !contains(marker, "implementation_version")) return {};
    std::set<std::uint64_t> patches = {0};
    for (const auto& word : split(marker, "'\" ,")) {
        const auto version = Version::try_parse(split_once(word, ".*").first);
        if (version && version->series() == series) patches.insert({version->part(2), version->part(2) + 1});
    }
    return patches;
}

}  // namespace

PythonTarget PythonTarget::of(const Platform& platform, const std::string& version) {
    const auto parsed = Version::parse(version);
    PythonTarget target{.platform = platform, .python = parsed.series()};
    if (parsed.release.size() > 2) target.patch = parsed.part(2);
    return target;
}

std::string PythonTarget::version() const { return patch ? full_version() : python; }

std::string PythonTarget::full_version() const { return fmt::format("{}.{}", python, patch.value_or(latest_patch)); }

MarkerValues marker_values(const PythonTarget& target) { return variables(target, target.full_version(), ""); }

bool marker_holds(std::string_view marker, const PythonTarget& target, std::string_view extra) {
    if (trim(marker).empty()) return true;
    const auto holds_for = [&](const std::string& version) {
        return marker_holds_on(marker, variables(target, version, extra));
    };
    const bool holds = holds_for(target.full_version());
    if (target.patch || !target.on_undecided) return holds;
    for (const auto patch : telling_patches(marker, target.python)) {
        if (holds_for(fmt::format("{}.{}", target.python, patch)) != holds)
            target.on_undecided(std::string(trim(marker)));
    }
    return holds;
}

bool marker_holds_on(std::string_view marker, const MarkerValues& values) {
    if (trim(marker).empty()) return true;
    try {
        return Evaluator(marker, values).whole();
    } catch (const Error& error) {
        // A stray URL may hold a password.
        throw Error("the marker `{}` is malformed: {}", split_once(marker.substr(0, 200), "://").first,
                    split_once(error.what(), "://").first)
            .usage();
    }
}

}  // namespace cudalayer
