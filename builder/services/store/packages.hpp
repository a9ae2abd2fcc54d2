#pragma once

#include "builder/services/store/package.hpp"

namespace cudalayer {

// Where pinned files of one kind come from. Any thread may use it.
class Packages {
public:
    virtual ~Packages() = default;
    // True where open() needs no server.
    virtual bool is_here(const Pin& pin) const = 0;
    // Throws where the file is not to be had.
    virtual void locate(const Pin& pin) = 0;
    virtual std::unique_ptr<Package> open(const Pin& pin) = 0;
};

// Opens a package and uses it, and does both again where it was a damaged copy. So `work` must be safe to repeat.
void read_package(const std::function<std::unique_ptr<Package>()>& open, const std::function<void(Package&)>& work);

// Work that reads packages.
struct Fetch {
    std::uint64_t size = 0;  // about how much it reads; 0 where that is not known
    std::function<void()> locate;
    std::function<void()> run;  // run again where it met a damaged copy
};
// Locates all before it runs any, so that a missing file shows before the first large download.
void fetch_all(std::vector<Fetch> fetches, std::size_t jobs);

// Runs `work`, which writes to `out` through the sink that it is given. An error of `out` passes through the work
// untouched, so that it is not taken for a fault of the package that was being read.
void write_shielded(Sink& out, const std::function<void(Sink&)>& work);

}  // namespace cudalayer
