#include "layers/util/safe_name.hpp"

#include "layers/util/json.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

constexpr std::size_t max_path_size = 1024;

std::string fault_in_name(const std::string& name) {
    if (name.starts_with('/')) return "its path is absolute";
    if (name.size() > max_path_size) return fmt::format("its path is over the limit of {} bytes", max_path_size);
    if (contains(name, '\\') || std::any_of(name.begin(), name.end(), is_control))
        return "its name holds a backslash or a control character";
    if (!is_utf8(name)) return "its name is not UTF-8";
    const auto path = "/" + name + (name.ends_with('/') ? "" : "/");
    if (contains(path, "/../")) return "its path escapes its folder";
    if (contains(path, "/./") || contains(path, "//")) return "its path has an empty part";
    if (contains(path, "/.wh.")) return "it is named like a whiteout, which would delete a file of the base";
    return "";
}

void check_member_name(const std::string& name) {
    if (const auto fault = fault_in_name(name); !fault.empty())
        throw Error("member '{}': {}", name.substr(0, max_path_size), fault);
}

}  // namespace cudalayer
