#pragma once

#include <nlohmann/json.hpp>

#include "layers/util/digest.hpp"
#include "layers/util/error.hpp"
#include "layers/util/image_path.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

// Refuses nesting deeper than 64 levels. The error never quotes the text, which may hold a secret.
// `filter` sees each value as it is read, and may drop it.
Json parse_json(std::string_view text, const Json::parser_callback_t& filter = nullptr);
// The program's one check of UTF-8. What passes can be written as JSON.
bool is_utf8(std::string_view text);
// Sorted keys, two-space indent and a final newline.
std::string pretty(const Json& value);

// Parses `text` and hands it to `read`. A missing key or a wrong type becomes an Error that names `what`.
template <class Read>
auto read_json(const std::string& what, std::string_view text, Read&& read) {
    return with_context(what, [&] {
        try {
            return read(parse_json(text));
        } catch (const Json::exception& error) {
            const std::string_view message = error.what();
            throw Error("{}", message.substr(message.find("] ") + 2));
        }
    });
}

// The value of `key`, or an empty one where it is missing or null.
template <class Type>
Type optional_field(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? Type() : found->template get<Type>();
}

inline void to_json(Json& json, const ImagePath& path) { json = path.str(); }
inline void from_json(const Json& json, ImagePath& path) { path = json.get<std::string>(); }
inline void to_json(Json& json, const Digest& digest) { json = digest.str(); }
inline void from_json(const Json& json, Digest& digest) { digest = Digest::parse(json.get<std::string>()); }

}  // namespace cudalayer
