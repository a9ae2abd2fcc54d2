#pragma once

#include "layers/rootfs/accounts.hpp"

namespace cudalayer {

// The home of a user whom we add. It is all that can be written on a read-only root.
constexpr std::string_view added_home = "/tmp";

// Adds the user and the group of --user where `accounts` lacks them. Returns what the image's config is to name: the
// text as it was typed, but with the number of a user who was added, since Kubernetes' runAsNonRoot takes no name.
std::string add_missing_accounts(const std::string& typed, Accounts& accounts);

}  // namespace cudalayer
