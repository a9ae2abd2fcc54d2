#include "builder/model/spec/settings.hpp"

#include "builder/model/spec/catalogue.hpp"
#include "layers/oci/reference.hpp"
#include "layers/python/requirement.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

using Shape = Setting::Shape;
using Scope = Setting::Scope;
using Folder = const fs::path&;

void read_components(ImageSpec& image, const Strings& values, Folder /*folder*/) {
    StringMap components;
    for (const auto& word : words_of(values)) {
        if (contains(word, "=="))
            throw Error("'{}' is not a component", word).hint("write {}", replace_all(word, "==", "@")).usage();
        const auto name = split_once(word, "@").first;
        auto& held = components[name];
        if (!contains(word, "@")) continue;
        const auto version = with_context(word, [&] { return Version::parse(split_once(word, "@").second).str(); });
        if (!held.empty() && held != version)
            throw Error("{} is asked for as both {} and {}", name, held, version).usage();
        held = version;
    }
    if (components.empty()) throw Error("the list of components is empty").usage();
    image.request.components = components;
}

Strings write_components(const Request& request, Folder /*folder*/) {
    Strings words;
    for (const auto& [name, version] : request.components)
        words.push_back(version.empty() ? name : fmt::format("{}@{}", name, version));
    return words;
}

void read_consumers(ImageSpec& image, const Strings& values, Folder folder) {
    auto& request = image.request;
    request.consumers.clear();
    request.consumer_files.clear();
    for (const auto& typed : values) {
        const std::string value(trim(typed));
        if (contains(value, "://"))
            throw Error("--for takes no URL").hint("name a version, such as torch==2.8.0, or a local file").usage();
        // ruamel.yaml is a package.
        if (is_windows_path(value) ||
            matches_any(lower(value), {"*/*", "*.txt", "*.in", "*.lock", "*.toml", "*.whl", "*.yml"}) ||
            (lower(value).ends_with(".yaml") && fs::exists(folder / value))) {
            request.consumer_files.insert(full_path(folder / value));
        } else {
            const auto requirement = Requirement::parse(value);
            request.consumers.insert(requirement.str() + (requirement.marker.empty() ? "" : "; " + requirement.marker));
        }
    }
}

Strings write_consumers(const Request& request, Folder folder) {
    Strings values(request.consumers.begin(), request.consumers.end());
    for (const auto& file : request.consumer_files)
        values.push_back((fs::path(".") / portable_path(file, folder)).generic_string());
    return values;
}

Strings consumer_names() {
    Strings names;
    for (const auto& consumer : consumers()) names.push_back(consumer.name);
    return names;
}

void read_with(ImageSpec& image, const Strings& values, Folder /*folder*/) {
    image.request.with.clear();
    for (const auto& word : words_of(values)) {
        if (!contains(consumer_names(), word)) {
            throw Error("there is no support to add for '{}'", word)
                .hint("choose {}; Java needs none", join(consumer_names(), " or "))
                .usage();
        }
        image.request.with.insert(word);
    }
}

void read_platforms(ImageSpec& image, const Strings& values, Folder /*folder*/) {
    image.request.platforms.clear();
    for (const auto& word : words_of(values)) image.request.platforms.insert(Platform::parse(word));
}

Strings write_platforms(const Request& request, Folder /*folder*/) {
    Strings names;
    for (const auto& platform : request.platforms) names.push_back(platform.str());
    return names;
}

void add_pairs(StringMap& map, const Strings& pairs) {
    for (const auto& pair : pairs) {
        const auto [name, value] = split_once(pair, "=");
        if (!contains(pair, "=") || trim(name).empty()) throw Error("'{}' is not NAME=VALUE", name).usage();
        map[std::string(trim(name))] = value;
    }
}

Strings pairs_of(const StringMap& map) {
    Strings pairs;
    for (const auto& [name, value] : map) pairs.push_back(fmt::format("{}={}", name, value));
    return pairs;
}

void read_user(ImageSpec& image, const Strings& values, Folder /*folder*/) {
    const auto typed = last_of(values);
    if (typed.starts_with(':') || std::count(typed.begin(), typed.end(), ':') > 1)
        throw Error("'{}' is not USER or USER:GROUP", typed).usage();
    image.request.config.user = typed;
}

void read_tags(ImageSpec& image, const Strings& values, Folder /*folder*/) {
    image.outputs.tags.clear();
    for (const auto& tag : values) image.outputs.tags.push_back(Reference::parse(tag).familiar());
}

