#include "tests/unit/python_files.hpp"

namespace cudalayer::test {
namespace {

class Pylock : public PythonFileTest {
protected:
    Pylock() : PythonFileTest("pylock.toml") {}

    static std::string package(const std::string& name, const std::string& fields = "") {
        return fmt::format("[[packages]]\nname = '{}'\nversion = '1.0'\n{}\n", name, fields);
    }

    const std::string start = "lock-version = '1.0'\n";
    const std::string with_groups = start + "dependency-groups = ['docs']\ndefault-groups = ['default', 'dev']\n" +
                                    package("a", R"(marker = "'default' in dependency_groups")") +
                                    package("b", R"(marker = "'dev' in dependency_groups")") +
                                    package("c", R"(marker = "'docs' in dependency_groups")");
};

TEST_F(Pylock, NormalisesThePackagesNames) { EXPECT_THAT(installed(start + package("A_b.C")), ElementsAre("a-b-c")); }

TEST_F(Pylock, InstallsAPackageOnlyWhereItsMarkerHolds) {
    const auto text = start + package("a", R"(marker = "sys_platform == 'win32'")");
    EXPECT_THAT(installed(text), IsEmpty());
    EXPECT_THAT(installed(text, {.platform = "windows/amd64"}), ElementsAre("a"));
}

TEST_F(Pylock, InstallsAnExtraOnlyWhenItIsChosen) {
    const auto text = start + "extras = ['gpu']\n" + package("a", R"(marker = "'gpu' in extras")");
    EXPECT_THAT(installed(text), IsEmpty());
    EXPECT_THAT(installed(text, {.choices = {.extras = {"gpu"}}}), ElementsAre("a"));
}

TEST_F(Pylock, InstallsItsDefaultGroups) { EXPECT_THAT(installed(with_groups), ElementsAre("a", "b")); }

TEST_F(Pylock, LeavesOnlyTheDevGroupOutWithoutDev) {
    EXPECT_THAT(installed(with_groups, {.choices = {.with_dev = false}}), ElementsAre("a"));
}

TEST_F(Pylock, AddsAChosenGroupToTheDefaultOnes) {
    EXPECT_THAT(installed(with_groups, {.choices = {.groups = {"docs"}}}), ElementsAre("a", "b", "c"));
}

TEST_F(Pylock, LeavesAPrunedPackageOut) {
    EXPECT_THAT(installed(start + package("a") + package("b"), {.choices = {.pruned = {"a"}}}), ElementsAre("b"));
}

TEST_F(Pylock, FindsALocalWheelFromItsOwnFolder) {
    const auto wheels = "wheels = [{ path = 'w/a-1.0-py3-none-any.whl', hashes = { sha256 = '" + hash + "' } }]";
    const auto wheel = last_package(start + package("a", wheels)).files.at(0);
    EXPECT_EQ(wheel.path, folder.path() / "w/a-1.0-py3-none-any.whl");
    EXPECT_EQ(wheel.pin.sha256.hex(), hash);
}

TEST_F(Pylock, TellsAnEditableFolderFromOneThatIsBuilt) {
    EXPECT_EQ(last_package(start + package("a", "directory = { path = 'a', editable = true }")).source,
              PackageSource::Editable);
    EXPECT_EQ(last_package(start + package("a", "directory = { path = 'a' }")).source, PackageSource::Folder);
}

TEST_F(Pylock, TellsAWheelAtAUrlFromASourceArchive) {
    EXPECT_EQ(last_package(start + package("a", "archive = { url = 'https://a.test/a-1-py3-none-any.whl' }")).source,
              PackageSource::Files);
    EXPECT_EQ(last_package(start + package("a", "archive = { url = 'https://a.test/a-1.tar.gz' }")).source,
              PackageSource::Archive);
}

TEST_F(Pylock, GivesARepositoryAsPipTakesIt) {
    const auto text = start + package("a", "vcs = { type = 'git', url = 'https://git.test/a', commit-id = '123' }");
    EXPECT_EQ(last_package(text).location, "git+https://git.test/a@123");
}

TEST_F(Pylock, ReadsAFileThatWasSavedOnWindows) {
    EXPECT_THAT(installed(saved_on_windows(with_groups)), ElementsAre("a", "b"));
}

TEST_F(Pylock, RefusesANameThatIsAPath) { expect_refusal(start + package("a/b"), "'a/b' is not a package's name"); }

TEST_F(Pylock, RefusesAMalformedHash) {
    expect_refusal(start + package("a", "wheels = [{ name = 'a-1-py3-none-any.whl', hashes = { sha256 = 'abc' } }]"),
                   "'abc' is not a SHA-256 digest");
}

TEST_F(Pylock, RefusesTomlThatIsNoLock) { expect_refusal("[project]\nname = 'a'", "is not a requirements file"); }

TEST_F(Pylock, RefusesAnUnknownMajorVersionAndTakesALaterMinorOne) {
    EXPECT_THAT(refusal("lock-version = '2.0'\n" + package("a")), HasSubstr("lock-version 2.0 is not known"));
    EXPECT_THAT(installed("lock-version = '1.7'\n" + package("a")), ElementsAre("a"));
}

TEST_F(Pylock, RefusesAnEnvironmentThatItWasNotMadeFor) {
    EXPECT_THAT(refusal(start + "environments = ['os_name == \"nt\"']\n" + package("a")), HasSubstr("only for"));
}

TEST_F(Pylock, NamesEachPackageThatIsLockedTwiceOrForAnotherPython) {
    const auto said = refusal(start + package("a") + package("a") + package("b", "requires-python = '>=3.13'"));
    EXPECT_THAT(said, HasSubstr("a is locked twice"));
    EXPECT_THAT(said, HasSubstr("needs Python >=3.13"));
}

TEST_F(Pylock, TakesAFileUrlForAPath) {
    const auto wheel = "wheels = [{ url = 'file:///my%20wheels/a-1.0-py3-none-any.whl' }]";
    EXPECT_EQ(last_package(start + package("a", wheel)).files.at(0).path, "/my wheels/a-1.0-py3-none-any.whl");
}

}  // namespace
}  // namespace cudalayer::test
