#pragma once

#include "builder/services/source/source.hpp"
#include "builder/services/store/packages.hpp"
#include "builder/services/store/record_book.hpp"
#include "builder/stages/assemble/layer.hpp"

namespace cudalayer {

// Where the bytes of layers come from. It must outlive them.
struct LayerSources {
    Packages& wheels;
    std::function<std::shared_ptr<Packages>(const std::string& timestamp)> debian;
    ImageOpener& images;
    RecordBook& book;  // learns of each layer as soon as it is made, so that a build that fails later keeps that
    unsigned jobs = 1;
};

enum class Records {
    Trusted,
    Checked,  // every layer is made again, with no seam, and is then held against its record
};

// Every layer but the config layer, in the image's order.
Layers planned_layers(const ImagePlan& image, const PlatformPlan& plan, const LayerSources& sources, Records records);

// How many of those lie above the config layer: the bytecode, and the files of this machine.
std::size_t layers_above_config(const PlatformPlan& plan);

// A layer, or a config, whose few bytes are at hand. The record of `info` is filled in.
std::shared_ptr<const Layer> generated_layer(Layer::Info info, std::string bytes, const Digest& diff_id);

// A name for messages. In an image of several platforms it says which.
std::string platform_label(const ImagePlan& image, const PlatformPlan& plan, const std::string& label);

// Throws unless `made` is what `expected` says.
void check_record(const std::string& label, const LayerRecord& expected, const LayerRecord& made,
                  bool only_diff_id_binds, bool is_from_lock);

}  // namespace cudalayer
