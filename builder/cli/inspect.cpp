// The commands that read only an image's small parts: inspect, diff and sbom.

#include "builder/cli/audit.hpp"
#include "builder/cli/output.hpp"
#include "builder/stages/audit/sbom.hpp"
#include "builder/stages/audit/summary.hpp"
#include "builder/stages/install/folder.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

std::vector<ImageSummary> summaries(const Invocation& run, const std::string& argument) {
    return with_source(run, argument, [&](Source& source) {
        std::vector<ImageSummary> all;
        for (const auto& image : chosen_images(run, source)) all.push_back(summary_with_packages(source, image));
        return all;
    });
}

Json layers_json(const std::vector<ImageSummary::Layer>& layers) {
    Json list = Json::array();
    for (const auto& layer : layers) {
        list.push_back({{"digest", layer.blob.digest},
                        {"size", layer.blob.size},
                        {"component", layer.component},
                        {"version", layer.version},
                        {"note", layer.note}});
    }
    return list;
}

std::string layer_rows(const std::vector<ImageSummary::Layer>& layers) {
    std::uint64_t largest = 0;
    std::vector<Strings> rows = {{"LAYER", "SIZE", "DIGEST", "SHARE"}};
    for (const auto& layer : layers) largest = std::max(largest, layer.blob.size);
    for (const auto& layer : layers) {
        rows.push_back({layer.note.empty() ? "(no history)" : layer.note.substr(0, 40), human_size(layer.blob.size),
                        layer.blob.digest.brief(), bar(layer.blob.size, largest, 12)});
    }
    return columns(rows, "lr", "  ");
}

std::string headline(const Platform& platform, const std::string& cuda, std::uint64_t size, const std::string& driver) {
    return printable(fmt::format("{}: {}, {}{}", platform.str(),
                                 cuda.empty() ? "CUDA version not stated" : "CUDA " + cuda, human_size(size),
                                 driver.empty() ? "" : ", needs the driver " + driver + " or newer")) +
           "\n";
}

int inspect_folder(const Invocation& run, const fs::path& prefix) {
    const auto contents = read_contents(prefix);
    auto receipt = Receipt::read(prefix).value_or(Receipt());
    Json components = Json::array();
    std::vector<Strings> rows = {{"COMPONENT", "SIZE"}};
    std::uint64_t total = 0;
    for (const auto& component : contents.components) {
        std::uint64_t size = 0;
        for (const auto& file : receipt.components[component.name].files) {
            const auto path = prefix / file.first.str();
            size += fs::is_regular_file(fs::symlink_status(path)) ? fs::file_size(path) : 0;
        }
        total += size;
        components.push_back({{"component", component.name}, {"version", component.version()}, {"size", size}});
        rows.push_back({component.name + " " + component.version(), human_size(size)});
    }
    const auto driver = oldest_driver(contents.cuda.part(0));
    const Json result = {{"platform", contents.platform.str()},
                         {"cuda", contents.cuda.str()},
                         {"driver", driver},
                         {"size", total},
                         {"components", components},
                         {"venvs", receipt.venvs}};
    print(run.wants_json()
              ? pretty(Json::array({result}))
              : headline(contents.platform, contents.cuda.str(), total, driver) + columns(rows, "lr", "  ") +
                    named_list("linked venvs", {receipt.venvs.begin(), receipt.venvs.end()}));
    return 0;
}

int inspect(const Invocation& run) {
    if (const auto folder = installed_folder(run)) return inspect_folder(run, *folder);
    Json results = Json::array();
    for (const auto& image : summaries(run, "IMAGE")) {
        results.push_back({{"platform", image.platform.str()},
                           {"digest", image.digest},
                           {"cuda", image.cuda},
                           {"driver", image.driver},
                           {"size", image.size()},
                           {"packages", image.packages},
                           {"layers", layers_json(image.layers)}});
        if (run.wants_json()) continue;
        print(headline(image.platform, image.cuda, image.size(), image.driver) + layer_rows(image.layers) +
              package_list(image.packages));
    }
    if (run.wants_json()) print(pretty(results));
    return 0;
}

const ImageSummary* for_platform(const std::vector<ImageSummary>& images, const Platform& platform) {
    const auto found =
        std::find_if(images.begin(), images.end(), [&](const auto& each) { return each.platform == platform; });
    return found != images.end() ? &*found : nullptr;
}

Json show_changes(const Invocation& run, const ImageSummary& before, const ImageSummary& after) {
    const ImageDiff found(before, after);
    Json changes = Json::array();
    std::vector<Strings> rows = {{"WHAT", "OLD", "NEW"}};
    for (const auto& change : found.changes) {
        changes.push_back(
            {{"kind", change.kind}, {"name", change.name}, {"old", change.before}, {"new", change.after}});
        rows.push_back({change.name, change.before.empty() ? "(none)" : change.before,
                        change.after.empty() ? "(none)" : change.after});
    }
    Json result = {{"platform", after.platform.str()},
                   {"changes", changes},
                   {"new_layers", layers_json(found.new_layers)},
                   {"pull", found.pull},
                   {"pull_unpacked", found.pull_unpacked}};
    if (run.wants_json()) return result;
    print(printable(after.platform.str()) + (before.digest == after.digest ? ": the same image\n" : "\n") +
          (found.changes.empty() ? "" : columns(rows, "", "  ")));
    if (!found.new_layers.empty()) print("new layers\n" + layer_rows(found.new_layers));
    print(
        fmt::format("a node that has the old image pulls {} of {}", human_size(found.pull), human_size(after.size())));
    print(found.pull_unpacked == found.pull
              ? "\n"
              : fmt::format("\nDocker's classic store pulls {}, as it fetches every layer above a changed one\n",
                            human_size(found.pull_unpacked)));
    return result;
}

int diff(const Invocation& run) {
    const auto olds = summaries(run, "OLD");
    const auto news = summaries(run, "NEW");
    Json results = Json::array();
    for (const auto& after : news) {
        if (const auto* before = for_platform(olds, after.platform))
            results.push_back(show_changes(run, *before, after));
    }
    if (results.empty()) throw Error("the two images have no platform in common");
    const auto show_unmatched = [&](const auto& images, const auto& others, const char* side) {
        for (const auto& image : images) {
            if (for_platform(others, image.platform) != nullptr) continue;
            results.push_back({{"platform", image.platform.str()}, {"only_in", side}});
            if (!run.wants_json())
                print(fmt::format("{}: only in the {} image\n", printable(image.platform.str()), side));
        }
    };
    show_unmatched(olds, news, "old");
    show_unmatched(news, olds, "new");
    if (run.wants_json()) print(pretty(results));
    return 0;
}

int sbom(const Invocation& run) {
    print(with_source(run, "IMAGE", read_sbom).bytes);
    return 0;
}

}  // namespace

Command inspect_command() {
    return {"inspect",
            "Show the components of an image or a folder, their sizes and the driver they need",
            {image_or_folder_argument(), platform_option()},
            {"cudalayer inspect cuda-12.8-runtime-cudnn.tar"},
            inspect};
}

Command diff_command() {
    return {"diff",
            "Show what changed between two images, and what a node must pull",
            {image_argument("OLD"), image_argument("NEW"), platform_option()},
            {"cudalayer diff ghcr.io/acme/cuda:12.8 ghcr.io/acme/cuda:12.9"},
            diff};
}

Command sbom_command() {
    return {"sbom",
            "Print an image's SBOM as SPDX 2.3",
            {image_argument()},
            {"cudalayer sbom ghcr.io/acme/cuda:12.8 > sbom.spdx.json"},
            sbom};
}

}  // namespace cudalayer
