#include "layers/pack/scheme.hpp"

#include "layers/compress/member_decoder.hpp"
#include "layers/python/version.hpp"
#include "layers/toolkit/driver_stub.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "layers/toolkit/wheel_facts.hpp"
#include "layers/util/json.hpp"
#include "layers/util/overloaded.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

Placement place_driver_stub(const Zip& wheel, const DriverStub& scheme) {
    for (const auto& member : wheel.members()) {
        if (split_payload(member.name).path != "include/cuda.h") continue;
        return {cuda_root, {{driver_stub_path, Node::file(driver_stub(wheel.read(member), scheme.platform))}}};
    }
    throw Error("it has no include/cuda.h to make the driver stub from");
}

// Installs nothing, and notes what would be installed.
class InstallListing final : public InstallTarget {
public:
    explicit InstallListing(const Pin& wheel) : wheel_(wheel) {}

    BlobId add_member(const ImagePath& path, const Node& /*node*/, const Zip& /*wheel*/,
                      const ZipMember& member) override {
        add({path, member.crc});
        return {};
    }
    void add_node(const ImagePath& path, const Node& node) override { add({path, crc_of(0, node.data)}); }

    InstalledFiles files;

private:
    void add(const InstalledFile& file) {
        if (claim_in_venv(paths_, wheel_, file)) files.push_back(file);
    }

    const Pin& wheel_;
    PathTree paths_;
};

Json json_of(const VenvInstall& install, const std::string& name) {
    return {{"scheme", name}, {"venv", install.venv}, {"python", install.python}};
}

}  // namespace

Digest Part::key() const {
    auto json = part_to_json(*this);
    json["wheel"] = wheel.sha256;
    // What the JSON leaves to its reader.
    std::visit(Overloaded{[&](const ToolkitTree& tree) { json["windows"] = tree.windows; },
                          [&](const DriverStub& stub) { json["cpu"] = stub.platform.arch; }, [](const VenvInstall&) {},
                          [](const Bytecode&) {}},
               scheme);
    return Digest::of(json.dump());
}

Json part_to_json(const Part& part) {
    const Overloaded describe{[](const ToolkitTree& tree) {
                                  return Json{{"scheme", "toolkit"}, {"component", tree.component}};
                              },
                              [](const DriverStub&) {
                                  return Json{{"scheme", "driver stub"}};
                              },
                              [](const VenvInstall& install) { return json_of(install, "venv"); },
                              [](const Bytecode& bytecode) {
                                  auto json = json_of(bytecode.install, "bytecode");
                                  json["interpreter"] = bytecode.interpreter;
                                  return json;
                              }};
    auto json = std::visit(describe, part.scheme);
    json["wheel"] = part.wheel;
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

ImagePath root_of(const Part& part) {
    return std::visit(
        Overloaded{[](const ToolkitTree&) { return cuda_root; }, [](const DriverStub&) { return cuda_root; },
                   [](const VenvInstall& install) { return install.venv; },
                   [](const Bytecode& bytecode) { return bytecode.install.venv; }},
        part.scheme);
}

Placement place_members(const Strings& members, const ToolkitTree& scheme, const Strings& exclude) {
    auto placement = place_in_toolkit(members, scheme, exclude);
    PathTree paths;
    for (const auto& entry : placement.entries) {
        const auto clash = paths.claim("", entry.path);
        if (!clash) continue;
        const auto label = entry.member ? members[*entry.member] : entry.path.str();
        if (clash->kind == PathTree::Clash::Kind::FileAndFolder)
            throw Error("member '{}': {} is both a file and a folder", label, clash->path.str());
        throw Error("member '{}': another one is also {}", label, entry.path.str());
    }
    return placement;
}

Placement place(const Zip& wheel, const Part& part) {
    Strings members;
    members.reserve(wheel.members().size());
    for (const auto& member : wheel.members()) {
        check_member_name(member.name);
        members.push_back(member.name);
    }
    if (const auto* stub = std::get_if<DriverStub>(&part.scheme)) return place_driver_stub(wheel, *stub);
    return place_members(members, std::get<ToolkitTree>(part.scheme), part.exclude);
}

bool claim_in_venv(PathTree& paths, const Pin& wheel, const InstalledFile& file) {
    using Kind = PathTree::Clash::Kind;
    const auto clash = paths.claim(wheel.file, file.path, file.crc);
    if (!clash) return true;
    const auto path = clash->path.absolute();
    const bool is_its_own = clash->owner == wheel.file;
    if (is_its_own && clash->kind == Kind::OtherContent) throw unfit(Error("two of its members are both {}", path));
    if (clash->kind != Kind::FileAndFolder) return false;
    if (is_its_own) throw unfit(Error("{} is both a file and a folder", path));
    throw Error("{} is a file in one wheel and a folder in another", path).hint("leave one of them out with --skip");
}

InstalledFiles installed_files(const Zip& wheel, const Part& part) {
    InstallListing listing(part.wheel);
    install_wheel(wheel, part.wheel, std::get<VenvInstall>(part.scheme), listing);
    return std::move(listing.files);
}

}  // namespace cudalayer
