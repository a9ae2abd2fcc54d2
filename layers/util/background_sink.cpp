#include "layers/util/background_sink.hpp"

namespace cudalayer {

BackgroundSink::BackgroundSink(Sink& next) : next_(next), task_([this] { drain(); }) {}

// Unless it is woken, the thread notices only at its next poll that it is not needed, and a failure waits for that.
BackgroundSink::~BackgroundSink() { close(); }

void BackgroundSink::write(std::string_view bytes) {
    filling_ += bytes;
    if (filling_.size() >= 4 * chunk_size) hand_over();
}

void BackgroundSink::hand_over() {
    std::unique_lock lock(mutex_);
    wait_until(changed_, lock, [&] { return !busy_; });
    if (error_) std::rethrow_exception(error_);
    handed_.swap(filling_);
    filling_.clear();
    busy_ = true;
    changed_.notify_all();
}

void BackgroundSink::close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
}

void BackgroundSink::finish() {
    hand_over();
    close();
    task_.join();
    if (error_) std::rethrow_exception(error_);
}

void BackgroundSink::drain() {
    std::unique_lock lock(mutex_);
    while (true) {
        wait_until(changed_, lock, [&] { return busy_ || closed_; });
        if (!busy_) return;
        lock.unlock();
        try {
            next_.write(handed_);
        } catch (...) {
            error_ = std::current_exception();
        }
        lock.lock();
        busy_ = false;
        changed_.notify_all();
    }
}

}  // namespace cudalayer
