#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "builder/stages/resolve/package_layers.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

std::string deflated_by_us(const std::vector<std::string>& pieces) {
    StringSink blob;
    NullSink tar;
    const auto encoder = deflated_gzip(blob, tar);
    for (const auto& piece : pieces) encoder->write(piece);
    encoder->finish("");
    return blob.text;
}

// Text with matches of every length, at distances on both sides of the window's edge, over several blocks.
std::string repetitive_text() {
    std::string text = Digest::of("seed").hex();
    for (std::size_t i = 0; text.size() < 2'500'000; ++i) {
        const auto distance = std::min(text.size(), 1 + i * 7919 % 33'000);
        for (std::size_t count = i % 300; count > 0; --count) text += text[text.size() - distance];
        text += Digest::of(std::to_string(i)).hex().substr(0, i % 9) + static_cast<char>(i);
    }
    return text;
}

RC_GTEST_PROP(DeflatedGzip, ZlibReadsWhatItWrites, (const std::vector<std::string>& pieces)) {
    auto twice = pieces;
    twice.insert(twice.end(), pieces.begin(), pieces.end());
    RC_ASSERT(gunzip(deflated_by_us(twice)) == join(twice, ""));
}

TEST(DeflatedGzip, ItsBytesNeverChange) {
    const auto text = repetitive_text();
    const auto blob = deflated_by_us({text});
    EXPECT_TRUE(gunzip(blob) == text);
    EXPECT_LT(blob.size(), text.size() / 3);
    EXPECT_TRUE(deflated_by_us({text.substr(0, 77), text.substr(77)}) == blob);
    EXPECT_EQ(Digest::of(blob).hex(), "0a236d25a404d44b5a731f46914140c7c635d38981e4bbd1c264a6063d69cf0d");
}

TEST(VenvInstall, ItsBytesNeverChange) {
    MemoryBytes wheel(
        wheel_of({member("a/b.py", "x"), member("a-1.data/scripts/c", "#!python\ny"),
                  member("a-1.dist-info/METADATA", "Name: a\n"), member("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\n"),
                  member("a-1.dist-info/entry_points.txt", "[console_scripts]\nd = a.b:e\n")}));
    NullSink out;
    const auto packed = pack_layer(
        {.parts = {{{"a-1-py3-none-any.whl"}, VenvInstall{"venv", "3.12"}}}},
        [&](const Pin& /*pin*/, const auto& work) { work(wheel); }, {}, out);
    EXPECT_EQ(packed.diff_id.value_or(Digest()).hex(),
              "184b466f90cdcc1f91afd9b0b6530bcff5907964c9229f4d6b5560c045ddd8eb");
}

TEST(PackageLayers, ANewSmallWheelMovesOneLayer) {
    std::vector<Pin> wheels;
    wheels.reserve(101);
    for (std::uint64_t i = 0; i < 100; ++i)
        wheels.push_back({fmt::format("p{}-1-py3-none-any.whl", i), Digest::of(std::to_string(i)), i * 200'000});
    const auto keys = [&] {
        std::set<Digest> all;
        for (const auto& layer : group_packages(wheels, {"venv", "3.12"}, {}, 30, Twins(SpecFiles({}))))
            all.insert(layer.key().value());
        return all;
    };
    auto before = keys();
    EXPECT_EQ(before.size(), 30 + bucket_count);
    wheels.push_back({"new-1-py3-none-any.whl", Digest::of("new"), 1});
    before.merge(keys());
    EXPECT_EQ(before.size(), 30 + bucket_count + 1);
}

PlatformPlan plan_with(const std::map<std::string, std::uint64_t>& sizes) {
    std::vector<Pin> wheels;
    wheels.reserve(sizes.size());
    for (const auto& [name, size] : sizes) wheels.push_back({name + "-1-py3-none-any.whl", Digest::of(name), size});
    const Twins twins(SpecFiles({}));
    PlatformPlan plan{.layers = group_packages(wheels, {"venv", "3.12"}, {}, 30, twins)};
    plan.layers.push_back({Role::Config, ConfigLayer()});
    order_layers(plan, twins);
    return plan;
}

FileLayers files_of_size(const std::string& name, std::uint64_t size, bool stays_on_top = false) {
    return {.layers = {{.role = Role::Copy, .content = FileLayer(), .name = name}},
            .size = size,
            .stays_on_top = stays_on_top};
}

TEST(LayerOrder, AGpuBuildWinsOverItsCpuTwinWhateverTheirSizes) {
    for (const std::uint64_t cpu : {1, 20'000'000, 900'000'000}) {
        for (const std::uint64_t gpu : {2, 300'000'000}) {
            const auto packages = plan_with({{"onnxruntime", cpu}, {"onnxruntime_gpu", gpu}}).packages();
            EXPECT_EQ(packages.at(1).wheel.file, "onnxruntime_gpu-1-py3-none-any.whl") << cpu << " " << gpu;
        }
    }
}

TEST(LayerOrder, LargeDataLiesAmongTheLargeWheelsAndTheRestOnTop) {
    auto plan = plan_with({{"torch", 900'000'000}, {"numpy", 17'000'000}, {"six", 11'000}});
    add_file_layers(plan, {files_of_size("settings", 300), files_of_size("voices", 50'000'000),
                           files_of_size("patch", 60'000'000, true), files_of_size("weights", 5'000'000'000)});
    Strings labels;
    for (const auto& layer : plan.layers) labels.push_back(split_once(layer.label(), ",").first);
    EXPECT_EQ(labels, (Strings{"weights", "package torch 1", "voices", "package numpy 1", "packages", "config layer",
                               "settings", "patch"}));
}

}  // namespace
}  // namespace cudalayer::test
