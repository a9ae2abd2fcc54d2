#include "builder/model/spec/variables.hpp"

#include <fmt/core.h>

#include "layers/os/system.hpp"

namespace cudalayer {
namespace {

bool is_within_login(std::string_view before, std::string_view after) {
    const auto scheme_end = before.find("://");
    return scheme_end != std::string_view::npos && !contains(before.substr(scheme_end + 3), '/') &&
           contains(after.substr(0, after.find('/')), '@');
}

// A '%' stays, because pip's users escape such values themselves.
std::string escaped_for_login(const std::string& value) {
    std::string escaped;
    for (const char c : value) escaped += contains("/?#@[]\\ ", c) ? fmt::format("%{:02X}", c) : std::string(1, c);
    return escaped;
}

}  // namespace

Expanded with_variables(std::string_view text) {
    Expanded expanded;
    for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
        expanded.text += text.substr(0, start);
        text.remove_prefix(start + 2);
        const std::string name(text.substr(0, text.find('}')));
        const bool is_variable = is_word(name, "_") && name.size() < text.size();
        const auto value = is_variable ? environment(name) : "";
        if (value.empty()) {
            if (is_variable) expanded.unset.push_back(name);
            expanded.text += "${";
            continue;
        }
        text.remove_prefix(name.size() + 1);
        expanded.text += is_within_login(expanded.text, text) ? escaped_for_login(value) : value;
    }
    expanded.text += text;
    return expanded;
}

}  // namespace cudalayer
