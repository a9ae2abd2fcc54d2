// The settings of an application's image: what is installed and copied, and what it runs.
#include "builder/model/spec/settings.hpp"
#include "layers/util/json.hpp"
#include "layers/util/safe_name.hpp"

namespace cudalayer {
namespace {

Strings path_if_set(const fs::path& path, const fs::path& folder) {
    return one_if(!path.empty(), portable_path(path, folder));
}

fs::path named_path(const Strings& values, const fs::path& folder) {
    if (last_of(values).empty()) throw Error("the path is empty").usage();
    return full_path(folder / typed_path(last_of(values)));
}

ImagePath path_in_image(const std::string& typed) {
    if (!typed.starts_with('/') || contains(typed + "/", "/../") || contains(typed, "/.wh."))
        throw Error("'{}' is not a plain absolute path in the image", typed)
            .hint("write it from the image's root, as in /app/data")
            .usage();
    return typed;
}

void read_copies(ImageSpec& image, const Strings& values, const fs::path& folder) {
    image.request.copies.clear();
    for (const auto& value : values) {
        const auto colon = value.rfind(':');
        if (colon == std::string::npos)
            throw Error("'{}' is not SRC:DEST", value).hint("write it like ./model:/model").usage();
        const std::string destination(trim(value.substr(colon + 1)));
        image.request.copies.push_back(
            {named_path({value.substr(0, colon)}, folder), path_in_image(destination), destination.ends_with('/')});
    }
}

Strings write_copies(const Request& request, const fs::path& folder) {
    Strings values;
    for (const auto& copy : request.copies) {
        const auto* slash = copy.into_folder && !copy.destination.is_root() ? "/" : "";
        values.push_back(
            fmt::format("{}:{}{}", portable_path(copy.source, folder), copy.destination.absolute(), slash));
    }
    return values;
}

void read_writable(ImageSpec& image, const Strings& values, const fs::path& /*folder*/) {
    image.request.writable.clear();
    for (const auto& value : values) {
        const auto folder = path_in_image(std::string(trim(value)));
        if (folder.is_root()) throw Error("/ is the whole image").hint("name a folder in it").usage();
        if (const auto fault = fault_in_name(folder.str()); !fault.empty())
            throw Error("'{}': {}", value, fault).usage();
        image.request.writable.insert(folder);
    }
}

Strings write_writable(const Request& request, const fs::path& /*folder*/) {
    Strings values;
    for (const auto& folder : request.writable) values.push_back(folder.absolute());
    return values;
}

// Spaces part the words, except in quotes. Nothing else has a meaning, as no shell will run them.
Strings quoted_words(const std::string& text) {
    Strings words;
    bool is_in_word = false;
    char quote = 0;
    for (const char c : text) {
        if (quote == 0 && trim({&c, 1}).empty()) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) words.emplace_back();
        if (quote == 0 && (c == '"' || c == '\'')) {
            quote = c;
        } else if (c == quote) {
            quote = 0;
        } else {
            words.back() += c;
        }
    }
    if (quote != 0) throw Error("a closing {} is missing", quote).usage();
    return words;
}

// Several values are the words themselves. One is a JSON list, or words as a shell would part them.
Strings command_of(const Strings& values) {
    if (values.size() != 1) return values;
    if (!trim(values[0]).starts_with('[')) return quoted_words(values[0]);
    try {
        return read_json("the list", values[0], [](const Json& json) { return json.get<Strings>(); });
    } catch (Error& error) {
        throw std::move(error).hint(R"(write it like '["python", "-m", "app"]' or 'python -m app')").usage();
    }
}

template <std::optional<Strings> ConfigOverrides::*Words>
Setting command_setting(const std::string& key, const std::string& help) {
    return {.key = key,
            .option = {key, "WORDS", help},
            .shape = Setting::Shape::List,
            .is_literal = true,
            .read = [](ImageSpec& image, const Strings& values,
                       const fs::path&) { image.request.config.*Words = command_of(values); },
            .write =
                [](const Request& request, const fs::path&) {
                    const auto& words = request.config.*Words;
                    return words ? Strings{Json(*words).dump()} : Strings();
                }};
}

void read_ports(ImageSpec& image, const Strings& values, const fs::path& /*folder*/) {
    image.request.config.ports.clear();
    for (const auto& word : words_of(values)) {
        const auto [digits, protocol] = split_once(word, "/");
        const auto port = parse_number(digits).value_or(0);
        if (port == 0 || port > UINT16_MAX || !contains(Strings{"", "tcp", "udp", "sctp"}, protocol))
            throw Error("'{}' is not a port such as 8000 or 53/udp", word).usage();
        image.request.config.ports.insert(fmt::format("{}/{}", port, protocol.empty() ? "tcp" : protocol));
    }
}

std::vector<Setting> content_settings() {
    return {
        {.key = "project",
         .has_option = false,
         .read = [](ImageSpec& image, const Strings& values,
                    const fs::path& folder) { image.request.project = named_path(values, folder); },
         .write = [](const Request& request, const fs::path& folder) { return path_if_set(request.project, folder); }},
        {.key = "install",
         .option = {"install", "FILE", "Install all of a uv.lock, pylock.toml, poetry.lock or pinned requirements"},
         .read = [](ImageSpec& image, const Strings& values,
                    const fs::path& folder) { image.request.install = named_path(values, folder); },
         .write = [](const Request& request, const fs::path& folder) { return path_if_set(request.install, folder); }},
        {.key = "bytecode",
         .option = {"bytecode", "", "Compile the application, with this machine's Python of the same version"},
         .shape = Setting::Shape::Switch,
         .read = [](ImageSpec& image, const Strings& values,
                    const fs::path&) { image.request.bytecode = is_on(values); },
         .write = [](const Request& request, const fs::path&) { return one_if(request.bytecode, "true"); }},
        {.key = "copy",
         .option = {.name = "copy",
                    .value = "SRC:DEST",
                    .help = "Add a file or folder, in a layer of its own",
                    .repeatable = true},
         .shape = Setting::Shape::List,
         .option_adds = true,
         .read = read_copies,
         .write = write_copies},
        {.key = "writable",
         .option = {.name = "writable",
                    .value = "DIR",
                    .help = "Give a folder and what it holds to the image's user and to group 0",
                    .repeatable = true},
         .shape = Setting::Shape::List,
         .option_adds = true,
         .read = read_writable,
         .write = write_writable},
    };
}

std::vector<Setting> process_settings() {
    return {
        command_setting<&ConfigOverrides::entrypoint>("entrypoint", "The image's entrypoint, as words or a JSON list"),
        command_setting<&ConfigOverrides::command>("cmd", "Its command; by default a project's only script"),
        {.key = "workdir",
         .option = {"workdir", "DIR", "Its working folder; for a project by default /app"},
         .read = [](ImageSpec& image, const Strings& values,
                    const fs::path&) { image.request.config.workdir = path_in_image(last_of(values)); },
         .write =
             [](const Request& request, const fs::path&) {
                 const auto& folder = request.config.workdir;
                 return folder ? Strings{folder->absolute()} : Strings();
             }},
        {.key = "expose",
         .option = {.name = "expose", .value = "PORT", .help = "A port that it listens on", .repeatable = true},
         .shape = Setting::Shape::Numbers,
         .option_adds = true,
         .read = read_ports,
         .write = [](const Request& request,
                     const fs::path&) { return Strings(request.config.ports.begin(), request.config.ports.end()); }},
    };
}

// Every command has options for the last three.
std::vector<Setting> origin_settings() {
    return {
        {.key = "cache-from",
         .option = {.name = "cache-from",
                    .value = "IMAGE",
                    .help = "Trust the layer records of this earlier image of the application",
                    .repeatable = true},
         .shape = Setting::Shape::List,
         .scope = Setting::Scope::Origins,
         .read =
             [](ImageSpec& image, const Strings& values, const fs::path& folder) {
                 image.origins.earlier_images.clear();
                 for (const auto& value : values)
                     image.origins.earlier_images.push_back(ImageName::parse(value, folder));
             }},
        {.key = "extra-index-url",
         .shape = Setting::Shape::List,
         .scope = Setting::Scope::Origins,
         .has_option = false,
         .read =
             [](ImageSpec& image, const Strings& values, const fs::path&) {
                 image.origins.extra_indexes.clear();
                 for (const auto& value : values)
                     image.origins.extra_indexes.push_back({value, "the spec's extra-index-url"});
             }},
        {.key = "find-links",
         .shape = Setting::Shape::List,
         .scope = Setting::Scope::Origins,
         .has_option = false,
         .read =
             [](ImageSpec& image, const Strings& values, const fs::path& folder) {
                 image.origins.wheel_folders.clear();
                 for (const auto& value : values) {
                     const auto place = contains(value, "://") ? value : named_path({value}, folder).string();
                     image.origins.wheel_folders.push_back({place, "the spec's find-links"});
                 }
             }},
        {.key = "registry-mirror",
         .scope = Setting::Scope::Origins,
         .has_option = false,
         .read = [](ImageSpec& image, const Strings& values,
                    const fs::path&) { image.origins.registry_mirror = last_of(values); }},
    };
}

}  // namespace

std::vector<Setting> application_settings() {
    auto settings = content_settings();
    for (const auto& group : {process_settings(), origin_settings()})
        settings.insert(settings.end(), group.begin(), group.end());
    return settings;
}

}  // namespace cudalayer
