#include "tests/unit/python_files.hpp"

namespace cudalayer::test {
namespace {

class PoetryLock : public PythonFileTest {
protected:
    PoetryLock() : PythonFileTest("poetry.lock") {}

    static std::string package(const std::string& name, const std::string& fields = "") {
        return fmt::format("[[package]]\nname = '{}'\nversion = '1.0'\n{}\n", name, fields);
    }

    const std::string end = "[metadata]\nlock-version = '2.1'\n";
    const std::string with_groups = package("a", "groups = ['main']") + package("b", "groups = ['test']") + end;
};

TEST_F(PoetryLock, InstallsEveryGroupByDefault) { EXPECT_THAT(installed(with_groups), ElementsAre("a", "b")); }

TEST_F(PoetryLock, InstallsOnlyTheMainGroupWithoutDev) {
    EXPECT_THAT(installed(with_groups, {.choices = {.with_dev = false}}), ElementsAre("a"));
}

TEST_F(PoetryLock, InstallsAnOptionalGroupOnlyWhenItIsChosen) {
    write_beside("pyproject.toml", "[tool.poetry.group.test]\noptional = true");
    EXPECT_THAT(installed(with_groups), ElementsAre("a"));
    EXPECT_THAT(installed(with_groups, {.choices = {.groups = {"test"}}}), ElementsAre("a", "b"));
}

TEST_F(PoetryLock, InstallsAPackageOnlyWhereItsMarkerHolds) {
    const auto text = package("a", "groups = ['main']\nmarkers = 'python_version < \"3.11\"'") + end;
    EXPECT_THAT(installed(text), IsEmpty());
    EXPECT_THAT(installed(text, {.python = "3.10"}), ElementsAre("a"));
}

TEST_F(PoetryLock, JudgesEachGroupByItsOwnMarker) {
    const auto text = package("a", "groups = ['main', 'test']\nmarkers = { main = 'os_name == \"nt\"' }") + end;
    EXPECT_THAT(installed(text), ElementsAre("a"));
    EXPECT_THAT(installed(text, {.choices = {.with_dev = false}}), IsEmpty());
}

TEST_F(PoetryLock, InstallsAnExtraOnlyWhenItIsChosen) {
    const auto text = package("a", "optional = true\ngroups = ['main']\nmarkers = 'extra == \"gpu\"'") + end;
    EXPECT_THAT(installed(text, {.choices = {.extras = {"other"}}}), IsEmpty());
    EXPECT_THAT(installed(text, {.choices = {.extras = {"gpu"}}}), ElementsAre("a"));
}

TEST_F(PoetryLock, FromBeforePoetry2InstallsOptionalPackagesOnlyWithTheirExtra) {
    const auto text = package("a", "optional = false") + package("b", "optional = true") +
                      package("c", "optional = true") + "[extras]\ngpu = ['b']\nother = ['c']\n" + end;
    EXPECT_THAT(installed(text), ElementsAre("a"));
    EXPECT_THAT(installed(text, {.choices = {.extras = {"gpu"}}}), ElementsAre("a", "b"));
}

TEST_F(PoetryLock, ListsItsExtrasByTheirNormalisedNames) {
    EXPECT_THAT(lock(package("a") + "[extras]\nWith_GPU = ['a']\n" + end).extras, ElementsAre("with-gpu"));
}

TEST_F(PoetryLock, NoticesASourceArchiveAmongTheFiles) {
    EXPECT_TRUE(last_package(package("a", "files = [{ file = 'a-1.0.tar.gz' }]") + end).has_source_archive);
    EXPECT_FALSE(last_package(package("a", "files = [{ file = 'a-1.0-py3-none-any.whl' }]") + end).has_source_archive);
}

TEST_F(PoetryLock, GivesARepositoryAsPipTakesIt) {
    const auto* source = "source = { type = 'git', url = 'https://git.test/a', resolved_reference = '123' }";
    EXPECT_EQ(last_package(package("a", source) + end).location, "git+https://git.test/a@123");
}

TEST_F(PoetryLock, ReadsAFileThatWasSavedOnWindows) {
    EXPECT_THAT(installed(saved_on_windows(with_groups)), ElementsAre("a", "b"));
}

TEST_F(PoetryLock, RefusesAFileThatIsCutShortBeforeItsMetadata) {
    expect_refusal(package("a"), "is not a requirements file");
}

TEST_F(PoetryLock, TiesAFileToItsSource) {
    const auto fields =
        "files = [{ file = 'a-1.0-py3-none-any.whl' }]\nsource = { type = 'legacy', url = 'https://corp.test' }";
    EXPECT_EQ(last_package(package("a", fields) + end).files.at(0).index, "https://corp.test");
}

TEST_F(PoetryLock, FindsTheFilesOfTheOldestFormatAtItsEnd) {
    const auto text =
        package("a") + end + "files.a = [{ file = 'a-1.0-py3-none-any.whl', hash = 'sha256:" + hash + "' }]";
    EXPECT_EQ(last_package(text).files.at(0).pin.sha256.hex(), hash);
}

TEST_F(PoetryLock, RefusesAnUnknownVersionOfItsFormat) {
    EXPECT_THAT(refusal(package("a") + "[metadata]\nlock-version = '3.0'"), HasSubstr("lock-version 3.0 is not known"));
}

TEST_F(PoetryLock, MayHaveNoPackage) { EXPECT_THAT(lock("package = []\n" + end).packages, IsEmpty()); }

TEST_F(PoetryLock, FromBeforePoetry2IsWalkedFromThePyproject) {
    write_beside("pyproject.toml",
                 "[tool.poetry]\ndependencies = { a = { version = '*', extras = ['x'] } }\n"
                 "group.dev.dependencies = { linter = '*' }");
    const auto text = package("a",
                              "dependencies = { b = { optional = true }, c = { optional = true } }\n"
                              "extras = { x = ['b (>=1)'], y = ['c'] }") +
                      package("b") + package("c") + package("linter") + end;
    EXPECT_THAT(installed(text, {.choices = {.with_dev = false}}), ElementsAre("a", "b"));
    EXPECT_THAT(installed(text), ElementsAre("a", "b", "linter"));
}

TEST_F(PoetryLock, FromBeforePoetry2TakesTheNewestVersionThatSuitsAll) {
    write_beside("pyproject.toml", "[tool.poetry.dependencies]\na = '*'\nz = '*'");
    const auto text = package("a") + "[[package]]\nname = 'a'\nversion = '2.0'\n" +
                      package("z", "dependencies.a = [{ version = '<2', python = '<3.12' }]") + end;
    EXPECT_EQ(lock(text).packages.at(0).version, "2.0");
    EXPECT_EQ(lock(text, {.python = "3.11"}).packages.at(0).version, "1.0");
}

TEST_F(PoetryLock, FromBeforePoetry2NamesEachPackageThatItLacks) {
    write_beside("pyproject.toml", "[tool.poetry]\nname = 'app'\ndependencies = { a = '*', b = '*' }");
    EXPECT_THAT(refusal(package("a", "dependencies = { app = '*', c = '*' }") + end),
                HasSubstr("the lock lacks b, c\n"));
}

TEST_F(PoetryLock, FromBeforePoetry2CannotLeaveDevOutWithoutItsPyproject) {
    EXPECT_THAT(refusal(package("a") + end, {.choices = {.with_dev = false}}),
                HasSubstr("which packages are for development"));
}

}  // namespace
}  // namespace cudalayer::test
