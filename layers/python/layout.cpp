#include "layers/python/layout.hpp"

#include "layers/python/version.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

std::optional<std::string> python_series_in(std::string_view name) {
    const auto version = Version::try_parse(split_once(name, "python").second);
    if (!version || version->release.size() != 2) return std::nullopt;
    return version->series();
}

}  // namespace cudalayer
