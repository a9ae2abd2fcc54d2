#include "layers/python/layout.hpp"
#include "layers/python/requirement.hpp"
#include "layers/python/wheel_name.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

TEST(Version, SortsByPep440) {
    const auto texts = split(
        "1.dev0 1.0.dev456 1.0a1 1.0a2.dev456 1.0a12 1.0b1.dev4 1.0b2 1.0b2.post345 1.0rc1 1.0 1.0+abc.5 1.0+abc.7 "
        "1.0+5 "
        "1.0.post456.dev34 1.0.post456 1.0.15 9.2 9.10 13.3.5.0.6 1!0.1",
        " ");
    for (std::size_t i = 1; i < texts.size(); ++i)
        EXPECT_LT(Version::parse(texts[i - 1]), Version::parse(texts[i])) << texts[i];
    for (const auto& text : texts) EXPECT_EQ(Version::parse(text).str(), text);
    EXPECT_EQ(Version::parse(" V1.0.0-ALPHA_2-3 ").str(), "1.0.0a2.post3");
    EXPECT_EQ(Version::parse("12.8"), Version::parse("12.8.0"));
    for (const auto* text : {"", "1..2", "1.x", "1.0+", "1.0 2", "99999999999999999999"})
        EXPECT_FALSE(Version::try_parse(text)) << text;
}

TEST(Specifier, AllowsWhatPipAllows) {
    const std::vector<std::array<std::string, 3>> cases = {
        {"==9.1", "9.1.0 9.1+cu128", "9.10.2.21 9.1.0.70 9.1.post1"},
        {"==13.1.0.3.*", "13.1.0.3 13.1.0.3.post1 13.1.0.3.2", "13.1.0.30"},
        {"~=12.4.1", "12.4.9", "12.5 12.4.0"},
        {">=9.8, <10", "9.8 9.20.0.48", "10.0 10.0rc1 9.7.9"},
        {">1.0", "1.0.1", "1.0.post1 1.0+a"},
        {"!=2.*", "3", "2.1"},
    };
    for (const auto& [text, allowed, refused] : cases) {
        for (const auto& version : split(allowed, " "))
            EXPECT_TRUE(Specifier::parse(text).allows(Version::parse(version))) << text << version;
        for (const auto& version : split(refused, " "))
            EXPECT_FALSE(Specifier::parse(text).allows(Version::parse(version))) << text << version;
    }
    for (const auto* text : {"=1", "~=1", ">=1.*", "1.0"}) EXPECT_THROW(Specifier::parse(text), Error) << text;
}

