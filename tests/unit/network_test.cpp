#include "builder/services/http/client.hpp"
#include "builder/services/index/debian.hpp"
#include "builder/services/registry/challenge.hpp"
#include "builder/services/registry/credentials.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

using http::Url;

TEST(Reference, FollowsDockersRules) {
    const auto digest = "@sha256:" + std::string(64, 'a');
    const std::map<std::string, std::string> cases = {
        {"python", "docker.io/library/python:latest"},
        {"index.docker.io/rocker/r-ver:4.4", "docker.io/rocker/r-ver:4.4"},
        {"localhost/a", "localhost/a:latest"},
        {"localhost:5000", "docker.io/library/localhost:5000"},
        {"[::1]:5000/a__b/c--d:V1", "[::1]:5000/a__b/c--d:V1"},
        {"GHCR.io/a:1" + digest, "ghcr.io/a:1" + digest}};
    for (const auto& [text, full] : cases) {
        EXPECT_EQ(Reference::parse(text).str(), full);
        EXPECT_EQ(Reference::parse(Reference::parse(text).familiar()).str(), full);
    }
    for (const auto* text :
         {"", "a/B", "a:", "a//b", "a/../b", "https://a.io/b", "a:b c", "a@sha256:1", "a.io:99999/b"})
        EXPECT_THROW(Reference::parse(text), Error) << text;
    EXPECT_THAT([] { Reference::parse("me:secret@a.io/b"); }, testing::Not(refuses("secret")));
}

TEST(Challenge, ReadsSeveralWithQuotedCommas) {
    const auto found =
        parse_challenges(R"(Basic realm="a\"b", BEARER Realm="https://a/t?x=1" , scope="r:a:pull,push",service=s)");
    ASSERT_EQ(found.size(), 2);
    EXPECT_EQ(found[0].parameter("realm"), "a\"b");
    EXPECT_EQ(found[1].scheme, "bearer");
    EXPECT_EQ(found[1].parameters, (std::map<std::string, std::string>{
                                       {"realm", "https://a/t?x=1"}, {"scope", "r:a:pull,push"}, {"service", "s"}}));
}

TEST(Url, ShowsOnlyWhatCannotBeAToken) {
    const auto page = Url::parse("https://dl.example/sesame/acme/python/simple").as_folder().below("torch/");
    EXPECT_EQ(page.safe(), "https://dl.example/***/***/python/simple/torch/");
    EXPECT_EQ(page.address(), "https://dl.example/sesame/acme/python/simple/torch/");
    EXPECT_EQ(page.resolve("//cdn.example/signed/torch/torch-1-py3-none-any.whl?s=1").safe(),
              "https://cdn.example/***/torch/torch-1-py3-none-any.whl");
    EXPECT_EQ(Url::parse("https://pypi.example/sesame").safe(), "https://pypi.example/***");
}

TEST(Url, KeepsSecretsToItsOrigin) {
    const auto url = Url::parse("https://me:p%40ss@Index.example/simple/a/?token=1");
    EXPECT_EQ(url.safe(), "https://Index.example/simple/a/");
    EXPECT_EQ(url.authorization(), http::basic_authorization("me", "p@ss"));
    EXPECT_EQ(url.resolve("https://index.example:443/f").authorization(), url.authorization());
    for (const auto* other : {"https://index.example:8443/f", "http://index.example/f", "//files.example/f"})
        EXPECT_EQ(url.resolve(other).authorization(), "") << other;
    EXPECT_THROW(url.resolve("file:///etc/passwd"), Error);
    EXPECT_TRUE(Url::parse("http://127.0.0.2:1/").is_loopback());
    EXPECT_FALSE(Url::parse("http://127.example/").is_loopback());
}

TEST(Backoff, GrowsAndKeepsRetryAfter) {
    using namespace std::chrono_literals;
    EXPECT_EQ(http::retry_delay(0, 0, "", 0), 125ms);
    EXPECT_EQ(http::retry_delay(3, 1, "soon", 0), 2s);
    EXPECT_EQ(http::retry_delay(50, 1, "", 0), 30s);
    EXPECT_EQ(http::retry_delay(0, 1, "Thu, 01 Jan 1970 00:01:00 GMT", 15), 45s);
    EXPECT_EQ(http::retry_delay(0, 1, "86400", 0), 120s);
}

TEST(Credentials, DockerHubsSpellingsAndPodmansNamespaces) {
    setenv("DOCKER_AUTH_CONFIG",
           R"({"auths": {"https://index.docker.io/v1/": {"auth": "aHViOmE6Yg=="}, "a.example": {"username": "all"},
                                               "a.example/team": {"username": "team"}}})",
           1);
    EXPECT_EQ(find_credentials(Reference::parse("python")).password, "a:b");
    EXPECT_EQ(find_credentials(Reference::parse("a.example/team/x")).user, "team");
    EXPECT_EQ(find_credentials(Reference::parse("a.example/teams/x")).user, "all");
    unsetenv("DOCKER_AUTH_CONFIG");
}

TEST(DebianMirror, TheSnapshotComesLastAndNeverAfterANamedMirror) {
    const auto urls = [](const std::string& named, const std::string& built_in) {
        Strings texts;
        for (const auto& url :
             package_urls({"debian-security/pool/a+b.deb"}, {"https://old.example/archive", "2026"}, named, built_in))
            texts.push_back(url.wire());
        return texts;
    };
    const std::string snapshot = "https://old.example/archive/debian-security/2026/pool/a%2Bb.deb";
    EXPECT_THAT(urls("", ""), testing::ElementsAre(testing::StrCaseEq(snapshot)));
    EXPECT_THAT(
        urls("", "http://b.example"),
        testing::ElementsAre(testing::StartsWith("http://b.example/debian-security/"), testing::StrCaseEq(snapshot)));
    EXPECT_THAT(urls("http://n.example/x", "http://b.example"),
                testing::ElementsAre(testing::StartsWith("http://n.example/x/debian-security/")));
}

}  // namespace
}  // namespace cudalayer::test
