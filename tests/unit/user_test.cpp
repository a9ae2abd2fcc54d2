#include "layers/config/user.hpp"

#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

// Its last lines have no end, as a base's may not.
Accounts ubuntu() {
    return {.passwd = "root:x:0:0:root:/root:/bin/bash\nubuntu:x:1000:1000:Ubuntu:/home/ubuntu:/bin/bash",
            .group = "root:x:0:\nvideo:x:44:ubuntu\nubuntu:x:1000:\nstaff:x:1001:"};
}

TEST(AddedUser, GetsANumberThatNoUserOrGroupHas) {
    auto accounts = ubuntu();
    EXPECT_EQ(add_missing_accounts("app", accounts), "1002");
    EXPECT_EQ(accounts.passwd, ubuntu().passwd + "\napp:x:1002:1002:app:/tmp:/bin/sh\n");
    EXPECT_EQ(accounts.group, ubuntu().group + "\napp:x:1002:\n");
}

TEST(AddedUser, ANumberGetsANameAndNoGroupOfAnother) {
    auto accounts = ubuntu();
    EXPECT_EQ(add_missing_accounts("44", accounts), "44");
    EXPECT_THAT(accounts.passwd, testing::EndsWith("\nuser44:x:44:1002:user44:/tmp:/bin/sh\n"));
}

TEST(AddedUser, JoinsTheGroupThatIsNamed) {
    auto accounts = ubuntu();
    EXPECT_EQ(add_missing_accounts("app:video", accounts), "1002:44");
    EXPECT_EQ(accounts.group, ubuntu().group);
}

TEST(AddedUser, OneOfTheBaseChangesNothing) {
    for (const auto* typed : {"ubuntu", "1000", "ubuntu:0", "root"}) {
        auto accounts = ubuntu();
        EXPECT_EQ(add_missing_accounts(typed, accounts), typed);
        EXPECT_EQ(accounts.passwd + accounts.group, ubuntu().passwd + ubuntu().group);
    }
}

TEST(AddedUser, ANameCannotAddALine) {
    auto accounts = ubuntu();
    for (const auto* typed : {"a\nb", "a b", "-a", "app:a\nb"})
        EXPECT_THAT([&] { add_missing_accounts(typed, accounts); }, refuses("no name to add"));
    EXPECT_THAT([&] { add_missing_accounts("4294967296", accounts); }, refuses("over the limit"));
}

TEST(Identity, ANamedGroupReplacesAllOfTheUsersOwn) {
    EXPECT_EQ(ubuntu().identify("ubuntu").groups, (std::set<std::uint64_t>{44, 1000}));
    EXPECT_EQ(ubuntu().identify("ubuntu:staff").groups, std::set<std::uint64_t>{1001});
}

}  // namespace
}  // namespace cudalayer::test
