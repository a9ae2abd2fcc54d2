#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cudalayer {

using Strings = std::vector<std::string>;

// ASCII only, whatever the locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_alnum(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_control(char c) { return (c >= 0 && c < ' ') || c == '\x7f'; }
bool is_ascii(std::string_view text);
// True for a non-empty run of letters, digits and the characters of `also`.
bool is_word(std::string_view text, std::string_view also = "");

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// One word for a POSIX shell, in single quotes.
std::string shell_quoted(const std::string& text);
// The same, with no quotes where it needs none.
inline std::string shell_word(const std::string& text) {
    return is_word(text, "-_./:,@=+") ? text : shell_quoted(text);
}
// The parts between any of `separators`, trimmed, without the empty ones.
Strings split(std::string_view text, std::string_view separators);
// Takes what stands before the first `end` off the front, and that character too. Unlike split(), it trims nothing.
std::string_view take_until(std::string_view& rest, char end);
// What stands before and after the first `separator`; all and nothing where there is none.
std::pair<std::string, std::string> split_once(std::string_view text, std::string_view separator);
bool contains(std::string_view text, std::string_view part);
inline bool contains(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }
// POSIX's patterns, by bytes, in which '*' also matches a slash. They decide a layer's bytes, so no C library does
// this.
bool matches(std::string_view name, std::string_view glob);
bool matches_any(std::string_view name, const Strings& globs);
// What stands before and after the last slash. The parent is empty where there is none.
std::string parent_of(std::string_view path);
std::string name_of(std::string_view path);
// With each %XX replaced by its byte.
std::string percent_decoded(std::string_view text);
std::optional<std::uint64_t> parse_number(std::string_view digits, int base = 10);

template <class Range>
std::string join(const Range& parts, std::string_view separator = ", ") {
    std::string text;
    std::string_view gap;
    for (const auto& part : parts) text.append(std::exchange(gap, separator)).append(part);
    return text;
}

template <class Range, class Value>
    requires(!std::is_convertible_v<const Range&, std::string_view>)
bool contains(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// Decimal units, as registries and package indexes show them.
std::string human_size(std::uint64_t bytes);
// "did you mean 'x'?", where a few choices are close to `typed`.
std::optional<std::string> did_you_mean(std::string_view typed, const Strings& choices);
// That, or else the list of choices.
std::string suggest(std::string_view typed, const Strings& choices);

std::string base64_encode(std::string_view bytes);
// Takes wrapped lines, as `base64` writes them, and text without its padding.
std::optional<std::string> base64_decode(std::string_view wrapped);

// Little-endian integers, as zip, gzip, ELF and the loader cache store them. Reading past the end is an Error.
std::uint64_t read_le(std::string_view bytes, std::size_t offset, std::size_t width);
void append_le(std::string& bytes, std::uint64_t value, std::size_t width);

}  // namespace cudalayer
