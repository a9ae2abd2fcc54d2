#include "tests/unit/python_files.hpp"

namespace cudalayer::test {
namespace {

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
    EXPECT_TRUE(found.unnamed.at(0).is_editable);
    EXPECT_FALSE(found.unnamed.at(1).is_editable);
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
