// Sealing, assembling and publishing, on made-up wheels.

#include "builder/stages/publish/delivery.hpp"
#include "builder/stages/seal/seal.hpp"
#include "tests/unit/fakes.hpp"

namespace cudalayer::test {
namespace {

class Stages : public testing::Test {
protected:
    // An image on scratch, with the components "a" and "b" for each CPU.
    ImagePlan plan_for(const Strings& cpus = {"amd64"}, Compression compression = {}) {
        ImagePlan image{.request = {.base = {ImageName::Kind::Scratch}}};
        for (const auto& cpu : cpus) {
            auto& plan = image.platforms.emplace_back(PlatformPlan{Platform::parse(cpu), Version::parse("12.8")});
            for (const std::string name : {"a", "b"}) {
                const auto wheel = wheel_of({member("nvidia/x/lib/lib" + name + ".so.1", cpu)});
                wheels.files[Digest::of(wheel)] = wheel;
                const LayerPlan layer{.parts = {part_of(wheel, name)}, .compression = compression};
                plan.layers.push_back({.role = Role::Component, .content = layer, .name = name, .reason = "named"});
            }
            plan.layers.push_back({Role::Config, ConfigLayer()});
        }
        return image;
    }

    MemoryDestination& add_destination() {
        return static_cast<MemoryDestination&>(*destinations.emplace_back(std::make_unique<MemoryDestination>()));
    }

    Delivery delivery() {
        return {destinations, 2, [] { return fs::temp_directory_path(); }, reporter};
    }

    LockedImage lock(const ImagePlan& plan) {
        auto packer = delivery();
        return seal(plan, sources, packer, Records::Trusted);
    }

    Image build(const ImagePlan& plan) {
        auto sender = delivery();
        auto image = assemble(seal(plan, sources, sender, Records::Trusted), sources, reporter);
        sender.publish(image);
        return image;
    }

    Reporter reporter;
    SpecFiles shipped{{}};
    MemoryNotes notes;
    RecordBook book{shipped, notes};
    MemoryPackages wheels;
    NoImages images;
    Catalogue catalogue{{}};
    BaseReader bases{images, nullptr, book, catalogue, 1, reporter};
    LayerSources sources{wheels, nullptr, images, bases, book};
    Destinations destinations;
};

TEST_F(Stages, AnImageIsAssembledWithNoDestinationAndNoBytesMoved) {
    const auto locked = lock(plan_for());
    MemoryPackages none;
    MemoryNotes empty;
    RecordBook blank(shipped, empty);
    const LayerSources barren{none, nullptr, images, bases, blank};
    const auto image = assemble(locked, barren, reporter);
    EXPECT_EQ(none.opened, 0);

    // Its layers can still make every blob that it names.
    none.files = wheels.files;
    auto named = Manifest::parse(image.manifests.root).layers;
    named.push_back(Manifest::parse(image.manifests.root).config);
    ASSERT_EQ(image.layers.size(), named.size());
    for (std::size_t i = 0; i < named.size(); ++i) {
        StringSink bytes;
        image.layers[i]->write(bytes);
        EXPECT_EQ(BlobId::of(bytes.text), named[i].blob);
    }
}

TEST_F(Stages, ALockMustBeComplete) {
    EXPECT_THAT([&] { LockedImage{plan_for()}; }, refuses("a 1 is not sealed"));
}

TEST_F(Stages, AWheelIsPackedOnceForAllDestinations) {
    const auto& first = add_destination();
    const auto& second = add_destination();
    const auto image = build(plan_for());
    EXPECT_EQ(wheels.opened, 2);
    EXPECT_EQ(first.blobs.size(), 4);
    EXPECT_EQ(first.blobs, second.blobs);
    EXPECT_EQ(second.committed.value().bytes, image.manifests.root.bytes);
}

TEST_F(Stages, WhatADestinationHasIsNotMadeAgain) {
    const auto& destination = add_destination();
    build(plan_for());
    build(plan_for());
    EXPECT_EQ(wheels.opened, 2);
    EXPECT_EQ(destination.puts, 4);
}

TEST_F(Stages, ADestinationGetsOnlyThePlatformThatItTakes) {
    const auto locked = lock(plan_for({"amd64", "arm64"}));
    auto& engine = add_destination();
    engine.only = Platform::parse("arm64");
    wheels.opened = 0;
    build(locked.plan());
    EXPECT_EQ(wheels.opened, 2);
    EXPECT_EQ(engine.puts, 4);
}

TEST_F(Stages, ABlobThatWasLostIsDeliveredAgain) {
    auto& destination = add_destination();
    destination.on_stage = [&](const auto& deliver_again) {
        destination.blobs.erase(destination.blobs.begin());
        deliver_again();
    };
    build(plan_for());
    EXPECT_EQ(destination.blobs.size(), 4);
    EXPECT_EQ(destination.puts, 5);
}

TEST_F(Stages, NothingIsCommittedUnlessEveryDestinationIsStaged) {
    const auto& first = add_destination();
    add_destination().on_stage = [](const auto& /*deliver_again*/) { throw Error("refused"); };
    EXPECT_THAT([&] { build(plan_for()); }, refuses("refused"));
    EXPECT_FALSE(first.committed);
}

TEST_F(Stages, AMissingWheelShowsBeforeAnyIsOpened) {
    const auto plan = plan_for();
    wheels.files.erase(plan.platforms[0].layers[0].part().wheel.sha256);
    EXPECT_THAT([&] { lock(plan); }, refuses("is nowhere"));
    EXPECT_EQ(wheels.opened, 0);
}

TEST_F(Stages, AnotherLibzstdsBytesReachThoseWhoHadTheRecords) {
    auto plan = lock(plan_for({"amd64"}, {1})).plan();
    auto& had_them = add_destination();
    const auto& lacked_them = add_destination();
    for (auto& [key, record] : plan.known.records) {
        record.blob = BlobId::of(key.hex());
        had_them.blobs[record.blob.digest] = key.hex();
    }
    notes.clear();
    const auto image = build(plan);
    for (const auto& layer : image.layers) {
        EXPECT_TRUE(had_them.blobs.contains(layer->info().record.value().blob.digest));
        EXPECT_TRUE(lacked_them.blobs.contains(layer->info().record.value().blob.digest));
    }
}

}  // namespace
}  // namespace cudalayer::test
