#include "layers/util/text.hpp"

#include <fnmatch.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "layers/util/image_path.hpp"

namespace cudalayer::test {
namespace {

// Locks of 0.1.0 hold digests that glibc's fnmatch decided.
RC_GTEST_PROP(Glob, AgreesWithFnmatch, ()) {
    const auto piece = rc::gen::element<std::string>("a", "b", ".", "/", "*", "*", "?", "[ab]", "[!a]", "[^.]", "[a-c]",
                                                     "[]a]", "[*]", "\\*", "[[:digit:]]", "]", "1");
    const auto glob = join(*rc::gen::resize(6, rc::gen::container<Strings>(piece)), "");
    for (int i = 0; i < 50; ++i) {
        const auto name =
            *rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::elementOf(std::string("abc./*]1"))));
        RC_ASSERT(matches(name, glob) == (fnmatch(glob.c_str(), name.c_str(), 0) == 0));
    }
}

TEST(ImagePath, HasOneSpelling) {
    EXPECT_EQ(ImagePath("/./usr//local/x/../cuda/").str(), "usr/local/cuda");
    EXPECT_EQ(ImagePath("../../a\\b").str(), "a\\b");
    EXPECT_TRUE((ImagePath("a") / "").parent().is_root());
}

TEST(ImagePath, IsBelowWholeNamesOnly) {
    EXPECT_TRUE(ImagePath("usr/lib/x").is_below("usr/lib"));
    EXPECT_FALSE(ImagePath("usr/lib64/x").is_below("usr/lib"));
    EXPECT_FALSE(ImagePath("usr/lib").is_below("usr/lib"));
}

TEST(ImagePath, GivesTheWayFromAnotherFolder) {
    EXPECT_EQ(ImagePath("usr/local/cuda").seen_from("usr/local/lib/R"), "../../cuda");
    EXPECT_EQ(ImagePath("usr/local/cuda").seen_from("opt"), "../usr/local/cuda");
}

}  // namespace
}  // namespace cudalayer::test
