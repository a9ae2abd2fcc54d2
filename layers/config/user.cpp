#include "layers/config/user.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t first_user_id = 1000;          // as useradd counts
constexpr std::uint64_t last_user_id = 2'147'483'647;  // that Docker and Kubernetes take
constexpr std::size_t longest_user_name = 32;

// It becomes a field of a line, so it must not hold a colon or a line's end.
void check_new_account(const std::string& typed) {
    if (const auto number = parse_number(typed)) {
        if (*number > last_user_id) throw Error("{} is over the limit of {}", typed, last_user_id).usage();
    } else if (!is_word(typed, "_-.") || typed.size() > longest_user_name || !(is_alnum(typed[0]) || typed[0] == '_')) {
        throw Error("the base has no '{}', and that is no name to add", typed)
            .hint("choose up to {} letters, digits, '_', '-' and '.', or a number", longest_user_name)
            .usage();
    }
}

// One that no user and no group has, so that a user's own group can have the same.
std::uint64_t free_id(const Accounts& accounts) {
    auto id = first_user_id;
    while (accounts.find_user(std::to_string(id)) || accounts.find_group(std::to_string(id))) ++id;
    return id;
}

std::uint64_t add_missing_group(const std::string& typed, Accounts& accounts) {
    if (const auto gid = accounts.find_group(typed)) return *gid;
    check_new_account(typed);
    const auto gid = parse_number(typed).value_or(free_id(accounts));
    accounts.add_group(parse_number(typed) ? "group" + typed : typed, gid);
    return gid;
}

std::uint64_t add_own_group(const Accounts::User& user, Accounts& accounts) {
    if (const auto gid = accounts.find_group(user.name)) return *gid;
    // A group of that number is another's, whose files the user is not to get.
    const auto gid = accounts.find_group(std::to_string(user.uid)) ? free_id(accounts) : user.uid;
    accounts.add_group(user.name, gid);
    return gid;
}

}  // namespace

std::string add_missing_accounts(const std::string& typed, Accounts& accounts) {
    const auto [name, group] = split_once(typed, ":");
    if (accounts.passwd.empty()) accounts.add_user({.name = "root", .home = "/root"});
    if (accounts.group.empty()) accounts.add_group("root", 0);
    if (accounts.find_user(name)) {
        if (!group.empty()) add_missing_group(group, accounts);
        return typed;
    }

    check_new_account(name);
    Accounts::User user{.name = parse_number(name) ? "user" + name : name,
                        .uid = parse_number(name).value_or(free_id(accounts)),
                        .home = std::string(added_home)};
    user.gid = group.empty() ? add_own_group(user, accounts) : add_missing_group(group, accounts);
    accounts.add_user(user);
    return group.empty() ? std::to_string(user.uid) : fmt::format("{}:{}", user.uid, user.gid);
}

}  // namespace cudalayer
