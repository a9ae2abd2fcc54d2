#pragma once

#include "builder/services/source/source.hpp"

namespace cudalayer {

// SPDX 2.3 for the wheels and the minimal base of an image, with one Contents for each of its platforms.
// The same image always gives the same bytes.
Document make_sbom(const Digest& image, const std::string& created, const std::vector<Contents>& platforms);

// The same, from what the image says of itself. Only its config layer is read.
Document read_sbom(Source& source);

}  // namespace cudalayer
