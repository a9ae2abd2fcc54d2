#include "tests/unit/python_files.hpp"

namespace cudalayer::test {
namespace {

class UvLock : public PythonFileTest {
protected:
    UvLock() : PythonFileTest("uv.lock") {}

    // The start of a lock, up to and with the entry of the project itself.
    static std::string app(const std::string& fields, const std::string& top_fields = "") {
        return "version = 1\n" + top_fields + "\n" + package("app", fields, "editable = '.'");
    }

    static std::string package(const std::string& name, const std::string& fields = "",
                               const std::string& source = "registry = 'https://index.test'",
                               const std::string& version = "1.0") {
        return fmt::format("[[package]]\nname = '{}'\nversion = '{}'\nsource = {{ {} }}\n{}\n", name, version, source,
                           fields);
    }

    static std::string needs(const std::string& name) { return "dependencies = [{ name = '" + name + "' }]"; }

    const std::string with_extras =
        app("optional-dependencies = { cpu = [{ name = 'a' }], gpu = [{ name = 'b' }] }",
            "conflicts = [[{ package = 'app', extra = 'cpu' }, { package = 'app', extra = 'gpu' }]]") +
        package("a") + package("b");
    const std::string with_groups =
        app("dev-dependencies = { dev = [{ name = 'a' }], docs = [{ name = 'b' }] }") + package("a") + package("b");
};

TEST_F(UvLock, InstallsOnlyWhatTheProjectReaches) {
    EXPECT_THAT(installed(app(needs("a")) + package("a", needs("b")) + package("b") + package("unused")),
                ElementsAre("app", "a", "b"));
}

TEST_F(UvLock, InstallsEachPackageOfACycleOnce) {
    EXPECT_THAT(installed(app(needs("a")) + package("a", needs("b")) + package("b", needs("a"))),
                ElementsAre("app", "a", "b"));
}

TEST_F(UvLock, FollowsADependencyOnlyWhereItsMarkerHolds) {
    const auto text =
        app(R"(dependencies = [{ name = "a", marker = "platform_machine == 'aarch64'" }])") + package("a");
    EXPECT_THAT(installed(text), ElementsAre("app"));
    EXPECT_THAT(installed(text, {.platform = "linux/arm64"}), ElementsAre("app", "a"));
}

TEST_F(UvLock, TakesTheVersionThatIsLockedForThePython) {
    const std::string index = "registry = 'https://index.test'";
    const auto text = app(R"(dependencies = [
        { name = "a", version = "1.0", marker = "python_full_version < '3.11'" },
        { name = "a", version = "2.0", marker = "python_full_version >= '3.11'" }])") +
                      package("a", "", index, "1.0") + package("a", "", index, "2.0");
    EXPECT_EQ(last_package(text, {.python = "3.10"}).version, "1.0");
    EXPECT_EQ(last_package(text, {.python = "3.12"}).version, "2.0");
}

TEST_F(UvLock, TellsTwoPackagesOfOneVersionApartByTheirSource) {
    const auto text =
        app("dependencies = [{ name = 'a', version = '1.0', source = { registry = 'https://b.test' } }]") +
        package("a", needs("wrong")) + package("a", needs("right"), "registry = 'https://b.test'") + package("wrong") +
        package("right");
    EXPECT_THAT(installed(text), ElementsAre("app", "a", "right"));
}

TEST_F(UvLock, InstallsAnExtraOnlyWhenItIsChosen) {
    EXPECT_THAT(installed(with_extras), ElementsAre("app"));
    EXPECT_THAT(installed(with_extras, {.choices = {.extras = {"gpu"}}}), ElementsAre("app", "b"));
}

TEST_F(UvLock, InstallsTheExtraThatADependencyAsksFor) {
    const auto text = app("dependencies = [{ name = 'a', extra = ['cuda'] }]") +
                      package("a", "optional-dependencies = { cuda = [{ name = 'b' }], rocm = [{ name = 'c' }] }") +
                      package("b") + package("c");
    EXPECT_THAT(installed(text), ElementsAre("app", "a", "b"));
}

TEST_F(UvLock, JudgesAMarkerThatNamesAnExtraOfTheProject) {
    const auto text = app(R"(dependencies = [{ name = "a", marker = "extra == 'extra-3-app-gpu'" }])") + package("a");
    EXPECT_THAT(installed(text), ElementsAre("app"));
    EXPECT_THAT(installed(text, {.choices = {.extras = {"gpu"}}}), ElementsAre("app", "a"));
}

TEST_F(UvLock, RefusesExtrasThatConflict) {
    EXPECT_THAT(refusal(with_extras, {.choices = {.extras = {"cpu", "gpu"}}}),
                HasSubstr("the extra 'cpu' and the extra 'gpu' conflict"));
}

TEST_F(UvLock, ListsTheExtrasAndGroupsThatItOffers) {
    EXPECT_THAT(lock(with_extras).extras, ElementsAre("cpu", "gpu"));
    EXPECT_THAT(lock(with_groups).groups, ElementsAre("dev", "docs"));
}

TEST_F(UvLock, InstallsTheDevGroupUnlessItIsLeftOut) {
    EXPECT_THAT(installed(with_groups), ElementsAre("app", "a"));
    EXPECT_THAT(installed(with_groups, {.choices = {.with_dev = false}}), ElementsAre("app"));
}

TEST_F(UvLock, AddsAChosenGroupToTheDefaultOnes) {
    EXPECT_THAT(installed(with_groups, {.choices = {.groups = {"docs"}}}), ElementsAre("app", "a", "b"));
}

TEST_F(UvLock, TakesTheDefaultGroupsFromThePyproject) {
    write_beside("pyproject.toml", "[tool.uv]\ndefault-groups = ['Docs']");
    EXPECT_THAT(installed(with_groups), ElementsAre("app", "b"));
}

TEST_F(UvLock, InstallsEveryGroupWhereTheDefaultIsAll) {
    write_beside("pyproject.toml", "[tool.uv]\ndefault-groups = 'all'");
    EXPECT_THAT(installed(with_groups), ElementsAre("app", "a", "b"));
}

TEST_F(UvLock, PrunesAPackageWithAllThatOnlyItNeeds) {
    const auto text = app("dependencies = [{ name = 'big' }, { name = 'shared' }]") +
                      package("big", "dependencies = [{ name = 'own' }, { name = 'shared' }]") + package("own") +
                      package("shared");
    EXPECT_THAT(installed(text, {.choices = {.pruned = {"b*"}}}), ElementsAre("app", "shared"));
}

TEST_F(UvLock, StartsFromEveryMemberOfAWorkspaceWithNoRoot) {
    const auto text = "version = 1\nmanifest = { members = ['a', 'b'] }\n" + package("a", "", "editable = 'a'") +
                      package("b", "", "virtual = 'b'") + package("unused");
    EXPECT_THAT(installed(text), ElementsAre("a", "b"));
}

TEST_F(UvLock, NamesThePackageThatBringsAnNvidiaWheel) {
    const auto text = app(needs("torch")) + package("torch", needs("nvidia-a")) +
                      package("nvidia-a", needs("nvidia-b")) + package("nvidia-b");
    EXPECT_EQ(read(text).dependencies.at(1).str(), "torch in uv.lock asks for nvidia-b==1.0");
}

TEST_F(UvLock, PinsAWheelByTheNameInItsUrl) {
    const auto wheels =
        "wheels = [{ url = 'https://index.test/a-1.0%2Bcu128-py3-none-any.whl?x=/y', hash = 'sha256:" + hash +
        "', size = 7 }]";
    const auto pin = last_package(app(needs("a")) + package("a", wheels)).files.at(0).pin;
    EXPECT_EQ(pin.file, "a-1.0+cu128-py3-none-any.whl");
    EXPECT_EQ(pin.sha256.hex(), hash);
    EXPECT_EQ(pin.size, 7U);
}

TEST_F(UvLock, CountsAHashOfAnotherKindAsNone) {
    const auto text =
        app(needs("a")) + package("a", "wheels = [{ filename = 'a-1-py3-none-any.whl', hash = 'md5:0' }]");
    EXPECT_FALSE(last_package(text).files.at(0).has_hash());
}

TEST_F(UvLock, GivesARepositoryAsPipTakesIt) {
    const auto found =
        last_package(app(needs("a")) + package("a", "", "git = 'https://git.test/a?subdirectory=b%2Fc&rev=main#123'"));
    EXPECT_EQ(found.source, PackageSource::Repository);
    EXPECT_EQ(found.location, "git+https://git.test/a@123#subdirectory=b/c");
}

TEST_F(UvLock, ReadsAFileThatWasSavedOnWindows) {
    EXPECT_THAT(installed(saved_on_windows(app(needs("a")) + package("a"))), ElementsAre("app", "a"));
}

TEST_F(UvLock, RefusesADependencyThatItLacks) { expect_refusal(app(needs("a")), "uv.lock:7: the lock lacks a"); }

TEST_F(UvLock, RefusesAnUnknownVersionOfItsFormat) {
    expect_refusal("version = 2\n" + package("a"), "uv.lock:1: this kind of uv.lock is not known");
}

TEST_F(UvLock, NamesTheLineOfAMergeConflict) { expect_refusal(app("<<<<<<< HEAD"), "uv.lock:7"); }

TEST_F(UvLock, NamesTheLineOfAMalformedMarker) {
    expect_refusal(app("dependencies = [{ name = 'a', marker = 'os_name ==' }]") + package("a"), "uv.lock:7");
}

TEST_F(UvLock, NamesTheLineOfAValueOfTheWrongType) { expect_refusal(app("dependencies = 3"), "uv.lock:7"); }

TEST_F(UvLock, RefusesAPlatformThatItWasNotMadeFor) {
    const auto text = app("", "supported-markers = [\"platform_machine == 'aarch64'\"]");
    EXPECT_THAT(refusal(text), HasSubstr("only for\nplatform_machine == 'aarch64'"));
    EXPECT_THAT(installed(text, {.platform = "linux/arm64"}), ElementsAre("app"));
}

TEST_F(UvLock, TiesEachFileToItsIndex) {
    const auto text =
        app(needs("a")) + package("a", "wheels = [{ url = 'https://files.test/a-1.0-py3-none-any.whl' }]");
    EXPECT_EQ(last_package(text).files.at(0).index, "https://index.test");
}

TEST_F(UvLock, TakesAGroupAwayEvenWhereItIsAlsoChosen) {
    EXPECT_THAT(installed(with_groups, {.choices = {.groups = {"docs"}, .no_groups = {"dev", "docs"}}}),
                ElementsAre("app"));
}

TEST_F(UvLock, NamesTheOptionThatTakesAConflictingDefaultGroupAway) {
    const auto text = app("dev-dependencies = { dev = [], docs = [] }",
                          "conflicts = [[{ package = 'app', group = 'dev' }, { package = 'app', group = 'docs' }]]");
    EXPECT_THAT(refusal(text, {.choices = {.groups = {"docs"}}}), HasSubstr("`--no-group dev`"));
}

TEST_F(UvLock, RefusesAllExtrasWhereTwoConflict) {
    EXPECT_THAT(refusal(with_extras, {.choices = {.all_extras = true}}), HasSubstr("in place of --all-extras"));
}

class UvWorkspace : public UvLock {
protected:
    static std::string member(const std::string& name, const std::string& fields = "") {
        return package(name, fields, "editable = '" + name + "'");
    }

