#pragma once

#include <ranges>

#include "builder/model/files/host_files.hpp"
#include "builder/model/lock/lookups.hpp"
#include "builder/model/project/application.hpp"
#include "layers/debian/minimal_base.hpp"
#include "layers/pack/layer_plan.hpp"
#include "layers/python/marker.hpp"

namespace cudalayer {

// A plan is what resolving makes of a request: every input pinned, but no byte packed yet.

// All the layers of another image.
struct BaseImage {
    Digest manifest;  // for this platform
};

// Files of this machine, or made from the base's. No lock holds them.
struct FileLayer {
    std::shared_ptr<const HostTree> files;  // from the image's root
    Compression compression;
    bool keeps_its_bytes = false;  // since compressing costs far more than keeping
    LayerRecord record;
    std::shared_ptr<Readable> packed;  // its bytes, where they were kept
};

// It is made from the rest of the plan, once that is sealed.
struct ConfigLayer {};

struct PlannedLayer {
    enum class Role {
        Base,
        BaseChanges,  // what is removed from the base, and what is made writable there
        Component,
        Packages,  // an application's wheels. Of two parts with one path, the first keeps it
        Bytecode,
        Config,
        Copy,
        Project,
    };
    using Content = std::variant<BaseImage, MinimalPlan, LayerPlan, FileLayer, ConfigLayer>;

    Role role;
    Content content;
    std::string name;       // of a component, or of a layer of files
    std::string reason;     // why a component is there
    std::size_t group = 0;  // its number, where small wheels or their bytecode share the layer
    bool is_linked = true;  // false for a component that an application's lock does not list

    // Null unless it is packed from wheels.
    const LayerPlan* wheels() const { return std::get_if<LayerPlan>(&content); }
    // A component has one part, and so has a large wheel's layer.
    const Part& part() const { return std::get<LayerPlan>(content).parts.at(0); }
    std::string version() const { return WheelName::parse(part().wheel.file).version.str(); }

    // For messages, tables and an image's history.
    std::string label() const;
    // Of its record. Nothing for a layer that no lock records.
    std::optional<Digest> key() const;
};
using Role = PlannedLayer::Role;

struct PlatformPlan {
    Platform platform;
    Version cuda;  // empty where there are no components
    std::string created;
    std::vector<PlannedLayer> layers;  // in the image's order
    // Nothing for scratch or a folder, and where `plan` need not or cannot read the base.
    std::optional<BaseFacts> base_facts;
    Strings system_libraries;                    // that the base must have
    std::string python = PythonTarget().python;  // that markers were judged for; with its patch level if that is known
    std::vector<Member> members;
    Lookups lookups;
    Strings skipped;  // the packages that --skip leaves out. No lock holds them

    auto layers_of(Role role) const {
        return layers | std::views::filter([role](const PlannedLayer& layer) { return layer.role == role; });
    }
    auto components() const { return layers_of(Role::Component); }
    bool has_cuda() const { return !components().empty(); }
    // What the layers of packages install, in the order in which a later one wins a path.
    std::vector<Part> packages() const;
    // Those, and then the components that an application's lock lists.
    std::vector<Part> venv_parts(const Request& request) const;

    // Each is null for a base of another kind.
    const BaseImage* base_image() const {
        return layers.empty() ? nullptr : std::get_if<BaseImage>(&layers[0].content);
    }
    const MinimalPlan* minimal_base() const {
        return layers.empty() ? nullptr : std::get_if<MinimalPlan>(&layers[0].content);
    }
    // What tells its base from every other. Nothing for scratch.
    std::optional<Digest> base_id() const;

    PythonTarget python_target() const { return PythonTarget::of(platform, python); }
};

// What packing showed, as far as it is known.
struct Findings {
    std::map<Digest, LayerRecord> records;  // by the key of a layer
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
    Strings notes;  // what the migration of its lock has to tell the user

    // Makes the default tag differ by something that no lock holds.
    void add_to_tag(const std::string& text);
};

// These need the facts of every component.
Contents contents_of(const ImagePlan& image, const PlatformPlan& plan);
std::vector<KnownPart> known_parts(const ImagePlan& image, const PlatformPlan& plan);
// The same contents as far as they show with no wheel read: with no libraries and no licences.
Contents planned_contents(const ImagePlan& image, const PlatformPlan& plan);

}  // namespace cudalayer
