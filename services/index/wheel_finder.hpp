#pragma once

#include "layers/base/pin.hpp"
#include "services/index/page.hpp"

namespace cudalayer {

// Which of a project's wheels will do.
struct WheelQuery {
    std::string project;
    PythonTarget target;
    std::vector<Specifier> specifiers;
    std::vector<Version> rejected;
};

// What resolving needs of an index. Any thread may use it.
class WheelFinder {
public:
    using Visit = std::function<void(const Link&)>;
    virtual ~WheelFinder() = default;

    // The newest version that will do. Of its files, the latest build, then the oldest glibc, then the first by name.
    // A yanked file or a pre-release is taken only where it is asked for.
    std::optional<Link> best(const WheelQuery& query);
    // Says that best() found nothing, with the nearest versions that there are.
    Error missing(const WheelQuery& query);
    void each_wheel(const std::string& project, const Visit& visit);

    virtual Pin pin(const Link& link) = 0;
    // Throws where the file is nowhere, or is listed with another hash.
    virtual Link link(const Pin& pin) = 0;
    virtual std::string metadata(const Link& link) = 0;
    // True where the user chose the index for this run.
    virtual bool is_named() const = 0;
    virtual bool is_offline() const = 0;

protected:
    virtual void each_local_wheel(const std::string& project, const Visit& visit) = 0;
    virtual void each_remote_wheel(const std::string& project, const Visit& visit) = 0;
    // Where it looks, for messages.
    virtual std::string describe() = 0;
    // The status by which a server said that it lacks the project, if one did.
    virtual std::optional<long> refusal_of(const std::string& project) = 0;
};

// Orders two files of one version: the better one first.
bool is_preferred(const std::string& file, const std::string& other, const Platform& platform);

}  // namespace cudalayer
