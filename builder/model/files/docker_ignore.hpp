#pragma once

#include <set>

#include "builder/model/files/docker_pattern.hpp"
#include "layers/util/image_path.hpp"

namespace cudalayer {

// The lines of .dockerignore files, for paths that count from the folder that is walked.
class DockerIgnore {
public:
    // What the lines say of one path. That of the walked folder itself is the empty one.
    struct Verdict {
        bool is_excluded = false;
        std::vector<bool> matched;  // for each line, whether it took effect here or on a folder above
    };

    // `walked` is where the walked folder lies, as the file sees it. A line that names that folder, or one above it, is
    // set aside. An error names `file` and the line.
    void add(const std::string& file, std::string_view text, const ImagePath& walked = {});

    // Docker too judges a path by the verdict on its folder, which now and then differs from trying each line anew.
    Verdict judge(const ImagePath& path, const Verdict& of_its_folder) const;
    bool may_let_in_below(const ImagePath& folder, const Verdict& verdict) const;

    // True where a `!` line matches the path or a folder above it, or has a wildcard that reaches into it.
    bool lets_in(const ImagePath& path, bool is_folder) const;
    // True where a `!` line has exactly this path, with no wildcard.
    bool names(const ImagePath& path) const { return named_.contains(path.str()); }
    bool names_below(const ImagePath& folder) const;

private:
    struct Line {
        DockerPattern pattern;
        bool lets_in = false;
        ImagePath walked;

        bool matches(const ImagePath& path) const;
        bool matches_it_or_above(const ImagePath& path) const;
    };

    std::vector<Line> lines_;
    std::set<std::string> named_;
};

}  // namespace cudalayer
