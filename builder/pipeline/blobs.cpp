#include "builder/pipeline/blobs.hpp"

namespace cudalayer {
namespace {

constexpr std::size_t parallel_questions = 4;
constexpr std::uint64_t worth_showing = 1'000'000;

}  // namespace

Blob Blob::of(std::string label, std::string bytes) {
    const auto id = BlobId::of(bytes);
    auto produce = [id, bytes = std::move(bytes)](Sink& out) {
        out.write(bytes);
        return BlobId(id);
    };
    return {std::move(label), id, std::move(produce), id.size};
}

void Delivery::survey(const std::vector<Blob*>& blobs) {
    parallel_for(blobs.size(), parallel_questions, [&](std::size_t i) {
        auto& blob = *blobs[i];
        blob.outcome = "reused";
        for (const auto& destination : destinations_) {
            if (!blob.id || !destination->has(*blob.id)) blob.missing.push_back(destination.get());
        }
    });
}

void Delivery::borrow(Blob& blob) {
    if (std::erase_if(blob.missing, [&](Destination* to) { return blob.id && to->borrow(*blob.id, blob.origin); }) > 0)
        blob.outcome = "mounted";
    if (!blob.missing.empty() && !blob.id_is_binding) {
        blob.id.reset();
        blob.missing.clear();
        for (const auto& destination : destinations_) blob.missing.push_back(destination.get());
    }
    if ((!blob.missing.empty() || !blob.id) && blob.locate) blob.locate();
}

void Delivery::send(Blob& blob) {
    const Producer watched = [&](Sink& out) {
        std::uint64_t done = 0;
        CallSink counted([&](std::string_view bytes) {
            done += bytes.size();
            // More than was announced would confuse a server. The producer goes on, and then says what differs.
            if (!blob.id || done <= blob.id->size) out.write(bytes);
            if (done >= worth_showing) services_.reporter.progress(blob.label, done, blob.weight);
        });
        auto made = blob.produce(counted);
        if (blob.id && made != blob.id)
            throw Error("{} came out as {}, not as {}", blob.label, made.digest.str(), blob.id->digest.str());
        return made;
    };
    const bool was_known = blob.id.has_value();
    for (auto* destination : blob.missing) {
        if (!was_known && blob.id && destination->has(*blob.id)) continue;
        blob.id = refetching_damaged([&] { return destination->put(blob.id, watched); });
        blob.outcome = destination->verb();
    }
    if (!blob.id) {
        NullSink nowhere;
        blob.id = refetching_damaged([&] { return watched(nowhere); });
    }
    services_.reporter.finished(blob.label);
}

void Delivery::deliver(const std::vector<Blob*>& blobs) {
    survey(blobs);
    auto work = blobs;
    std::erase_if(work, [](const Blob* blob) { return blob->id && blob->missing.empty(); });
    if (work.empty()) return;
    if (!std::exchange(checked_, true)) {
        for (const auto& destination : destinations_) destination->check();
    }
    parallel_for(work.size(), parallel_questions, [&](std::size_t i) { borrow(*work[i]); });
    // The largest is the critical path, so it starts first. So does one of unknown size; cuDNN's layer is near the top.
    const auto rank = [](const Blob* blob) { return std::pair(blob->weight == 0, blob->weight); };
    std::reverse(work.begin(), work.end());
    std::stable_sort(work.begin(), work.end(), [&](const Blob* a, const Blob* b) { return rank(a) > rank(b); });
    parallel_for(work.size(), services_.jobs, [&](std::size_t i) { send(*work[i]); });
}

}  // namespace cudalayer
