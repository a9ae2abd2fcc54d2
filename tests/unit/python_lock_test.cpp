#include "builder/model/python/python_files.hpp"
#include "layers/os/staging.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using PackageSource = LockedPackage::Source;

// What is asked of a file.
struct Reading {
    std::string platform = "linux/amd64";
    std::string python = "3.12";
    Choices choices;
};

PythonTarget target_of(const Reading& reading) {
    return {.platform = Platform::parse(reading.platform), .python = reading.python};
}

// As Notepad saves it: with a byte-order mark and CRLF.
std::string saved_on_windows(const std::string& text) { return "\xef\xbb\xbf" + replace_all(text, "\n", "\r\n"); }

// A file of one kind, in a folder of its own.
class PythonFileTest : public testing::Test {
protected:
    explicit PythonFileTest(const std::string& name) : file(folder.path() / name) {}

    void write_beside(const std::string& name, const std::string& text) const {
        fs::create_directories((folder.path() / name).parent_path());
        write_file(folder.path() / name, text);
    }

    PythonFile read(const std::string& text, const Reading& reading = {}) const {
        write_file(file, text);
        return read_python_file(file, target_of(reading), reading.choices);
    }

    PythonLock lock(const std::string& text, const Reading& reading = {}) const {
        write_file(file, text);
        return read_python_lock(file, target_of(reading), reading.choices).value();
    }

    Strings installed(const std::string& text, const Reading& reading = {}) const {
        return read(text, reading).locked_names;
    }

    LockedPackage last_package(const std::string& text, const Reading& reading = {}) const {
        const auto packages = lock(text, reading).packages;
        return packages.at(packages.size() - 1);
    }

    Strings required(const std::string& text, const Reading& reading = {}) const {
        Strings all;
        for (const auto& dependency : read(text, reading).dependencies) all.push_back(dependency.requirement.str());
        return all;
    }

    void expect_refusal(const std::string& text, const std::string& cause, const Reading& reading = {}) const {
        EXPECT_THAT([&] { read(text, reading); }, refuses(cause));
    }

    const StagingFolder folder{fs::temp_directory_path()};
    const fs::path file;
    const std::string hash = Digest::of("a wheel").hex();
};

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
    expect_refusal(with_extras, "the extra 'cpu' and the extra 'gpu' conflict",
                   {.choices = {.extras = {"cpu", "gpu"}}});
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

