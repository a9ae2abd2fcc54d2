#include "builder/stages/verify/verify.hpp"

#include "builder/stages/verify/hazards.hpp"
#include "builder/stages/verify/process_model.hpp"
#include "tests/unit/memory_system.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A healthy image: glibc, CUDA's runtime on the loader's path, and one library that uses it.
class Verify : public testing::Test {
protected:
    Verify() {
        system.launch.env["LD_LIBRARY_PATH"] = usual_library_path;
        system.add_library("lib64/ld-linux-x86-64.so.2");
        system.add_library("lib64/libc.so.6");
        system.add_library(cudart, {"libc.so.6"});
        system.add_library(app, {"libcudart.so.12"});
    }

    Verdict verdict() const {
        const Survey survey(system, rules);
        auto result = verdict_on(survey);
        check_driver_setup(survey, result.findings);
        return result;
    }

    // Each as "code: problem", and a note with "note: " before that.
    Strings findings() const {
        Strings lines;
        for (const auto& each : verdict().findings)
            lines.push_back((each.is_note ? "note: " : "") + code_name(each.code) + ": " + each.problem);
        return lines;
    }

    bool loads_with_app(const std::string& library) const {
        const Survey survey(system, rules);
        ProcessModel::Bound bound;
        ProcessModel process(survey, bound);
        process.open(app);
        return contains(process.loaded(), system.binary(library));
    }

    // A Python package with one module, which needs the libraries `needed`.
    void install(const std::string& venv, const std::string& version, const Strings& needed,
                 const std::string& requirement = "") {
        const auto site = ImagePath(venv) / "lib/python3.11/site-packages";
        const auto dist_info = site / ("app-" + version + ".dist-info");
        const auto requires_line = requirement.empty() ? "" : "Requires-Dist: " + requirement + "\n";
        system.add(dist_info / "METADATA", Node::file("Name: app\nVersion: " + version + "\n" + requires_line));
        system.add(dist_info / "RECORD", Node::file("app/module.so,,\n"));
        system.add_library(site / "app/module.so", needed);
    }

    const std::string usual_library_path = "/usr/local/cuda/lib64:/usr/local/nvidia/lib64";
    const std::string cudart = "/usr/local/cuda/lib64/libcudart.so.12";
    const std::string app = "/app/libapp.so";
    Catalogue catalogue{{}};
    LoadRules rules{catalogue};
    MemorySystem system;
};

TEST_F(Verify, AHealthyImageWillLoad) {
    EXPECT_THAT(findings(), IsEmpty());
    EXPECT_EQ(verdict().loadability(), Loadability::WillLoad);
}

TEST_F(Verify, CountsCudasLibrariesAndTheirUsers) {
    system.add_library("/app/libplugin.so", {"libapp.so"}).rpath = {"$ORIGIN"};
    system.add_library("/app/libunrelated.so", {"libc.so.6"});
    EXPECT_EQ(verdict().libraries, 1);
    EXPECT_EQ(verdict().users, 2);
}

TEST_F(Verify, AnImageWithoutCudaIsRefused) {
    system.add(cudart, Node::folder());
    system.add_library(app, {"libc.so.6"});
    EXPECT_THAT(findings(), ElementsAre("no-cuda: it holds no CUDA library"));
}

TEST_F(Verify, AMissingLibraryKeepsCudaFromLoading) {
    system.add_library(app, {"libcudart.so.12", "libgomp.so.1"});
    EXPECT_THAT(findings(),
                ElementsAre("missing-library: /app/libapp.so needs libgomp.so.1, which the loader does not find"));
    EXPECT_EQ(verdict().loadability(), Loadability::WillNotLoad);
}

TEST_F(Verify, AMissingComponentComesWithTheBuildThatSuppliesIt) {
    system.add_library(app, {"libcublas.so.12"});
    EXPECT_THAT(verdict().findings.at(0).fix, testing::HasSubstr("--components cublas`"));
}

TEST_F(Verify, TheDriverIsLeftToTheHost) {
    system.add_library(app, {"libcudart.so.12", "libcuda.so.1"});
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Verify, ALibraryForAnotherCpuIsNotLoadable) {
    system.add_library(app, {"libcudart.so.12", "libextra.so"});
    system.add_library("/lib64/libextra.so").arch = "arm64";
    EXPECT_THAT(findings(), ElementsAre("not-loadable: /app/libapp.so needs libextra.so, but /lib64/libextra.so is not "
                                        "a whole shared library for amd64"));
}

