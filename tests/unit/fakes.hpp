#pragma once

#include "builder/services/index/wheel_finder.hpp"
#include "builder/stages/assemble/layers.hpp"
#include "builder/stages/publish/destination.hpp"
#include "tests/unit/wheels.hpp"

// Working stand-ins for the services, which hold everything in memory and record what they were asked.
namespace cudalayer::test {

class MemoryNotes final : public Notes {
public:
    std::optional<std::string> load(Note kind, const std::string& name) const override {
        const std::lock_guard lock(mutex_);
        return texts_.contains({kind, name}) ? std::optional(texts_.at({kind, name})) : std::nullopt;
    }
    void save(Note kind, const std::string& name, std::string_view text) override {
        const std::lock_guard lock(mutex_);
        texts_[{kind, name}] = text;
    }
    void clear() { texts_.clear(); }

private:
    mutable std::mutex mutex_;
    std::map<std::pair<Note, std::string>, std::string> texts_;
};

class MemoryPackages final : public Packages {
public:
    bool is_here(const Pin& /*pin*/) const override { return false; }
    void locate(const Pin& pin) override {
        if (!files.contains(pin.sha256)) throw Error("{} is nowhere", pin.file);
    }
    std::unique_ptr<Package> open(const Pin& pin) override {
        ++opened;
        return std::make_unique<Package>(pin, std::make_shared<MemoryBytes>(files.at(pin.sha256)));
    }

    std::map<Digest, std::string> files;
    std::atomic<int> opened = 0;
};

class MemoryWheelFinder final : public WheelFinder {
public:
    void add(const std::string& project, const std::string& version, const Strings& requirements = {}) {
        auto& metadata = metadata_[fmt::format("{}-{}-py3-none-any.whl", replace_all(project, "-", "_"), version)];
        for (const auto& requirement : requirements) metadata += "Requires-Dist: " + requirement + "\n";
    }

    Pin pin(const Link& link) override { return {link.file, Digest::of(link.file)}; }
    Link link(const Pin& pin) override { return {pin.file, WheelName::parse(pin.file)}; }
    std::string metadata(const Link& link) override { return metadata_.at(link.file); }
    std::optional<Pin> remembered(const Digest& /*key*/, const std::function<std::optional<Pin>()>& choose) override {
        return choose();
    }
    Link link_in_lock(const LockedFile& file) override { return link(file.pin); }
    Pin hash_by_download(const Link& link, const Digest& /*place*/, const Pin* /*earlier*/) override {
        return pin(link);
    }
    void follow(const IndexLines& /*lines*/) override {}
    void offer(const LockedFile& /*file*/) override {}
    std::uint64_t size_of(const Pin& pin) override { return metadata_.at(pin.file).size(); }
    bool is_offline() const override { return false; }

    std::atomic<int> questions = 0;

    void each_local_wheel(const std::string& /*project*/, const Visit& /*visit*/) override {}

private:
    void each_page(const std::string& /*project*/, const std::function<void(const Page&)>& visit) override {
        ++questions;
        std::string files;
        for (const auto& wheel : metadata_) files += wheel.first + "\n";
        visit(Page::from_cache(files));
    }

    std::string describe() override { return "memory"; }
    std::optional<long> refusal_of(const std::string& /*project*/) override { return std::nullopt; }

    std::map<std::string, std::string> metadata_;  // by file
};

class NoImages final : public ImageOpener {
public:
    Source& open(const ImageName& name) override { throw Error("there is no image {}", name.str()); }
};

class MemoryDestination final : public Destination {
public:
    bool takes(const Platform& platform) const override { return !only || only == platform; }
    bool has(const BlobId& id) override {
        const std::lock_guard lock(mutex_);
        return blobs.contains(id.digest);
    }
    BlobId put(const std::optional<BlobId>& /*id*/, const Producer& produce) override {
        StringSink bytes;
        auto id = produce(bytes);
        EXPECT_EQ(id, BlobId::of(bytes.text));
        const std::lock_guard lock(mutex_);
        blobs[id.digest] = bytes.text;
        ++puts;
        return id;
    }
    void stage(const Manifests& image, const std::function<void()>& deliver_again) override {
        on_stage(deliver_again);
        staged_ = image.root;
    }
    void commit() override { committed = staged_; }
    LayerOutcome outcome_of_put() const override { return LayerOutcome::Written; }

    std::optional<Platform> only;
    std::function<void(const std::function<void()>& deliver_again)> on_stage = [](const auto& /*deliver_again*/) {};
    std::map<Digest, std::string> blobs;
    int puts = 0;
    std::optional<Document> committed;

private:
    std::mutex mutex_;
    Document staged_;
};

// A server in a function.
class ScriptedTransport final : public http::Transport {
public:
    http::Response exchange(const http::Request& request, std::chrono::seconds /*stall_limit*/) override {
        StringSink body;
        body.text = request.body;
        if (request.produce) request.produce(body);
        const std::lock_guard lock(mutex_);
        log.push_back(request.method);
        auto response = answer(request, body.text);
        response.url = request.url;
        if (!response.ok() || !request.receive) return response;
        const auto bytes = std::exchange(response.body, "");
        if (auto* sink = request.receive(response)) sink->write(bytes);
        return response;
    }

    std::function<http::Response(const http::Request&, const std::string& body)> answer;
    Strings log;

private:
    std::mutex mutex_;
};

}  // namespace cudalayer::test
