#include "builder/stages/publish/delivery.hpp"

#include "layers/os/staging.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t parallel_questions = 4;
constexpr std::uint64_t worth_showing = 1'000'000;

// The id that a layer's bytes will have, where that is certain.
std::optional<BlobId> certain_id(const Layer& layer) {
    const auto& info = layer.info();
    return info.record && !info.only_diff_id_binds ? std::optional(info.record->blob) : std::nullopt;
}

}  // namespace

std::vector<Delivery::Parcel> Delivery::ask_destinations(const Layers& layers) {
    std::vector<Parcel> parcels;
    auto taken_care_of = arrived_;  // a base may repeat a layer
    for (const auto& layer : layers) {
        auto& parcel = parcels.emplace_back(Parcel{{layer}});
        const auto& info = layer->info();
        for (const auto& destination : destinations_) {
            if (!destination->takes(info.platform)) continue;
            parcel.takers.push_back(destination.get());
            if (!info.record || taken_care_of.emplace(destination.get(), info.record->blob.digest).second)
                parcel.missing.push_back(destination.get());
        }
    }
    parallel_for(parcels.size(), parallel_questions, [&](std::size_t i) {
        auto& parcel = parcels[i];
        if (const auto& record = parcel.layer().info().record)
            std::erase_if(parcel.missing, [&](Destination* destination) { return destination->has(record->blob); });
    });
    return parcels;
}

std::vector<LayerReport> Delivery::survey(const Layers& layers) {
    std::vector<LayerReport> reports;
    for (auto& parcel : ask_destinations(layers)) {
        parcel.report.is_transferred = !parcel.missing.empty();
        if (parcel.must_be_written()) parcel.report.download = parcel.layer().download();
        reports.push_back(parcel.report);
    }
    return reports;
}

void Delivery::borrow(Parcel& parcel) {
    const auto& info = parcel.layer().info();
    const auto mounts = [&](Destination* destination) { return destination->borrow(info.record->blob, info.origin); };
    if (info.record && std::erase_if(parcel.missing, mounts) > 0) parcel.report.outcome = "mounted";
}

BlobId Delivery::write(Parcel& parcel, Sink& out, Sink* copy) const {
    const auto& layer = parcel.layer();
    const auto announced = certain_id(layer);
    std::uint64_t done = 0;
    CallSink counted([&](std::string_view bytes) {
        done += bytes.size();
        // More than was announced would confuse a server. The layer goes on, and then says what differs.
        if (!announced || done <= announced->size) out.write(bytes);
        if (copy != nullptr) copy->write(bytes);
        if (done >= worth_showing) reporter_.progress(layer.info().label, done, layer.size());
    });
    return parcel.written.emplace(layer.write(counted)).record.blob;
}

// The layer is packed once, into the first destination. The others get a copy of those bytes.
void Delivery::send(Parcel& parcel) {
    const auto& layer = parcel.layer();
    parcel.report.download = layer.download();
    if (parcel.missing.empty()) {
        NullSink nowhere;
        write(parcel, nowhere, nullptr);
        return reporter_.finished(layer.info().label);
    }
    auto* first = parcel.missing.front();
    const auto id = certain_id(layer);
    // Bytes that may differ from the record may be new to those who had the record's.
    auto others = id ? parcel.missing : parcel.takers;
    std::erase(others, first);

    std::shared_ptr<File> copy;
    const auto made = first->put(id, [&](Sink& out) {
        if (!others.empty()) copy = nameless_file(scratch_());
        return write(parcel, out, copy.get());
    });
    parcel.report.is_transferred = true;
    parcel.report.outcome = first->verb();
    for (auto* destination : others) {
        if (!id && destination->has(made)) continue;
        destination->put(made, [&](Sink& out) {
            copy->copy_all(out);
            return BlobId(made);
        });
        parcel.report.outcome = destination->verb();
    }
    reporter_.finished(layer.info().label);
}

void Delivery::note_arrival(const Parcel& parcel) {
    const auto& digest = (parcel.written ? parcel.written->record : *parcel.layer().info().record).blob.digest;
    for (const auto* destination : parcel.takers) arrived_.emplace(destination, digest);
    if (parcel.report.outcome != LayerReport().outcome) moved_[digest] = parcel.report;
}

std::vector<std::optional<Written>> Delivery::make(const Layers& layers) {
    auto parcels = ask_destinations(layers);
    if (std::any_of(parcels.begin(), parcels.end(), std::mem_fn(&Parcel::must_be_written)) &&
        !std::exchange(is_checked_, true)) {
        for (const auto& destination : destinations_) destination->check();
    }
    parallel_for(parcels.size(), parallel_questions, [&](std::size_t i) { borrow(parcels[i]); });
    std::vector<Fetch> fetches;
    for (auto& parcel : parcels) {
        if (parcel.must_be_written())
            fetches.push_back({parcel.layer().size(), [&] { parcel.layer().locate(); }, [&] { send(parcel); }});
    }
    std::uint64_t total = 0;
    for (const auto& fetch : fetches) total += fetch.size;
    const bool is_total_known =
        std::none_of(fetches.begin(), fetches.end(), [](const Fetch& each) { return each.size == 0; });
    reporter_.expect(fetches.size() > 1 && is_total_known ? total : 0);
    fetch_all(std::move(fetches), jobs_);
    reporter_.expect(0);

    std::vector<std::optional<Written>> written;
    for (auto& parcel : parcels) {
        note_arrival(parcel);
        written.push_back(std::move(parcel.written));
    }
    return written;
}

std::vector<LayerReport> Delivery::publish(const Image& image) {
    make(image.layers);
    for (const auto& destination : destinations_) {
        destination->stage(image.manifests, [&] {
            std::erase_if(arrived_, [&](const auto& arrival) { return arrival.first == destination.get(); });
            make(image.layers);
        });
    }
    check_cancelled();
    for (const auto& destination : destinations_) destination->commit();

    std::vector<LayerReport> reports;
    for (const auto& layer : image.layers) {
        // A layer that stands twice moved once.
        const auto moved = moved_.extract(layer->info().record->blob.digest);
        reports.push_back(moved ? moved.mapped() : LayerReport());
        reports.back().layer = layer;
    }
    return reports;
}

}  // namespace cudalayer
