#pragma once

#include "builder/services/source/source.hpp"
#include "builder/stages/verify/system.hpp"

namespace cudalayer {

// A container that was started from an image.
class ImageSystem final : public System {
public:
    // Reads every layer, and throws where one does not match its digest or its diff ID. Each is unpacked in `scratch`.
    ImageSystem(const LibraryRules& rules, Source& source, const SourceImage& image, const fs::path& scratch,
                Reporter& reporter);

    // The name of a user or group that the config gives and the image lacks, so that no container starts; else empty.
    const std::string& unknown_account() const { return unknown_account_; }

    Strings list(std::string_view folder) const override { return files_.list(folder); }
    std::string text(std::string_view path) const override { return files_.content(path); }
    std::optional<Node> node(const ImagePath& path) const override;
    std::vector<ImagePath> paths() const override;
    std::multimap<ImagePath, const Binary*> removed() const override;

private:
    struct Stored {
        ImagePath first_path;
        Binary binary;
    };
    const Binary* binary_at(const ImagePath& real_path) const override;
    void add_layer(Filesystem& files, std::size_t index, const std::shared_ptr<File>& tar, const LibraryRules& rules);
    void choose_user(const std::string& setting);

    Filesystem files_;
    std::map<Filesystem::Location, Stored> binaries_;
    std::string unknown_account_;
};

}  // namespace cudalayer
