#include "builder/model/spec/settings.hpp"
#include "builder/model/spec/toml.hpp"
#include "builder/model/spec/variables.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_spec_size = 1'000'000;

Strings pairs_in(const Table& table, const std::string& key) {
    const auto map = table.table(key);
    for (const auto& other : all_settings()) {
        if (!other.is_never_a_name || !map.has(other.key)) continue;
        throw Error("{}: '{}' stands under [{}]", map.where(other.key), other.key, key)
            .hint("move it above that line")
            .usage();
    }
    Strings pairs;
    for (const auto& name : map.keys()) {
        if (map.has_table(name))
            throw Error("{}: '{}' must be text", map.where(name), name).hint("a name with dots goes in quotes").usage();
        pairs.push_back(name + "=" + map.text(name));
    }
    return pairs;
}

Strings values_of(const Table& table, const Setting& setting) {
    switch (setting.shape) {
        case Setting::Shape::Switch:
            return {table.flag(setting.key) ? "true" : "false"};
        case Setting::Shape::List:
            return table.texts(setting.key);
        case Setting::Shape::Numbers:
            return table.texts_or_numbers(setting.key);
        case Setting::Shape::Pairs:
            return pairs_in(table, setting.key);
        default:
            return {table.text(setting.key)};
    }
}

Strings with_all_variables(Strings values) {
    for (auto& value : values) {
        const auto expanded = with_variables(value);
        if (!expanded.unset.empty()) {
            throw Error("it needs {}, which is not set or is empty", join(expanded.unset, " and "))
                .hint("set it in the environment; in CI, pass the secret to this step")
                .usage();
        }
        value = expanded.text;
    }
    return values;
}

// `own_key` is the one key of the table that is no setting.
void apply(const Table& table, const std::string& own_key, const fs::path& folder, ImageSpec& image) {
    Strings known = {own_key};
    for (const auto& setting : all_settings()) known.push_back(setting.key);
    table.allow(known);
    for (const auto& setting : all_settings()) {
        if (!table.has(setting.key)) continue;
        const auto values = values_of(table, setting);
        const auto where = table.where(setting.key);
        with_context(where, [&] {
            setting.apply(image, setting.is_literal ? values : with_all_variables(values), folder, where);
        });
    }
}

}  // namespace

std::vector<ImageSpec> read_spec(const fs::path& file, ImageSpec defaults) {
    const auto folder = full_path(file).parent_path();
    const bool is_folder_of_scripts = is_pyproject(file) && fs::is_directory(folder) && !fs::exists(file);
    auto top = Table::parse(file.string(), is_folder_of_scripts ? "" : read_text(file, max_spec_size));
    if (is_pyproject(file)) {
        top = top.table("tool").table("cudalayer");
        defaults.request.project = folder;
    }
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