TEST(Marker, GoesByTheTarget) {
    const PythonTarget arm{{"linux", "arm64"}, "3.9"};
    EXPECT_TRUE(
        marker_holds("python_version < '3.10' and (platform_machine=='x86_64' or 'aarch' in platform_machine)", arm));
    EXPECT_TRUE(marker_holds("os_name == 'nt' and os_name == 'nt' or sys_platform not in 'win32 darwin'", arm));
    EXPECT_TRUE(marker_holds("extra == \"With_CUDA\"", arm, "with-cuda"));
    EXPECT_FALSE(marker_holds("extra == 'cudart'", arm));
    EXPECT_TRUE(marker_holds("platform_machine == 'AMD64'", {{"windows", "amd64"}}));
    EXPECT_THAT([&] { marker_holds("colour == 'red'", arm); }, refuses("unknown variable 'colour'"));
    EXPECT_THAT([&] { marker_holds(std::string(100'000, '('), arm); }, refuses("nested deeper"));
}

TEST(Requirement, HasOneSpelling) {
    const auto requirement = Requirement::parse(" NVIDIA_cuDNN.cu12 [ B, a ] ( >= 9 , <10 ) ; os_name == 'posix' ");
    EXPECT_EQ(requirement.str(), "nvidia-cudnn-cu12[a,b]>=9,<10");
    EXPECT_EQ(requirement.marker, "os_name == 'posix'");
    EXPECT_EQ(Requirement::parse("a @ https://me:secret@example.com/a.whl").str(), "a");
    EXPECT_THAT([] { Requirement::parse("torch=2.8"); }, refuses("not a version constraint"));
}

TEST(WheelName, TheFileNameDecides) {
    const auto name = WheelName::parse("nvidia_a-1.0.post1-py3-none-manylinux_2_27_x86_64.manylinux2014_x86_64.whl");
    EXPECT_EQ(name.glibc_level({}), 17);
    EXPECT_FALSE(name.suits({{"linux", "arm64"}}));
    EXPECT_TRUE(WheelName::parse("a-1-cp39-abi3-linux_x86_64.whl").suits({}));
    EXPECT_FALSE(WheelName::parse("a-1-cp312-cp312t-linux_x86_64.whl").suits({}));
    EXPECT_FALSE(WheelName::parse("a-1-py3-none-musllinux_1_2_x86_64.whl").suits({}));
    EXPECT_FALSE(WheelName::try_parse("nvidia-cudnn-0.0.1.tar.gz"));
}

const std::string for_old_glibc = "a-1-py3-none-manylinux2014_x86_64.whl";
const std::string for_new_glibc = "a-1-py3-none-manylinux_2_28_x86_64.whl";

std::optional<WheelName::Fit> fit_on_glibc(std::uint64_t glibc, const std::string& file) {
    return WheelName::parse(file).fit({}, glibc);
}

TEST(WheelRanking, WithNoBaseTheOldestGlibcWins) {
    EXPECT_TRUE(is_preferred(for_old_glibc, for_new_glibc, {}));
    EXPECT_FALSE(is_preferred(for_new_glibc, for_old_glibc, {}));
}

TEST(WheelRanking, WithNoBaseALaterBuildOutranksTheGlibc) {
    EXPECT_TRUE(is_preferred("a-1-1-py3-none-manylinux_2_28_x86_64.whl", for_old_glibc, {}));
}

TEST(WheelRanking, AnInstallerTakesTheNewestGlibcThatFits) {
    EXPECT_TRUE(fit_on_glibc(28, for_new_glibc) > fit_on_glibc(28, for_old_glibc));
    EXPECT_FALSE(fit_on_glibc(27, for_new_glibc));
}

TEST(WheelRanking, AnInstallerRanksTagsAsPipDoes) {
    const Strings best_first = {"cp312-cp312-manylinux1_x86_64",
                                "cp312-abi3-manylinux1_x86_64",
                                "cp312-none-manylinux1_x86_64",
                                "cp39-abi3-manylinux2014_x86_64",
                                "py3-none-manylinux2014_x86_64",
                                "py312-none-any",
                                "py3-none-any",
                                "py311-none-any"};
    const auto fit = [&](std::size_t i) { return fit_on_glibc(36, "a-1-" + best_first[i] + ".whl"); };
    for (std::size_t i = 1; i < best_first.size(); ++i) EXPECT_TRUE(fit(i) && fit(i - 1) > fit(i)) << best_first[i];
}

TEST(PythonLayout, ANameWithAMinorVersionTellsTheSeries) {
    EXPECT_EQ(python_series_in("python3.12"), "3.12");
    EXPECT_EQ(python_series_in("platform-python3.6"), "3.6");
}

TEST(PythonLayout, OtherNamesTellNoSeries) {
    for (const auto* name : {"python", "python3", "python3.12-config", "python3.13t", "pypy3.10", "3.12", ""})
        EXPECT_EQ(python_series_in(name), std::nullopt) << name;
}

TEST(Marker, GoesByThePatchLevel) {
    const auto* marker = "python_full_version < '3.11.3'";
    EXPECT_TRUE(marker_holds(marker, PythonTarget::of({}, "3.11.2")));
    EXPECT_FALSE(marker_holds(marker, PythonTarget::of({}, "3.11.3")));
}

TEST(Marker, TellsWhenAnUnknownPatchLevelDecidesIt) {
    const std::map<std::string, bool> is_undecided = {
        {"python_full_version < '3.11.3'", true},
        {"python_full_version == '3.11.4'", true},
        {"python_full_version > '3.11'", true},
        {"implementation_version > '3.11.3' and python_full_version < '3.11.5'", true},
        {"python_full_version >= '3.11'", false},
        {"python_full_version == '3.11.*'", false},
        {"python_full_version < '3.12.4'", false},
        {"python_full_version < '3.11.3' and sys_platform == 'win32'", false}};
    for (const auto& [marker, expected] : is_undecided) {
        bool told = false;
        auto target = PythonTarget::of({}, "3.11");
        target.on_undecided = [&](const std::string& /*marker*/) { told = true; };
        marker_holds(marker, target);
        EXPECT_EQ(told, expected) << marker;
    }
}

}  // namespace
}  // namespace cudalayer::test
