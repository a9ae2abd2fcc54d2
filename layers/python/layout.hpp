#pragma once

#include <optional>
#include <string>
#include <string_view>

// How an installation of Python names its programs and folders.
namespace cudalayer {

// "3.12" for a program or folder with a name such as "python3.12" or Red Hat's "platform-python3.12". Nothing for a
// name that tells no series, such as "python3".
std::optional<std::string> python_series_in(std::string_view name);

}  // namespace cudalayer
