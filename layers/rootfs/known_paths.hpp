#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "layers/util/json_fwd.hpp"
#include "layers/util/node.hpp"

namespace cudalayer {

// What is known of a base's paths. A scan knows them all. A lock keeps only the answers that its image needed, so that
// it stays short and a fresh runner need not download the base.
struct KnownPaths {
    Tree nodes;                              // with no content
    std::map<ImagePath, std::string> texts;  // of the few files that are read, such as /etc/passwd
    std::set<ImagePath> absent;
    bool is_whole = false;  // then all else is absent too
};
void to_json(Json& json, const KnownPaths& paths);
void from_json(const Json& json, KnownPaths& paths);

// Answers for a base in a PathTree. It reads the whole base as soon as a question goes beyond what is known, so that no
// answer depends on what a lock or a cache happened to hold.
class BasePaths {
public:
    using Shared = std::shared_ptr<const KnownPaths>;
    BasePaths(Shared known, std::function<Shared()> read_whole)
        : known_(std::move(known)), read_whole_(std::move(read_whole)) {}

    // No folder in these paths may be a link.
    std::optional<Node> node(const ImagePath& path);
    // Empty where the scan keeps no such file.
    std::string text(const ImagePath& path);

    const KnownPaths& whole();
    // What node() and text() have answered so far.
    const KnownPaths& answers() const { return answers_; }

private:
    Shared known_;
    std::function<Shared()> read_whole_;
    KnownPaths answers_;
};

}  // namespace cudalayer
