#include "builder/cli/output.hpp"

#include <cmath>
#include <cstdio>
#include <system_error>

#include "layers/os/system.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

std::size_t width_of(std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](unsigned char c) { return c < 0x80 || c >= 0xc0; });
}

std::size_t line_width() {
    constexpr std::size_t narrowest = 50, usual = 80, widest = 120;
    const auto width = parse_number(environment("COLUMNS")).value_or(terminal_width().value_or(usual));
    return std::clamp<std::size_t>(width, narrowest, widest);
}

// A piece is never broken.
std::string in_lines(const Strings& pieces, std::size_t indent) {
    const auto width = line_width();
    std::string text;
    std::size_t column = width;
    for (const auto& piece : pieces) {
        const bool breaks = column + 1 + width_of(piece) > width;
        text += breaks ? (text.empty() ? "" : "\n") + std::string(indent, ' ') + piece : " " + piece;
        column = (breaks ? indent : column + 1) + width_of(piece);
    }
    return text + "\n";
}

}  // namespace

std::string wrapped(std::string_view text, std::size_t indent) { return in_lines(split(text, " "), indent); }

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
    // A reader such as `head` has had enough.
    if (errno != EPIPE) throw Error("cannot write the result: {}", std::generic_category().message(errno));
}

void print_message(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

std::string printable(std::string_view text) {
    std::string shown;
    for (const char c : text) shown += is_control(c) ? fmt::format("\\x{:02x}", c) : std::string(1, c);
    return shown;
}

std::string columns(const std::vector<Strings>& rows, std::string_view align, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const auto cell = printable(row[i]);
            const std::string gap(widths[i] - width_of(cell), ' ');
            line.append(i < align.size() && align[i] == 'r' ? gap + cell : cell + gap).append("  ");
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string listed(const Strings& items, std::size_t indent) {
    Strings pieces;
    for (const auto& item : items) pieces.push_back(printable(item) + (&item == &items.back() ? "" : ","));
    return items.empty() ? "" : in_lines(pieces, indent);
}

std::string named_list(const std::string& title, const Strings& items) {
    return items.empty() ? "" : fmt::format("{} ({})\n{}", title, items.size(), listed(items, 2));
}

std::string package_list(const std::map<std::string, std::string>& versions) {
    Strings items;
    items.reserve(versions.size());
    for (const auto& [name, version] : versions) items.push_back(fmt::format("{} {}", name, version));
    return named_list("packages", items);
}

std::string bar(std::uint64_t part, std::uint64_t whole, std::size_t width, std::string_view empty) {
    const auto share = whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
    const auto filled = static_cast<std::size_t>(std::lround(share * static_cast<double>(width)));
    std::string cells;
    for (std::size_t i = 0; i < width; ++i) cells += i < filled ? "━" : empty;
    return cells;
}

}  // namespace cudalayer