TEST_F(Verify, ADanglingLinkIsNamedAsTheCause) {
    system.add_library(app, {"libcudart.so.12", "libextra.so"});
    system.add("/lib64/libextra.so", Node::link("libextra.so.1"));
    EXPECT_THAT(findings(), ElementsAre(testing::EndsWith(
                                "does not find: /lib64/libextra.so is a link to libextra.so.1, which does not exist")));
}

TEST_F(Verify, ALinkLoopIsNamedAsTheCause) {
    system.add_library(app, {"libcudart.so.12", "libextra.so"});
    system.add("/lib64/libextra.so", Node::link("libextra.so"));
    EXPECT_THAT(findings(),
                ElementsAre(testing::EndsWith("does not find: the links at /lib64/libextra.so go in a circle")));
}

TEST_F(Verify, AFolderThatIsClosedToTheUserIsNamed) {
    system.launch.user = {.name = "nobody", .id = 65534};
    system.add("/usr/local/cuda", Node::folder(0700));
    EXPECT_THAT(findings(), ElementsAre("no-permission: /app/libapp.so needs libcudart.so.12, but the user nobody may "
                                        "not enter /usr/local/cuda"));
}

TEST_F(Verify, AFolderIsOpenToItsGroup) {
    system.launch.user = {.name = "nobody", .id = 65534, .groups = {44}};
    system.add("/usr/local/cuda", {.kind = Node::Kind::Folder, .mode = 0750, .gid = 44});
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Verify, NoFolderIsClosedToRoot) {
    system.add("/usr/local/cuda", Node::folder(0));
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Verify, AMissingSymbolVersionNamesTheLibraryThatLacksIt) {
    system.add_library("/lib64/libc.so.6").versions = {"GLIBC_2.17"};
    system.add_library(cudart, {"libc.so.6"}).needed_versions[2] = {.file = "libc.so.6", .version = "GLIBC_2.34"};
    EXPECT_THAT(findings(), ElementsAre("missing-symbol: /app/libapp.so, through libcudart.so.12, needs version "
                                        "GLIBC_2.34, which /lib64/libc.so.6 lacks"));
}

TEST_F(Verify, AWeakSymbolVersionMayBeMissing) {
    system.add_library("/lib64/libc.so.6").versions = {"GLIBC_2.17"};
    system.add_library(cudart, {"libc.so.6"}).needed_versions[2] = {
        .file = "libc.so.6", .version = "GLIBC_2.34", .is_weak = true};
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Verify, ASecondCopyIsAHazard) {
    system.add_library("/opt/libcudart.so.12");
    EXPECT_THAT(findings(), ElementsAre("second-copy: libcudart.so.12 is in both /opt and /usr/local/cuda/lib64"));
    EXPECT_EQ(verdict().loadability(), Loadability::WillLoad);
}

TEST_F(Verify, ALinkIsNoSecondCopy) {
    system.add("/opt/libcudart.so.12", Node::link(cudart));
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Verify, TwoGenerationsAreAHazard) {
    system.add_library("/opt/libcudart.so.13");
    EXPECT_THAT(findings(),
                ElementsAre("mixed-generations: " + cudart + " is CUDA 12, but /opt/libcudart.so.13 is CUDA 13"));
}

TEST_F(Verify, AUserOfAnotherGenerationWillNotLoad) {
    system.add_library(app, {"libcudart.so.13"});
    EXPECT_THAT(findings(), ElementsAre("wrong-generation: /app/libapp.so is for CUDA 13, but CUDA 12 is here: the "
                                        "loader does not find libcudart.so.13"));
}

// One library, with a copy in a folder for each way of naming one.
class VerifySearchOrder : public Verify {
protected:
    VerifySearchOrder() {
        for (const auto* folder : {"/rpath", "/variable", "/runpath", "/lib64"})
            system.add_library(ImagePath(folder) / "libextra.so");
    }

    ElfFile& user = system.add_library(app, {"libextra.so"});
};

TEST_F(VerifySearchOrder, RpathComesBeforeTheVariable) {
    user.rpath = {"/rpath"};
    system.launch.env["LD_LIBRARY_PATH"] = "/variable";
    EXPECT_TRUE(loads_with_app("/rpath/libextra.so"));
}

TEST_F(VerifySearchOrder, TheVariableComesBeforeRunpath) {
    user.runpath = {"/runpath"};
    system.launch.env["LD_LIBRARY_PATH"] = "/variable";
    EXPECT_TRUE(loads_with_app("/variable/libextra.so"));
}

TEST_F(VerifySearchOrder, RunpathComesBeforeTheSystemsFolders) {
    user.runpath = {"$ORIGIN/../runpath"};
    EXPECT_TRUE(loads_with_app("/runpath/libextra.so"));
}

