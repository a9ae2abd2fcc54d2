#pragma once

#include "builder/index/debian.hpp"
#include "builder/index/index.hpp"
#include "builder/spec/catalogue.hpp"

namespace cudalayer {

// What every command takes. None of it can change an image, except the pins in `specs`.
struct Settings {
    Sourced index_url;
    std::vector<Sourced> find_links;
    Sourced debian_mirror;
    Sourced cache;
    Sourced specs;
    unsigned jobs = 1;
    http::Options network;
};

// The parts that resolving, building and auditing share. Making them touches no server.
struct Services : Immovable {
    Services(const Settings& settings, Reporter& events)
        : reporter(events),
          jobs(settings.jobs),
          client(settings.network, events),
          store(settings.cache, client),
          catalogue(settings.specs),
          local(settings.find_links),
          index(settings.index_url, local, store, client),
          debian(settings.debian_mirror, local, store, client) {}

    Reporter& reporter;
    unsigned jobs;
    http::Client client;
    Store store;
    Catalogue catalogue;
    LocalFiles local;
    Index index;
    DebianMirror debian;
};

}  // namespace cudalayer
