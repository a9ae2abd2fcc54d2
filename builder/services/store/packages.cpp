#include "builder/services/store/packages.hpp"

namespace cudalayer {

void read_package(const std::function<std::unique_ptr<Package>()>& open, const std::function<void(Package&)>& work) {
    refetching_damaged([&] {
        const auto package = open();
        package->use([&] { work(*package); });
    });
}

void fetch_all(std::vector<Fetch> fetches, std::size_t jobs) {
    constexpr std::size_t parallel_questions = 4;
    parallel_for_all(fetches.size(), parallel_questions, [&](std::size_t i) { fetches[i].locate(); });
    // The largest is the critical path, so it starts first. So does one of unknown size, and of those the last: cuDNN's
    // layer is near the top.
    const auto rank = [](const Fetch& fetch) { return std::pair(fetch.size == 0, fetch.size); };
    std::reverse(fetches.begin(), fetches.end());
    std::stable_sort(fetches.begin(), fetches.end(), [&](const Fetch& a, const Fetch& b) { return rank(a) > rank(b); });
    parallel_for(fetches.size(), jobs, [&](std::size_t i) { refetching_damaged(fetches[i].run); });
}

void write_shielded(Sink& out, const std::function<void(Sink&)>& work) {
    struct SinkFailed : std::exception {};
    std::exception_ptr failure;
    CallSink shield([&](std::string_view bytes) {
        try {
            out.write(bytes);
        } catch (...) {
            failure = std::current_exception();
            throw SinkFailed();
        }
    });
    try {
        work(shield);
    } catch (const SinkFailed&) {
        std::rethrow_exception(failure);
    }
}

}  // namespace cudalayer