TEST_F(VerifySearchOrder, ARunpathSwitchesTheRpathOff) {
    user.rpath = {"/rpath"};
    user.runpath = {"/nowhere"};
    EXPECT_TRUE(loads_with_app("/lib64/libextra.so"));
}

TEST_F(VerifySearchOrder, AnRpathHoldsForIndirectNeeds) {
    system.add_library("/lib64/libbetween.so", {"libextra.so"});
    user.needed = {"libbetween.so"};
    user.rpath = {"/rpath"};
    EXPECT_TRUE(loads_with_app("/rpath/libextra.so"));
}

TEST_F(VerifySearchOrder, ARunpathHoldsForDirectNeedsOnly) {
    system.add_library("/lib64/libbetween.so", {"libextra.so"});
    user.needed = {"libbetween.so"};
    user.runpath = {"/runpath"};
    EXPECT_TRUE(loads_with_app("/lib64/libextra.so"));
}

TEST_F(Verify, AVariableThatDropsTheToolkitLeavesItOffThePath) {
    system.launch.env["LD_LIBRARY_PATH"] = "/usr/local/nvidia/lib64";
    EXPECT_THAT(findings(), ElementsAre("not-on-path: /app/libapp.so needs libcudart.so.12, which is in "
                                        "/usr/local/cuda/lib64, where the loader does not look"));
}

TEST_F(Verify, AVariableWithoutGkesFolderIsANoteInAnotherToolsImage) {
    system.launch.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64";
    EXPECT_THAT(findings(), ElementsAre(testing::StartsWith("note: no-gke-path: ")));
}

TEST_F(Verify, ADriverStubIsAHazardOnlyOnThePath) {
    system.add_library("/usr/local/cuda/lib64/stubs/libcuda.so.1");
    EXPECT_THAT(findings(), IsEmpty());
    system.launch.env["LD_LIBRARY_PATH"] += ":/usr/local/cuda/lib64/stubs";
    EXPECT_THAT(findings(),
                ElementsAre(testing::StartsWith("driver-on-path: /usr/local/cuda/lib64/stubs/libcuda.so.1 is on")));
}

TEST_F(Verify, ShowingAllGpusIsAHazard) {
    system.launch.env["NVIDIA_VISIBLE_DEVICES"] = "all";
    EXPECT_THAT(findings(), ElementsAre(testing::StartsWith("all-gpus-visible: ")));
}

TEST_F(Verify, APackagesRequirementsAreJudgedForThePythonOfItsFolder) {
    install("/venv", "1.0", {}, "nvidia-cublas-cu12; python_version == '3.11'");
    EXPECT_THAT(findings(), ElementsAre("wrong-wheel: app 1.0 requires nvidia-cublas-cu12 (none is installed)"));
}

TEST_F(Verify, APackageThatWillNotLoadIsToldOfOnce) {
    install("/venv", "1.0", {"libcublas.so.12"}, "nvidia-cublas-cu12");
    EXPECT_THAT(findings(), ElementsAre(testing::StartsWith("missing-library: app 1.0 needs libcublas.so.12")));
}

TEST_F(Verify, APackageIsNotTakenForOneWithALongerVersion) {
    install("/new", "1.0.1", {"libcublas.so.12"});
    install("/old", "1.0", {}, "nvidia-cublas-cu12");
    EXPECT_THAT(findings(), ElementsAre(testing::StartsWith("missing-library: app 1.0.1 "),
                                        testing::StartsWith("wrong-wheel: app 1.0 ")));
}

TEST_F(Verify, ASystemLibraryThatCudaDoesNotNeedIsANote) {
    install("/venv", "1.0", {"libgomp.so.1"});
    EXPECT_THAT(findings(), ElementsAre("note: system-library: app 1.0 needs libgomp.so.1 from the system"));
}

TEST_F(Verify, ASystemLibraryThatIsAFaultIsNoNoteAsWell) {
    install("/venv", "1.0", {"libcudart.so.12", "libgomp.so.1"});
    EXPECT_THAT(findings(), ElementsAre(testing::StartsWith("missing-library: app 1.0 needs libgomp.so.1")));
}

TEST(FindingCodes, EachHasANameOfItsOwn) {
    for (int number = 0; number <= static_cast<int>(FindingCode::CudnnJit); ++number) {
        const auto code = static_cast<FindingCode>(number);
        EXPECT_EQ(parse_finding_code(code_name(code)), code);
    }
}

TEST(FindingCodes, AnUnknownNameIsRefused) {
    EXPECT_THAT([] { parse_finding_code("no-cudda"); }, refuses("unknown finding 'no-cudda'"));
}

}  // namespace
}  // namespace cudalayer::test
