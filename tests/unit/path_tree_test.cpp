#include "layers/rootfs/known_paths.hpp"
#include "layers/rootfs/placing.hpp"
#include "layers/rootfs/writable.hpp"
#include "layers/util/json.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

class OnABase : public testing::Test {
protected:
    OnABase() {
        add_parents(base);
        paths.add_layer("the base", nodes_in(base));
    }

    Tree base = {{"bin", Node::link("usr/bin")},
                 {"usr/bin/sh", Node::link("busybox")},
                 {"usr/bin/busybox", Node()},
                 {"tmp", Node::folder(01777)},
                 {"home/ada", {Node::Kind::Folder, 0700, "", 1000, 1000}},
                 {"home/ada/up", Node::link("../../../tmp")},
                 {"dangling", Node::link("/srv/data")},
                 {"loop", Node::link("loop")}};
    PathTree paths;
};

TEST_F(OnABase, AFileGoesWhereALinkLeadsAndTheLinkStays) {
    EXPECT_EQ(placed_on(paths, Tree{{"tool", Node::file("t")}}, "bin"),
              (Tree{{"usr", Node::folder()}, {"usr/bin", Node::folder()}, {"usr/bin/tool", Node::file("t")}}));
}

TEST_F(OnABase, AFolderThatIsThereKeepsItsModeAndOwner) {
    const auto placed = placed_on(paths, Tree{{"tmp", Node::folder()}, {"home/ada/notes/a", Node()}});
    EXPECT_EQ(placed.at("tmp"), base.at("tmp"));
    EXPECT_EQ(placed.at("home/ada"), base.at("home/ada"));
    EXPECT_EQ(placed.at("home/ada/notes"), Node::folder());
}

TEST_F(OnABase, ALinkCannotLeadAboveTheRoot) { EXPECT_EQ(paths.real_folder("home/ada/up/a"), "tmp/a"); }

TEST_F(OnABase, TheTargetOfADanglingLinkIsMade) {
    EXPECT_EQ(placed_on(paths, Tree{{"a", Node()}}, "dangling"),
              (Tree{{"srv", Node::folder()}, {"srv/data", Node::folder()}, {"srv/data/a", Node()}}));
}

TEST_F(OnABase, AFileCannotReplaceAFolder) {
    EXPECT_THAT([&] { placed_on(paths, Tree{{"tmp", Node()}}); }, refuses("/tmp is a folder of the base"));
    EXPECT_THAT([&] { placed_on(paths, Tree{{"tmp", Node::link("a")}}); }, refuses("a link cannot replace"));
    EXPECT_THAT([&] { placed_on(paths, Tree{{"bin", Node()}}); }, refuses("/bin is a link of the base to a folder"));
}

TEST_F(OnABase, AFolderCannotReplaceAFile) {
    EXPECT_THAT(
        [&] {
            placed_on(paths, Tree{{"bin/sh/a/b", Node()}});
        },
        refuses("/usr/bin/busybox is not a folder, but a file of the base"));
}

TEST_F(OnABase, ACircleOfLinksIsNamed) {
    EXPECT_THAT([&] { paths.real_folder("loop/a"); }, refuses("the link /loop of the base leads in a circle"));
}

TEST_F(OnABase, LinksCannotBringAFileAndAFolderTogether) {
    EXPECT_THAT([&] { placed_on(paths, Tree{{"bin/a", Node()}, {"usr/bin/a/b", Node()}}); }, refuses("/usr/bin/a"));
    EXPECT_THAT([&] { placed_on(paths, Tree{{"bin/a/b", Node()}, {"usr/bin/a", Node()}}); }, refuses("/usr/bin/a"));
}

TEST_F(OnABase, WhatIsReplacedIsToldByItsRealPath) {
    std::vector<ImagePath> replaced;
    placed_on(paths, Tree{{"sh", Node()}, {"new", Node()}}, "bin",
              [&](const ImagePath& path) { replaced.push_back(path); });
    EXPECT_EQ(replaced, std::vector<ImagePath>{"usr/bin/sh"});
}

TEST_F(OnABase, TheHighestLayerOwnsAFileAndTheLowestAFolder) {
    const Tree upper = {{"tmp", Node::folder()}, {"dangling", Node()}};
    paths.add_layer("a copy", nodes_in(upper));
    EXPECT_EQ(paths.find("dangling").value().owner, "a copy");
    EXPECT_EQ(paths.find("tmp").value().node.mode, 01777);
}

