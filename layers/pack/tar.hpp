#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "layers/util/node.hpp"

namespace cudalayer {

// The header of an entry of `size` bytes, behind a PAX record where ustar cannot hold it. docs/formats.md fixes the
// bytes.
std::string tar_header(const ImagePath& path, const Node& node, std::uint64_t size);
// The zeros that follow `size` bytes of content.
std::string tar_padding(std::uint64_t size);
constexpr std::size_t tar_end_size = 1024;

}  // namespace cudalayer
