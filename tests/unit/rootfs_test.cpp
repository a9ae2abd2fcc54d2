#include "builder/model/spec/catalogue.hpp"
#include "builder/stages/install/environment.hpp"
#include "layers/config/config_layer.hpp"
#include "layers/rootfs/placing.hpp"
#include "layers/toolkit/toolkit_tree.hpp"
#include "tests/unit/fakes.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

Contents contents_with(const std::string& component) {
    return {Version::parse("12.8.1"), {}, {{component, {"a-1-py3-none-any.whl", Digest::of("")}, {"libz.so.1"}}}};
}

TEST(LoaderCache, SortsAsLdconfigDoes) {
    std::vector<CacheEntry> entries;
    for (const auto* name : {"liba.so.9", "liba.so", "liba.so.10", "libab.so", "liba1.so", "libB.so"})
        entries.push_back({name, "/x", 1});
    Strings names;
    for (const auto& entry : read_loader_cache(write_loader_cache(entries))) names.push_back(entry.name);
    EXPECT_EQ(names, (Strings{"liba1.so", "libab.so", "liba.so.10", "liba.so.9", "liba.so", "libB.so"}));
}

TEST(LoaderCache, ReadsPastTheOldTableAndDropsHwcapEntries) {
    auto bytes = write_loader_cache({{"libb.so", "/fast/b", 1}, {"liba.so", "/a", 1}});
    bytes[48 + 23] = 0x40;
    std::string old("ld.so-1.7.0\0", 12);
    append_le(old, 1, 4);
    old.resize(32);
    EXPECT_EQ(read_loader_cache(old + bytes), (std::vector<CacheEntry>{{"liba.so", "/a", 1}}));
    EXPECT_THROW(read_loader_cache(bytes.substr(0, 80)), Error);
}

Tree config_layer_on(const BaseFacts& facts, Tree paths, const std::string& component) {
    add_parents(paths);
    PathTree base;
    base.add_layer("the base", nodes_in(paths));
    return config_layer(contents_with(component), {}, {.base = &facts, .paths = &base});
}

TEST(ConfigLayer, OurLibrariesComeFirstAndTheBasesFilesStay) {
    const BaseFacts base{.libraries = {{"libz.so.1", "/lib/libz.so.1", loader_flags({})}}, .ld_so_conf = "/opt/lib\n"};
    const auto tree = config_layer_on(base, {{"usr/local/include/CL", Node::folder()}}, "opencl");
    EXPECT_EQ(read_loader_cache(tree.at("etc/ld.so.cache").data).at(0).path, "/usr/local/cuda/lib64/libz.so.1");
    EXPECT_EQ(tree.at("etc/ld.so.conf").data, "include /etc/ld.so.conf.d/*.conf\n/opt/lib\n");
    EXPECT_TRUE(tree.contains("etc/OpenCL/vendors/nvidia.icd"));
    EXPECT_FALSE(tree.contains("usr/local/include/CL"));
}

TEST(ConfigLayer, ReplacesNoLinkOfTheBase) {
    const auto tree = config_layer_on({}, {{"etc/profile.d", Node::link("elsewhere")}}, "runtime");
    EXPECT_FALSE(tree.contains("etc/profile.d"));
    EXPECT_TRUE(tree.contains("etc/elsewhere/cudalayer.sh"));
}

TEST(ConfigLayer, RefusesAFileOfTheBaseWhereItNeedsAFolder) {
    EXPECT_THAT(
        [&] {
            config_layer_on({}, {{"etc/profile.d", Node()}}, "runtime");
        },
        refuses("/etc/profile.d is not a folder"));
}

TEST(Environment, AWindowsFolderIsNamedAsWindowsSeesIt) {
    auto contents = contents_with("opencl");
    contents.platform = Platform::parse("windows-x64");
    Reporter quiet;
    EXPECT_THAT(environment_script(contents, "/mnt/c/it's", "powershell", quiet),
                testing::HasSubstr("$env:OCL = 'C:/it''s'\n"));
    EXPECT_THAT([&] { environment_script(contents_with("runtime"), "/a:b", "sh", quiet); },
                refuses("a search path cannot hold"));
}

TEST(Specs, NoTwoShippedComponentsOwnOnePath) {
    const Catalogue catalogue({});
    MemoryNotes nothing_cached;
    const RecordBook book(catalogue.files(), nothing_cached);
    for (const auto* series : {"12.8", "13.0"}) {
        PathTree owners;
        for (const auto& [component, pins] : catalogue.toolkit(series).pins) {
            if (!catalogue.component(component).instead_of.empty()) continue;  // It never meets the other in an image.
            const ToolkitTree scheme{component};
            const Part part{pins.at({}), scheme, catalogue.component(component).exclude};
            const auto facts = book.facts(part.wheel);
            ASSERT_TRUE(facts && book.record({.parts = {part}})) << part.wheel.file;
            for (const auto& entry : place_in_toolkit(facts->members, scheme, part.exclude).entries)
                EXPECT_NO_THROW(owners.claim_alone(component, entry.path));
        }
    }
}

}  // namespace
}  // namespace cudalayer::test
