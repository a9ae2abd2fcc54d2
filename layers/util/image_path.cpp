#include "layers/util/image_path.hpp"

#include "layers/util/text.hpp"

namespace cudalayer {

ImagePath::ImagePath(std::string_view text) {
    text_.reserve(text.size());
    while (!text.empty()) {
        const auto part = take_until(text, '/');
        if (part == "..") {
            text_ = parent_of(text_);
        } else if (!part.empty() && part != ".") {
            text_.append(is_root() ? "" : "/").append(part);
        }
    }
}

ImagePath ImagePath::parent() const {
    ImagePath folder;
    folder.text_ = parent_of(text_);
    return folder;
}

ImagePath ImagePath::operator/(const ImagePath& below) const {
    ImagePath joined;
    joined.text_ = text_ + (is_root() || below.is_root() ? "" : "/") + below.text_;
    return joined;
}

bool ImagePath::is_below(const ImagePath& folder) const {
    if (text_.size() <= folder.text_.size()) return false;
    return folder.is_root() || (text_.starts_with(folder.text_) && text_[folder.text_.size()] == '/');
}

std::string ImagePath::seen_from(const ImagePath& folder) const {
    std::string up;
    auto shared = folder;
    for (; !shared.is_root() && !is_below(shared); shared = shared.parent()) up += "../";
    return up + text_.substr(shared.is_root() ? 0 : shared.text_.size() + 1);
}

}  // namespace cudalayer
