#include "layers/pack/scheme.hpp"

#include <unordered_set>

#include "layers/python/version.hpp"
#include "layers/toolkit/driver_stub.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/toolkit/wheel_facts.hpp"
#include "layers/util/json.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

Placement place_driver_stub(const Zip& wheel, const DriverStub& scheme) {
    for (const auto& member : wheel.members()) {
        if (split_payload(member.name).path != "include/cuda.h") continue;
        return {cuda_root, {{"lib64/stubs/libcuda.so", Node::file(driver_stub(wheel.read(member), scheme.platform))}}};
    }
    throw Error("it has no include/cuda.h to make the driver stub from");
}

void check_unique(const Placement& placement, const Strings& members) {
    const auto label = [&](const Placement::Entry& entry) {
        return entry.member ? members[*entry.member] : entry.path.str();
    };
    std::unordered_set<std::string_view> paths;
    for (const auto& entry : placement.entries) {
        if (!paths.insert(entry.path.str()).second)
            throw Error("member '{}': another one is also {}", label(entry), entry.path.str());
    }
    for (const auto& entry : placement.entries) {
        for (auto folder = entry.path.parent(); !folder.is_root(); folder = folder.parent()) {
            if (paths.contains(folder.str()))
                throw Error("member '{}': {} is both a file and a folder", label(entry), folder.str());
        }
    }
}

}  // namespace

Digest Part::key() const {
    auto json = part_to_json(*this);
    json["wheel"] = wheel.sha256;
    if (const auto* tree = std::get_if<ToolkitTree>(&scheme)) json["windows"] = tree->windows;
    if (const auto* stub = std::get_if<DriverStub>(&scheme)) json["cpu"] = stub->platform.arch;
    return Digest::of(json.dump());
}

Json part_to_json(const Part& part) {
    constexpr std::array names = {"toolkit", "driver stub", "venv", "bytecode"};
    Json json = {{"wheel", part.wheel}, {"scheme", names.at(part.scheme.index())}};
    const auto* bytecode = std::get_if<Bytecode>(&part.scheme);
    if (const auto* install = bytecode != nullptr ? &bytecode->install : std::get_if<VenvInstall>(&part.scheme))
        json.update({{"venv", install->venv}, {"python", install->python}});
    if (bytecode != nullptr) json["interpreter"] = bytecode->interpreter;
    if (const auto* tree = std::get_if<ToolkitTree>(&part.scheme)) json["component"] = tree->component;
    if (!part.exclude.empty()) json["exclude"] = part.exclude;
    return json;
}

Part part_from_json(const Json& json, const Platform& platform) {
    Part part{.wheel = json.at("wheel"), .exclude = optional_field<Strings>(json, "exclude")};
    const std::string scheme = json.at("scheme");
    if (scheme == "driver stub") {
        part.scheme = DriverStub{platform.plain()};
    } else if (scheme == "toolkit") {
        const std::string component = json.at("component");
        if (!is_word(component, "_")) throw Error("'{}' is not a component's name", component);
        part.scheme = ToolkitTree{component, platform.is_windows()};
    } else if (scheme == "venv" || scheme == "bytecode") {
        const VenvInstall install{json.at("venv"), Version::parse(json.at("python").get<std::string>()).series()};
        part.scheme = scheme == "venv" ? Scheme(install) : Bytecode{install, json.at("interpreter")};
    } else {
        throw Error("the scheme '{}' is newer than this cudalayer knows", scheme).hint("upgrade cudalayer");
    }
    return part;
}

Placement place(const Zip& wheel, const Part& part) {
    Strings members;
    members.reserve(wheel.members().size());
    for (const auto& member : wheel.members()) {
        check_member_name(member.name);
        members.push_back(member.name);
    }
    if (const auto* stub = std::get_if<DriverStub>(&part.scheme)) return place_driver_stub(wheel, *stub);
    auto placement = place_in_toolkit(members, std::get<ToolkitTree>(part.scheme), part.exclude);
    check_unique(placement, members);
    return placement;
}

}  // namespace cudalayer
