#pragma once

#include "builder/cli/command.hpp"

namespace cudalayer {

// Both are wrapped to the terminal's width.
std::string overview_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);

}  // namespace cudalayer
