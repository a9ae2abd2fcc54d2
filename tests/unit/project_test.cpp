#include "builder/model/project/application.hpp"
#include "builder/model/project/project_layout.hpp"
#include "tests/unit/python_files.hpp"

namespace cudalayer::test {
namespace {

class ProjectFolder : public PythonFileTest {
protected:
    ProjectFolder() : PythonFileTest("uv.lock") {}

    static std::string project(const std::string& name, const std::string& more = "") {
        return fmt::format("[project]\nname = '{}'\nversion = '1'\n{}\n", name, more);
    }

    Request request(const std::string& below = ".") const { return {.project = full_path(folder.path() / below)}; }
    std::string base(const std::string& below = ".") const { return name_of(with_defaults(request(below)).base.str()); }

    std::string error_of_reading() const {
        return whole_error([&] { read_application(request(), PythonTarget::of({}, "3.11.2")); });
    }

    // With these lines below [package.metadata]. The project depends on the packages a and my-lib.
    void lock_with(const std::string& metadata, const std::string& top = "") const {
        write_file(file, fmt::format(R"(version = 1
            revision = 3
            requires-python = '>=3.11'
            {}
            [[package]]
            name = 'a'
            [[package]]
            name = 'my-lib'
            version = '1.0'
            [[package]]
            name = 'app'
            version = '1'
            source.virtual = '.'
            dependencies = [{{ name = 'a' }}, {{ name = 'my-lib' }}]
            [package.metadata]
            {})",
                                     top, metadata));
    }
};

TEST_F(ProjectFolder, ReadsEachFormOfPythonVersion) {
    write_beside("pyproject.toml", project("app", "requires-python = '>=3.9'"));
    lock_with("");
    const StringMap cases = {{"3.13.1", "3.13"},
                             {"313", "3.13"},
                             {"cpython@3.13", "3.13"},
                             {"python3.13", "3.13"},
                             {"cpython-3.13.1-macos-aarch64-none", "3.13"},
                             {"3.14.0rc1", "3.14"},
                             {">=3.11,<3.13", "3.11"},
                             {"my-venv\n3.10\n3.12", "3.10"},
                             {"system", "3.9"},
                             {"3", "3.9"}};
    for (const auto& [text, series] : cases) {
        write_beside(".python-version", text);
        EXPECT_EQ(base(), "python:" + series + "-slim") << text;
    }
    for (const auto* text : {"pypy@3.10", "3.13t", "3.8"}) {
        write_beside(".python-version", text);
        EXPECT_THAT(whole_error([&] { base(); }), HasSubstr(".python-version")) << text;
    }
}

TEST_F(ProjectFolder, NamesThePatchLevelWhereLaterOnesAreRuledOut) {
    write_beside("pyproject.toml", project("app", "requires-python = '==3.11.4'"));
    lock_with("");
    EXPECT_EQ(base(), "python:3.11.4-slim");
}

TEST_F(ProjectFolder, KeepsAnEarlierDefaultBaseWhileItsPythonFits) {
    write_beside("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.10'");
    write_beside("poetry.lock", "");
    const auto earlier = ImageName::parse("python:3.12-slim", {});
    EXPECT_EQ(base(), "python:3.10-slim");
    EXPECT_EQ(with_defaults(request(), &earlier).base.str(), earlier.str());
    write_beside(".python-version", "3.11");
    EXPECT_THAT(with_defaults(request(), &earlier).base.str(), HasSubstr("3.11"));
}

TEST_F(ProjectFolder, FindsTheLockAndThePythonOfAMembersWorkspace) {
    write_beside("pyproject.toml", "[tool.uv.workspace]\nmembers = ['./libs/*/']\nexclude = ['libs/own']");
    write_beside("libs/a/pyproject.toml", project("a", "requires-python = '>=3.9'"));
    write_beside("libs/b/pyproject.toml", project("b", "requires-python = '>=3.11'"));
    write_beside("libs/own/pyproject.toml", project("own", "requires-python = '>=3.14'"));
    write_beside("libs/a/uv.lock", "left behind");
    lock_with("");
    EXPECT_EQ(python_lock_of(request("libs/a")), full_path(file));
    EXPECT_EQ(base("libs/a"), "python:3.11-slim");
    write_beside(".python-version", "3.13");
    EXPECT_EQ(base("libs/a"), "python:3.13-slim");
    EXPECT_THAT(whole_error([&] { python_lock_of(request("libs/own")); }), HasSubstr("has no uv.lock"));
}

TEST_F(ProjectFolder, IsNotStaleAfterARespelling) {
    write_beside("pyproject.toml",
                 project("App",
                         "requires-python = '>=3.11.0'\ndependencies = [\"My_Lib [b, A] (<2.0, >=1) ; "
                         "platform_system == 'Linux' and python_version > '3.9'\"]"));
    lock_with(
        "requires-dist = [{ name = 'my-lib', extras = ['a', 'b'], specifier = '>=1.0,<2', marker = \"sys_platform == "
        "'linux'\" }]");
    EXPECT_EQ(error_of_reading(), "");
}

TEST_F(ProjectFolder, ComparesARepositoryWithoutItsLogin) {
    lock_with("requires-dist = [{ name = 'a', git = 'https://git.test/a?subdirectory=x%2Fy&rev=v1' }]");
    write_beside("pyproject.toml",
                 project("app", "dependencies = ['a @ git+https://ada:sesame@git.test/a@v1#subdirectory=x/y']"));
    EXPECT_EQ(error_of_reading(), "");
    write_beside("pyproject.toml",
                 project("app", "dependencies = ['a @ git+https://ada:sesame@git.test/a@v2#subdirectory=x/y']"));
    EXPECT_THAT(error_of_reading(), AllOf(HasSubstr("rev=v2"), Not(HasSubstr("sesame"))));
}

TEST_F(ProjectFolder, NamesEveryChangeAtOnce) {
    lock_with("requires-dist = [{ name = 'gone' }, { name = 'torch', index = 'https://wheels.test/cpu' }]",
              "supported-markers = [\"sys_platform == 'linux'\"]");
    write_beside("pyproject.toml",
                 project("app",
                         "dependencies = ['torch', 'new']\n[dependency-groups]\nserve = []\n[tool.uv]\n"
                         "sources.torch.index = 'gpu'\nindex = [{ name = 'gpu', url = 'https://wheels.test/cu128' }]"));
    EXPECT_EQ(error_of_reading().substr(0, error_of_reading().rfind('\n')), R"(uv.lock is out of date
app requires no gone, but the lock was made for gone
app requires new, which the lock lacks
app requires torch from https://wheels.test/cu128, but the lock was made for torch from https://wheels.test/cpu
new among the groups of app: serve
'environments' has changed)");
}

TEST_F(ProjectFolder, TakesExtrasThatABackendHasExpanded) {
    write_beside(
        "pyproject.toml",
        "[project]\nname = 'app'\ndynamic = ['version']\noptional-dependencies = { a = ['x'], all = ['app[a]'] }");
    write_file(
        file,
        "version = 1\nrevision = 3\n[[package]]\nname = 'app'\nsource.virtual = '.'\n[package.metadata]\n"
        "provides-extras = ['a', 'all']\n"
        "requires-dist = [{ name = 'x', marker = \"extra == 'a'\" }, { name = 'x', marker = \"extra == 'all'\" }]");
    EXPECT_EQ(error_of_reading(), "");
}

TEST_F(ProjectFolder, RefusesAGroupThatIncludesItself) {
    lock_with("");
    write_beside("pyproject.toml",
                 project("app", "[dependency-groups]\na = [{ include-group = 'b' }]\nb = [{ include-group = 'A' }]"));
    EXPECT_THAT(error_of_reading(), HasSubstr("the group 'a' includes itself"));
}

TEST_F(ProjectFolder, RefusesABaseWhosePatchLevelIsTooOld) {
    write_beside("pyproject.toml", project("app"));
    write_beside("pylock.toml", "lock-version = '1.0'\nrequires-python = '>=3.11.4'");
    EXPECT_THAT(error_of_reading(), HasSubstr("is for Python >=3.11.4"));
}

TEST(Toml, ReadsVersion11) {
    const auto top = Table::parse("a.toml", "a = {\n  b = \"\\e\\x41\",\n}\nc = 07:30\n");
    EXPECT_EQ(top.table("a").text("b"),
              "\x1b"
              "A");
}

TEST(Toml, CountsOnlyTheDotsOfAKey) {
    const std::string dots(70, '.');
    const auto numbers = join(Strings(70, "1.5"));
    EXPECT_NO_THROW(
        Table::parse("a.toml", "a = \"\"\"\n" + dots + "\"\"\"\"\nb = '''\n" + dots + "'''\nc = [" + numbers + "]"));
    EXPECT_THAT([&] { Table::parse("a.toml", "a = '''\"'''\n" + join(Strings(70, "k"), ".") + " = 1"); },
                refuses("nested deeper"));
}

}  // namespace
}  // namespace cudalayer::test
