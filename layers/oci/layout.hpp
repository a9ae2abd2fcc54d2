#pragma once

#include "layers/util/digest.hpp"

// Names in an OCI image layout, whether it is a folder or a tar.
namespace cudalayer::layout {

constexpr auto marker_file = "oci-layout";
constexpr auto marker = R"({"imageLayoutVersion":"1.0.0"})";
constexpr auto index_file = "index.json";
constexpr auto docker_file = "manifest.json";
constexpr auto blob_folder = "blobs/sha256";
constexpr auto tag_annotation = "org.opencontainers.image.ref.name";
constexpr auto name_annotation = "io.containerd.image.name";

inline std::string blob_path(const Digest& digest) { return std::string(blob_folder) + "/" + digest.hex(); }

}  // namespace cudalayer::layout
