#pragma once

#include "builder/model/lock/plan.hpp"
#include "layers/util/json_fwd.hpp"

namespace cudalayer {

// A plan that has every record and every fact. It never changes, and needs no catalogue.
class LockedImage {
public:
    // Throws where something is missing.
    explicit LockedImage(ImagePlan plan);
    const ImagePlan& plan() const { return plan_; }

private:
    ImagePlan plan_;
};

// A lock file. docs/formats.md describes it.
struct Lock {
    fs::path spec;  // empty where it was made from arguments
    std::vector<LockedImage> images;

    // Takes every format that was ever released. Paths in the file are relative to it.
    static Lock read(const fs::path& file);
    void write(const fs::path& file) const;
};

// The only code that knows older formats. It turns format 1 into format 2.
Json migrate_lock(Json lock);

}  // namespace cudalayer
