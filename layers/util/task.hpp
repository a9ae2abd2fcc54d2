#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "layers/util/handle.hpp"

namespace cudalayer {

// Makes every thread's next check_cancelled() throw. Safe in a signal handler.
void cancel_everything();
bool was_interrupted();
// Throws Interrupted once the process got a signal or this thread's Task was cancelled. Every loop and wait calls it.
void check_cancelled();
void sleep_for(std::chrono::milliseconds duration);

template <class Ready>
void wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Ready ready) {
    while (!changed.wait_for(lock, std::chrono::milliseconds(50), ready)) check_cancelled();
}

// Work on a thread of its own. Dropping a Task cancels it and waits for it.
class Task : Immovable {
public:
    explicit Task(std::function<void()> work);
    ~Task();
    void cancel() { cancelled_ = true; }
    // Waits for the work and throws what it threw.
    void join();

private:
    std::atomic<bool> cancelled_ = false;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool done_ = false;
    std::exception_ptr error_;
    std::thread thread_;
};

// For a library call that cannot be interrupted. Runs `work` on another thread and waits for it, but leaves it running
// when this thread is cancelled. So `work` must own all that it touches.
void run_abandonable(std::function<void()> work);

// Calls work(0) to work(count - 1), starting them in that order on `jobs` threads.
// The first failure cancels the others and is thrown.
void parallel_for(std::size_t count, std::size_t jobs, const std::function<void(std::size_t)>& work);
// The same, but an Error stops no other call. They are thrown at the end as one, with a line for each.
void parallel_for_all(std::size_t count, std::size_t jobs, const std::function<void(std::size_t)>& work);

}  // namespace cudalayer
