#include "layers/pack/wheel_layout.hpp"

#include <set>
#include <unordered_set>

#include "layers/base/json.hpp"
#include "layers/pack/driver_stub.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t max_path_size = 1024;

void check_name(const std::string& name) {
    if (name.starts_with('/')) throw Error("its path is absolute");
    if (name.size() > max_path_size) throw Error("its path is over the limit of {} bytes", max_path_size);
    if (contains(name, '\\') || std::any_of(name.begin(), name.end(), is_control)) {
        throw Error("its name holds a backslash or a control character");
    }
    if (!is_ascii(name) && !Json::accept('"' + replace_all(name, "\"", "") + '"')) throw Error("its name is not UTF-8");
    const auto path = "/" + name + (name.ends_with('/') ? "" : "/");
    if (contains(path, "/../")) throw Error("its path escapes its folder");
    if (contains(path, "/./") || contains(path, "//")) throw Error("its path has an empty part");
    if (contains(path, "/.wh.")) throw Error("it is named like a whiteout, which would delete a file of the base");
}

bool is_licence(const std::string& path) {
    return !contains(path, "/") && matches_any(lower(path), {"licen[sc]e*", "copying*", "notice*"});
}

// Splits "nvidia/cudnn/lib/x" into "nvidia/cudnn" and "lib/x", and "cusparselt/lib/x" likewise.
std::pair<std::string, std::string> split_payload(const std::string& name) {
    auto slash = name.find('/');
    if (slash == std::string::npos) return {"", name};
    if (name.starts_with("nvidia/") && name.find('/', slash + 1) != std::string::npos)
        slash = name.find('/', slash + 1);
    return {name.substr(0, slash), name.substr(slash + 1)};
}

// The licence's name below share/licenses/COMPONENT, for a member of the .dist-info folder that is one.
std::string dist_info_licence(const std::string& name) {
    const auto [folder, rest] = split_once(name, "/");
    if (!folder.ends_with(".dist-info")) return "";
    if (rest.starts_with("licenses/")) return split_once(rest, "/").second;
    return is_licence(rest) ? rest : "";
}

std::string map_payload(const std::string& path, const Recipe& recipe) {
    const auto [top, rest] = split_once(path, "/");
    if (recipe.platform.is_windows())
        return path.starts_with("bin/x86_64/") ? "bin/" + split_once(rest, "/").second : path;
    return top == "lib" && !rest.empty() ? "lib64/" + rest : path;
}

std::uint32_t mode_of(const std::string& path) {
    return contains("/" + path, "/bin/") || matches_any(name_of(path), {"*.so", "*.so.*"}) ? 0755 : 0644;
}

// Linkers, CMake and cuDNN's own dlopen want libfoo.so, and wheels hold no links.
Tree links_for(const std::vector<WheelLayout::Entry>& files) {
    std::set<std::string> libraries;
    for (const auto& file : files) {
        if (parent_of(file.path) == "lib64" && is_library_name(name_of(file.path)))
            libraries.insert(name_of(file.path));
    }
    Tree links;
    for (const auto& name : libraries) {
        const auto plain = split_once(name, ".so.").first + ".so";
        if (name.starts_with("libcuda.so")) throw Error("it holds {}, which would hide the host's driver", name);
        if (!contains(name, ".so.")) continue;
        if (!libraries.contains(plain)) links["lib64/" + plain] = Node::link(name);
        // CUDA 13 moved libnvvm out of the folder where CuPy and numba look for it.
        if (plain == "libnvvm.so") links["nvvm/lib64/libnvvm.so"] = Node::link("../../lib64/" + name);
    }
    return links;
}

void check_unique(const std::vector<WheelLayout::Entry>& entries) {
    const auto label = [](const WheelLayout::Entry& entry) {
        return entry.member != nullptr ? entry.member->name : entry.path;
    };
    std::unordered_set<std::string_view> paths;
    for (const auto& entry : entries) {
        if (!paths.insert(entry.path).second)
            throw Error("member '{}': another one is also {}", label(entry), entry.path);
    }
    for (const auto& entry : entries) {
        for (auto folder = parent_of(entry.path); !folder.empty(); folder = parent_of(folder)) {
            if (paths.contains(folder))
                throw Error("member '{}': {} is both a file and a folder", label(entry), folder);
        }
    }
}

WheelLayout stub_layout(const Zip& wheel, const Platform& platform) {
    for (const auto& member : wheel.members()) {
        if (split_payload(member.name).second != "include/cuda.h") continue;
        return {{{"lib64/stubs/libcuda.so", Node::file(driver_stub(wheel.read(member), platform))}}};
    }
    throw Error("it has no include/cuda.h to make the driver stub from");
}

}  // namespace

bool is_library_name(std::string_view name) {
    return (name.starts_with("lib") || name.starts_with("ld-")) && (name.ends_with(".so") || contains(name, ".so."));
}

WheelLayout lay_out(const Zip& wheel, const Recipe& recipe) {
    std::set<std::string> licences;
    for (const auto& member : wheel.members()) {
        with_context("member '" + member.name.substr(0, max_path_size) + "'", [&] { check_name(member.name); });
        licences.insert(dist_info_licence(member.name));
    }
    if (recipe.driver_stub) return stub_layout(wheel, recipe.platform);
    const auto licence_folder = "share/licenses/" + recipe.component + "/";
    WheelLayout layout;
    layout.entries.reserve(wheel.members().size());
    const auto add = [&](const std::string& path, const ZipMember& member) {
        layout.entries.push_back({path, Node::file("", mode_of(path)), &member});
    };
    for (const auto& member : wheel.members()) {
        const auto name = name_of(member.name);
        if (name.empty() || name == "__init__.py" || contains(member.name, "/.metadata/") ||
            matches_any(name, recipe.exclude)) {
            continue;
        }
        const auto [folder, path] = split_payload(member.name);
        if (folder.ends_with(".dist-info")) {
            if (const auto licence = dist_info_licence(member.name); !licence.empty())
                add(licence_folder + licence, member);
        } else if (is_licence(path)) {
            add(fmt::format("{}{}{}", licence_folder, licences.contains(path) ? "payload/" : "", path), member);
        } else {
            if (layout.folder.empty()) layout.folder = folder;
            add(map_payload(path, recipe), member);
        }
    }
    if (layout.folder.empty()) throw Error("it holds no CUDA files").hint("a placeholder project looks like this");
    for (auto& [path, link] : links_for(layout.entries)) layout.entries.push_back({path, std::move(link)});
    check_unique(layout.entries);
    return layout;
}

}  // namespace cudalayer
