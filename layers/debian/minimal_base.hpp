#pragma once

#include "layers/rootfs/base_facts.hpp"
#include "layers/util/pin.hpp"
#include "layers/util/readable.hpp"

namespace cudalayer {

// All that decides the minimal base. A lock carries it, so that it outlives the pins of the release that wrote it.
struct MinimalPlan {
    std::vector<Pin> packages;
    std::map<ImagePath, std::string> links;  // beyond the packages' own, each with its target
    std::string timestamp;                   // at which Debian's snapshot archive has the packages

    // The key of its record.
    Digest key() const;
};

// The default base: glibc, libstdc++, zlib, a shell and CA certificates, unpacked from Debian's packages.
class MinimalBase {
public:
    explicit MinimalBase(const MinimalPlan& plan) : plan_(plan) {}
    void add_package(const Pin& pin, Readable& deb);
    // The packages' files, with what their install scripts would have made.
    Tree files() const;
    BaseFacts facts(const Platform& platform) const;

private:
    const MinimalPlan& plan_;
    Tree unpacked_;
    std::vector<SystemPackage> packages_;
};

}  // namespace cudalayer
