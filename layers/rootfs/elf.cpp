#include "layers/rootfs/elf.hpp"

#include "layers/rootfs/loader.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

// The numbers of the System V ABI and of GNU's extensions, for 64 bits.
enum FileType { executable = 2, shared_object = 3 };
enum SegmentType { load_segment = 1, dynamic_segment = 2, interpreter_segment = 3 };
enum Tag : std::uint64_t {
    needed_tag = 1,
    plt_relocations_size = 2,
    sysv_hash = 4,
    string_table = 5,
    symbol_table = 6,
    relocations = 7,
    relocations_size = 8,
    string_table_size = 10,
    soname_tag = 14,
    rpath_tag = 15,
    plt_relocations = 23,
    runpath_tag = 29,
    gnu_hash = 0x6ffffef5,
    symbol_versions = 0x6ffffff0,
    more_flags = 0x6ffffffb,
    defined_versions = 0x6ffffffc,
    needed_versions_tag = 0x6ffffffe,
};
constexpr std::uint64_t is_position_independent_program = 0x08000000;
constexpr std::size_t file_header_size = 64, segment_size = 56, symbol_size = 24, relocation_size = 24;
constexpr std::uint64_t max_table_size = 128'000'000;
constexpr unsigned max_versions = 0x7fff;
// A linker's file is read about once over, at most.
constexpr std::uint64_t max_work_per_byte = 16;

std::size_t export_hash(std::string_view symbol, std::string_view version) {
    return std::hash<std::string_view>()(symbol) * 31 + std::hash<std::string_view>()(version);
}
// A definition serves any use that names no version, and one that has no version serves a use that names any.
constexpr std::string_view any_version = "*", no_version = "-";

}  // namespace

// Throws where the file is damaged.
class ElfReader {
public:
    ElfReader(Readable& bytes, ElfFile& file) : bytes_(bytes), file_(file) {}

    void read(const std::string& header) {
        read_segments(header);
        const bool is_fixed = read_le(header, 16, 2) == executable;
        if (tags_.empty() && !is_fixed) throw Error("it has no dynamic segment");
        if (!tags_.empty()) {
            read_names();
            read_needed_versions();
            read_symbols(read_defined_versions());
        }
        file_.is_program = is_fixed || (tag(more_flags) & is_position_independent_program) != 0;
    }

private:
    struct Segment {
        std::uint64_t offset, address, size;
    };

    // Many entries may point at one long name or table, so a small file could otherwise take any time and memory.
    void count_work(std::uint64_t amount) {
        work_ += amount;
        if (work_ / max_work_per_byte > bytes_.size()) throw Error("its tables repeat themselves");
    }

    std::string at_offset(std::uint64_t offset, std::uint64_t size) {
        if (size > max_table_size || offset > bytes_.size() || size > bytes_.size() - offset)
            throw Error("a table lies outside it");
        count_work(size);
        return bytes_.read(offset, size);
    }

    std::string at_address(std::uint64_t address, std::uint64_t size) {
        count_work(loads_.size());
        for (const auto& load : loads_) {
            if (address >= load.address && address - load.address < load.size)
                return at_offset(load.offset + address - load.address, size);
        }
        throw Error("a table lies outside it");
    }

    std::uint64_t tag(Tag name) const {
        const auto found = tags_.find(name);
        return found != tags_.end() ? found->second : 0;
    }

    std::string_view text(std::uint64_t offset) {
        if (offset >= strings_.size()) throw Error("a name lies outside it");
        const std::string_view name = strings_.c_str() + offset;
        count_work(name.size());
        return name;
    }

    void read_segments(const std::string& header) {
        const auto table = at_offset(read_le(header, 32, 8), read_le(header, 56, 2) * segment_size);
        for (std::size_t at = 0; at < table.size(); at += segment_size) {
            const auto type = read_le(table, at, 4);
            const Segment segment{read_le(table, at + 8, 8), read_le(table, at + 16, 8), read_le(table, at + 32, 8)};
            if (type == load_segment && segment.size > 0) {
                if (segment.offset > bytes_.size() || segment.size > bytes_.size() - segment.offset)
                    throw Error("it is cut short");
                loads_.push_back(segment);
            } else if (type == interpreter_segment) {
                const auto name = at_offset(segment.offset, segment.size);
                file_.interpreter = name.substr(0, name.find('\0'));
            } else if (type == dynamic_segment) {
                const auto entries = at_offset(segment.offset, segment.size);
                for (std::size_t each = 0; each + 16 <= entries.size() && read_le(entries, each, 8) != 0; each += 16)
                    tags_.emplace(read_le(entries, each, 8), read_le(entries, each + 8, 8));
            }
        }
    }

    void read_names() {
        strings_ = at_address(tag(string_table), tag(string_table_size));
        for (const auto& [name, value] : tags_) {
            if (name == needed_tag) file_.needed.emplace_back(text(value));
            if (name == soname_tag) file_.soname = text(value);
            if (name == rpath_tag) file_.rpath = search_path_folders(text(value));
            if (name == runpath_tag) file_.runpath = search_path_folders(text(value));
        }
    }

    // Calls `visit` with the address and the bytes of each entry of a chain. An entry ends in the step to the next.
    void follow_chain(std::uint64_t address, std::size_t entry_size, const auto& visit) {
        while (address != 0) {
            if (++chained_ > max_versions) throw Error("its versions have no end");
            const auto entry = at_address(address, entry_size);
            visit(address, entry);
            const auto step = read_le(entry, entry_size - 4, 4);
            address = step == 0 ? 0 : address + step;
        }
    }

