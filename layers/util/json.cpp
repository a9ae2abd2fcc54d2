#include "layers/util/json.hpp"

#include "layers/util/text.hpp"

namespace cudalayer {
namespace {

// The parser takes any depth, but copying and printing a value recurse.
void check_depth(std::string_view text) {
    constexpr int limit = 64;
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '\\') ++i;
        if (c == '"') quoted = !quoted;
        if (quoted) continue;
        if (c == ']' || c == '}') --depth;
        if ((c == '[' || c == '{') && ++depth > limit) throw Error("nested deeper than the limit of {} levels", limit);
    }
}

}  // namespace

Json parse_json(std::string_view text, const Json::parser_callback_t& filter) {
    check_depth(text);
    try {
        return Json::parse(text, filter);
    } catch (const Json::parse_error& error) {
        const auto before = text.substr(0, error.byte);
        throw Error("not valid JSON at line {}", std::count(before.begin(), before.end(), '\n') + 1);
    } catch (const Json::out_of_range&) {
        throw Error("it holds a number that is too large");
    }
}

bool is_utf8(std::string_view text) try {
    return is_ascii(text) || !Json(text).dump().empty();
} catch (const Json::type_error&) {
    return false;
}

std::string pretty(const Json& value) { return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace cudalayer
