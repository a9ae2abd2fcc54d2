#pragma once

#include "builder/stages/assemble/image.hpp"
#include "builder/stages/publish/destination.hpp"

namespace cudalayer {

// What became of a layer, or would.
struct LayerReport {
    std::shared_ptr<const Layer> layer;
    LayerOutcome outcome = LayerOutcome::Reused;
    bool is_transferred = false;
    Download download;
};

// Makes each layer reach each destination, with as few bytes as can be. With no destination, it makes only the layers
// that have no record.
class Delivery final : public LayerMaker {
public:
    // `scratch` names a folder in which a layer can wait for its second destination.
    Delivery(const Destinations& destinations, std::size_t jobs, std::function<fs::path()> scratch, Reporter& reporter)
        : destinations_(destinations), jobs_(jobs), scratch_(std::move(scratch)), reporter_(reporter) {}

    // What make() would do. It changes nothing.
    std::vector<LayerReport> survey(const Layers& layers);
    std::vector<std::optional<Written>> make(const Layers& layers) override;
    // Delivers what is still missing, and then makes the image visible. No tag moves and no file appears unless the
    // whole image is good.
    std::vector<LayerReport> publish(const Image& image);

private:
    struct Transfer {
        LayerReport report;
        std::vector<Destination*> takers;   // that want this platform
        std::vector<Destination*> missing;  // those of them that lack it
        std::optional<Written> written;

        const Layer& layer() const { return *report.layer; }
        bool must_be_written() const { return !missing.empty() || !layer().info().record; }
    };

    std::vector<Transfer> ask_destinations(const Layers& layers);
    static void borrow(Transfer& transfer);
    void send(Transfer& transfer);
    BlobId write(Transfer& transfer, Sink& out, Sink* copy) const;
    void note_arrival(const Transfer& transfer);

    const Destinations& destinations_;
    std::size_t jobs_;
    std::function<fs::path()> scratch_;
    Reporter& reporter_;
    bool is_checked_ = false;
    std::set<std::pair<const Destination*, Digest>> arrived_;
    std::map<Digest, LayerReport> moved_;
};

}  // namespace cudalayer
