#pragma once

#include <map>
#include <optional>
#include <vector>

#include "layers/oci/platform.hpp"
#include "layers/util/digest.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

using StringMap = std::map<std::string, std::string>;

constexpr std::uint64_t max_manifest_size = 4'194'304;  // what the distribution specification asks registries to take
constexpr std::uint64_t max_config_size = 16'000'000;

// The media types of one manifest format. Podman and CRI-O refuse an image that mixes two.
struct Format {
    std::string_view name, index, manifest, config, tar_layer, gzip_layer, zstd_layer;

    static const Format& parse(std::string_view name);
    // This format's name for a layer type of either format.
    std::string layer_type(std::string_view type) const;
};

inline constexpr Format oci_format{"oci",
                                   "application/vnd.oci.image.index.v1+json",
                                   "application/vnd.oci.image.manifest.v1+json",
                                   "application/vnd.oci.image.config.v1+json",
                                   "application/vnd.oci.image.layer.v1.tar",
                                   "application/vnd.oci.image.layer.v1.tar+gzip",
                                   "application/vnd.oci.image.layer.v1.tar+zstd"};
inline constexpr Format docker_format{"docker",
                                      "application/vnd.docker.distribution.manifest.list.v2+json",
                                      "application/vnd.docker.distribution.manifest.v2+json",
                                      "application/vnd.docker.container.image.v1+json",
                                      "application/vnd.docker.image.rootfs.diff.tar",
                                      "application/vnd.docker.image.rootfs.diff.tar.gzip",
                                      ""};

struct Descriptor {
    std::string media_type;
    BlobId blob;
    StringMap annotations;
    std::optional<Platform> platform;
    std::string artifact_type;
};
void to_json(Json& json, const Descriptor& descriptor);
void from_json(const Json& json, Descriptor& descriptor);

// A manifest, index or config in its exact bytes.
struct Document {
    std::string media_type;
    std::string bytes;

    Descriptor descriptor() const { return {media_type, BlobId::of(bytes)}; }
    Digest digest() const { return Digest::of(bytes); }
};

// An image manifest, which has a config and layers, or an index, which has manifests.
struct Manifest {
    std::string media_type;
    Descriptor config;
    std::vector<Descriptor> layers;
    std::vector<Descriptor> manifests;
    StringMap annotations;
    std::optional<Descriptor> subject;
    std::string artifact_type;

    static Manifest parse(const Document& document);
    Document document() const;
    bool is_index() const { return media_type == oci_format.index || media_type == docker_format.index; }
};

// What a tag points at, and for an index the manifests in it.
struct Manifests {
    Document root;
    std::vector<Document> children;
};

}  // namespace cudalayer
