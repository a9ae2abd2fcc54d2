#pragma once

#include "builder/cli/command.hpp"
#include "builder/services/source/source.hpp"

namespace cudalayer {

// What the commands that read an image share.

inline Option image_argument(const std::string& name = "IMAGE") {
    return {name, "", "A registry reference, oci:DIR[:TAG] or archive:FILE", 0, true};
}
inline Option image_or_folder_argument() {
    return {"IMAGE", "", "A registry reference, oci:DIR[:TAG], archive:FILE, or a folder that `install` made", 0, true};
}
// The folder that the argument names, where `install` made one there.
inline std::optional<fs::path> installed_folder(const Invocation& run) {
    const auto path = typed_path(run.arguments.text("IMAGE"));
    std::error_code absent;
    return fs::exists(path / Contents::file, absent) ? std::optional(full_path(path)) : std::nullopt;
}
inline Option platform_option() { return platform_option("Only this platform of an index"); }

// Opens the image that an argument names, and hands it to `read`. Errors name it.
template <class Read>
auto with_source(const Invocation& run, const std::string& argument, Read&& read) {
    const auto name = ImageName::parse(run.arguments.text(argument), {});
    return with_context(run.arguments.text(argument), [&] { return read(run.services.images.open(name)); });
}

inline std::vector<SourceImage> chosen_images(const Invocation& run, Source& source) {
    return run.arguments.has("platform") ? std::vector{source.image(Platform::parse(run.arguments.text("platform")))}
                                         : source.images();
}

}  // namespace cudalayer
