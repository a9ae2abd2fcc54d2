#include "builder/model/lock/lookups.hpp"

#include "layers/util/json.hpp"

namespace cudalayer {

void Lookups::add(const Lookups& other) {
    unhashed.insert(other.unhashed.begin(), other.unhashed.end());
    needs.insert(other.needs.begin(), other.needs.end());
}

void Lookups::write_to(Json& json) const {
    for (const auto& [place, pin] : unhashed) json["unhashed"][place.hex()] = pin;
    for (const auto& [key, requirements] : needs) json["needs"][key.hex()] = requirements;
}

Lookups Lookups::read_from(const Json& json) {
    Lookups lookups;
    for (const auto& [place, pin] : optional_field<std::map<std::string, Pin>>(json, "unhashed"))
        lookups.unhashed[Digest::parse(place)] = pin;
    for (const auto& [key, requirements] : optional_field<std::map<std::string, Strings>>(json, "needs"))
        lookups.needs[Digest::parse(key)] = requirements;
    return lookups;
}

}  // namespace cudalayer
