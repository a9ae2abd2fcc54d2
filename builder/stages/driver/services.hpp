#pragma once

#include "builder/services/index/debian.hpp"
#include "builder/services/index/index.hpp"
#include "builder/stages/assemble/layers.hpp"
#include "builder/stages/resolve/inputs.hpp"

namespace cudalayer {

// What every command takes. None of it can change an image, except the pins in `specs`.
struct CommonSettings {
    IndexSettings indexes;
    std::vector<Sourced> find_links;
    Sourced debian_mirror;
    Sourced registry_mirror;
    Sourced cache;
    Sourced specs;
    unsigned jobs = 1;
    http::Options network;
};

// The real services, put together. Only the driver and the commands see it; each other stage is handed the few that it
// needs. Making it touches no server.
struct Services : Immovable {
    Services(CommonSettings common, Reporter& events) : settings(std::move(common)), reporter(events) {
        images.use_mirror(settings.registry_mirror);
    }

    const CommonSettings settings;
    Reporter& reporter;
    std::unique_ptr<http::Transport> transport = http::curl_transport();
    http::Client client{*transport, settings.network, reporter};
    Store store{settings.cache, client};
    Catalogue catalogue{settings.specs};
    LocalFiles local{settings.find_links};
    Index index{settings.indexes, local, store, client};
    Sources images{store, client};
    RecordBook book{catalogue.files(), store};
    const DebianPackages debian = [this](const std::string& timestamp) { return debian_at(timestamp); };
    BaseReader bases{images, debian, book, catalogue, settings.jobs, reporter};

    const ResolveInputs for_resolving{catalogue, index, bases, book, reporter};
    const LayerSources for_layers{index, debian, images, bases, book, settings.jobs};

private:
    std::shared_ptr<Packages> debian_at(const std::string& timestamp) {
        const Snapshot snapshot{catalogue.minimal({}).snapshot, timestamp};
        return std::make_shared<DebianMirror>(settings.debian_mirror, snapshot, local, store, client);
    }
};

}  // namespace cudalayer
