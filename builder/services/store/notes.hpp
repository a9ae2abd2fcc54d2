#pragma once

#include <optional>
#include <string>

namespace cudalayer {

enum class Note { Facts, Manifests, Metadata, Pages, BlobRepositories, Records, Tags };

// Small texts that are kept by name between runs. Any thread may use it.
class Notes {
public:
    virtual ~Notes() = default;
    // Nothing for a note that is missing or damaged.
    virtual std::optional<std::string> load(Note kind, const std::string& name) const = 0;
    // A note only saves work, so one that cannot be written is no error.
    virtual void save(Note kind, const std::string& name, std::string_view text) = 0;
};

}  // namespace cudalayer