void read_output(ImageSpec& image, const Strings& values, Folder folder) {
    if (values.size() > 1) throw Error("it is given twice, but a build has one output").usage();
    const auto typed = last_of(values);
    if (typed.empty() || matches_any(lower(name_of(typed)), {"-", "*.tar.gz", "*.tar.zst", "*.tar.xz", "*.tgz"}))
        throw Error("the output must be a folder or a file that ends in .tar").usage();
    if (matches_any(lower(typed), {"oci:*", "archive:*"}))
        throw Error("it takes a plain path")
            .hint("one that ends in .tar is an archive, and any other a layout")
            .usage();
    image.outputs.path = folder / typed_path(typed);
}

std::vector<Setting> selection_settings() {
    return {
        {.key = "cuda",
         .option = {.name = "VERSION",
                    .help = "A toolkit such as 12.8, a spec such as cudalayer.toml, or a Python project's folder",
                    .offers = Option::Offers::Toolkits},
         .scope = Scope::Selection,
         .is_never_a_name = true,
         .read = [](ImageSpec& image, const Strings& values,
                    Folder) { image.request.cuda = plain_toolkit_name(last_of(values)); },
         .write = [](const Request& request, Folder) { return one_if(!request.cuda.empty(), request.cuda); }},
        {.key = "components",
         .option = {.name = "components",
                    .value = "LIST",
                    .help = "Such as runtime,cudnn@9.10.0.56 or the group devel",
                    .letter = 'c',
                    .offers = Option::Offers::Components},
         .shape = Shape::List,
         .scope = Scope::Selection,
         .variable = "CUDA_COMPONENTS",
         .is_never_a_name = true,
         .read = read_components,
         .write = write_components},
        {.key = "deps",
         .option = {"no-deps", "", "Take only what is named"},
         .shape = Shape::Switch,
         .scope = Scope::Selection,
         .option_negates = true,
         .is_never_a_name = true,
         .read = [](ImageSpec& image, const Strings& values, Folder) { image.request.deps = is_on(values); },
         .write = [](const Request& request, Folder) { return one_if(!request.deps, "false"); }},
        {.key = "for",
         .option = {.name = "for",
                    .value = "WHAT",
                    .help =
                        "Take the CUDA that torch==2.8.0, jcuda==12.6.0 or a Python lock or requirements file needs",
                    .repeatable = true},
         .shape = Shape::List,
         .scope = Scope::Selection,
         .is_never_a_name = true,
         .read = read_consumers,
         .write = write_consumers},
        {.key = "with",
         .option = {.name = "with",
                    .value = "LIST",
                    .help = "Add what python or r needs to find CUDA",
                    .choices = consumer_names()},
         .shape = Shape::List,
         .scope = Scope::Selection,
         .is_never_a_name = true,
         .read = read_with,
         .write = [](const Request& request, Folder) { return Strings(request.with.begin(), request.with.end()); }},
        {.key = "platforms",
         .option = {.name = "platform",
                    .value = "LIST",
                    .help = "linux/amd64, linux/arm64, or for a folder windows-x64",
                    .choices = {"linux/amd64", "linux/arm64", "windows-x64"}},
         .shape = Shape::List,
         .scope = Scope::Selection,
         .variable = "CUDA_PLATFORM",
         .is_never_a_name = true,
         .read = read_platforms,
         .write = write_platforms},
    };
}

std::vector<Setting> image_settings() {
    return {
        {.key = "base",
         .option = {"base", "BASE",
                    "minimal (the default), scratch, a registry reference, oci:DIR[:TAG] or archive:FILE"},
         .is_never_a_name = true,
         .read =
             [](ImageSpec& image, const Strings& values, Folder folder) {
                 image.request.base = ImageName::parse(last_of(values), folder);
                 image.request.base_is_named = true;
             },
         .write =
             [](const Request& request, Folder folder) {
                 return one_if(request.base.kind != ImageName::Kind::Minimal, request.base.str(folder));
             }},
        {.key = "compression",
         .option = {.name = "compression",
                    .value = "KIND",
                    .help = "gzip (the default), zstd or zstd:LEVEL",
                    .choices = {"gzip", "zstd"}},
         .read = [](ImageSpec& image, const Strings& values,
                    Folder) { image.request.compression = Compression::parse(last_of(values)); },
         .write = [](const Request& request,
                     Folder) { return one_if(request.compression.is_zstd(), request.compression.str()); }},
        {.key = "format",
         .option =
             {.name = "format", .value = "KIND", .help = "oci (the default) or docker", .choices = {"oci", "docker"}},
         .read = [](ImageSpec& image, const Strings& values,
                    Folder) { image.request.format = &Format::parse(last_of(values)); },
         .write = [](const Request& request,
                     Folder) { return one_if(request.format != &oci_format, std::string(request.format->name)); }},
        {.key = "env",
         .option = {.name = "env", .value = "NAME=VALUE", .help = "Set a variable in the image", .repeatable = true},
         .shape = Shape::Pairs,
         .is_literal = true,
         .read = [](ImageSpec& image, const Strings& values, Folder) { add_pairs(image.request.config.env, values); },
         .write = [](const Request& request, Folder) { return pairs_of(request.config.env); }},
        {.key = "labels",
         .option = {.name = "label", .value = "NAME=VALUE", .help = "Set a label", .repeatable = true},
         .shape = Shape::Pairs,
         .is_literal = true,
         .read = [](ImageSpec& image, const Strings& values,
                    Folder) { add_pairs(image.request.config.labels, values); },
         .write = [](const Request& request, Folder) { return pairs_of(request.config.labels); }},
        {.key = "user",
         .option = {"user", "USER", "The user that the image runs as, who is added where the base lacks them"},
         .read = read_user,
         .write = [](const Request& request,
                     Folder) { return one_if(!request.config.user.empty(), request.config.user); }},
    };
}

