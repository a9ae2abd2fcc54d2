#pragma once

#include "builder/model/files/host_files.hpp"
#include "builder/model/project/application.hpp"
#include "layers/debian/minimal_base.hpp"
#include "layers/pack/layer_plan.hpp"

// A plan is what resolving makes of a request: every input pinned, but no byte packed yet.
namespace cudalayer {

struct PlannedLayer {
    std::string component;
    std::string reason;
    LayerPlan plan;
    bool is_linked = true;  // false for a component that an application's lock does not list

    // A component's layer has one.
    const Part& part() const { return plan.parts.at(0); }
    std::string version() const { return WheelName::parse(part().wheel.file).version.str(); }
    std::string label() const { return component + " " + version(); }
};

// Some of an application's wheels, or their bytecode. Of two parts with one path the first keeps it.
struct PackageLayer {
    std::string name;
    LayerPlan plan;

    bool is_bytecode() const { return std::holds_alternative<Bytecode>(plan.parts.at(0).scheme); }
};

// Files of this machine. No lock holds them.
struct FileLayer {
    std::string name;
    std::shared_ptr<const HostTree> files;  // from the image's root
    Compression compression;
    bool is_code = false;  // it costs far more to compress than to keep
    LayerRecord record;
    std::shared_ptr<Readable> packed;  // its bytes, where they were kept
};

// Scratch has none of these.
struct PlannedBase {
    std::optional<Digest> manifest;  // of another image, for this platform
    std::optional<MinimalPlan> minimal;
    std::optional<BaseFacts> facts;
};

struct PlatformPlan {
    Platform platform;
    Version cuda;  // empty where there are no components
    std::string created;
    PlannedBase base;
    std::vector<PlannedLayer> layers;
    Strings system_libraries;  // that the base must have. A lock leaves them out, since its base has passed
    std::vector<PackageLayer> package_layers;
    std::vector<Member> members;
    Strings skipped;  // the packages that --skip leaves out. No lock holds them
    std::vector<FileLayer> file_layers;

    // What `package_layers` install, in the order in which a later one wins a path.
    std::vector<Part> packages() const;
};

// What packing showed, as far as it is known.
struct Findings {
    std::map<Digest, LayerRecord> records;  // by the key of a LayerPlan or a MinimalPlan
    std::map<Digest, WheelFacts> wheels;    // by the wheel's hash
    std::set<Digest> edited;                // the keys of records that someone changed in a lock

    std::optional<LayerRecord> record(const Digest& key) const;
    // Null where they are not known.
    const WheelFacts* facts(const Pin& wheel) const;
    // Facts that are known already stay as they are, so that an image does not change under its lock.
    void learn(const Digest& wheel, const WheelFacts& facts);
};

// A tag has 128 characters at most, of which a hash behind the stem takes nine.
constexpr std::size_t longest_tag_stem = 119;

struct ImagePlan {
    std::string name;
    Request request;
    StringMap inputs;            // by aspect, a hash of what the --for files ask for
    std::set<std::string> with;  // with what --for implies
    std::string default_tag;
    Strings tags;
    std::vector<PlatformPlan> platforms;
    Findings known;
    bool is_from_lock = false;
    std::map<std::string, int> integration_versions;  // that its lock was made with
};

// Puts the base's loader cache right on the libraries that the layers need, and refuses a base on which they would not
// load. A base whose facts are not known yet passes.
void fit_base(PlatformPlan& plan, const ImageName& base);

// The Python that markers and wheels are judged for: the base's, else that of --python, else the usual one.
PythonTarget python_target(const Request& request, const Platform& platform, const PlannedBase& base);

// The folders above a venv that a later layer must write as the base has them.
Tree special_folders_above(const ImagePath& venv, const BaseFacts& base);

// Where an image's toolkit goes. It points into `plan`.
Site site_of(const ImagePlan& image, const PlatformPlan& plan);

// These need the facts of every wheel.
Contents contents_of(const ImagePlan& image, const PlatformPlan& plan);
std::vector<KnownPart> known_parts(const ImagePlan& image, const PlatformPlan& plan);

}  // namespace cudalayer
