#include <gmock/gmock.h>

#include "builder/model/files/docker_ignore.hpp"
#include "builder/model/files/file_rules.hpp"
#include "builder/model/files/git_ignore.hpp"
#include "layers/util/error.hpp"

namespace cudalayer::test {
namespace {

DockerIgnore docker_rules(const std::string& text, const ImagePath& walked = {}) {
    DockerIgnore rules;
    rules.add(".dockerignore", text, walked);
    return rules;
}

DockerIgnore::Verdict verdict_on(const DockerIgnore& rules, const ImagePath& path) {
    return path.is_root() ? DockerIgnore::Verdict() : rules.judge(path, verdict_on(rules, path.parent()));
}

TEST(DockerIgnore, PatternsMeanWhatTheyMeanToMoby) {
    struct Case {
        const char* text;
        const char* path;
        bool is_excluded;
    };
    for (const auto& [text, path, is_excluded] : std::vector<Case>{{"*.md", "sub/a.md", false},
                                                                   {"**/build/**", "bin/build", false},
                                                                   {"**/build/**", "build/a/b", true},
                                                                   {"?.txt", "é.txt", true},
                                                                   {"[!a]", "a", true},
                                                                   {"[!a]", "b", false},
                                                                   {"[^a]", "b", true},
                                                                   {"a**/x", "a/b/x", true},
                                                                   {"**.log", "a/b.log", true},
                                                                   {"**.l?g", "a/b.log", false},
                                                                   {"../a", "a", false},
                                                                   {"/../a", "a", true},
                                                                   {"./b/../a/", "a/x", true},
                                                                   {" #a", "#a", true},
                                                                   {"#a", "#a", false},
                                                                   {"\\[a]", "[a]", true},
                                                                   {"a\n! a/b", "a/b/c", false},
                                                                   {"a\n!a/b\n**/c", "a/b/c", true},
                                                                   {"**/x\n!a", "a/x", true}})
        EXPECT_EQ(verdict_on(docker_rules(text), path).is_excluded, is_excluded) << text << " on " << path;
}

TEST(DockerIgnore, AnExcludedFolderIsEnteredOnlyWhereALaterLineReachesIntoIt) {
    const auto is_entered = [](const std::string& text) {
        const auto rules = docker_rules(text);
        return rules.may_let_in_below("data", verdict_on(rules, "data"));
    };
    EXPECT_TRUE(is_entered("*\n!data/a"));
    EXPECT_TRUE(is_entered("data\n!**/*.md"));
    EXPECT_FALSE(is_entered("*\n!*.py\n!database/a"));
    EXPECT_FALSE(is_entered("!data/a\ndata"));
}

TEST(DockerIgnore, OnlyAPathWithNoWildcardIsNamed) {
    const auto rules = docker_rules("!w/a.pt\n!w/*.env\n!w/sub/\\*\n!other", "w");
    EXPECT_TRUE(rules.names("a.pt"));
    EXPECT_TRUE(rules.names("sub/*"));
    EXPECT_TRUE(rules.names_below("sub"));
    EXPECT_FALSE(rules.names("prod.env"));
    EXPECT_FALSE(rules.names("other"));
}

TEST(DockerIgnore, MalformedPatternsAreRefused) {
    for (const auto* text : {"[", "[]", "[a", "[a-]", "[-a]", "[^]", "a\\", "a\\b"})
        EXPECT_THROW(docker_rules(text), Error) << text;
}

TEST(DockerIgnore, ManyWildcardsCostLittle) {
    const DockerPattern pattern(join(Strings(200, "**/a"), "/") + "/b");
    EXPECT_FALSE(pattern.matches(join(Strings(199, "a"), "/") + "/b"));
    EXPECT_TRUE(pattern.matches(join(Strings(400, "a"), "/") + "/b"));
}

TEST(GitIgnore, ManyWildcardsCostLittle) {
    GitIgnore rules;
    rules.add(join(Strings(200, "**/a"), "/") + "/b", {});
    EXPECT_FALSE(rules.ignores(join(Strings(199, "a"), "/") + "/b", false));
    EXPECT_TRUE(rules.ignores(join(Strings(400, "a"), "/") + "/b", false));
}

TEST(PathPatterns, MatchWholePartsAtTheEndOfAPathInAnyCase) {
    const PathPatterns patterns({"Token", "*.env", ".docker/config.json", ".ssh/"});
    for (const auto* path : {"token", "/a/TOKEN", "a/b.env", "a/.docker/config.json", ".ssh/keys/a"})
        EXPECT_TRUE(patterns.match(path)) << path;
    for (const auto* path :
         {"a-token", "token/a", "b.env/a", "config.json", "my.docker/config.json", ".ssh", "a.ssh/b"})
        EXPECT_FALSE(patterns.match(path)) << path;
}

TEST(PathPatterns, ABackupMatchesWhatItsOriginalWould) {
    const PathPatterns patterns({".env", "kaggle.json"});
    for (const auto* path : {".env~", "#.env#", ".env copy", ".env.swp", "kaggle (1).json", "kaggle - Copy.json",
                             ".kaggle.json.swp", "kaggle.json.1699.backup"})
        EXPECT_TRUE(patterns.match(path)) << path;
    for (const auto* path : {"~", "##", ".bak", "kaggle.json.py", "kaggle notes.json"})
        EXPECT_FALSE(patterns.match(path)) << path;
}

}  // namespace
}  // namespace cudalayer::test