    void read_needed_versions() {
        follow_chain(tag(needed_versions_tag), 16, [&](std::uint64_t address, const std::string& library) {
            follow_chain(address + read_le(library, 8, 4), 16, [&](std::uint64_t, const std::string& need) {
                file_.needed_versions[read_le(need, 6, 2) & max_versions] = {
                    .file = std::string(text(read_le(library, 4, 4))),
                    .version = std::string(text(read_le(need, 8, 4))),
                    .is_weak = (read_le(need, 4, 2) & 2U) != 0};
            });
        });
    }

    // By number. The first stands for the file itself, and is no symbol's version.
    std::map<unsigned, std::string_view> read_defined_versions() {
        std::map<unsigned, std::string_view> names;
        follow_chain(tag(defined_versions), 20, [&](std::uint64_t address, const std::string& entry) {
            const auto name = text(read_le(at_address(address + read_le(entry, 12, 4), 4), 0, 4));
            file_.versions.emplace(name);
            if (const auto number = read_le(entry, 4, 2); number > 1) names[number] = name;
        });
        return names;
    }

    // Nothing states the count. The hash table reaches the last symbol that is defined.
    std::uint64_t count_hashed_symbols() {
        if (tag(gnu_hash) == 0) return read_le(at_address(tag(sysv_hash), 8), 4, 4);
        const auto header = at_address(tag(gnu_hash), 16);
        const auto first = read_le(header, 4, 4);
        const auto buckets_address = tag(gnu_hash) + 16 + read_le(header, 8, 4) * 8;
        const auto buckets = at_address(buckets_address, read_le(header, 0, 4) * 4);
        std::uint64_t last = 0;
        for (std::size_t at = 0; at < buckets.size(); at += 4) last = std::max(last, read_le(buckets, at, 4));
        if (last == 0 || last < first) return 0;
        const auto ends_chain = [&](std::uint64_t symbol) {
            return (read_le(at_address(buckets_address + buckets.size() + (symbol - first) * 4, 4), 0, 4) & 1U) != 0;
        };
        while (!ends_chain(last)) ++last;
        return last + 1;
    }

    // Where none is defined, the relocations reach the last that is used.
    std::uint64_t count_relocated_symbols() {
        std::uint64_t count = 0;
        for (const auto& [table, size] :
             {std::pair(relocations, relocations_size), {plt_relocations, plt_relocations_size}}) {
            const auto entries = tag(size) > 0 ? at_address(tag(table), tag(size)) : "";
            for (std::size_t at = 0; at < entries.size(); at += relocation_size)
                count = std::max(count, read_le(entries, at + 12, 4) + 1);
        }
        return count;
    }

    void read_symbols(const std::map<unsigned, std::string_view>& defined) {
        auto count = count_hashed_symbols();
        if (count == 0) count = count_relocated_symbols();
        const auto symbols = at_address(tag(symbol_table), count * symbol_size);
        const auto numbers = tag(symbol_versions) != 0 ? at_address(tag(symbol_versions), count * 2) : "";
        for (std::size_t i = 1; i < count; ++i) {
            enum Binding { local, global };
            const auto name = text(read_le(symbols, i * symbol_size, 4));
            const auto binding = read_le(symbols, i * symbol_size + 4, 1) >> 4U;
            const bool is_defined = read_le(symbols, i * symbol_size + 6, 2) != 0;
            const auto number = numbers.empty() ? 0 : read_le(numbers, i * 2, 2) & max_versions;
            if (is_defined && binding != local) {
                const auto version = defined.contains(number) ? defined.at(number) : no_version;
                count_work(version.size());
                file_.export_hashes_.push_back(export_hash(name, any_version));
                file_.export_hashes_.push_back(export_hash(name, version));
            } else if (!is_defined && binding == global) {
                file_.import_names_.append(name).push_back('\0');
                file_.import_versions_.push_back(number);
            }
        }
        std::sort(file_.export_hashes_.begin(), file_.export_hashes_.end());
        file_.export_hashes_.shrink_to_fit();
    }

    Readable& bytes_;
    ElfFile& file_;
    std::vector<Segment> loads_;
    std::multimap<std::uint64_t, std::uint64_t> tags_;
    std::string strings_;
    unsigned chained_ = 0;
    std::uint64_t work_ = 0;
};

std::optional<ElfFile> ElfFile::parse(Readable& bytes) {
    if (bytes.size() < file_header_size) return std::nullopt;
    const auto header = bytes.read(0, file_header_size);
    if (!header.starts_with("\177ELF")) return std::nullopt;
    ElfFile file;
    const bool has_64_bits = header[4] == 2;
    const auto machine = read_le(header, 18, 2);
    if (has_64_bits && machine == 62) file.arch = "amd64";
    if (has_64_bits && machine == 183) file.arch = "arm64";
    if (file.arch.empty()) return file;
    if (const auto type = read_le(header, 16, 2); type != executable && type != shared_object) return std::nullopt;
    try {
        ElfReader(bytes, file).read(header);
    } catch (const Error&) {
        return std::nullopt;
    }
    return file;
}

std::vector<ElfFile::Import> ElfFile::imports() const {
    std::vector<Import> all;
    const char* name = import_names_.c_str();
    for (const auto number : import_versions_) {
        const auto version = needed_versions.find(number);
        all.push_back({name, version != needed_versions.end() ? &version->second : nullptr});
        name += all.back().symbol.size() + 1;
    }
    return all;
}

bool ElfFile::provides(const Import& import) const {
    const auto has = [&](std::string_view version) {
        return std::binary_search(export_hashes_.begin(), export_hashes_.end(), export_hash(import.symbol, version));
    };
    return import.version == nullptr ? has(any_version) : has(import.version->version) || has(no_version);
}

}  // namespace cudalayer
