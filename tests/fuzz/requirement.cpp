#include "layers/python/requirement.hpp"

#include "layers/python/wheel_name.hpp"
#include "tests/fuzz/fuzz.hpp"

// Versions, file names, specifiers and markers.
void cudalayer::fuzz(std::string_view input) {
    if (const auto version = Version::try_parse(input))
        require([&] { return Version::parse(version->str()) == *version; });
    if (const auto name = WheelName::try_parse(input)) name->suits({});
    const auto requirement = Requirement::parse(input);
    require([&] { return Specifier::parse(requirement.specifier.str()).str() == requirement.specifier.str(); });
    requirement.specifier.allows(Version::parse("1.2rc1"));
    marker_holds(requirement.marker, {}, "a");
}