    const std::string members = "manifest = { members = ['api', 'app', 'core'] }\n";
};

TEST_F(UvWorkspace, SwitchesOnTheExtraThatAnEdgesOwnMarkerNames) {
    const std::string only_gpu = "marker = \"extra == 'extra-4-core-gpu'\"";
    const auto text =
        app("optional-dependencies.gpu = [{ name = 'core', extra = ['gpu'], " + only_gpu + " }]",
            members + "conflicts = [[{ package = 'core', extra = 'cpu' }, { package = 'core', extra = 'gpu' }]]") +
        member("core", "optional-dependencies.gpu = [{ name = 'a', " + only_gpu + " }]") + package("a");
    EXPECT_THAT(installed(text, {.choices = {.extras = {"gpu"}}}), ElementsAre("app", "core", "a"));
}

TEST_F(UvWorkspace, StartsFromAChosenMemberOrFromThatOfTheFolder) {
    const auto text = app(needs("a"), members) + member("api", needs("core")) + member("core") + package("a");
    EXPECT_THAT(installed(text, {.choices = {.packages = {"api"}}}), ElementsAre("api", "core"));
    EXPECT_THAT(installed(text, {.choices = {.project = full_path(folder.path() / "api")}}),
                ElementsAre("api", "core"));
    EXPECT_THAT(refusal(text, {.choices = {.packages = {"apj"}}}), HasSubstr("'api'"));
}

TEST_F(UvWorkspace, GivesAMemberTheRootsGroupOnlyWhenItIsNamed) {
    const auto text = app("dev-dependencies.dev = [{ name = 'a' }]", members) + member("api") + package("a");
    EXPECT_THAT(installed(text, {.choices = {.packages = {"api"}}}), ElementsAre("api"));
    EXPECT_THAT(installed(text, {.choices = {.groups = {"dev"}, .packages = {"api"}}}), ElementsAre("api", "a"));
}

TEST_F(UvWorkspace, RefusesMembersThatConflict) {
    const auto text =
        app("", members + "conflicts = [[{ package = 'api' }, { package = 'core' }]]") + member("api") + member("core");
    EXPECT_THAT(refusal(text, {.choices = {.packages = {"api", "core"}}}),
                HasSubstr("the package 'api' and the package 'core' conflict"));
    EXPECT_THAT(installed(text, {.choices = {.packages = {"api"}}}), ElementsAre("api"));
}

}  // namespace
}  // namespace cudalayer::test
