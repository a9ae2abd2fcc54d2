#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace cudalayer {

// A path inside an image, a layer or an installed tree. It has forward slashes and compares by bytes on every host,
// which std::filesystem::path does not. It holds no ".", no "..", and no leading, trailing or repeated slash.
class ImagePath {
public:
    ImagePath() = default;  // the root
    // ".." is taken by its text, and stops at the root.
    ImagePath(std::string_view text);
    ImagePath(const std::string& text) : ImagePath(std::string_view(text)) {}
    ImagePath(const char* text) : ImagePath(std::string_view(text)) {}

    // As a tar names it.
    const std::string& str() const { return text_; }
    std::string absolute() const { return "/" + text_; }
    bool is_root() const { return text_.empty(); }
    ImagePath parent() const;
    std::string name() const { return text_.substr(text_.rfind('/') + 1); }
    ImagePath operator/(const ImagePath& below) const;

    bool is_below(const ImagePath& folder) const;
    // The relative path that leads here from `folder`.
    std::string seen_from(const ImagePath& folder) const;

    auto operator<=>(const ImagePath&) const = default;

private:
    std::string text_;
};

}  // namespace cudalayer
