#include "builder/spec/request.hpp"
#include "builder/spec/toml.hpp"
#include "layers/oci/reference.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_spec_size = 1'000'000;

Strings values_of(const Table& table, const std::string& key) {
    if (key == "deps") return {table.flag(key) ? "true" : "false"};
    if (contains(Strings{"components", "for", "with", "platforms"}, key)) return table.texts(key);
    if (key != "env" && key != "labels") return {table.text(key)};
    Strings pairs;
    const auto map = table.table(key);
    for (const auto& name : map.keys()) {
        if (contains(Strings{"cuda", "components", "deps", "for", "with", "base", "platforms", "tags", "push"}, name)) {
            throw Error("{}: '{}' stands under [{}]", map.where(name), name, key)
                .hint("move it above that line")
                .usage();
        }
        if (map.has_table(name))
            throw Error("{}: '{}' must be text", map.where(name), name).hint("a name with dots goes in quotes").usage();
        pairs.push_back(name + "=" + map.text(name));
    }
    return pairs;
}

void apply(const Table& table, const std::string& own_key, const fs::path& folder, ImageSpec& image) {
    const Strings settings = {"cuda",      "components",  "deps",   "for", "with",   "base",
                              "platforms", "compression", "format", "env", "labels", "user"};
    auto known = settings;
    known.insert(known.end(), {"tags", "push", "load", "output", own_key});
    table.allow(known);
    for (const auto& key : settings) {
        if (!table.has(key)) continue;
        const auto values = values_of(table, key);
        with_context(table.where(key), [&] { image.request.set(key, values, folder); });
        image.request.sources[key] = table.where(key);
    }
    auto& outputs = image.outputs;
    if (table.has("tags")) outputs.tags = table.texts("tags");
    for (auto& tag : outputs.tags)
        tag = with_context(table.where("tags"), [&] { return Reference::parse(tag).familiar(); });
    if (table.has("push")) outputs.push = table.flag("push");
    if (table.has("load")) outputs.load = table.flag("load");
    if (table.has("output")) outputs.path = folder / typed_path(std::string(trim(table.text("output"))));
}

}  // namespace

std::vector<ImageSpec> read_spec(const fs::path& file) {
    const auto top = Table::parse(file.string(), read_text(file, max_spec_size));
    const auto folder = full_path(file).parent_path();
    ImageSpec defaults;
    apply(top, "image", folder, defaults);
    std::vector<ImageSpec> images;
    for (const auto& table : top.tables("image")) {
        auto image = defaults;
        apply(table, "name", folder, image);
        image.name = table.has("name") ? lower(trim(table.text("name"))) : std::to_string(images.size());
        if (std::any_of(images.begin(), images.end(), [&](const auto& other) { return other.name == image.name; })) {
            throw Error("{}: two images are named '{}'", table.where("name"), image.name).usage();
        }
        images.push_back(image);
    }
    return images.empty() ? std::vector{defaults} : images;
}

}  // namespace cudalayer
