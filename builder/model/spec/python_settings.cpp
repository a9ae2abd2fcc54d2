// The settings that say what a Python installer will do, and where.
#include "builder/model/spec/settings.hpp"
#include "layers/python/marker.hpp"
#include "layers/python/requirement.hpp"

namespace cudalayer {
namespace {

template <std::set<std::string> Request::*Names>
Setting names_setting(const std::string& key, const std::string& help) {
    return {.key = key,
            .option = {.name = key, .value = "NAME", .help = help, .repeatable = true},
            .shape = Setting::Shape::List,
            .scope = Setting::Scope::Selection,
            .option_adds = true,
            .read =
                [](ImageSpec& image, const Strings& values, const fs::path&) {
                    (image.request.*Names).clear();
                    for (const auto& word : words_of(values)) {
                        if (!is_word(word, "-_.*"))
                            throw Error("'{}' is not a name", split_once(word, ":").first).usage();
                        (image.request.*Names).insert(normalise_name(word));
                    }
                },
            .write = [](const Request& request,
                        const fs::path&) { return Strings((request.*Names).begin(), (request.*Names).end()); }};
}

template <bool Request::*IsOn>
Setting switch_setting(const std::string& key, const std::string& help) {
    return {
        .key = key,
        .option = {key, "", help},
        .shape = Setting::Shape::Switch,
        .scope = Setting::Scope::Selection,
        .read = [](ImageSpec& image, const Strings& values, const fs::path&) { image.request.*IsOn = is_on(values); },
        .write = [](const Request& request, const fs::path&) { return one_if(request.*IsOn, "true"); }};
}

void read_python(ImageSpec& image, const Strings& values, const fs::path& /*folder*/) {
    const auto version = Version::try_parse(last_of(values));
    if (!version || version->release.size() < 2 || version->part(0) != 3)
        throw Error("'{}' is not a version of Python such as 3.12", last_of(values)).usage();
    image.request.python = PythonTarget::of({}, version->str()).version();
}

// It goes into PATH and the first line of scripts, which take neither a colon nor a space.
void read_venv(ImageSpec& image, const Strings& values, const fs::path& /*folder*/) {
    const auto typed = last_of(values);
    const ImagePath path(typed);
    if (!typed.starts_with('/') || !is_word(path.str(), "/._-+@") || contains(path.absolute(), "/.wh."))
        throw Error("'{}' is not a plain absolute path in the image, such as /opt/venv", typed).usage();
    if (path == cuda_root || path.is_below(cuda_root) || cuda_root.is_below(path))
        throw Error("a venv at {} would overlap {}", typed, cuda_root.absolute()).usage();
    image.request.venv = path;
}

}  // namespace

std::vector<Setting> python_settings() {
    return {
        names_setting<&Request::extras>("extra", "An extra of the Python lock"),
        switch_setting<&Request::all_extras>("all-extras", "Every extra of the Python lock"),
        names_setting<&Request::groups>("group", "A dependency group of the Python lock, beside its default ones"),
        names_setting<&Request::no_groups>("no-group", "A dependency group to leave out, such as a default one"),
        switch_setting<&Request::no_dev>("no-dev", "Leave out the dev group, as an application does anyway"),
        names_setting<&Request::packages>("package", "A member of the uv workspace, in place of its root"),
        names_setting<&Request::skipped>("skip", "A Python package that is left to the installer; * matches any text"),
        switch_setting<&Request::allows_prereleases>("pre", "Let --for take pre-releases, as pip --pre does"),
        {.key = "python",
         .option = {"python", "X.Y[.Z]", "The version of Python, where no base, project or venv tells it; else 3.12"},
         .scope = Setting::Scope::Selection,
         .read = read_python,
         .write = [](const Request& request,
                     const fs::path&) { return one_if(!request.python.empty(), request.python); }},
        {.key = "venv",
         .option = {"venv", "PATH",
                    "The venv that gets the wheels, and is activated; for an application by default /venv"},
         .read = read_venv,
         .write = [](const Request& request,
                     const fs::path&) { return request.venv ? Strings{request.venv->absolute()} : Strings(); }},
    };
}

}  // namespace cudalayer
