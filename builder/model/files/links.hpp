#pragma once

#include "builder/model/files/faults.hpp"
#include "builder/model/spec/request.hpp"

namespace cudalayer {

// A symbolic link in a folder that goes into an image.
class HostLink {
public:
    // `root` is that folder, and is canonical. It lands at `destination`.
    HostLink(const fs::path& root, const ImagePath& path, const ImagePath& destination);

    // Its last target on this machine, as far as it can be followed.
    const fs::path& target() const { return target_; }
    // The same from the root. Nothing where that lies outside.
    const std::optional<ImagePath>& inside() const { return inside_; }
    // Its target as the image gets it. One inside is written anew, since it may name this machine's folders on its way.
    const std::string& text() const { return text_; }

    // Its target may be one that the container gets when it runs, such as a volume.
    bool is_absolute() const { return text_.starts_with('/'); }

    // True where a --copy puts something in its place.
    bool is_replaced_by(const std::vector<Copy>& copies) const;
    // True where the --copy of something other than `root` puts its target into the image.
    bool leads_into(const std::vector<Copy>& copies, const fs::path& root) const;
    // For when its target stays out.
    FileFault fault(bool leads_to_credential) const;

private:
    fs::path source_;
    ImagePath path_;
    ImagePath in_image_;
    fs::path target_;
    std::string written_;
    std::optional<ImagePath> inside_;
    std::string text_;
};

}  // namespace cudalayer
