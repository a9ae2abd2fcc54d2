#pragma once

#include <fmt/core.h>

#include <chrono>

namespace cudalayer {

// As RFC 3339 writes it, such as 2025-03-01T00:00:00Z. The C library of Windows would end at the year 3000.
inline std::string utc_text(std::chrono::sys_seconds time) {
    const auto midnight = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day day(midnight);
    const std::chrono::hh_mm_ss clock(time - midnight);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(day.year()),
                       static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()), clock.hours().count(),
                       clock.minutes().count(), clock.seconds().count());
}

}  // namespace cudalayer