std::vector<Setting> output_settings() {
    return {
        {.key = "tags",
         .option = {.name = "tag",
                    .value = "REF",
                    .help = "A name for the image. By default cuda:TAG or PROJECT:TAG, and with --push "
                            "$CUDALAYER_REPO:TAG or $CUDALAYER_REPO/PROJECT:TAG",
                    .letter = 't',
                    .repeatable = true},
         .shape = Shape::List,
         .scope = Scope::Names,
         .is_never_a_name = true,
         .read = read_tags},
        {.key = "push",
         .option = {"push", "", "Push to the registry"},
         .shape = Shape::Switch,
         .scope = Scope::Outputs,
         .is_never_a_name = true,
         .read = [](ImageSpec& image, const Strings& values, Folder) { image.outputs.push = is_on(values); }},
        {.key = "load",
         .option = {"load", "", "Load into Docker or Podman"},
         .shape = Shape::Switch,
         .scope = Scope::Outputs,
         .read = [](ImageSpec& image, const Strings& values, Folder) { image.outputs.load = is_on(values); }},
        {.key = "output",
         .option = {"output", "PATH", "Write an archive (PATH.tar) or an OCI layout folder; by default an archive here",
                    'o'},
         .scope = Scope::Outputs,
         .read = read_output},
    };
}

}  // namespace

std::string last_of(const Strings& values) { return std::string(trim(values.empty() ? "" : values.back())); }
bool is_on(const Strings& values) { return lower(last_of(values)) != "false"; }
Strings one_if(bool condition, const std::string& value) { return condition ? Strings{value} : Strings(); }

Strings words_of(const Strings& values) {
    const auto text = lower(join(values, ","));
    auto tight = join(split(text, "@"), "@");
    if (trim(text).ends_with('@')) tight += '@';
    return split(tight, ", \t\r\n");
}

void Setting::apply(ImageSpec& image, const Strings& values, const fs::path& folder, const std::string& source) const {
    for (const auto& value : values) {
        if (contains(value, '\0') || !is_utf8(value)) throw Error("a value holds a NUL or is not UTF-8").usage();
    }
    read(image, values, folder);
    image.request.sources.erase(key);
    if (!source.empty()) image.request.sources[key] = source;
}

void Setting::apply_option(ImageSpec& image, const Strings& values) const {
    const auto held = option_adds ? write(image.request, {}) : Strings();
    apply(image, values, {});
    if (held.empty()) return;
    // What is there already may be typed again, as with a lock that was made with this option.
    auto all = held;
    for (const auto& value : write(image.request, {})) {
        if (!contains(held, value)) all.push_back(value);
    }
    apply(image, all, {});
}

const std::vector<Setting>& all_settings() {
    static const auto all = [] {
        std::vector<Setting> settings;
        const auto add = [&](const std::string& heading, std::vector<Setting> group) {
            for (auto& setting : group) {
                setting.option.group = heading;
                settings.push_back(std::move(setting));
            }
        };
        add("What goes in", selection_settings());
        add("Python", python_settings());
        add("The image", image_settings());
        add("Applications", application_settings());
        add("Where it goes", output_settings());
        return settings;
    }();
    return all;
}

const Setting& find_setting(const std::string& key) {
    for (const auto& setting : all_settings()) {
        if (setting.key == key) return setting;
    }
    throw Error("unknown setting '{}'", key).usage();
}

RequestSettings settings_of(const Request& request, const fs::path& folder) {
    RequestSettings settings;
    for (const auto& setting : all_settings()) {
        if (setting.scope > Scope::Image) continue;
        if (auto values = setting.write(request, folder); !values.empty()) settings[setting.key] = std::move(values);
    }
    return settings;
}

Request request_from(const RequestSettings& settings, const fs::path& folder) {
    ImageSpec image;
    for (const auto& [key, values] : settings) find_setting(key).apply(image, values, folder);
    return image.request;
}

}  // namespace cudalayer
