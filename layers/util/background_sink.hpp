#pragma once

#include "layers/util/sink.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {

// Passes bytes on to `next` from another thread, so that the writer and `next` each have a core.
class BackgroundSink final : public Sink {
public:
    explicit BackgroundSink(Sink& next);
    ~BackgroundSink() override;
    void write(std::string_view bytes) override;
    // Returns when `next` has had every byte.
    void finish();

private:
    void hand_over();
    void close();
    void drain();

    Sink& next_;
    std::string filling_;
    std::string handed_;  // the other thread's while `busy_`
    bool busy_ = false;
    bool closed_ = false;
    std::exception_ptr error_;
    std::mutex mutex_;
    std::condition_variable changed_;
    Task task_;
};

}  // namespace cudalayer
