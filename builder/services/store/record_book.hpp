#pragma once

#include "builder/model/lock/inventory.hpp"
#include "builder/model/spec/spec_files.hpp"
#include "builder/services/store/notes.hpp"
#include "layers/oci/reference.hpp"
#include "layers/python/venv_install.hpp"

namespace cudalayer {

// What was packed or read before: by specs/, by the cache, or by a lock that is being replaced. An entry's name holds a
// hash of all that decides it, so it never goes stale. Any thread may use it, except for adopt().
class RecordBook {
public:
    RecordBook(const SpecFiles& shipped, Notes& notes) : shipped_(shipped), notes_(notes) {}

    std::optional<LayerRecord> record(const LayerPlan& plan) const;
    void remember(const LayerPlan& plan, const LayerRecord& record);

    std::optional<WheelFacts> facts(const Pin& wheel) const;
    void remember(const Pin& wheel, WheelFacts facts);

    // Empty where the wheel was not packed on this machine.
    InstalledFiles installed_files(const Part& part) const;
    void remember(const Part& part, const InstalledFiles& files);

    std::optional<LayerRecord> record(const MinimalPlan& plan) const;
    void remember(const MinimalPlan& plan, const LayerRecord& record);

    // `key` stands for the base, and for what its scan was told to look for.
    std::optional<BaseFacts> base_facts(const Digest& key) const;
    void remember_base(const Digest& key, const BaseFacts& facts);

    // The content of some of a base's files. `key` stands for the base and their paths.
    std::optional<std::map<ImagePath, std::string>> base_files(const Digest& key) const;
    void remember_base_files(const Digest& key, const std::map<ImagePath, std::string>& texts);

    // For this run only, and behind what is known otherwise. Records that were edited are passed over.
    void adopt(const ImagePlan& earlier);
    // The same from an image. `repository` has its layers, if any does.
    void adopt(const Inventory& earlier, const std::vector<Pin>& components,
               const std::optional<Reference>& repository);
    // An application that was adopted from an image.
    struct EarlierImage {
        std::vector<Pin> wheels;  // its components' too
        std::string python;       // of its base; empty where that is not known
        std::map<Digest, Pin> unhashed;
    };
    const std::vector<EarlierImage>& earlier_images() const { return earlier_images_; }
    // As far as what was adopted shows them.
    std::optional<std::uint64_t> size_of(const Pin& wheel) const;
    std::optional<Pin> unhashed(const Digest& place) const;
    std::optional<Strings> needs(const Digest& key) const;
    std::optional<Reference> repository_of(const Digest& key) const;
    std::optional<BaseFacts> adopted_base_facts(const Digest& base_id) const;

private:
    template <class Entry>
    std::optional<Entry> find(Note kind, const std::string& name) const;

    const SpecFiles& shipped_;
    Notes& notes_;
    Findings adopted_;
    Lookups adopted_lookups_;
    std::vector<EarlierImage> earlier_images_;
    std::map<Digest, std::uint64_t> adopted_sizes_;
    std::map<Digest, Reference> adopted_repositories_;
    std::map<Digest, BaseFacts> adopted_bases_;  // by the base's id
};

}  // namespace cudalayer
