// Downloads and uploads, against servers that are functions.

#include "layers/os/staging.hpp"
#include "tests/unit/fakes.hpp"

namespace cudalayer::test {
namespace {

class Transfers : public testing::Test {
protected:
    std::string download() {
        const auto get = [&](http::Request request) {
            request.url = http::Url::parse("http://127.0.0.1/file");
            return client.send(request);
        };
        const auto explain = [](const http::Response& response) { return Error("status {}", response.status); };
        const Pin pin{"file", Digest::of(content), content.size()};
        StringSink bytes;
        read_package([&] { return store.open(pin, [&] {
                               return Remote{get, explain};
                           }); },
                     [&](Package& package) { bytes.text = package.read(0, package.size()); });
        return bytes.text;
    }

    // A registry that takes uploads, unless `refuse` gives a status for a request.
    void serve_registry(const std::function<long(const http::Request&, const std::string& body)>& refuse) {
        transport.answer = [this, refuse](const http::Request& request, const std::string& body) -> http::Response {
            if (const auto status = refuse(request, body)) return {status};
            if (request.method == "POST") received.clear();
            received += body;
            if (request.method == "HEAD") return {404};
            if (request.method != "PUT") return {.status = 202, .headers = {{"location", "/upload"}}};
            return {.status = 201, .headers = {{"docker-content-digest", Digest::of(received).str()}}};
        };
    }

    void upload() {
        Repository repository(Reference::parse("127.0.0.1/a"), Repository::Access::Push, client);
        Uploader(repository).upload(BlobId::of(content), [&](Sink& out) {
            out.write(content);
            return BlobId::of(content);
        });
    }

