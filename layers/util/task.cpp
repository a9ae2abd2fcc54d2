#include "layers/util/task.hpp"

#include <future>
#include <list>
#include <optional>
#include <set>

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;
thread_local const std::atomic<bool>* task_cancelled = nullptr;

template <class Work>
std::thread start_thread(Work work) {
    try {
        return std::thread(std::move(work));
    } catch (const std::system_error& error) {
        throw Exhausted("cannot start a thread: " + error.code().message());
    }
}

}  // namespace

void cancel_everything() { interrupted = true; }

bool was_interrupted() { return interrupted; }

void check_cancelled() {
    if (interrupted || (task_cancelled != nullptr && *task_cancelled)) throw Interrupted();
}

void sleep_for(std::chrono::milliseconds duration) {
    constexpr std::chrono::milliseconds step(50);
    for (; duration.count() > 0; duration -= step) {
        check_cancelled();
        std::this_thread::sleep_for(std::min(duration, step));
    }
}

Task::Task(std::function<void()> work)
    : thread_(start_thread([this, work = std::move(work)] {
          task_cancelled = &cancelled_;
          try {
              work();
          } catch (...) {
              error_ = std::current_exception();
          }
          const std::lock_guard lock(mutex_);
          done_ = true;
          changed_.notify_all();
      })) {}

Task::~Task() {
    cancel();
    thread_.join();
}

void Task::join() {
    std::unique_lock lock(mutex_);
    wait_until(changed_, lock, [&] { return done_; });
    if (error_) std::rethrow_exception(error_);
}

void run_abandonable(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    auto done = task.get_future();
    auto thread = start_thread(std::move(task));
    try {
        while (done.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) check_cancelled();
    } catch (...) {
        thread.detach();
        throw;
    }
    thread.join();
    done.get();
}

void parallel_for(std::size_t count, std::size_t jobs, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::condition_variable changed;
    std::size_t finished = 0;
    std::exception_ptr failure;
    const auto take_work = [&] {
        for (std::size_t i = next++; i < count; i = next++) {
            std::exception_ptr error;
            try {
                check_cancelled();
                work(i);
            } catch (...) {
                error = std::current_exception();
                next = count;
            }
            const std::lock_guard lock(mutex);
            if (!failure) failure = std::move(error);
            ++finished;
            changed.notify_all();
        }
    };
    {
        std::list<Task> tasks;
        while (tasks.size() < std::min(jobs, count)) tasks.emplace_back(take_work);
        std::unique_lock lock(mutex);
        wait_until(changed, lock, [&] { return failure || finished == count; });
        for (auto& task : tasks) task.cancel();
    }
    if (failure) std::rethrow_exception(failure);
}

void parallel_for_all(std::size_t count, std::size_t jobs, const std::function<void(std::size_t)>& work) {
    std::vector<std::optional<Error>> errors(count);
    parallel_for(count, jobs, [&](std::size_t i) {
        try {
            work(i);
        } catch (const Error& error) {
            errors[i] = error;
        }
    });

    const Error* first = nullptr;
    std::set<std::string> lines;
    for (const auto& error : errors) {
        if (!error) continue;
        if (first == nullptr) first = &*error;
        lines.insert(error->lines().begin(), error->lines().end());
        if (error->lines().empty()) lines.insert(error->what());
    }
    if (first == nullptr) return;
    if (lines.size() == 1) throw Error(*first);
    throw Error("{} files cannot be used", lines.size())
        .listing({lines.begin(), lines.end()})
        .hint("{}", first->advice())
        .as(first->kind());
}

}  // namespace cudalayer
