#pragma once

#include "layers/util/image_path.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

// Files as a program sees them, in an image or on this machine. A path is text as a program would pass it: ".." in it
// counts from where the links before it lead.
class FileView {
public:
    virtual ~FileView() = default;

    // The path with every link followed; nothing where it does not exist.
    virtual std::optional<ImagePath> resolve(std::string_view path) const = 0;
    // The names in a folder, sorted.
    virtual Strings list(std::string_view folder) const = 0;
    // Empty where there is none, or where it was not kept.
    virtual std::string content(std::string_view path) const = 0;

    bool exists(std::string_view path) const { return resolve(path).has_value(); }
};

class HostFiles final : public FileView {
public:
    std::optional<ImagePath> resolve(std::string_view path) const override;
    Strings list(std::string_view folder) const override;
    std::string content(std::string_view path) const override;
};

}  // namespace cudalayer
