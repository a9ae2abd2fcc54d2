#pragma once

#include "builder/cli/command.hpp"

namespace cudalayer {

// The command and its arguments, with CUDALAYER_<NAME> standing in for a common option that is not given.
// Nothing where help or the version was asked for, and printed.
std::optional<std::pair<Command, Arguments>> parse_command_line(Strings words);

}  // namespace cudalayer
