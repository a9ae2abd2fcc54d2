#include "layers/python/venv_install.hpp"

#include <set>

#include "layers/python/dist_info.hpp"
#include "layers/python/entry_points.hpp"
#include "layers/python/requirement.hpp"
#include "layers/python/wheel_name.hpp"
#include "layers/util/error.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

// For a fault that lies in the wheel's names or texts, and not in reading it.
template <class Work>
auto judging(Work&& work) try {
    return work();
} catch (Error& error) {
    if (error.kind() != Error::Kind::Failure) throw;
    throw unfit(std::move(error));
}

// Old tools did not normalise these names.
bool is_own_folder(const std::string& folder, const std::string& project, std::string_view suffix) {
    return folder.ends_with(suffix) && normalise_name(folder).starts_with(project + "-");
}

std::string dist_info_of(const Zip& wheel, const std::string& project) {
    std::set<std::string> folders;
    for (const auto& member : wheel.members()) {
        const auto [top, rest] = split_once(member.name, "/");
        if (rest == "METADATA" && is_own_folder(top, project, ".dist-info")) folders.insert(top);
    }
    if (folders.size() != 1) throw Error("it has {} .dist-info folders for {}, not one", folders.size(), project);
    return *folders.begin();
}

ImagePath data_path(const std::string& kind, const std::string& rest, const std::string& project,
                    const VenvInstall& scheme) {
    if (kind == "purelib" || kind == "platlib") return site_packages(scheme.venv, scheme.python) / rest;
    if (kind == "headers") return scheme.venv / ("include/site/python" + scheme.python) / project / rest;
    if (kind == "scripts") return scheme.venv / "bin" / rest;
    if (kind != "data") throw Error("its .data folder holds '{}', which is no place in a venv", kind);
    // A venv's lib64 is a link to its lib.
    return rest.starts_with("lib64/") ? scheme.venv / "lib" / split_once(rest, "/").second : scheme.venv / rest;
}

void check_venv_stays(const std::vector<PlacedMember>& placed, const VenvInstall& scheme) {
    for (const auto& [path, member] : placed) {
        if (path.parent() == scheme.venv / "bin") check_script_name(path.name());
        if (path.parent() == scheme.venv && contains(Strings{"pyvenv.cfg", "bin", "lib", "lib64"}, path.name()))
            throw Error("member '{}' would replace the venv's own {}", member->name, path.name());
    }
}

class Installer {
public:
    Installer(const Zip& wheel, const Pin& pin, const VenvInstall& scheme, InstallTarget& target)
        : wheel_(wheel),
          scheme_(scheme),
          target_(target),
          placed_(place_in_venv(wheel, pin, scheme)),
          packages_(site_packages(scheme.venv, scheme.python)),
          dist_info_(dist_info_of(wheel, WheelName::parse(pin.file).project)) {}

    void run() {
        const auto bin = scheme_.venv / "bin";
        for (const auto& [path, member] : placed_) {
            if (path.parent() != bin) add_member(path, *member, member->is_executable);
        }

        check_version();
        const auto scripts = entry_points();
        for (const auto& [path, member] : placed_) {
            if (path.parent() == bin && !scripts.contains(path.name())) add_script(path, *member);
        }
        for (const auto& [name, text] : scripts) add_file(bin / name, Node::file(text, 0755));

        add_file(packages_ / dist_info_ / "INSTALLER", Node::file(std::string(installer_name)));
        target_.add_node(packages_ / dist_info_ / "RECORD", Node::file(record_.text(dist_info_)));
    }

private:
    void add_member(const ImagePath& path, const ZipMember& member, bool is_executable) {
        const auto node = Node::file("", is_executable ? 0755 : 0644);
        record_.add_file(path.seen_from(packages_), target_.add_member(path, node, wheel_, member));
    }

    void add_file(const ImagePath& path, const Node& node) {
        target_.add_node(path, node);
        record_.add(path.seen_from(packages_), node);
    }

    void add_script(const ImagePath& path, const ZipMember& member) {
        if (!contains(member.name, ".data/scripts/")) return add_member(path, member, member.is_executable);
        if (!wheel_.starts_with(member, "#!python")) return add_member(path, member, true);
        const auto body = split_once(wheel_.read(member), "\n").second;
        add_file(path, Node::file(fmt::format("#!{}/bin/python\n{}", scheme_.venv.absolute(), body), 0755));
    }

    // Empty where the wheel has no such file.
    std::string dist_info_file(const std::string& name) const {
        const auto wanted = dist_info_ + "/" + name;
        for (const auto& member : wheel_.members()) {
            if (member.name == wanted) return wheel_.read(member);
        }
        return "";
    }

    void check_version() const {
        const auto version = join(metadata_field(dist_info_file("WHEEL"), "Wheel-Version"));
        judging([&] {
            if (!version.starts_with("1.")) throw Error("its Wheel-Version is '{}', and only 1.x is known", version);
        });
    }

    // By name, each script's text.
    std::map<std::string, std::string> entry_points() const {
        auto scripts = scripts_in(dist_info_file("entry_points.txt"));
        // pip's own wheel may name a script after the Python that built it.
        if (scripts.contains("pip3")) {
            std::erase_if(scripts, [](const auto& script) { return script.first.starts_with("pip3."); });
            scripts["pip" + scheme_.python] = scripts.at("pip3");
        }
        judging([&] {
            for (auto& [name, text] : scripts) {
                check_script_name(name);
                text = entry_point_script(scheme_.venv, text);
            }
        });
        return scripts;
    }

    const Zip& wheel_;
    const VenvInstall& scheme_;
    InstallTarget& target_;
    std::vector<PlacedMember> placed_;
    ImagePath packages_;
    std::string dist_info_;
    InstallRecord record_;
};

}  // namespace

std::vector<PlacedMember> place_in_venv(const Zip& wheel, const Pin& pin, const VenvInstall& scheme) {
    return judging([&] {
        const auto project = WheelName::parse(pin.file).project;
        const auto dist_info = dist_info_of(wheel, project);
        const auto packages = site_packages(scheme.venv, scheme.python);
        std::vector<PlacedMember> placed;
        for (const auto& member : wheel.members()) {
            check_member_name(member.name);
            const auto [top, below] = split_once(member.name, "/");
            if (member.name.ends_with('/') || (top == dist_info && (below == "RECORD" || below == "INSTALLER")))
                continue;

            const auto [kind, rest] = split_once(below, "/");
            const bool is_data = is_own_folder(top, project, ".data") && !rest.empty();
            placed.push_back({is_data ? data_path(kind, rest, project, scheme) : packages / member.name, &member});
        }
        check_venv_stays(placed, scheme);
        return placed;
    });
}

void install_wheel(const Zip& wheel, const Pin& pin, const VenvInstall& scheme, InstallTarget& target) {
    Installer(wheel, pin, scheme, target).run();
}

Error unfit(Error error) {
    return std::move(error).hint("take another release of it, or leave it out with --skip").as(Error::Kind::Unfit);
}

}  // namespace cudalayer
