#include "layers/oci/manifest.hpp"

#include "layers/util/json.hpp"
#include "layers/util/text.hpp"

namespace cudalayer {

const Format& Format::parse(std::string_view name) {
    for (const auto* format : {&oci_format, &docker_format}) {
        if (lower(trim(name)) == format->name) return *format;
    }
    throw Error("unknown format '{}'", name).hint("{}", suggest(name, {"oci", "docker"})).usage();
}

std::string Format::layer_type(std::string_view type) const {
    for (const auto kind : {&Format::tar_layer, &Format::gzip_layer, &Format::zstd_layer}) {
        if (type.empty() || (type != oci_format.*kind && type != docker_format.*kind)) continue;
        if ((this->*kind).empty()) throw Error("Docker's format has no zstd layers").hint("use --format oci").usage();
        return std::string(this->*kind);
    }
    throw Error("layers of type '{}' are not supported", type);
}

void to_json(Json& json, const Descriptor& descriptor) {
    json = {{"mediaType", descriptor.media_type}, {"digest", descriptor.blob.digest}, {"size", descriptor.blob.size}};
    if (!descriptor.annotations.empty()) json["annotations"] = descriptor.annotations;
    if (!descriptor.artifact_type.empty()) json["artifactType"] = descriptor.artifact_type;
    if (const auto& platform = descriptor.platform) {
        json["platform"] = {{"os", platform->os}, {"architecture", platform->arch}};
        if (!platform->variant.empty()) json["platform"]["variant"] = platform->variant;
    }
}

void from_json(const Json& json, Descriptor& descriptor) {
    descriptor.media_type = optional_field<std::string>(json, "mediaType");
    descriptor.blob = {json.at("digest"), json.at("size")};
    descriptor.annotations = optional_field<StringMap>(json, "annotations");
    descriptor.artifact_type = optional_field<std::string>(json, "artifactType");
    if (const auto platform = optional_field<Json>(json, "platform"); !platform.is_null()) {
        descriptor.platform = Platform::named(platform.at("os"), platform.at("architecture"),
                                              optional_field<std::string>(platform, "variant"));
    }
}

Manifest Manifest::parse(const Document& document) {
    return read_json("the manifest", document.bytes, [&](const Json& json) {
        Manifest manifest;
        manifest.media_type = json.value("mediaType", document.media_type);
        manifest.annotations = optional_field<StringMap>(json, "annotations");
        if (manifest.is_index()) {
            manifest.manifests = optional_field<std::vector<Descriptor>>(json, "manifests");
        } else if (manifest.media_type == oci_format.manifest || manifest.media_type == docker_format.manifest) {
            manifest.config = json.at("config");
            manifest.layers = optional_field<std::vector<Descriptor>>(json, "layers");
        } else {
            throw Error("its type '{}' is not supported", manifest.media_type);
        }
        return manifest;
    });
}

Document Manifest::document() const {
    Json json = {{"schemaVersion", 2}, {"mediaType", media_type}};
    if (is_index()) {
        json["manifests"] = manifests;
    } else {
        json["config"] = config;
        json["layers"] = layers;
    }
    if (!annotations.empty()) json["annotations"] = annotations;
    if (subject) json["subject"] = *subject;
    if (!artifact_type.empty()) json["artifactType"] = artifact_type;
    return {media_type, json.dump()};
}

}  // namespace cudalayer
