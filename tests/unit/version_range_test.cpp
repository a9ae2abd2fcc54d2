#include "layers/python/telling_machines.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

TEST(VersionRange, ReadsPoetrysOperators) {
    const StringMap cases = {{"^3.10", ">=3.10,<4"},
                             {"^0.2.3", ">=0.2.3,<0.3"},
                             {"^0.0.3", ">=0.0.3,<0.0.4"},
                             {"^0.0", ">=0.0,<0.1"},
                             {"~3.10", ">=3.10,<3.11"},
                             {"~3", ">=3,<4"},
                             {"~=3.10", "~=3.10"},
                             {"3.11.*", "==3.11.*"},
                             {"1.2", "==1.2"},
                             {"*", ""},
                             {">= 3.8 < 4", ">=3.8,<4"},
                             {">=3.6.*", ">=3.6"},
                             {"~2.7 || ^3.4", ">=2.7,<2.8 || >=3.4,<4"}};
    for (const auto& [typed, meant] : cases) EXPECT_EQ(VersionRange::parse(typed).str(), meant) << typed;
    for (const auto* typed : {"^", ">=3, <", "three"}) EXPECT_THROW(VersionRange::parse(typed), Error) << typed;
}

TEST(VersionRange, JudgesThePatchLevelOnlyWhereItIsKnown) {
    const auto range = VersionRange::parse(">=3.11.4,<3.11.7");
    EXPECT_TRUE(range.allows_python(PythonTarget::of({}, "3.11")));
    EXPECT_TRUE(range.allows_python(PythonTarget::of({}, "3.11.4")));
    EXPECT_FALSE(range.allows_python(PythonTarget::of({}, "3.11.2")));
    EXPECT_FALSE(range.allows_python(PythonTarget::of({}, "3.12")));
    EXPECT_EQ(range.newest_patch("3.11"), 6U);
}

TEST(VersionRange, MeetsAnother) {
    const auto both = VersionRange::parse("~3.9 || ~3.11") & VersionRange::parse(">=3.10");
    EXPECT_FALSE(both.newest_patch("3.9"));
    EXPECT_FALSE(both.newest_patch("3.10"));
    EXPECT_TRUE(both.newest_patch("3.11"));
}

bool mean_the_same(const std::string& one, const std::string& other) {
    const auto machines = telling_machines({one, other}, VersionRange::parse(">=3.10"));
    return std::all_of(machines.begin(), machines.end(), [&](const MarkerValues& machine) {
        return marker_holds_on(one, machine) == marker_holds_on(other, machine);
    });
}

TEST(TellingMachines, AgreeOnOtherSpellingsOfAMarker) {
    const StringMap cases = {{"python_version > '3.11'", "python_full_version >= '3.12'"},
                             {"python_version == '3.11'", "python_full_version == '3.11.*'"},
                             {"python_version >= '3.8'", ""},
                             {"platform_system == 'Linux'", "'linux' == sys_platform"},
                             {"os_name == 'nt' and (extra == 'a' or extra == 'B')",
                              "(extra == 'b' and os_name == 'nt') or (extra == 'a' and os_name == 'nt')"}};
    for (const auto& [one, other] : cases) EXPECT_TRUE(mean_the_same(one, other)) << one;
}

TEST(TellingMachines, TellMarkersApartThatDifferOnOneMachine) {
    const StringMap cases = {{"python_full_version > '3.11.4'", "python_full_version >= '3.11.4'"},
                             {"python_version < '3.11'", "python_version <= '3.11'"},
                             {"sys_platform != 'win32'", "sys_platform == 'linux' or sys_platform == 'darwin'"},
                             {"os_name == 'nt'", "sys_platform == 'win32'"},
                             {"platform_machine in 'x86_64 arm64'", "platform_machine in 'x86_64'"},
                             {"sys_platform == 'linux'", "sys_platform == 'linux' and os_name == 'posix'"},
                             {"extra == 'a'", "extra == 'b'"}};
    for (const auto& [one, other] : cases) EXPECT_FALSE(mean_the_same(one, other)) << one;
}

}  // namespace
}  // namespace cudalayer::test
