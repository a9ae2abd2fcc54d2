#include "layers/toolkit/wheel_facts.hpp"

#include "layers/python/requirement.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/util/json.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

constexpr auto unknown_licence = "NOASSERTION";

// Read from the licence's text, because NCCL's metadata says proprietary and its file says BSD.
std::string identify_licence(const std::string& text) {
    const auto words = join(split(lower(text), " \t\r\n"), " ");
    const auto opening = words.substr(0, 2000);
    if (contains(opening, "license agreement")) return "LicenseRef-NVIDIA-Proprietary";
    Strings found;
    if (contains(words, "apache license")) found.emplace_back("Apache-2.0");
    if (contains(words, "redistribution and use in source and binary forms") && contains(words, "neither the name")) {
        found.emplace_back("BSD-3-Clause");
    }
    return found.empty() ? unknown_licence : join(found, " AND ");
}

// A lock stays short enough to review with one line to a folder. No name holds a slash, so slashes part them.
Json members_by_folder(const Strings& members) {
    std::map<std::string, Strings> folders;
    for (const auto& member : members) folders[parent_of(member)].push_back(name_of(member));
    Json json = Json::object();
    for (const auto& [folder, names] : folders) json[folder] = join(names, "/");
    return json;
}

Strings members_from_folders(const Json& json) {
    Strings members;
    for (const auto& [folder, joined] : json.get<std::map<std::string, std::string>>()) {
        for (std::string_view rest = joined; !rest.empty();) {
            const auto name = take_until(rest, '/');
            check_member_name(members.emplace_back(fmt::format("{}{}{}", folder, folder.empty() ? "" : "/", name)));
        }
    }
    std::sort(members.begin(), members.end());
    return members;
}

}  // namespace

WheelFacts WheelFacts::of(const Zip& wheel) {
    WheelFacts facts{.requirements = metadata_field(wheel.metadata(), "Requires-Dist")};
    for (const auto& member : wheel.members()) {
        check_member_name(member.name);
        if (!member.name.ends_with('/')) facts.members.push_back(member.name);
        if (const auto library = toolkit_library(member.name)) facts.libraries.push_back(*library);
        if (facts.licence.empty() && is_licence_member(member.name))
            facts.licence = identify_licence(wheel.read(member));
    }
    if (facts.licence.empty()) facts.licence = unknown_licence;
    std::sort(facts.members.begin(), facts.members.end());
    std::sort(facts.libraries.begin(), facts.libraries.end());
    return facts;
}

void WheelFacts::add(const WheelFacts& other) {
    if (members.empty()) members = other.members;
    seams.insert(other.seams.begin(), other.seams.end());
}

void to_json(Json& json, const WheelFacts& facts) {
    json = {{"libraries", facts.libraries}, {"requirements", facts.requirements}, {"licence", facts.licence}};
    if (!facts.members.empty()) json["members"] = members_by_folder(facts.members);
    for (const auto& [member, seam] : facts.seams)
        json["seams"][member] = fmt::format("{} {}", seam.last_block, seam.end);
}

void from_json(const Json& json, WheelFacts& facts) {
    facts = {.libraries = json.at("libraries"), .requirements = json.at("requirements"), .licence = json.at("licence")};
    // These names become paths in the config layer.
    for (const auto& library : facts.libraries) check_member_name(library);
    if (json.contains("members")) facts.members = members_from_folders(json.at("members"));
    for (const auto& [member, text] : optional_field<std::map<std::string, std::string>>(json, "seams")) {
        const auto [first, second] = split_once(text, " ");
        const auto last_block = parse_number(first);
        const auto end = parse_number(second);
        if (!last_block || !end) throw Error("'{}' is not a seam", text);
        facts.seams[member] = {*last_block, *end};
    }
}

}  // namespace cudalayer
