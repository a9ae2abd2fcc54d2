#include "builder/model/spec/settings.hpp"
#include "builder/stages/resolve/resolver.hpp"
#include "tests/unit/fakes.hpp"

namespace cudalayer::test {
namespace {

class Resolve : public testing::Test {
protected:
    ImagePlan resolve(const RequestSettings& settings) {
        return resolve_image({catalogue, wheels, bases, book, reporter}, {.request = request_from(settings)},
                             Purpose::Build);
    }

    Strings labels(const RequestSettings& settings) {
        const auto image = resolve(settings);
        Strings all;
        for (const auto& layer : image.platforms.at(0).components()) all.push_back(layer.label());
        return all;
    }

    Reporter reporter;
    Catalogue catalogue{{}};
    MemoryWheelFinder wheels;
    MemoryNotes notes;
    RecordBook book{catalogue.files(), notes};
    NoImages images;
    BaseReader bases{images, nullptr, book, catalogue, 1, reporter};
};

TEST_F(Resolve, AsksNoIndexForWhatSpecsPins) {
    EXPECT_EQ(labels({{"cuda", {"12.8"}}, {"components", {"cudnn, runtime"}}}),
              (Strings{"runtime 12.8.90", "nvrtc 12.8.93", "cublas 12.8.4.1", "cudnn 9.8.0.87"}));
    EXPECT_EQ(wheels.questions, 0);
}

TEST_F(Resolve, PinsAnotherVersionFromTheIndex) {
    wheels.add("nvidia-nccl-cu12", "2.1");
    wheels.add("nvidia-nccl-cu12", "2.10");
    EXPECT_EQ(labels({{"cuda", {"12.8"}}, {"components", {"nccl@2.1"}}}), Strings{"nccl 2.1"});
}

TEST_F(Resolve, AConsumersPinsChooseTheToolkit) {
    wheels.add("frame", "1", {"nvidia-cuda-runtime-cu12==12.8.90"});
    wheels.add("frame", "2", {"nvidia-cuda-runtime==13.0.96"});
    EXPECT_EQ(resolve({{"for", {"frame"}}, {"platforms", {"amd64"}}}).platforms[0].cuda.str(), "13.0.2");
    EXPECT_EQ(resolve({{"for", {"frame<2"}}, {"platforms", {"amd64"}}}).platforms[0].cuda.str(), "12.8.1");
}

TEST_F(Resolve, APlanCarriesAllThatDecidesTheMinimalBase) {
    const auto image = resolve({{"cuda", {"12.8"}}});
    const auto& minimal = std::get<MinimalPlan>(image.platforms[0].layers.at(0).content);
    EXPECT_EQ(minimal.timestamp, catalogue.minimal({}).timestamp);
    EXPECT_EQ(minimal.links.at("var/run"), "/run");
}

TEST_F(Resolve, ABadComponentIsRefusedBeforeTheBaseIsOpened) {
    const RequestSettings settings = {{"cuda", {"12.8"}}, {"components", {"cudn"}}, {"base", {"example.test/base"}}};
    EXPECT_THAT([&] { resolve(settings); }, refuses("unknown component 'cudn'"));
}

TEST(Settings, EachReadsBackWhatItWrites) {
    const RequestSettings all = {{"cuda", {"12.8"}},
                                 {"components", {"cudnn@9.1", "runtime"}},
                                 {"deps", {"false"}},
                                 {"for", {"torch==2.8.0", "./a/uv.lock"}},
                                 {"with", {"r"}},
                                 {"extra", {"gpu"}},
                                 {"all-extras", {"true"}},
                                 {"group", {"a", "b"}},
                                 {"no-group", {"c"}},
                                 {"no-dev", {"true"}},
                                 {"package", {"api"}},
                                 {"skip", {"nvidia-*-cu12"}},
                                 {"pre", {"true"}},
                                 {"python", {"3.11"}},
                                 {"venv", {"/opt/venv"}},
                                 {"project", {"."}},
                                 {"install", {"a/r.txt"}},
                                 {"bytecode", {"true"}},
                                 {"copy", {"../model:/data/", "a b:/c"}},
                                 {"writable", {"/app/state", "/data"}},
                                 {"entrypoint", {"[]"}},
                                 {"cmd", {R"(["a b"])"}},
                                 {"workdir", {"/"}},
                                 {"expose", {"53/udp", "80/tcp"}},
                                 {"platforms", {"linux/arm64"}},
                                 {"base", {"archive:b.tar"}},
                                 {"compression", {"zstd:5"}},
                                 {"format", {"docker"}},
                                 {"env", {"A=b c"}},
                                 {"labels", {"k="}},
                                 {"user", {"1:2"}}};
    EXPECT_EQ(settings_of(request_from(all, "/project"), "/project"), all);
    for (const auto& setting : all_settings())
        EXPECT_EQ(all.contains(setting.key), setting.write != nullptr) << setting.key;
    EXPECT_EQ(settings_of({}), RequestSettings());
}

TEST(Settings, AnOptionAddsToAListOfAdditions) {
    ImageSpec image{.request = request_from({{"copy", {"/a:/a", "/b:/b"}}, {"extra", {"gpu"}}})};
    find_setting("copy").apply_option(image, {"/c:/c", "/a:/a"});
    find_setting("extra").apply_option(image, {"web"});
    EXPECT_EQ(settings_of(image.request),
              (RequestSettings{{"copy", {"/a:/a", "/b:/b", "/c:/c"}}, {"extra", {"gpu", "web"}}}));
}

TEST(Settings, AnOptionReplacesTheChoiceOfComponents) {
    ImageSpec image{.request = request_from({{"components", {"cudnn"}}})};
    find_setting("components").apply_option(image, {"runtime"});
    EXPECT_EQ(settings_of(image.request), (RequestSettings{{"components", {"runtime"}}}));
}

}  // namespace
}  // namespace cudalayer::test