TEST_F(OnABase, NoLayerIsAskedAboutTheFilesOfANewFolder) {
    std::set<ImagePath> asked;
    paths.add_layer("a wheel", [&](const ImagePath& path) {
        asked.insert(path);
        return std::nullopt;
    });
    placed_on(paths, Tree{{"a", Node()}, {"b", Node()}}, "model");
    EXPECT_EQ(asked, std::set<ImagePath>{"model"});
}

TEST(Claims, TellTheSameContentFromAnother) {
    using Kind = PathTree::Clash::Kind;
    PathTree paths;
    EXPECT_FALSE(paths.claim("a", "pkg/x", 1));
    EXPECT_EQ(paths.claim("b", "pkg/x", 1).value().kind, Kind::SameContent);
    const auto clash = paths.claim("c", "pkg/x", 2).value();
    EXPECT_EQ(clash.kind, Kind::OtherContent);
    EXPECT_EQ(clash.owner, "b");
}

TEST(Claims, NameBothOwnersOfAFileAndAFolder) {
    PathTree paths;
    paths.claim_alone("a.whl", "include/a.h");
    paths.claim_alone("a.whl", "bin");
    paths.claim_alone("b.whl", "include/b.h");
    EXPECT_THAT([&] { paths.claim_alone("c.whl", "bin/c"); }, refuses("a.whl and c.whl both own bin"));
    EXPECT_THAT([&] { paths.claim_alone("c.whl", "include"); }, refuses("both own include"));
}

class PartlyKnownBase : public testing::Test {
protected:
    BasePaths knowing(const KnownPaths& known) {
        return {std::make_shared<KnownPaths>(known), [this] {
                    ++reads;
                    return std::make_shared<KnownPaths>(whole);
                }};
    }

    KnownPaths whole{.nodes = {{"etc", Node::folder()}, {"etc/passwd", Node()}, {"etc/hosts", Node()}},
                     .texts = {{"etc/passwd", "root"}},
                     .is_whole = true};
    int reads = 0;
};

TEST_F(PartlyKnownBase, ItsAnswersServeTheSameQuestionsWithNoRead) {
    auto first = knowing(whole);
    first.text("etc/passwd");
    first.node("app/a");
    auto second = knowing(first.answers());
    EXPECT_EQ(second.text("etc/passwd"), "root");
    EXPECT_FALSE(second.node("app/other/file"));
    EXPECT_EQ(reads, 0);
}

TEST_F(PartlyKnownBase, AnyOtherQuestionReadsItOnce) {
    auto base = knowing({.nodes = {{"etc", Node::folder()}}});
    EXPECT_TRUE(base.node("etc/hosts"));
    EXPECT_FALSE(base.node("etc/none"));
    EXPECT_EQ(reads, 1);
}

TEST(KnownPaths, AnyBytesSurviveJson) {
    const KnownPaths paths{
        .nodes = {{"caf\xe9 100%25", Node::link(" a\xff b")}}, .texts = {{"a", "\xfe%41\n"}}, .absent = {"\xc3"}};
    const auto read = parse_json(Json(paths).dump()).get<KnownPaths>();
    EXPECT_EQ(read.nodes, paths.nodes);
    EXPECT_EQ(read.texts, paths.texts);
    EXPECT_EQ(read.absent, paths.absent);
}

TEST(WritableFolder, GivesGroupZeroWhatItsOwnerMay) {
    const auto applied = [](const ImagePath& path, Node node) {
        Writable{.owner = 7, .folders = {"data"}}.apply(path, node);
        return fmt::format("{:o} {}:{}", node.mode, node.uid, node.gid);
    };
    EXPECT_EQ(applied("data", Node::folder(01500)), "1770 7:0");
    EXPECT_EQ(applied("data/a", {Node::Kind::File, 0444, "", 5, 5}), "664 7:0");
    EXPECT_EQ(applied("data/su", Node::file("", 04755)), "775 7:0");
    EXPECT_EQ(applied("database", Node::folder()), "755 0:0");
}

}  // namespace
}  // namespace cudalayer::test
