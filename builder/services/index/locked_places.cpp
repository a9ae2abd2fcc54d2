// The part of Index that fetches a file from where a Python lock says that it is.
#include "builder/services/index/index.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {

void Index::offer(const LockedFile& file) { offered_.emplace(file.pin.file, file); }

const LockedFile* Index::offered(const Pin& pin) const {
    const LockedFile* found = nullptr;
    for (auto [at, end] = offered_.equal_range(pin.file); at != end; ++at) {
        if (at->second.pin.sha256 == pin.sha256) return &at->second;
        if (!at->second.has_hash()) found = &at->second;
    }
    return found;
}

// Those that the user named for this run, unlike the ones that pip or uv is set up with.
Index::Sites Index::named_sites() {
    const auto& own = own_scope();
    Sites sites;
    if (!named_.main.value.empty()) sites.push_back(own.main);
    if (!named_.extra.empty() || !spec_indexes_.empty()) sites.insert(sites.end(), own.extra.begin(), own.extra.end());
    return sites;
}

// One of the user's own where it has the same address, since that may have a login.
std::shared_ptr<WheelSite> Index::locked_site(const std::string& url) {
    for (const auto& own : sites_for_pins()) {
        if (own->is_at(url)) return own;
    }
    const std::lock_guard lock(mutex_);
    auto& known = locked_sites_[url];
    if (!known) known = site(WheelSite::Kind::Index, {url, "the Python lock"});
    return known;
}

// A lock holds no login, so the file gets that of an index on the same origin.
Link Index::link_to_url(const LockedFile& file) {
    auto url = logins_.logged_in(http::Url::parse(file.url));
    for (const auto& site : sites_for_pins()) {
        if (url.authorization().empty()) url = site->logged_in(url).value_or(url);
    }
    return {.file = file.pin.file,
            .name = WheelName::parse(file.pin.file),
            .size = file.pin.size,
            .page = std::make_shared<http::Url>(url),
            .href = url.wire(),
            .listed_by = {url.origin(), "the Python lock"}};
}

Link Index::link_in_lock(const LockedFile& file) {
    if (file.url.starts_with("http")) return link_to_url(file);
    if (!file.path.empty()) throw Error("{} is not there, where the Python lock has it", file.path.string());
    if (file.index.empty()) throw Error("the Python lock has neither a hash nor a place for {}", file.pin.file).usage();

    const auto index = locked_site(file.index);
    if (auto link = link_on(*index, file.pin)) return *link;
    auto error = Error("{} is not in {}", file.pin.file, index->describe());
    if (const auto status = index->refusal_of(WheelName::parse(file.pin.file).project))
        error.set_hint("the index answered {} for the project; {}", *status,
                       logins_.advice_for(http::Url::parse(file.index)));
    throw std::move(error);
}

void Index::tell_of_stand_in(const WheelSite& site, const std::string& place) {
    const std::lock_guard lock(mutex_);
    if (stood_in_for_.insert(place).second)
        client_.reporter().notice(
            fmt::format("{} stands in for {}, which does not serve what is pinned", site.describe(), place));
}

std::optional<Link> Index::stand_in_for(const Pin& pin, const std::string& place) {
    for (const auto& site : named_sites()) {
        auto link = site->is_unreachable() ? std::nullopt : try_link_on(*site, pin);
        if (!link) continue;
        tell_of_stand_in(*site, place);
        return link;
    }
    return std::nullopt;
}

std::optional<Link> Index::try_link_on(WheelSite& site, const Pin& pin) try {
    return link_on(site, pin);
} catch (const Error& error) {
    client_.reporter().detail(error.what());
    return std::nullopt;
}

// A package's name may be a secret, so no other server hears it unless the lock's own place has failed, and then only
// one that the user named. A login that is refused is for the user to mend.
Link Index::tied_link(const LockedFile& file, const Pin& pin) try {
    auto link = link_in_lock({pin, file.url, file.path, file.index});
    link.sha256 = pin.sha256;
    link.may_be_stood_in_for = !file.url.empty();
    return link;
} catch (const Error& error) {
    const bool has_index = !file.index.empty();
    if (has_index && locked_site(file.index)->wants_login()) throw;
    const auto place = has_index ? http::Url::parse(file.index).origin() : file.path.parent_path().string();
    if (auto link = stand_in_for(pin, place)) return *link;
    throw;
}

http::Response Index::send(const Link& link, http::Request wanted) {
    if (!link.may_be_stood_in_for) return client_.send(request(link.url(), std::move(wanted)));
    const auto origin = link.url().origin();
    const auto stand_in = [&] { return stand_in_for({link.file, link.sha256.value_or(Digest())}, origin); };
    std::unique_lock lock(mutex_);
    const bool is_known_to_be_down = unreachable_.contains(origin);
    lock.unlock();
    if (const auto other = is_known_to_be_down ? stand_in() : std::nullopt) return send(*other, wanted);

    bool has_answered = false;
    auto watched = request(link.url(), wanted);
    if (wanted.receive) {
        watched.receive = [&](const http::Response& reply) {
            has_answered = true;
            return wanted.receive(reply);
        };
    }
    std::optional<Link> other;
    try {
        auto reply = client_.send(watched);
        // A store that signs its URLs refuses a HEAD, and one that lists nothing says 403 for a file that is gone.
        if (wanted.method == "GET" && contains(std::array{403, 404, 410}, reply.status)) other = stand_in();
        if (!other) return reply;
    } catch (Error& error) {
        if (has_answered) throw;
        other = stand_in();
        if (!other && error.advice().empty())
            error.set_hint("the Python lock has the file there; a mirror that --index-url names may stand in");
        if (!other) throw;
        lock.lock();
        unreachable_.insert(origin);
        lock.unlock();
    }
    return send(*other, wanted);
}

Pin Index::hash_by_download(const Link& link, const Digest& place, const Pin* earlier) {
    const auto head = is_offline() ? http::Response() : client_.fetch(request(link.url(), {.method = "HEAD"}));
    const auto size = head.ok() ? parse_number(head.header("content-length")).value_or(0) : 0;
    // These change when the file does.
    const auto marks = fmt::format("{} {} {}", size, head.header("etag"), head.header("last-modified"));
    const auto note = place.hex() + ".pin";
    if (const auto kept = store_.load(Note::Metadata, note)) {
        const auto json = Json::parse(*kept);
        auto pin = json.at("pin").get<Pin>();
        const bool is_unchanged = head.ok() && json.at("marks").get<Digest>() == Digest::of(marks);
        if (is_offline() || (is_unchanged && store_.has(pin.sha256))) return pin;
    } else if (earlier != nullptr && (earlier->size == 0 || size == 0 || size == earlier->size)) {
        return *earlier;
    }
    if (const auto& offline = client_.options().offline)
        throw Error("{} is not in the cache, and {} is set", link.file, *offline);

    Pin pin;
    read_package([&] { return store_.open({link.file}, [&] { return remote(link); }); },
                 [&](Package& wheel) {
                     pin = wheel.confirm();
                     const Zip directory(wheel);
                 });
    store_.save(Note::Metadata, note, Json{{"pin", pin}, {"marks", Digest::of(marks)}}.dump());
    return pin;
}

}  // namespace cudalayer
