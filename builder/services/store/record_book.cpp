#include "builder/services/store/record_book.hpp"

#include "layers/rootfs/base_scan.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

std::string entry_name(const std::string& label, const Digest& key) {
    return fmt::format("{}-{}.json", label, key.hex().substr(0, 32));
}

std::string label_of(const Pin& wheel) {
    const auto name = WheelName::parse(wheel.file);
    return name.project + "-" + name.version.str();
}

// zstd's bytes may change with libzstd.
std::string name_for(const LayerPlan& plan) {
    const auto key = plan.compression.is_zstd() ? Digest::of(plan.key().hex() + zstd_version()) : plan.key();
    return entry_name(plan.parts.size() == 1 ? label_of(plan.parts[0].wheel) : "layer", key);
}

std::string name_for(const Pin& wheel) { return entry_name(label_of(wheel), wheel.sha256); }

std::string name_for(const Part& part) { return entry_name(label_of(part.wheel) + "-files", part.key()); }
std::string name_for(const MinimalPlan& plan) { return entry_name("minimal-base", plan.key()); }

std::string name_for_base(const Digest& key) { return entry_name(fmt::format("base-{}", scan_version), key); }

template <class Value>
std::optional<Value> lookup(const std::map<Digest, Value>& values, const Digest& key) {
    return values.contains(key) ? std::optional(values.at(key)) : std::nullopt;
}

}  // namespace

template <class Entry>
std::optional<Entry> RecordBook::find(Note kind, const std::string& name) const {
    const auto file = (kind == Note::Records ? "records/" : "facts/") + name;
    auto text = shipped_.read(file);
    if (!text) text = notes_.load(kind, name);
    if (!text) return std::nullopt;
    return read_json(shipped_.label(file), *text, [](const Json& json) { return json.get<Entry>(); });
}

std::optional<LayerRecord> RecordBook::record(const LayerPlan& plan) const {
    const auto found = find<LayerRecord>(Note::Records, name_for(plan));
    return found ? found : adopted_.record(plan.key());
}

void RecordBook::remember(const LayerPlan& plan, const LayerRecord& record) {
    notes_.save(Note::Records, name_for(plan), Json(record).dump() + "\n");
}

std::optional<WheelFacts> RecordBook::facts(const Pin& wheel) const {
    auto found = find<WheelFacts>(Note::Facts, name_for(wheel));
    auto adopted = lookup(adopted_.wheels, wheel.sha256);
    if (found && adopted) found->add(*adopted);
    return found ? found : adopted;
}

void RecordBook::remember(const Pin& wheel, WheelFacts facts) {
    if (const auto earlier = find<WheelFacts>(Note::Facts, name_for(wheel))) facts.add(*earlier);
    notes_.save(Note::Facts, name_for(wheel), Json(facts).dump() + "\n");
}

InstalledFiles RecordBook::installed_files(const Part& part) const {
    InstalledFiles files;
    for (const auto& line : split(notes_.load(Note::Facts, name_for(part)).value_or(""), "\n")) {
        const auto [crc, path] = split_once(line, " ");
        files.push_back({path, static_cast<std::uint32_t>(parse_number(crc, 16).value_or(0))});
    }
    return files;
}

void RecordBook::remember(const Part& part, const InstalledFiles& files) {
    std::string text;
    for (const auto& file : files) text += fmt::format("{:x} {}\n", file.crc, file.path.str());
    notes_.save(Note::Facts, name_for(part), text);
}

std::optional<LayerRecord> RecordBook::record(const MinimalPlan& plan) const {
    const auto found = find<LayerRecord>(Note::Records, name_for(plan));
    return found ? found : adopted_.record(plan.key());
}

void RecordBook::remember(const MinimalPlan& plan, const LayerRecord& record) {
    notes_.save(Note::Records, name_for(plan), Json(record).dump() + "\n");
}

std::optional<BaseFacts> RecordBook::base_facts(const Digest& key) const {
    return find<BaseFacts>(Note::Facts, name_for_base(key));
}

void RecordBook::remember_base(const Digest& key, const BaseFacts& facts) {
    notes_.save(Note::Facts, name_for_base(key), Json(facts).dump() + "\n");
}

std::optional<std::map<ImagePath, std::string>> RecordBook::base_files(const Digest& key) const {
    const auto found = find<KnownPaths>(Note::Facts, entry_name("base-files", key));
    return found ? std::optional(found->texts) : std::nullopt;
}

void RecordBook::remember_base_files(const Digest& key, const std::map<ImagePath, std::string>& texts) {
    notes_.save(Note::Facts, entry_name("base-files", key), Json(KnownPaths{.texts = texts}).dump() + "\n");
}

std::optional<std::uint64_t> RecordBook::size_of(const Pin& wheel) const {
    return lookup(adopted_sizes_, wheel.sha256);
}

std::optional<Pin> RecordBook::unhashed(const Digest& place) const { return lookup(adopted_lookups_.unhashed, place); }

std::optional<Strings> RecordBook::needs(const Digest& key) const { return lookup(adopted_lookups_.needs, key); }

std::optional<Reference> RecordBook::repository_of(const Digest& key) const {
    return lookup(adopted_repositories_, key);
}

std::optional<BaseFacts> RecordBook::adopted_base_facts(const Digest& base_id) const {
    const auto facts = lookup(adopted_bases_, base_id);
    return facts && facts->scan_version == scan_version ? facts : std::nullopt;
}

void RecordBook::adopt(const Inventory& earlier, const std::vector<Pin>& components,
                       const std::optional<Reference>& repository) {
    for (const auto& [key, record] : earlier.records) {
        adopted_.records[key] = record;
        if (repository) adopted_repositories_[key] = *repository;
    }
    for (const auto& [wheel, facts] : earlier.wheels) adopted_.learn(wheel, facts);
    for (const auto& wheel : earlier.packages) adopted_sizes_[wheel.sha256] = wheel.size;
    for (const auto& [id, facts] : earlier.bases) adopted_bases_[id] = facts;

    EarlierImage image{earlier.packages, earlier.bases.empty() ? "" : earlier.bases.begin()->second.python,
                       earlier.lookups.unhashed};
    image.wheels.insert(image.wheels.end(), components.begin(), components.end());
    earlier_images_.push_back(std::move(image));
}

void RecordBook::adopt(const ImagePlan& earlier) {
    for (const auto& [key, record] : earlier.known.records) {
        if (!earlier.known.edited.contains(key)) adopted_.records[key] = record;
    }
    for (const auto& [wheel, facts] : earlier.known.wheels) adopted_.learn(wheel, facts);
    for (const auto& plan : earlier.platforms) {
        for (const auto& part : plan.packages()) adopted_sizes_[part.wheel.sha256] = part.wheel.size;
        if (const auto id = plan.base_id(); id && plan.base_facts) adopted_bases_[*id] = *plan.base_facts;
        adopted_lookups_.add(plan.lookups);
    }
}

}  // namespace cudalayer
