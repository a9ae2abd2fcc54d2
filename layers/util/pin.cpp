#include "layers/util/pin.hpp"

#include "layers/util/json.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

Pin Pin::checked(const std::string& file, std::string_view sha256, std::uint64_t size) {
    if (!is_word(file, "._-+~!/") || file.starts_with('/') || contains(file, "..")) {
        throw Error("'{}' is not a package's file name", file).usage();
    }
    return {file, Digest::parse(sha256), size};
}

void to_json(Json& json, const Pin& pin) {
    json = {{"file", pin.file}, {"sha256", pin.sha256.hex()}};
    if (pin.size > 0) json["size"] = pin.size;
}

void from_json(const Json& json, Pin& pin) {
    pin = Pin::checked(json.at("file"), json.at("sha256").get<std::string>(),
                       optional_field<std::uint64_t>(json, "size"));
}

}  // namespace cudalayer