TEST_F(PoetryLock, FromBeforePoetry2InstallsOptionalPackagesOnlyWithAnExtra) {
    const auto text = package("a", "optional = false") + package("b", "optional = true") + end;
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

class RequirementsFile : public PythonFileTest {
protected:
    RequirementsFile() : PythonFileTest("requirements.txt") {}
};

TEST_F(RequirementsFile, SkipsCommentsAndBlankLines) {
    EXPECT_THAT(required("# first\n\na==1  # why\n\tb\t# why\n"), ElementsAre("a==1", "b"));
}

TEST_F(RequirementsFile, KeepsARequirementsExtras) {
    EXPECT_THAT(read("jax[cuda12, k8s]").dependencies.at(0).requirement.extras, ElementsAre("cuda12", "k8s"));
}

TEST_F(RequirementsFile, TakesALineOnlyWhereItsMarkerHolds) {
    const auto* text = "a; sys_platform == 'linux'\nb; sys_platform == 'win32'";
    EXPECT_THAT(required(text), ElementsAre("a"));
    EXPECT_THAT(required(text, {.platform = "windows/amd64"}), ElementsAre("b"));
}

TEST_F(RequirementsFile, GathersTheHashesOfContinuedLines) {
    const auto other = Digest::of("another wheel");
    const auto found = read(fmt::format("a==1 \\\n  --hash=sha256:{} \\\n  --hash {}\n", hash, other.str()));
    EXPECT_THAT(found.dependencies.at(0).files,
                ElementsAre(testing::Field(&Pin::sha256, Digest::parse(hash)), testing::Field(&Pin::sha256, other)));
}

TEST_F(RequirementsFile, FindsAnIncludedFileBesideTheOneThatNamesIt) {
    write_beside("more/first.txt", "a\n-r second.txt");
    write_beside("more/second.txt", "b");
    EXPECT_THAT(required("--requirement=more/first.txt\nc"), ElementsAre("a", "b", "c"));
}

TEST_F(RequirementsFile, ReadsAFileThatIncludesItselfOnce) {
    EXPECT_THAT(required("a\n-r requirements.txt"), ElementsAre("a"));
}

TEST_F(RequirementsFile, TakesAConstraintOnlyToNarrowAVersion) {
    write_beside("constraints.txt", "a<2");
    EXPECT_THAT(read("-c constraints.txt\nb").dependencies,
                ElementsAre(testing::Field(&Dependency::only_constrains, true),
                            testing::Field(&Dependency::only_constrains, false)));
}

TEST_F(RequirementsFile, ForgetsTheExtraIndexesAboveAMainOne) {
    const auto indexes =
        read("--extra-index-url https://a.test\n-i https://b.test --extra-index-url=https://c.test").indexes;
    EXPECT_EQ(indexes.main.value().value, "https://b.test");
    EXPECT_THAT(indexes.extra, ElementsAre(testing::Field(&Sourced::value, "https://c.test")));
}

TEST_F(RequirementsFile, ListsTheLinesThatOnlyABuildCouldFollow) {
    const auto found = read("a\n-e .\n./folder\nb-1.tar.gz");
    EXPECT_THAT(found.unread, UnorderedElementsAre("requirements.txt:2", "requirements.txt:3", "requirements.txt:4"));
    EXPECT_THAT(found.editable, ElementsAre("requirements.txt:2"));
}

TEST_F(RequirementsFile, NeedsNoBuildWhereHashesShowThatItListsEverything) {
    EXPECT_THAT(read("-e .\na==1 --hash=sha256:" + hash).unread, IsEmpty());
}

TEST_F(RequirementsFile, TakesAWheelByItsPath) {
    write_beside("w/a-1.0-py3-none-any.whl", "");
    const auto dependency = read("w/a-1.0-py3-none-any.whl").dependencies.at(0);
    EXPECT_EQ(dependency.requirement.str(), "a==1.0");
    EXPECT_EQ(dependency.wheel, folder.path() / "w/a-1.0-py3-none-any.whl");
}

TEST_F(RequirementsFile, ReadsAFileThatWasSavedOnWindows) {
    EXPECT_THAT(required(saved_on_windows("a \\\n  ==1\nb\n")), ElementsAre("a==1", "b"));
}

TEST_F(RequirementsFile, ReadsTheUtf16ThatPowerShellWrites) {
    std::string text = "\xff\xfe";
    for (const char letter : std::string("a==1\r\nb\r\n")) text += {letter, '\0'};
    EXPECT_THAT(required(text), ElementsAre("a==1", "b"));
}

TEST_F(RequirementsFile, NamesTheLineThatIsNotUtf8) { expect_refusal("a\n# caf\xe9\n", ":2: not valid UTF-8"); }

TEST_F(RequirementsFile, NamesTheLineOfAMalformedRequirement) {
    expect_refusal("a \\\n  ==1\nb=1\n", "requirements.txt:3");
}

TEST_F(RequirementsFile, RefusesAnOptionThatPipLacks) { expect_refusal("--colour", "pip has no option '--colour'"); }

TEST_F(RequirementsFile, RefusesToIncludeAFileByUrl) {
    expect_refusal("-r https://a.test/more.txt", "a file included by URL is not read");
}

TEST_F(RequirementsFile, NamesAnIncludedFileThatIsMissing) { expect_refusal("-r absent.txt", "absent.txt"); }

// Several tools write a file whose name ends in .lock.
class OtherLock : public PythonFileTest {
protected:
    OtherLock() : PythonFileTest("other.lock") {}
};

TEST_F(OtherLock, OfRyeIsARequirementsFile) { EXPECT_THAT(required("a==1\n"), ElementsAre("a==1")); }

TEST_F(OtherLock, OfPipenvIsRefused) {
    expect_refusal(R"({"_meta": {"pipfile-spec": 6}})", "other.lock is not a requirements file");
}

TEST_F(OtherLock, OfPdmIsRefused) {
    expect_refusal("[metadata]\nlock_version = '4.5'\n[[package]]\nname = 'a'",
                   "other.lock is not a requirements file");
}

}  // namespace
}  // namespace cudalayer::test
