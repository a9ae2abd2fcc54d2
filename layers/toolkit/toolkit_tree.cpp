#include "layers/toolkit/toolkit_tree.hpp"

#include <set>

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

bool is_licence(const std::string& path) {
    return !contains(path, "/") && matches_any(lower(path), {"licen[sc]e*", "copying*", "notice*"});
}

// The licence's name below share/licenses/COMPONENT, for a member of the .dist-info folder that is one.
std::string dist_info_licence(const std::string& member) {
    const auto [folder, rest] = split_once(member, "/");
    if (!folder.ends_with(".dist-info")) return "";
    if (rest.starts_with("licenses/")) return split_once(rest, "/").second;
    return is_licence(rest) ? rest : "";
}

// Folders, files that every wheel has, and leftovers of NVIDIA's build.
bool is_left_out(const std::string& member) {
    return member.ends_with('/') || name_of(member) == "__init__.py" || contains(member, "/.metadata/");
}

std::string map_payload(const std::string& path, bool windows) {
    const auto [top, rest] = split_once(path, "/");
    if (windows) return path.starts_with("bin/x86_64/") ? "bin/" + split_once(rest, "/").second : path;
    return top == "lib" && !rest.empty() ? "lib64/" + rest : path;
}

std::uint32_t mode_of(const ImagePath& path) {
    const auto name = path.name();
    return contains(path.absolute(), "/bin/") || name.ends_with(".so") || contains(name, ".so.") ? 0755 : 0644;
}

std::string unversioned(const std::string& library) {
    return contains(library, ".so.") ? split_once(library, ".so.").first + ".so" : library;
}

// Linkers, CMake and cuDNN's own dlopen want libfoo.so, and wheels hold no links.
Tree links_for(const std::vector<Placement::Entry>& files) {
    std::set<std::string> libraries;
    for (const auto& file : files) {
        if (file.path.parent() == "lib64" && is_library_name(file.path.name())) libraries.insert(file.path.name());
    }
    Tree links;
    for (const auto& name : libraries) {
        if (name.starts_with("libcuda.so")) throw Error("it holds {}, which would hide the host's driver", name);
        const auto plain = unversioned(name);
        if (plain == name) continue;
        if (!libraries.contains(plain)) links["lib64/" + plain] = Node::link(name);
        // CUDA 13 moved libnvvm out of the folder where CuPy and numba look for it.
        if (plain == "libnvvm.so") links["nvvm/lib64/libnvvm.so"] = Node::link("../../lib64/" + name);
    }
    return links;
}

}  // namespace

Payload split_payload(const std::string& member) {
    auto slash = member.find('/');
    if (slash == std::string::npos) return {"", member};
    if (member.starts_with("nvidia/") && member.find('/', slash + 1) != std::string::npos)
        slash = member.find('/', slash + 1);
    return {member.substr(0, slash), member.substr(slash + 1)};
}

bool is_library_name(std::string_view name) {
    return (name.starts_with("lib") || name.starts_with("ld-")) && (name.ends_with(".so") || contains(name, ".so."));
}

bool is_licence_member(const std::string& member) {
    if (is_left_out(member)) return false;
    const auto payload = split_payload(member);
    return payload.folder.ends_with(".dist-info") ? !dist_info_licence(member).empty() : is_licence(payload.path);
}

std::optional<std::string> toolkit_library(const std::string& member) {
    const auto payload = split_payload(member);
    const ImagePath path = map_payload(payload.path, false);
    if (is_left_out(member) || payload.folder.ends_with(".dist-info")) return std::nullopt;
    return path.parent() == "lib64" && is_library_name(path.name()) ? std::optional(path.name()) : std::nullopt;
}

Strings loadable_names(const Strings& libraries, const Strings& exclude) {
    std::set<std::string> names;
    for (const auto& library : libraries) {
        if (!matches_any(library, exclude)) names.insert({library, unversioned(library)});
    }
    return {names.begin(), names.end()};
}

Placement place_in_toolkit(const Strings& members, const ToolkitTree& scheme, const Strings& exclude) {
    std::set<std::string> dist_info_licences;
    for (const auto& member : members) dist_info_licences.insert(dist_info_licence(member));
    const ImagePath licence_folder = "share/licenses/" + scheme.component;

    Placement placement{cuda_root};
    placement.entries.reserve(members.size());
    bool has_payload = false;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const auto& member = members[i];
        const auto add = [&](const ImagePath& path) {
            placement.entries.push_back({path, Node::file("", mode_of(path)), i});
        };
        if (is_left_out(member) || matches_any(name_of(member), exclude)) continue;
        const auto payload = split_payload(member);
        if (payload.folder.ends_with(".dist-info")) {
            if (const auto licence = dist_info_licence(member); !licence.empty()) add(licence_folder / licence);
        } else if (is_licence(payload.path)) {
            add(licence_folder / (dist_info_licences.contains(payload.path) ? "payload" : "") / payload.path);
        } else {
            has_payload = has_payload || !payload.folder.empty();
            add(map_payload(payload.path, scheme.windows));
        }
    }
    if (!has_payload) throw Error("it holds no CUDA files").hint("a placeholder project looks like this");
    for (auto& [path, link] : links_for(placement.entries)) placement.entries.push_back({path, std::move(link)});
    return placement;
}

}  // namespace cudalayer
