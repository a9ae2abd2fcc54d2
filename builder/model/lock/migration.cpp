#include "builder/model/lock/lock.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

// From format 1 to format 2.

// Format 1 left this to the program that read it.
constexpr auto format_1_timestamp = "20261231T000000Z";

Json bare_record(const Json& record) {
    return {{"digest", record.at("digest")}, {"size", record.at("size")}, {"diff_id", record.at("diff_id")}};
}

// A layer was one wheel, and its record held the facts too.
Json layer_with_parts(const Json& layer) {
    const auto& record = layer.at("record");
    const bool is_stub = layer.at("recipe").at("driver_stub");
    const auto component = lower(trim(layer.at("component").get<std::string>()));
    Json part = {{"wheel", layer.at("wheel")},
                 {"scheme", is_stub ? "driver stub" : "toolkit"},
                 {"component", component},
                 {"exclude", layer.at("recipe").at("exclude")}};
    if (!is_stub) {
        for (const auto* key : {"libraries", "requirements", "licence"}) part["facts"][key] = record.at(key);
    }
    return {{"component", component},
            {"why", layer.at("why")},
            {"format", record.at("format")},
            {"parts", Json::array({part})},
            {"record", bare_record(record)}};
}

void migrate_base_1(Json& base) {
    if (base.contains("facts")) base["facts"]["scan_version"] = 1;
    if (!base.contains("packages")) return;
    base["links"] = Json::object();
    base["timestamp"] = format_1_timestamp;
    base["record"] = bare_record(base.at("record"));
}

void migrate_image_1(Json& image) {
    Json versions = Json::object();
    for (const auto& consumer : image.at("with").get<Strings>()) versions[consumer] = 1;
    image["with"] = versions;
    const std::string demands = image.at("inputs");
    image["inputs"] = demands.empty() ? Json::object() : Json{{"demands", demands}};
    for (auto& platform : image.at("platforms")) {
        migrate_base_1(platform.at("base"));
        for (auto& layer : platform.at("layers")) layer = layer_with_parts(layer);
    }
}

// From format 2 to format 3.

// Format 2 listed links without their targets, and apart from them where each linked folder really lay.
KnownPaths paths_of_format_2(const Json& facts) {
    auto paths = Json{{"nodes", facts.at("paths")}, {"whole", true}}.get<KnownPaths>();
    // Of any other link, all that mattered was that it is there.
    for (auto& [path, node] : paths.nodes) node.kind = node.is_link() ? Node::Kind::File : node.kind;

    std::map<ImagePath, ImagePath> real_folders;
    for (const auto& [text, real] : optional_field<std::map<std::string, ImagePath>>(facts, "linked_folders")) {
        const ImagePath folder = text;
        const auto parent = folder.parent();
        const auto link = (real_folders.contains(parent) ? real_folders.at(parent) : parent) / folder.name();
        if (link != real) paths.nodes[link] = Node::link(real.absolute());
        real_folders[folder] = real;
    }
    return paths;
}

// A layer of bytecode lay above the config layer, and so listed the base's folders that are not plain.
KnownPaths special_folders_above(const ImagePath& venv, const KnownPaths& base) {
    KnownPaths folders;
    for (const auto& [path, node] : base.nodes) {
        if (node.is_folder() && node != Node::folder() && (path == venv || venv.is_below(path)))
            folders.nodes[path] = node;
    }
    return folders;
}

// An application's layers were a list of their own, and their names said what they were.
Json with_role(Json layer, const KnownPaths& base) {
    const auto& part = layer.at("parts").at(0);
    const bool is_bytecode = part.at("scheme") == "bytecode";
    if (is_bytecode) layer["folders"] = special_folders_above(part.at("venv"), base);
    layer["role"] = is_bytecode ? "bytecode" : "packages";
    layer["group"] = parse_number(split_once(layer.at("name").get<std::string>(), ", group ").second).value_or(0);
    return layer;
}

// Every marker was judged for a patch level of 99.
std::string python_of_format_2(const Json& request, const Json& facts) {
    auto series = optional_field<std::string>(facts, "python");
    if (series.empty()) series = request.contains("python") ? request.at("python").at(0) : "3.12";
    return series + ".99";
}

bool keeps_an_old_driver(const Json& facts) {
    const auto libraries = optional_field<Strings>(facts, "libraries");
    const auto is_driver = [](const std::string& line) { return is_driver_name(split_once(line, " ").first); };
    return !facts.contains("driver_files") && std::any_of(libraries.begin(), libraries.end(), is_driver);
}

// An image of CUDA alone keeps the facts of its base, and with them its digest. For any other they are read anew.
void migrate_platform_2(Json& platform, const Json& request, bool is_cuda_alone) {
    auto& base = platform.at("base");
    const auto facts = optional_field<Json>(base, "facts");
    const auto paths = facts.is_null() ? KnownPaths() : paths_of_format_2(facts);
    platform["python"] = python_of_format_2(request, facts);
    if (!is_cuda_alone) {
        base.erase("facts");
        if (!platform.at("layers").empty())
            platform["system_libraries"] = {"libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"};
    } else if (!facts.is_null()) {
        base["facts"]["paths"] = paths;
    }
    for (auto& layer : platform.at("layers")) layer["role"] = "component";
    for (const auto& layer : optional_field<Json>(platform, "package_layers"))
        platform["layers"].push_back(with_role(layer, paths));
}

void migrate_image_2(Json& image) {
    Strings with;
    for (const auto& consumer : image.at("with").items()) with.push_back(consumer.key());
    image["with"] = with;
    const auto& request = image.at("request");
    const bool is_cuda_alone = with.empty() && !request.contains("user") && !request.contains("copy");

    std::set<std::string> notes;
    if (!is_cuda_alone) {
        notes.insert(
            "the image's digest may differ from the one that this lock gave before, because it gets today's config "
            "layer and order of layers. The layers that the lock records are the same, and `cudalayer lock` ends this "
            "note");
    }
    for (auto& platform : image.at("platforms")) {
        if (is_cuda_alone && keeps_an_old_driver(optional_field<Json>(platform.at("base"), "facts")))
            notes.insert("the base's libcuda may hide the host's driver; write the lock again to have it removed");
        migrate_platform_2(platform, request, is_cuda_alone);
    }
    image["notes"] = notes;
}

}  // namespace

Json migrate_lock(Json lock) {
    const int format = lock.at("lock_format");
    for (auto& image : lock.at("images")) {
        if (format < 2) migrate_image_1(image);
        if (format < 3) migrate_image_2(image);
    }
    return lock;
}

}  // namespace cudalayer
