#include "layers/rootfs/accounts.hpp"

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// A line of either file. They begin alike.
struct AccountLine {
    std::string name;
    std::optional<std::uint64_t> id;
    std::string after_id;  // a user's group, or a group's members
    std::string home;

    bool is(const std::string& typed) const {
        const auto number = parse_number(typed);
        return id && (number ? id == number : name == typed);
    }
};

std::vector<AccountLine> account_lines_in(const std::string& text) {
    std::vector<AccountLine> lines;
    for (const auto& line : split(text, "\n")) {
        std::string_view rest = line;
        auto& account = lines.emplace_back();
        account.name = take_until(rest, ':');
        take_until(rest, ':');  // the password
        account.id = parse_number(take_until(rest, ':'));
        account.after_id = take_until(rest, ':');
        take_until(rest, ':');  // the full name
        account.home = take_until(rest, ':');
    }
    return lines;
}

void append_line(std::string& text, const std::string& line) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    text += line + "\n";
}

}  // namespace

std::optional<Accounts::User> Accounts::find_user(const std::string& typed) const {
    for (const auto& line : account_lines_in(passwd)) {
        if (line.is(typed))
            return User{line.name, line.id.value_or(0), parse_number(line.after_id).value_or(0), line.home};
    }
    return std::nullopt;
}

std::optional<std::uint64_t> Accounts::find_group(const std::string& typed) const {
    for (const auto& line : account_lines_in(group)) {
        if (line.is(typed)) return line.id;
    }
    return std::nullopt;
}

Accounts::Identity Accounts::identify(const std::string& typed) const {
    auto [user_name, group_name] = split_once(typed, ":");
    if (user_name.empty()) user_name = "0";
    const auto user = find_user(user_name);
    Identity identity{.uid = user ? user->uid : parse_number(user_name), .gid = user ? user->gid : 0};
    if (!group_name.empty())
        identity.gid = parse_number(group_name) ? parse_number(group_name) : find_group(group_name);
    identity.groups = {identity.gid.value_or(0)};
    // A group that is named takes the place of all of the user's own.
    if (!user || !group_name.empty()) return identity;
    for (const auto& line : account_lines_in(group)) {
        if (line.id && contains(split(line.after_id, ","), user->name)) identity.groups.insert(*line.id);
    }
    return identity;
}

void Accounts::add_user(const User& user) {
    append_line(passwd, fmt::format("{0}:x:{1}:{2}:{0}:{3}:/bin/sh", user.name, user.uid, user.gid, user.home));
}

void Accounts::add_group(const std::string& name, std::uint64_t gid) {
    append_line(group, fmt::format("{}:x:{}:", name, gid));
}

}  // namespace cudalayer
