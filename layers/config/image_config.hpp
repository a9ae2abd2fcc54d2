#pragma once

#include "layers/config/integration.hpp"
#include "layers/oci/manifest.hpp"
#include "layers/util/reporter.hpp"

namespace cudalayer {

constexpr auto default_search_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// What a user adds to an image's config.
struct ConfigOverrides {
    StringMap env;
    StringMap labels;
    std::string user;
    std::optional<Strings> entrypoint;
    std::optional<Strings> command;
    std::optional<ImagePath> workdir;
    std::set<std::string> ports;             // "8000/tcp"
    std::optional<Strings> default_command;  // of our own choice, where the user sets neither of those two
};

// A layer above the base's. `note` is "NAME VERSION" for a component.
struct AddedLayer {
    Digest diff_id;
    std::string note;
};
// What starts the history entry of each of our layers. Child images and Docker's format keep history, not annotations.
constexpr std::string_view history_prefix = "cudalayer: ";
// What starts the config layer's note. The toolkit's release follows.
constexpr std::string_view config_note = "config for CUDA ";

// The whole note, for an application with no CUDA.
constexpr std::string_view plain_config_note = "config";

// The config of an image with `layers` on a base whose config is `base`. What we do not set stays the base's.
std::string image_config(std::string_view base, const Contents& contents, const Site& site,
                         const std::vector<AddedLayer>& layers, const std::string& created,
                         const ConfigOverrides& overrides, Reporter& reporter);

// The parts of any image's config that we read.
struct ConfigSummary {
    Platform platform;
    std::string created;
    StringMap env;
    std::vector<Digest> diff_ids;
    Strings made_by;  // for each layer
    std::string user;
    std::string working_folder;
    Strings command;  // the entrypoint and its arguments

    static ConfigSummary parse(std::string_view config);
    std::string variable(const std::string& name) const { return env.contains(name) ? env.at(name) : ""; }
};

}  // namespace cudalayer
