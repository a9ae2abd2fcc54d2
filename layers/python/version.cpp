#include "layers/python/version.hpp"

#include <tuple>

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

struct Scanner {
    std::string_view rest;

    bool take(std::string_view word) {
        if (!rest.starts_with(word)) return false;
        rest.remove_prefix(word.size());
        return true;
    }
    bool take_separator() { return take(".") || take("-") || take("_"); }
    // The number behind `lead`; nothing is taken unless both are there.
    std::optional<std::uint64_t> number(std::string_view lead = "") {
        if (!rest.starts_with(lead)) return std::nullopt;
        const auto end = std::min(rest.find_first_not_of("0123456789", lead.size()), rest.size());
        const auto value = parse_number(rest.substr(lead.size(), end - lead.size()));
        if (value) rest.remove_prefix(end);
        return value;
    }
    // One of `words` and its number, each behind an optional separator.
    std::optional<std::uint64_t> segment(std::initializer_list<std::string_view> words) {
        auto ahead = *this;
        ahead.take_separator();
        if (!std::any_of(words.begin(), words.end(), [&](auto word) { return ahead.take(word); })) return std::nullopt;
        *this = ahead;
        take_separator();
        return number().value_or(0);
    }
};

auto sort_key(const Version& version) {
    auto release = version.release;
    while (!release.empty() && release.back() == 0) release.pop_back();
    // 1.0.dev1 < 1.0a1 < 1.0: "" sorts before every phase and "z" after.
    const auto phase = version.pre.value_or(std::pair(version.dev && !version.post ? "" : "z", 0));
    std::vector<std::pair<std::optional<std::uint64_t>, std::string>> local;
    for (const auto& part : version.local) local.emplace_back(parse_number(part), parse_number(part) ? "" : part);
    return std::tuple(version.epoch, release, phase, version.post, !version.dev, version.dev, local);
}

bool same_prefix(const Version& a, const Version& b, std::size_t parts) {
    for (std::size_t i = 0; i < parts; ++i) {
        if (a.part(i) != b.part(i)) return false;
    }
    return a.epoch == b.epoch;
}

}  // namespace

std::optional<Version> Version::try_parse(std::string_view text) {
    const auto lowered = lower(trim(text));
    Scanner in{lowered};
    in.take("v");
    Version version;
    auto part = in.number();
    if (part && in.take("!")) {
        version.epoch = *part;
        part = in.number();
    }
    for (; part; part = in.number(".")) version.release.push_back(*part);
    if (const auto alpha = in.segment({"alpha", "a"})) {
        version.pre = {"a", *alpha};
    } else if (const auto beta = in.segment({"beta", "b"})) {
        version.pre = {"b", *beta};
    } else if (const auto candidate = in.segment({"preview", "pre", "rc", "c"})) {
        version.pre = {"rc", *candidate};
    }
    version.post = in.number("-");
    if (!version.post) version.post = in.segment({"post", "rev", "r"});
    version.dev = in.segment({"dev"});
    if (in.take("+")) {
        version.local = split(in.rest, ".-_");
        if (!is_word(in.rest, ".-_") || join(version.local, ".").size() != in.rest.size()) return std::nullopt;
        in.rest = "";
    }
    if (version.release.empty() || !in.rest.empty()) return std::nullopt;
    return version;
}

Version Version::parse(std::string_view text) {
    if (auto version = try_parse(text)) return *version;
    throw Error("'{}' is not a version", text).usage();
}

std::string Version::str() const {
    Strings parts;
    for (const auto number : release) parts.push_back(std::to_string(number));
    auto text = (epoch > 0 ? std::to_string(epoch) + "!" : "") + join(parts, ".");
    if (pre) text += pre->first + std::to_string(pre->second);
    if (post) text += ".post" + std::to_string(*post);
    if (dev) text += ".dev" + std::to_string(*dev);
    return local.empty() ? text : text + "+" + join(local, ".");
}

std::string Version::series() const { return fmt::format("{}.{}", part(0), part(1)); }

std::weak_ordering Version::operator<=>(const Version& other) const { return sort_key(*this) <=> sort_key(other); }

Specifier Specifier::parse(std::string_view text) {
    Specifier specifier;
    for (const auto& part : split(text, ",")) {
        Clause clause;
        clause.op = part.substr(0, part.find_first_not_of("<>=!~"));
        auto rest = std::string_view(part).substr(clause.op.size());
        clause.wildcard = (clause.op == "==" || clause.op == "!=") && rest.ends_with(".*");
        if (clause.wildcard) rest.remove_suffix(2);
        const auto version = Version::try_parse(rest);
        if (!version || !contains(Strings{"==", "===", "!=", "<", "<=", ">", ">=", "~="}, clause.op) ||
            (clause.op == "~=" && version->release.size() < 2)) {
            throw Error("'{}' is not a version constraint", part).hint("write it like ==2.8.0 or >=9.8,<10").usage();
        }
        clause.version = *version;
        specifier.clauses_.push_back(clause);
    }
    return specifier;
}

bool Specifier::Clause::allows(const Version& candidate) const {
    if (op == "===") return candidate.str() == version.str();
    auto visible = candidate;
    if (version.local.empty()) visible.local.clear();
    if (op == "==" || op == "!=") {
        return (op == "==") == (wildcard ? same_prefix(visible, version, version.release.size()) : visible == version);
    }
    if (op == "~=") return visible >= version && same_prefix(visible, version, version.release.size() - 1);
    if (op == "<=") return visible <= version;
    if (op == ">=") return visible >= version;
    // "<V" leaves out V's own pre-releases, and ">V" its post-releases.
    auto bound = version;
    if (op == "<") {
        if (!version.is_prerelease()) bound.dev = 0;
        return visible < bound;
    }
    if (!version.post && !version.dev) bound.post = UINT64_MAX;
    return visible > bound;
}

bool Specifier::allows(const Version& version) const {
    return std::all_of(clauses_.begin(), clauses_.end(), [&](const Clause& clause) { return clause.allows(version); });
}

bool Specifier::is_exact() const {
    return std::any_of(clauses_.begin(), clauses_.end(),
                       [](const Clause& clause) { return clause.op.starts_with("==") && !clause.wildcard; });
}

bool Specifier::names_prerelease() const {
    return std::any_of(clauses_.begin(), clauses_.end(),
                       [](const Clause& clause) { return clause.op != "!=" && clause.version.is_prerelease(); });
}

std::vector<Version> Specifier::telling_versions() const {
    std::vector<Version> versions;
    const auto add_around = [&](const Version& bound) {
        Version above{.epoch = bound.epoch, .release = bound.release};
        above.release.resize(std::max<std::size_t>(above.release.size(), 4));
        above.release.push_back(1);
        auto below = bound;
        below.dev = 0;
        versions.insert(versions.end(), {bound, above, below});
    };
    for (const auto& clause : clauses_) {
        add_around(clause.version);
        if (clause.op != "~=" && !clause.wildcard) continue;
        Version end{.epoch = clause.version.epoch, .release = clause.version.release};
        if (clause.op == "~=") end.release.pop_back();
        ++end.release.back();
        add_around(end);
    }
    return versions;
}

std::string Specifier::str() const {
    Strings parts;
    for (const auto& clause : clauses_)
        parts.push_back(clause.op + clause.version.str() + (clause.wildcard ? ".*" : ""));
    return join(parts, ",");
}

}  // namespace cudalayer
