#include "layers/python/version_range.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t max_alternatives = 1000;

// From `lowest` up to the next value of one part of its release.
std::string up_to_next(const Version& lowest, std::size_t part) {
    Version end{.epoch = lowest.epoch, .release = lowest.release};
    end.release.resize(part + 1);
    ++end.release.back();
    return fmt::format(">={},<{}", lowest.str(), end.str());
}

std::string as_pep_440(const std::string& op, const std::string& version) {
    if (version == "*") return "";
    if (op.empty() || op == "=") return "==" + version;
    if (op == "==" || op == "!=") return op + version;
    // Old packages write ">=3.6.*", which installers take for ">=3.6".
    const auto plain = version.ends_with(".*") ? version.substr(0, version.size() - 2) : version;
    if (op != "^" && op != "~") return op + plain;

    const auto lowest = Version::parse(plain);
    if (op == "~") return up_to_next(lowest, lowest.release.size() > 1 ? 1 : 0);
    std::size_t first_nonzero = 0;
    while (first_nonzero + 1 < lowest.release.size() && lowest.release[first_nonzero] == 0) ++first_nonzero;
    return up_to_next(lowest, first_nonzero);
}

// Commas or spaces part the clauses, and a space may also follow an operator.
Specifier specifier_of(const std::string& text) {
    Strings clauses;
    std::string op;
    for (const auto& word : split(text, ", \t")) {
        const auto end = std::min(word.find_first_not_of("<>=!~^"), word.size());
        op += word.substr(0, end);
        if (end < word.size()) clauses.push_back(as_pep_440(std::exchange(op, ""), word.substr(end)));
    }
    return Specifier::parse(join(clauses, ",") + "," + op);
}

}  // namespace

VersionRange VersionRange::parse(std::string_view text) {
    VersionRange range;
    if (!split(text, "|").empty()) range.alternatives_.clear();
    for (const auto& alternative : split(text, "|")) range.alternatives_.push_back(specifier_of(alternative));
    return range;
}

bool VersionRange::allows(const Version& version) const {
    return std::any_of(alternatives_.begin(), alternatives_.end(),
                       [&](const Specifier& each) { return each.allows(version); });
}

bool VersionRange::allows_python(const PythonTarget& target) const {
    return target.patch ? allows(Version::parse(target.version())) : newest_patch(target.python).has_value();
}

VersionRange VersionRange::operator&(const VersionRange& other) const {
    if (alternatives_.size() * other.alternatives_.size() > max_alternatives)
        throw Error("a range of versions has over the limit of {} alternatives", max_alternatives).usage();
    VersionRange both;
    both.alternatives_.clear();
    for (const auto& ours : alternatives_) {
        for (const auto& theirs : other.alternatives_) {
            auto clauses = split(ours.str(), ",");
            for (const auto& clause : split(theirs.str(), ",")) {
                if (!contains(clauses, clause)) clauses.push_back(clause);
            }
            both.alternatives_.push_back(Specifier::parse(join(clauses, ",")));
        }
    }
    return both;
}

std::vector<Version> VersionRange::telling_versions() const {
    std::vector<Version> all;
    for (const auto& each : alternatives_) {
        const auto some = each.telling_versions();
        all.insert(all.end(), some.begin(), some.end());
    }
    return all;
}

std::optional<std::uint64_t> VersionRange::newest_patch(const std::string& series) const {
    auto version = Version::parse(PythonTarget{.python = series}.full_version());
    for (auto& patch = version.release.back(); !allows(version); --patch) {
        if (patch == 0) return std::nullopt;
    }
    return version.release.back();
}

std::string VersionRange::str() const {
    Strings texts;
    for (const auto& each : alternatives_) texts.push_back(each.str());
    return join(texts, " || ");
}

}  // namespace cudalayer
