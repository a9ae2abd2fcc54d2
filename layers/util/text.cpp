#include "layers/util/text.hpp"

#include <openssl/evp.h>

#include <charconv>
#include <numeric>

#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const auto best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

}  // namespace

bool is_ascii(std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
}

bool is_word(std::string_view text, std::string_view also) {
    return !text.empty() &&
           std::all_of(text.begin(), text.end(), [&](char c) { return is_alnum(c) || contains(also, c); });
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    const auto first = text.find_first_not_of(blank);
    if (first == std::string_view::npos) return "";
    return text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string shell_quoted(const std::string& text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

Strings split(std::string_view text, std::string_view separators) {
    Strings parts;
    while (!text.empty()) {
        const auto end = std::min(text.find_first_of(separators), text.size());
        if (const auto part = trim(text.substr(0, end)); !part.empty()) parts.emplace_back(part);
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

std::string_view take_until(std::string_view& rest, char end) {
    const auto taken = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
}

std::pair<std::string, std::string> split_once(std::string_view text, std::string_view separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) return {std::string(text), ""};
    return {std::string(text.substr(0, at)), std::string(text.substr(at + separator.size()))};
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string parent_of(std::string_view path) {
    const auto slash = path.rfind('/');
    return std::string(path.substr(0, slash == std::string_view::npos ? 0 : slash));
}

std::string name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string percent_decoded(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        const auto code = text[0] == '%' && text.size() > 2 ? parse_number(text.substr(1, 2), 16) : std::nullopt;
        bytes += code ? static_cast<char>(*code) : text[0];
        text.remove_prefix(code ? 3 : 1);
    }
    return bytes;
}

std::optional<std::uint64_t> parse_number(std::string_view digits, int base) {
    std::uint64_t value = 0;
    const auto* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value, base);
    if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
    return value;
}

std::string human_size(std::uint64_t bytes) {
    const auto value = static_cast<double>(bytes);
    if (value >= 999.95e6) return fmt::format("{:.2f} GB", value / 1e9);
    if (value >= 999.5e3) return fmt::format("{:.1f} MB", value / 1e6);
    if (value >= 1e3) return fmt::format("{:.0f} kB", value / 1e3);
    return fmt::format("{} B", bytes);
}

std::string suggest(std::string_view typed, const Strings& choices) {
    return did_you_mean(typed, choices).value_or("choose from " + join(choices));
}

std::optional<std::string> did_you_mean(std::string_view typed, const Strings& choices) {
    const auto word = lower(typed.substr(0, 100));
    std::size_t best = word.size() / 3 + 1;
    Strings nearest;
    for (const auto& choice : choices) {
        const auto distance = edit_distance(word, lower(choice));
        if (distance < best) nearest.clear();
        if (distance <= best) nearest.push_back(choice);
        best = std::min(best, distance);
    }
    if (nearest.empty() || nearest.size() > 3) return std::nullopt;
    return "did you mean '" + join(nearest, "' or '") + "'?";
}

std::string base64_encode(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
    return text;
}

std::optional<std::string> base64_decode(std::string_view wrapped) {
    auto text = join(split(wrapped, " \t\r\n"), "");
    text.append(-text.size() % 4, '=');
    std::string bytes(text.size(), '\0');
    const int size =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    const auto padding = std::count(text.begin(), text.end(), '=');
    if (size < padding) return std::nullopt;
    bytes.resize(size - padding);
    return bytes;
}

std::uint64_t read_le(std::string_view bytes, std::size_t offset, std::size_t width) {
    if (offset > bytes.size() || width > bytes.size() - offset) throw Error("the data ends too early");
    std::uint64_t value = 0;
    for (auto i = width; i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[offset + i]);
    return value;
}

void append_le(std::string& bytes, std::uint64_t value, std::size_t width) {
    for (; width > 0; --width, value >>= 8) bytes += static_cast<char>(value & 0xff);
}

}  // namespace cudalayer