    std::string content = std::string(600'000, 'x') + "end";
    std::string received;
    Reporter reporter;
    ScriptedTransport transport;
    http::Client client{transport, {.retries = 1, .patience = {}}, reporter};
    StagingFolder cache{fs::temp_directory_path()};
    Store store{{cache.path()}, client};
};

TEST_F(Transfers, ADownloadIsKeptForTheNextReader) {
    transport.answer = [&](const auto&, const auto&) { return http::Response{.status = 200, .body = content}; };
    EXPECT_TRUE(download() == content && download() == content);
    EXPECT_EQ(transport.log.size(), 1);
}

TEST_F(Transfers, ADownloadThatIsCutOffResumes) {
    transport.answer = [&](const http::Request& request, const auto&) -> http::Response {
        if (request.headers.empty()) return {.status = 200, .body = content.substr(0, 1000)};
        EXPECT_EQ(request.headers, Strings{"Range: bytes=1000-"});
        return {
            .status = 206, .headers = {{"content-range", "bytes 1000-600002/600003"}}, .body = content.substr(1000)};
    };
    EXPECT_TRUE(download() == content);
}

TEST_F(Transfers, AWrongDownloadIsFetchedOnceMoreAndNeverKept) {
    transport.answer = [&](const auto&, const auto&) {
        return http::Response{.status = 200, .body = "y" + content.substr(1)};
    };
    EXPECT_THAT([&] { download(); }, refuses("its hash is wrong"));
    EXPECT_EQ(transport.log.size(), 2);
    EXPECT_FALSE(store.has(Digest::of(content)));
}

TEST_F(Transfers, ARateLimitIsWaitedOutForAMinuteByDefault) {
    EXPECT_GE(http::Options().patience, std::chrono::minutes(1));
    http::Client patient(transport, {.retries = 0}, reporter);
    transport.answer = [&](const auto&, const auto&) { return http::Response{transport.log.size() < 3 ? 429 : 200}; };
    EXPECT_TRUE(patient.fetch({}).ok());
}

TEST_F(Transfers, ARateLimitNamesAMirrorForDockerHubAlone) {
    setenv("DOCKER_AUTH_CONFIG", R"({"auths": {"docker.io": {"username": "a"}, "a.example": {"username": "a"}}})", 1);
    const auto advice = [&](const char* image) {
        return Repository(Reference::parse(image), Repository::Access::Pull, client).refusal("read", {429}).advice();
    };
    EXPECT_THAT(advice("python"), testing::EndsWith("; pass --registry-mirror, or try again later"));
    EXPECT_THAT(advice("a.example/python"), testing::EndsWith("; try again later"));
    unsetenv("DOCKER_AUTH_CONFIG");
}

TEST_F(Transfers, AnUploadIsOnePatch) {
    serve_registry([](const auto&, const auto&) { return 0; });
    upload();
    EXPECT_TRUE(received == content);
    EXPECT_EQ(transport.log, (Strings{"GET", "POST", "PATCH", "PUT"}));
}

TEST_F(Transfers, AnUploadThatMayNotPatchIsOnePut) {
    serve_registry([](const http::Request& request, const auto&) { return request.method == "PATCH" ? 405 : 0; });
    upload();
    EXPECT_TRUE(received == content);
}

TEST_F(Transfers, AnUploadThatIsTooLargeGoesInSmallerChunks) {
    serve_registry([](const auto&, const std::string& body) { return body.size() > 200'000 ? 413 : 0; });
    upload();
    EXPECT_TRUE(received == content);
}

TEST_F(Transfers, AChunkThatGets416IsMadeSmaller) {
    serve_registry([](const http::Request& request, const std::string& body) {
        if (body.size() <= 200'000) return 0;
        return request.method == "PATCH" ? 416 : 413;
    });
    upload();
    EXPECT_TRUE(received == content);
}

TEST_F(Transfers, ARegistryThatAnswers416ToEveryChunkGetsOnePutAfterFourSizes) {
    int chunks = 0;
    serve_registry([&](const http::Request& request, const std::string& body) {
        if (request.method == "PATCH") chunks += request.produce ? 0 : 1;
        if (request.method == "PATCH") return 416;
        return chunks == 0 && !body.empty() ? 413 : 0;
    });
    upload();
    EXPECT_TRUE(received == content);
    EXPECT_EQ(chunks, 4);
}

TEST_F(Transfers, AnUploadThatIsRefusedInEveryWayEnds) {
    serve_registry([](const auto&, const std::string& body) { return body.empty() ? 0 : 416; });
    EXPECT_THAT([&] { upload(); }, refuses("answered 416"));
    EXPECT_EQ(std::count(transport.log.begin(), transport.log.end(), "POST"), 7);
}

TEST_F(Transfers, ALateRefusalOfAStreamDoesNotUndoTheChangeToChunks) {
    int whole_bodies = 0;
    serve_registry([&](const http::Request& request, const auto&) {
        if (!request.produce) return 0;
        if (request.method == "PATCH") return 416;
        ++whole_bodies;
        return 413;
    });
    Repository repository(Reference::parse("127.0.0.1/a"), Repository::Access::Push, client);
    Uploader uploader(repository);
    bool is_overtaken = false;
    const Producer produce = [&](Sink& out) {
        if (!std::exchange(is_overtaken, true)) uploader.upload(BlobId::of(content), produce);
        out.write(content);
        return BlobId::of(content);
    };
    uploader.upload(BlobId::of(content), produce);
    EXPECT_EQ(whole_bodies, 1);
}

TEST_F(Transfers, AnUploadWithNoReceiptIsNoSuccess) {
    serve_registry([](const http::Request& request, const auto&) { return request.method == "PUT" ? 200 : 0; });
    EXPECT_THAT([&] { upload(); }, refuses("not with a receipt for the blob"));
}

TEST_F(Transfers, ExhaustionEndsADownloadWithNoSecondTry) {
    transport.answer = [](const auto&, const auto&) -> http::Response { throw Exhausted("no memory"); };
    EXPECT_THAT([&] { download(); }, testing::ThrowsMessage<Exhausted>(testing::StrEq("file: no memory")));
    EXPECT_EQ(transport.log.size(), 1);
}

TEST_F(Transfers, ExhaustionIsNotTakenForARefusedMount) {
    serve_registry([](const http::Request& request, const auto&) -> long {
        if (request.method == "POST") throw Exhausted("no memory");
        return 0;
    });
    Repository repository(Reference::parse("127.0.0.1/a"), Repository::Access::Push, client);
    EXPECT_THROW(Uploader(repository).mount(Digest::of(content), "b"), Exhausted);
}

TEST_F(Transfers, ExhaustionIsNotSwallowedWhileASessionIsAbandoned) {
    serve_registry([](const http::Request& request, const auto&) -> long {
        if (request.method == "DELETE") throw Exhausted("no memory");
        return 0;
    });
    Repository repository(Reference::parse("127.0.0.1/a"), Repository::Access::Push, client);
    EXPECT_THROW(Uploader(repository).check(), Exhausted);
}

// A registry and its token service. A token does not say how long it lasts, and expires when the test says so.
class ExpiringTokens final : public http::Transport {
public:
    http::Response exchange(const http::Request& request, std::chrono::seconds /*stall_limit*/) override {
        const auto token = fmt::format("t{}", generation_);
        if (request.url.wire().starts_with("http://127.0.0.1/token"))
            return {.status = 200, .url = request.url, .body = R"({"token": ")" + token + R"("})"};
        NullSink body;
        if (request.produce) request.produce(body);
        if (request.authorization() == fmt::format("Bearer t{}", generation_)) return {202, request.url};
        return {401, request.url, {{"www-authenticate", R"(Bearer realm="http://127.0.0.1/token")"}}};
    }
    void expire() { ++generation_; }

private:
    int generation_ = 0;
};

TEST_F(Transfers, ABodyThatIsMadeAgainTakesNoTokenThatExpiredMeanwhile) {
    ExpiringTokens registry;
    http::Client own_client(registry, {}, reporter);
    Repository repository(Reference::parse("127.0.0.1/a"), Repository::Access::Push, own_client);
    const auto url = repository.url("blobs/uploads/1");
    int times_made = 0;
    const auto slowly = [&](Sink& out) {
        ++times_made;
        repository.send({.url = url});  // as another upload would, which renews the token
        registry.expire();
        out.write(content);
    };
    EXPECT_TRUE(repository.send({.method = "PATCH", .url = url, .produce = slowly}).ok());
    EXPECT_EQ(times_made, 2);
}

// The token's error ends the request before it connects.
Strings steps_until_the_token(const Strings& writes) {
    Strings steps;
    http::Request request{.method = "PATCH", .url = http::Url::parse("http://127.0.0.1:9/")};
    request.authorization = []() -> std::string { throw Error("no token"); };
    request.produce = [&](Sink& out) {
        for (const auto& bytes : writes) {
            steps.push_back("write " + bytes);
            out.write(bytes);
        }
        steps.emplace_back("end");
    };
    EXPECT_THAT([&] { http::curl_transport()->exchange(request, std::chrono::seconds(1)); }, refuses("no token"));
    return steps;
}

TEST(CurlTransport, AsksForTheTokenAtTheFirstByte) {
    EXPECT_EQ(steps_until_the_token({"", "a", "b"}), (Strings{"write ", "write a"}));
}

TEST(CurlTransport, AsksForTheTokenAtTheEndOfAnEmptyBody) {
    EXPECT_EQ(steps_until_the_token({}), Strings{"end"});
    EXPECT_EQ(steps_until_the_token({""}), (Strings{"write ", "end"}));
}

}  // namespace
}  // namespace cudalayer::test
