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
    // Where options changed a project's settings, a hash of those as pyproject.toml had them.
    std::string project_settings;
    std::vector<LockedImage> images;

    // Takes every format that was ever released. Paths in the file are relative to it.
    static Lock read(const fs::path& file);
    void write(const fs::path& file) const;
};

// For Lock::project_settings.
std::string hash_of_settings(const Request& request);

// The only code that knows older formats. It turns each into the newest.
Json migrate_lock(Json lock);

}  // namespace cudalayer
