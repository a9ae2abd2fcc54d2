#pragma once

#include "builder/model/spec/catalogue.hpp"
#include "builder/services/source/source.hpp"
#include "builder/services/store/packages.hpp"
#include "builder/services/store/record_book.hpp"

namespace cudalayer {

// Gives Debian's packages as they were at a snapshot's timestamp.
using DebianPackages = std::function<std::shared_ptr<Packages>(const std::string& timestamp)>;

MinimalBase unpack_minimal_base(const MinimalPlan& plan, Packages& mirror);

// Says what a base holds, be it the minimal one or another image. Its layers are read once per digest.
// Each `plan` must have that base as its first layer, or none for scratch.
class BaseReader {
public:
    BaseReader(ImageOpener& images, DebianPackages debian, RecordBook& book, const Catalogue& catalogue,
               std::size_t jobs, Reporter& reporter)
        : images_(images),
          debian_(std::move(debian)),
          book_(book),
          catalogue_(catalogue),
          jobs_(jobs),
          reporter_(reporter) {}

    // The base as the first layer of a plan. Nothing for scratch.
    std::optional<PlannedLayer> pin(const ImageName& name, const Platform& platform);

    // These read only its manifest and its config.
    std::size_t layer_count(const ImageName& name, const PlatformPlan& plan);
    std::string config(const ImageName& name, const PlatformPlan& plan);

    // Nothing where its layers would have to be read.
    std::optional<BaseFacts> known_facts(const PlatformPlan& plan) const;
    BaseFacts facts(const ImageName& name, const PlatformPlan& plan);
    // The arguments must outlive the result.
    BasePaths paths(const ImageName& name, const PlatformPlan& plan);
    // Caches these paths apart from the rest, since loading all of a large base's would slow down every later edit.
    void remember_excerpt(const PlatformPlan& plan, const KnownPaths& asked);

    // The content of these files, whose paths hold no link. Refuses more than `limit` bytes.
    using Texts = std::map<ImagePath, std::string>;
    Texts read_files(const ImageName& name, const PlatformPlan& plan, const std::set<ImagePath>& paths,
                     std::uint64_t limit);

private:
    Digest scan_key(const PlatformPlan& plan) const;
    BaseFacts scan(const ImageName& name, const PlatformPlan& plan);
    // `keep` is also told the number of the layer.
    using Keep = std::function<std::string(std::size_t layer, const ArchiveReader::Entry&, ArchiveReader&)>;
    Filesystem unpack(const ImageName& name, const PlatformPlan& plan, const Keep& keep);

    ImageOpener& images_;
    DebianPackages debian_;
    RecordBook& book_;
    const Catalogue& catalogue_;
    std::size_t jobs_;
    Reporter& reporter_;
    std::map<Digest, BaseFacts> scanned_;  // so that a large base's paths are parsed once
};

}  // namespace cudalayer
