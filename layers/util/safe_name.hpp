#pragma once

#include <string>

namespace cudalayer {

// Refuses a name that would escape its folder, act as a whiteout, or not be the same on every system.
void check_member_name(const std::string& name);
// Why an image cannot hold this name; empty where it can.
std::string fault_in_name(const std::string& name);

}  // namespace cudalayer
