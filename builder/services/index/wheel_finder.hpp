#pragma once

#include "builder/model/python/python_files.hpp"
#include "builder/services/index/page.hpp"
#include "layers/util/pin.hpp"

namespace cudalayer {

// Which of a project's wheels will do.
struct WheelQuery {
    std::string project;
    PythonTarget target;
    std::vector<Specifier> specifiers;
    std::vector<Version> rejected;
    bool allows_prereleases = false;
};

// What resolving needs of an index. Any thread may use it.
class WheelFinder {
public:
    using Visit = std::function<void(const Link&)>;
    virtual ~WheelFinder() = default;

    // The newest version that will do. Of its files, the first by is_preferred().
    // A yanked file is taken only where it is asked for, and a pre-release there or where nothing else will do.
    std::optional<Link> best(const WheelQuery& query);
    // The newest version with a source archive, by the same rules.
    std::optional<Version> best_source(const WheelQuery& query);
    // Says that best() found nothing, with the nearest versions that there are.
    Error missing(const WheelQuery& query);
    void each_wheel(const std::string& project, const Visit& visit);
    // Those in folders, with no server asked.
    virtual void each_local_wheel(const std::string& project, const Visit& visit) = 0;

    // These two are not for threads. From now on, versions are chosen as pip would under these lines of a file.
    virtual void follow(const IndexLines& lines) = 0;
    // Where a Python lock says that a file is. Unless that is PyPI, it is asked for there.
    virtual void offer(const LockedFile& file) = 0;

    // What `choose` gave for this key in an earlier run, or else gives now. The key must hold all that decides it.
    virtual std::optional<Pin> remembered(const Digest& key, const std::function<std::optional<Pin>()>& choose) = 0;
    virtual std::uint64_t size_of(const Pin& pin) = 0;
    virtual Pin pin(const Link& link) = 0;
    // The file at the lock's own URL or index, and nowhere else.
    virtual Link link_in_lock(const LockedFile& file) = 0;
    // For a link with no hash. The cache keeps the file, and by `place` its hash for as long as the server has the
    // same. Failing that, `earlier` spares the download unless the server gives another size. It may be null.
    virtual Pin hash_by_download(const Link& link, const Digest& place, const Pin* earlier) = 0;
    // Throws where the file is nowhere, or is listed with another hash.
    virtual Link link(const Pin& pin) = 0;
    virtual std::string metadata(const Link& link) = 0;
    virtual std::string metadata_of(const Pin& pin) { return metadata(link(pin)); }
    virtual bool is_offline() const = 0;

protected:
    virtual void each_page(const std::string& project, const std::function<void(const Page&)>& visit) = 0;
    // Where it looks, for messages.
    virtual std::string describe() = 0;
    // The status by which a server said that it lacks the project, if one did.
    virtual std::optional<long> refusal_of(const std::string& project) = 0;
};

}  // namespace cudalayer
