#include "builder/cli/targets.hpp"

namespace cudalayer {
namespace {

Reference default_name(bool push, const std::string& tag) {
    if (!push) return Reference::parse("cuda:" + tag);
    std::string repository(trim(environment("CUDALAYER_REPO")));
    if (repository.ends_with('/')) repository.pop_back();
    if (repository.empty()) {
        throw Error("--push has nowhere to push to")
            .hint("set CUDALAYER_REPO=registry.example.com/team/cuda, or pass --tag")
            .usage();
    }
    auto name = with_context("CUDALAYER_REPO", [&] { return Reference::parse(repository); });
    if (name.digest || repository.ends_with(":" + name.tag)) {
        throw Error("CUDALAYER_REPO must be a registry and a repository, with no tag")
            .hint("write it like registry.example.com/team/cuda")
            .usage();
    }
    name.tag = tag;
    return name;
}

}  // namespace

Options build_options() {
    auto options = image_options();
    options.insert(
        options.end(),
        {{"push", "", "Push to the registry"},
         {"load", "", "Load into Docker or Podman"},
         {"engine", "PROGRAM", "The engine for --load; by default docker, or else podman"},
         {"output", "PATH", "Write an archive (PATH.tar) or an OCI layout folder; by default an archive here", 'o'},
         {"lock", "FILE", "Build exactly what this lock holds"},
         {"image", "NAME", "One image of a spec or lock, by its name or its number from 0"},
         {"no-sbom", "", "Attach no SBOM to a pushed image"},
         {"repack", "", "Trust no layer record: pack every wheel again"}});
    return options;
}

Targets::Targets(const Arguments& arguments, const Outputs& outputs, const std::string& default_tag)
    : engine(arguments.text("engine")) {
    // Places on the command line replace the spec's, so that trying a spec with -o never pushes.
    const bool typed = arguments.has("push") || arguments.has("load") || arguments.has("output");
    push = typed ? arguments.has("push") : outputs.push;
    load = typed ? arguments.has("load") : outputs.load;
    path = typed ? typed_path(arguments.text("output")) : outputs.path;
    if (!load && !engine.empty()) throw Error("--engine is for --load").usage();
    if ((arguments.has("output") && path.empty()) ||
        matches_any(lower(path.filename().string()), {"-", "*.tar.gz", "*.tar.zst", "*.tar.xz", "*.tgz"})) {
        throw Error("the output must be a folder or a file that ends in .tar").usage();
    }
    if (matches_any(lower(arguments.text("output")), {"oci:*", "archive:*"}))
        throw Error("--output takes a plain path")
            .hint("one that ends in .tar is an archive, and any other a layout")
            .usage();
    if (arguments.texts("output").size() > 1) throw Error("--output is given twice, but a build has one").usage();
    for (const auto& tag : outputs.tags) {
        const auto name = Reference::parse(tag);
        if (name.digest)
            throw Error("the tag {} has a digest", tag).hint("an image's digest comes from its content").usage();
        if (!contains(names, name)) names.push_back(name);
    }
    if (names.empty()) names.push_back(default_name(push, default_tag));
    if (!push && !load && path.empty()) path = fmt::format("{}-{}.tar", name_of(names[0].repository), names[0].tag);
}

// They commit in this order, so a tag moves only when all else went well.
Destinations Targets::open(Services& services) const {
    Destinations destinations;
    if (!path.empty()) {
        destinations.push_back(is_archive() ? archive_destination(path, names) : layout_destination(path, names));
    }
    if (load) destinations.push_back(engine_destination(engine, names, services.store));
    std::map<std::string, Names> repositories;
    for (const auto& name : push ? names : Names()) repositories[name.name()].push_back(name);
    for (const auto& each : repositories) {
        destinations.push_back(registry_destination(each.second, services.store, services.client));
    }
    return destinations;
}

}  // namespace cudalayer
