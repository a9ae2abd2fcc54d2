#include "builder/model/files/links.hpp"

namespace cudalayer {

HostLink::HostLink(const fs::path& root, const ImagePath& path, const ImagePath& destination)
    : source_(root / path.str()), path_(path), in_image_(destination / path) {
    // A junction of Windows has no text to read.
    const auto written = fs::is_symlink(source_) ? fs::read_symlink(source_) : fs::canonical(source_);
    text_ = written_ = written.generic_string();

    std::error_code circular;
    target_ = fs::weakly_canonical(source_.parent_path() / written, circular);
    // Where the end is missing, the way there may still pass a link that leads nowhere.
    if (circular || fs::is_symlink(target_, circular)) return;
    inside_ = path_within(target_, root);
    if (!inside_) return;
    text_ = inside_->seen_from(path.parent());
    if (text_.empty()) text_ = ".";
}

bool HostLink::is_replaced_by(const std::vector<Copy>& copies) const {
    return std::any_of(copies.begin(), copies.end(), [&](const Copy& copy) {
        const bool keeps_its_name = copy.into_folder && !fs::is_directory(copy.source);
        const auto place = keeps_its_name ? copy.destination / copy.source.filename().string() : copy.destination;
        return place == in_image_ || place.is_below(in_image_);
    });
}

bool HostLink::leads_into(const std::vector<Copy>& copies, const fs::path& root) const {
    const ImagePath target = is_absolute() ? text_ : in_image_.parent().str() + "/" + text_;
    return std::any_of(copies.begin(), copies.end(), [&](const Copy& copy) {
        std::error_code absent;
        if (fs::equivalent(copy.source, root, absent)) return false;
        if (!target.is_below(copy.destination)) return target == copy.destination;
        const auto rest = target.seen_from(copy.destination);
        return fs::is_directory(copy.source) ? fs::exists(copy.source / rest, absent)
                                             : copy.into_folder && rest == copy.source.filename().string();
    });
}

FileFault HostLink::fault(bool leads_to_credential) const {
    const auto name = typed_form(source_);
    const auto text = [&](std::string_view why) { return fmt::format("{} is a link to {}, {}", name, written_, why); };
    if (leads_to_credential) return {text("which is a credential")};

    Strings remedies;
    std::error_code absent;
    if (fs::is_regular_file(source_, absent) || fs::is_directory(source_, absent)) {
        remedies.push_back("pass --copy " + shell_word(name + ":" + in_image_.absolute()));
    } else if (contains(written_, "annex/objects/")) {
        remedies.push_back(git_remedy(source_.parent_path(), "annex get ."));
    } else if (!is_absolute()) {
        remedies.push_back("restore the target of " + name);
    }
    if (is_absolute())
        remedies.push_back(
            fmt::format("if the container will have {}, add the line !{} to .dockerignore", text_, path_.str()));
    return {text(fs::exists(source_, absent) ? "which stays out of the image" : "which is not there"),
            join(remedies, " or, ")};
}

}  // namespace cudalayer
