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

    struct Minimal {
        LayerRecord record;
        BaseFacts facts;
    };
    std::optional<Minimal> minimal(const MinimalPlan& plan) const;
    void remember(const MinimalPlan& plan, const Minimal& minimal);

    // `rules` stands for what the scan was told to look for.
    std::optional<BaseFacts> base_facts(const Digest& manifest, const Digest& rules) const;
    void remember(const Digest& manifest, const Digest& rules, const BaseFacts& facts);

    // For this run only, and behind what is known otherwise. Records that were edited are passed over.
    void adopt(const ImagePlan& earlier);
    // The same from an image, whose layers are `records`. `place` is the repository that has them, if any.
    void adopt(const Inventory& earlier, const std::vector<LayerRecord>& records,
               const std::optional<Reference>& place);

    // As far as what was adopted shows them.
    std::optional<std::uint64_t> size_of(const Pin& wheel) const;
    std::optional<Reference> place_of(const Digest& key) const;

private:
    template <class Entry>
    std::optional<Entry> find(Note kind, const std::string& name) const;

    const SpecFiles& shipped_;
    Notes& notes_;
    Findings adopted_;
    std::map<Digest, std::uint64_t> adopted_sizes_;
    std::map<Digest, Reference> adopted_places_;
    std::map<Digest, BaseFacts> adopted_bases_;  // by a manifest's digest or a MinimalPlan's key
};

}  // namespace cudalayer
