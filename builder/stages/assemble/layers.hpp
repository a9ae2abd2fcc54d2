#pragma once

#include "builder/services/source/base_reader.hpp"
#include "builder/services/source/source.hpp"
#include "builder/services/store/packages.hpp"
#include "builder/services/store/record_book.hpp"
#include "builder/stages/assemble/layer.hpp"
#include "builder/stages/compose/wheel_contents.hpp"

namespace cudalayer {

// Where the bytes of layers come from. It must outlive them.
struct LayerSources {
    Packages& wheels;
    DebianPackages debian;
    ImageOpener& images;
    BaseReader& bases;
    RecordBook& book;  // learns of each layer as soon as it is made, so that a build that fails later keeps that
    unsigned jobs = 1;

    WheelSources for_reading() const { return {wheels, book, jobs}; }
};

enum class Records {
    Trusted,
    Checked,  // every layer is made again, with no seam, and is then held against its record
};

// The plan's layers in the image's order. The config layer needs the others' records, so it is left out unless it is
// given.
Layers planned_layers(const ImagePlan& image, const PlatformPlan& plan, const LayerSources& sources, Records records,
                      const std::shared_ptr<const Layer>& config = nullptr);

// A layer, or a config, whose few bytes are at hand. The record of `info` is filled in.
std::shared_ptr<const Layer> generated_layer(Layer::Info info, std::string bytes, const Digest& diff_id);

// A name for messages. In an image of several platforms it says which.
std::string platform_label(const ImagePlan& image, const PlatformPlan& plan, const std::string& label);

// Throws unless `made` is what `expected` says.
void check_record(const std::string& label, const LayerRecord& expected, const LayerRecord& made,
                  bool only_diff_id_binds, bool is_from_lock);

}  // namespace cudalayer
