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

std::vector<Delivery::Transfer> Delivery::ask_destinations(const Layers& layers) {
    std::vector<Transfer> transfers;
    auto taken_care_of = arrived_;  // a base may repeat a layer
    for (const auto& layer : layers) {
        auto& transfer = transfers.emplace_back(Transfer{{layer}});
        const auto& info = layer->info();
        for (const auto& destination : destinations_) {
            if (!destination->takes(info.platform)) continue;
            transfer.takers.push_back(destination.get());
            if (!info.record || taken_care_of.emplace(destination.get(), info.record->blob.digest).second)
                transfer.missing.push_back(destination.get());
        }
    }
    parallel_for(transfers.size(), parallel_questions, [&](std::size_t i) {
        auto& transfer = transfers[i];
        if (const auto& record = transfer.layer().info().record)
            std::erase_if(transfer.missing, [&](Destination* destination) { return destination->has(record->blob); });
    });
    return transfers;
}

std::vector<LayerReport> Delivery::survey(const Layers& layers) {
    std::vector<LayerReport> reports;
    for (auto& transfer : ask_destinations(layers)) {
        transfer.report.is_transferred = !transfer.missing.empty();
        if (transfer.must_be_written()) transfer.report.download = transfer.layer().download();
        reports.push_back(transfer.report);
    }
    return reports;
}

void Delivery::borrow(Transfer& transfer) {
    const auto& info = transfer.layer().info();
    const auto mounts = [&](Destination* destination) { return destination->borrow(info.record->blob, info.origin); };
    if (info.record && std::erase_if(transfer.missing, mounts) > 0) transfer.report.outcome = LayerOutcome::Mounted;
}

BlobId Delivery::write(Transfer& transfer, Sink& out, Sink* copy) const {
    const auto& layer = transfer.layer();
    const auto announced = certain_id(layer);
    std::uint64_t done = 0;
    CallSink counted([&](std::string_view bytes) {
        done += bytes.size();
        // More than was announced would confuse a server. The layer goes on, and then says what differs.
        if (!announced || done <= announced->size) out.write(bytes);
        if (copy != nullptr) copy->write(bytes);
        if (done >= worth_showing) reporter_.progress(layer.info().label, done, layer.size());
    });
    return transfer.written.emplace(layer.write(counted)).record.blob;
}

// The layer is packed once, into the first destination. The others get a copy of those bytes.
void Delivery::send(Transfer& transfer) {
    const auto& layer = transfer.layer();
    transfer.report.download = layer.download();
    if (transfer.missing.empty()) {
        NullSink nowhere;
        write(transfer, nowhere, nullptr);
        return reporter_.finished(layer.info().label);
    }
    auto* first = transfer.missing.front();
    const auto id = certain_id(layer);
    // Bytes that may differ from the record may be new to those who had the record's.
    auto others = id ? transfer.missing : transfer.takers;
    std::erase(others, first);

    std::shared_ptr<File> copy;
    const auto made = first->put(id, [&](Sink& out) {
        if (!others.empty()) copy = nameless_file(scratch_());
        return write(transfer, out, copy.get());
    });
    transfer.report.is_transferred = true;
    transfer.report.outcome = first->outcome_of_put();
    for (auto* destination : others) {
        if (!id && destination->has(made)) continue;
        destination->put(made, [&](Sink& out) {
            copy->copy_all(out);
            return BlobId(made);
        });
        transfer.report.outcome = destination->outcome_of_put();
    }
    reporter_.finished(layer.info().label);
}

void Delivery::note_arrival(const Transfer& transfer) {
    const auto& digest = (transfer.written ? transfer.written->record : *transfer.layer().info().record).blob.digest;
    for (const auto* destination : transfer.takers) arrived_.emplace(destination, digest);
    if (transfer.report.outcome != LayerOutcome::Reused) moved_[digest] = transfer.report;
}

std::vector<std::optional<Written>> Delivery::make(const Layers& layers) {
    auto transfers = ask_destinations(layers);
    if (std::any_of(transfers.begin(), transfers.end(), std::mem_fn(&Transfer::must_be_written)) &&
        !std::exchange(is_checked_, true)) {
        for (const auto& destination : destinations_) destination->check();
    }
    parallel_for(transfers.size(), parallel_questions, [&](std::size_t i) { borrow(transfers[i]); });
    std::vector<Fetch> fetches;
    for (auto& transfer : transfers) {
        if (transfer.must_be_written())
            fetches.push_back({transfer.layer().size(), [&] { transfer.layer().locate(); }, [&] { send(transfer); }});
    }
    std::uint64_t total = 0;
    for (const auto& fetch : fetches) total += fetch.size;
    const bool is_total_known =
        std::none_of(fetches.begin(), fetches.end(), [](const Fetch& each) { return each.size == 0; });
    reporter_.expect(fetches.size() > 1 && is_total_known ? total : 0);
    fetch_all(std::move(fetches), jobs_);
    reporter_.expect(0);

    std::vector<std::optional<Written>> written;
    for (auto& transfer : transfers) {
        note_arrival(transfer);
        written.push_back(std::move(transfer.written));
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
