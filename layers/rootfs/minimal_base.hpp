#pragma once

#include "layers/base/pin.hpp"
#include "layers/rootfs/base_facts.hpp"

namespace cudalayer {

// The default base: glibc, libstdc++, zlib, a shell and CA certificates, unpacked from Debian's packages.
class MinimalBase {
public:
    void add_package(const Pin& pin, Readable& deb);
    // The packages' files, with what their install scripts would have made.
    Tree files() const;
    BaseFacts facts(const Platform& platform) const;

private:
    Tree unpacked_;
    std::vector<SystemPackage> packages_;
};

}  // namespace cudalayer
