#include "builder/model/spec/image_name.hpp"

#include "layers/oci/layout.hpp"
#include "layers/oci/reference.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// Both the folder and the tag may hold a colon, so the folder is the longest part that exists.
ImageName parse_layout(const std::string& text, const fs::path& folder) {
    auto path = text;
    const std::size_t after_drive = is_windows_path(text) ? 2 : 0;
    std::error_code no_such_name;
    while (path.find(':', after_drive) != std::string::npos && !fs::exists(folder / path, no_such_name))
        path.erase(path.rfind(':'));
    return {ImageName::Kind::Layout, full_path(folder / path).string(),
            text.substr(std::min(path.size() + 1, text.size()))};
}

}  // namespace

std::string portable_path(const fs::path& path, const fs::path& folder) {
    return (folder.empty() ? path : path.lexically_proximate(full_path(folder))).generic_string();
}

ImageName ImageName::parse(std::string_view text, const fs::path& folder) {
    text = trim(text);
    if (lower(text) == "minimal") return {Kind::Minimal};
    if (lower(text) == "scratch") return {Kind::Scratch};
    const auto [scheme, rest] = split_once(text, ":");
    if (lower(scheme) == "archive") return {Kind::Archive, full_path(folder / rest).string()};
    if (lower(scheme) == "oci") return parse_layout(rest, folder);
    // No one means Docker Hub by these.
    if (text.ends_with(".tar") || text.ends_with(".tar.gz")) return {Kind::Archive, full_path(folder / text).string()};
    const bool is_path = text.starts_with('.') || text.starts_with('/') || is_windows_path(text);
    if (is_path || (!contains(text, ":") && fs::exists(folder / text / layout::marker_file)))
        return parse_layout(std::string(text), folder);
    return {Kind::Registry, Reference::parse(text).str()};
}

std::string ImageName::str(const fs::path& folder) const {
    if (is_built_in()) return kind == Kind::Minimal ? "minimal" : "scratch";
    if (kind == Kind::Registry) return where;
    return (kind == Kind::Layout ? "oci:" : "archive:") + portable_path(where, folder) + (tag.empty() ? "" : ":" + tag);
}

}  // namespace cudalayer
