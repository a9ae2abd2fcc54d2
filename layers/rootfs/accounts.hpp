#pragma once

#include <optional>
#include <set>

#include "layers/util/text.hpp"

namespace cudalayer {

// An image's /etc/passwd and /etc/group.
struct Accounts {
    std::string passwd;
    std::string group;

    struct User {
        std::string name;
        std::uint64_t uid = 0;
        std::uint64_t gid = 0;
        std::string home;
    };
    // Who a process is.
    struct Identity {
        std::optional<std::uint64_t> uid;  // nothing for a name that is not listed
        std::optional<std::uint64_t> gid;  // likewise
        std::set<std::uint64_t> groups;    // with `gid`
    };

    // These take a name or a number.
    std::optional<User> find_user(const std::string& typed) const;
    std::optional<std::uint64_t> find_group(const std::string& typed) const;

    // What an engine makes of a config's USER[:GROUP]. Empty text means root.
    Identity identify(const std::string& typed) const;

    void add_user(const User& user);
    void add_group(const std::string& name, std::uint64_t gid);
};

}  // namespace cudalayer
