// Interruption and exhaustion, which no handler of errors may swallow or retry.

#include "layers/os/failure.hpp"
#include "layers/util/task.hpp"
#include "tests/unit/wheels.hpp"

namespace cudalayer::test {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

static_assert(!std::is_base_of_v<Error, Interrupted> && !std::is_base_of_v<Error, Exhausted>);

void fail_to_open(std::errc code) { throw_system_failure("open", "a.whl", make_error_code(code)); }

// Returns only by throwing.
void wait_for_cancellation() {
    while (true) sleep_for(std::chrono::milliseconds(1));
}

TEST(SystemFailure, ALimitOfTheProcessIsExhaustion) {
    EXPECT_THROW(fail_to_open(std::errc::too_many_files_open), Exhausted);
    EXPECT_THROW(fail_to_open(std::errc::too_many_files_open_in_system), Exhausted);
    EXPECT_THROW(fail_to_open(std::errc::not_enough_memory), Exhausted);
    EXPECT_THROW(fail_to_open(std::errc::resource_unavailable_try_again), Exhausted);
}

TEST(SystemFailure, AFaultOfTheFileIsAnError) {
    EXPECT_THAT([] { fail_to_open(std::errc::permission_denied); }, refuses("cannot open a.whl: "));
}

TEST(Exhaustion, GainsContextOnItsWayUp) {
    EXPECT_THAT([] { with_context("a.whl", [] { throw Exhausted("no memory"); }); },
                ThrowsMessage<Exhausted>(StrEq("a.whl: no memory")));
}

TEST(Exhaustion, IsNotListedAmongTheErrorsOfOtherFiles) {
    const auto work = [](std::size_t i) {
        if (i == 0) throw Error("damaged");
        throw Exhausted("no memory");
    };
    EXPECT_THROW(parallel_for_all(2, 1, work), Exhausted);
}

TEST(StoredException, KeepsNoContextFromAnEarlierThrow) {
    const auto stored = std::make_exception_ptr(Exhausted("no memory"));
    const auto read = [&] { with_context("a.whl", [&] { rethrow_copy(stored); }); };
    EXPECT_THROW(read(), Exhausted);
    EXPECT_THAT(read, ThrowsMessage<Exhausted>(StrEq("a.whl: no memory")));
}

TEST(Interruption, ReachesTheThreadThatJoins) {
    Task task(wait_for_cancellation);
    task.cancel();
    EXPECT_THROW(task.join(), Interrupted);
}

TEST(Interruption, LeavesAbandonableWorkRunning) {
    const auto may_end = std::make_shared<std::atomic<bool>>(false);
    Task task([&] { run_abandonable([may_end] { may_end->wait(false); }); });
    task.cancel();
    EXPECT_THROW(task.join(), Interrupted);
    *may_end = true;
    may_end->notify_all();
}

}  // namespace
}  // namespace cudalayer::test
